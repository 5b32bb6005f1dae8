"""The built-in models against values from the authors' R code."""

import numpy as np
import pytest
from studies import FIVE, THREE, reference, small_job

from infosurf import Job
from infosurf.games import stop_go as game
from infosurf.information.edges import examine
from infosurf.study.axes import Grid
from infosurf.study.outcomes import complete
from infosurf.study.population import Population
from infosurf.study.prior import Prior
from infosurf.study.script import Question
from infosurf.study.treatment import Treatment

MODELS = {model.name: model for model in game.models}
QUESTIONS = [
    *(Question("red", "red", world, ("go", "stop")) for world in "ab"),
    Question("blue", "blue", None, ("left", "right")),
]
WORDS = {"a": "a", "b": "b", "G": "go", "S": "stop", "L": "left", "R": "right"}


def table_at(name, A, p, epsilon, alpha):
    axes = {"epsilon": np.array([epsilon]), "alpha": np.array([alpha]), "delta": np.zeros(1)}
    if "p" not in MODELS[name].choose.names:
        del axes["delta"]
    prior = Prior(Grid(axes), np.ones((1,) * len(axes)))
    return Population(
        Treatment(game, game.protocol, {"A": A, "pi": p, "pairs": 1, "rounds": 3}), MODELS[name], prior
    ).tables[0]


def test_strategies():
    for row in reference("strategies.csv"):
        e = float(row["epsilon"])
        table = table_at(row["model"], float(row["A"]), float(row["pi_per"]), e, 0)
        played = [table.rows(0, None, question)[0, 0] for question in QUESTIONS]
        intended = (np.array(played) - e / 2) / (1 - e)
        assert intended == pytest.approx([float(row[key]) for key in ("p_a", "p_b", "q")], abs=1e-12), row


def test_point_likelihoods():
    for row in reference("point_likelihoods.csv"):
        table = table_at(row["model"], *(float(row[key]) for key in ("A", "pi_per", "epsilon", "alpha")))
        memories, likelihood = [table.start] * 2, 1.0
        for round_, text in enumerate(row["history"].split("-")):
            choices = complete(table.rules, [[WORDS[letter] for letter in text]], 1).choices
            for role, view in enumerate(table.rules.learnt(choices)[:, 0]):
                likelihood *= table.row(round_, memories[role], choices[1 + role, 0])[0]
                memories[role] = table.after(memories[role], view) if table.model.has_memory else None
        assert likelihood == pytest.approx(float(row["likelihood"]), rel=1e-10), row


@pytest.mark.parametrize("name", FIVE)
@pytest.mark.parametrize(("A", "p"), [(2, 0.5), (2, 0), (6, 1), (3, 0.6)])
def test_a_full_tremble_is_a_coin(name, A, p):
    table = table_at(name, A, p, 1.0, 0)
    for question in QUESTIONS:
        assert table.rows(0, table.start, question).ravel().tolist() == [0.5, 0.5]


def test_delta_keeps_its_weight_when_perceptions_fall_outside():
    job = small_job(parameters={"delta": [0, 0.1], "epsilon": 0.1, "alpha": 0})
    table = job.tables(job.complete({"A": 3, "pi": 0.05}))[0]
    assert table.points["p"] == pytest.approx([0.05, 0.15])
    assert table.weights() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize(
    ("A", "pi", "edge"),
    [(2, 0.5, True), (2, 0.37, True), (10 / 3, 0.5, True), (3.33, 0.5, False), (4.3, 0.61, False)],
)
def test_knife_edges(A, pi, edge):
    job = Job(pairs=5, rounds=3, models=[*THREE, "reinforcement"], design={"A": A, "pi": pi})
    assert examine(job.tables, job.design_at(0)).on_edge == edge
