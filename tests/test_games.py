"""Games of any number of players and stages, under every protocol, against references and enumeration."""

import itertools
import math
import random
from unittest import mock

import numpy as np
import plain
import plain_stages
import pytest
from random_games import random_job, random_model
from studies import DATA, prepared, reference, streamed

import infosurf
from infosurf import Game, Job, Role, Stage
from infosurf.information.exact import counting, rounds, sums
from infosurf.information.pieces import Piece
from infosurf.information.sampled.estimators import monte_carlo

EXPECTED = {row["job"]: float(row["information"]) for row in reference("studies/expected.csv")}
CRITERIA = ("one_sided", "average", "mutual")


def sampled(job, samples=20_000):
    return monte_carlo(job.compared(job.design_at(0)), job.divergences, samples, 0)


@pytest.mark.parametrize(
    "name",
    [
        "public_goods",
        "dilemma_strangers",
        "bandit",
        "public_goods_types",
        "centipede",
        "dilemma_types",
        "matrix",
        "bandit_rate",
    ],
)
def test_reference_studies(name, tmp_path):
    job = infosurf.load_job(DATA / "studies" / f"{name}.toml")
    assert infosurf.grid(job, tmp_path)["information"].item() == pytest.approx(EXPECTED[name], abs=1e-9)
    assert streamed(job, job.information.criterion)[0] == pytest.approx(EXPECTED[name], abs=1e-9)
    found = sampled(job)
    assert abs(found.information - EXPECTED[name]) < 3 * found.standard_error


def assert_equals_enumeration(job):
    every = plain_stages.likelihoods(job, job.design_at(0))
    assert every.sum(axis=1) == pytest.approx(1, abs=1e-12)
    expected = plain.criteria(every, job.model_priors)
    for criterion in CRITERIA:
        assert streamed(job, criterion)[0] == pytest.approx(expected[criterion], abs=1e-12)
    (kept,) = sums.likelihoods(prepared(job))
    assert kept.models @ (kept.multiplicity * kept.nature) == pytest.approx(1, abs=1e-12)
    pieces = [sums.totals(prepared(job), job.divergences, Piece(k, 3)).sums.item() for k in range(3)]
    assert sum(pieces) == pytest.approx(expected["one_sided"], abs=1e-12)
    found = sampled(job)
    assert abs(found.information - expected["one_sided"]) < 4 * found.standard_error


@pytest.mark.parametrize("seed", range(40))
def test_random_games_equal_enumeration(seed):
    with mock.patch.object(counting, "FRONTIER_WORDS", 600 if seed % 2 else 10**6):
        assert_equals_enumeration(random_job(seed))


def leader_game(roles):
    """Only one player has a choice, so that sessions of many players have few datasets."""
    stages = [Stage("lead", (0, 1), by="a")]
    return Game("lead", roles, lambda role: 0, stages=stages, learns=lambda lead, role: (lead, role))


PROTOCOLS = [
    ([Role("a"), Role("b")], 3, 2, "random", "never"),
    ([Role("a"), Role("b")], 2, 4, "random", "alternate"),
    ([Role("a"), Role("b")], 3, 3, "rotating", "alternate"),
    ([Role("a"), Role("b")], 2, 3, "random", "random"),
    ([Role("a"), Role("b")], 2, 3, "fixed", "random"),
    ([Role("a"), Role("b", players=2)], 2, 3, "random", "alternate"),
    ([Role("a"), Role("b"), Role("c")], 3, 3, "rotating", "alternate"),
    ([Role("b", players=2), Role("a")], 2, 2, "random", "random"),
]


@pytest.mark.parametrize(("roles", "groups", "length", "matching", "swap"), PROTOCOLS)
def test_protocols_of_several_groups_equal_enumeration(roles, groups, length, matching, swap):
    models = [random_model(f"m{m}", m + 7, 4) for m in range(2)]
    keys = {"groups": groups, "rounds": length, "matching": matching, "swap": swap}
    job = Job(game=leader_game(roles), models=models, parameters={"u": [0.1, 0.8], "v": [0.3, 0.9]}, **keys)
    with mock.patch.object(rounds, "ROOM_WORDS", 20_000):
        assert_equals_enumeration(job)


def test_stopping_averages_over_the_lengths():
    def information(**keys):
        models = ["grim", "tit_for_tat", "pavlov"]
        return streamed(Job(game="dilemma", models=models, pairs=2, **{"design": {"reward": 40}} | keys))[0]

    chances = [0.25, 0.25 * 0.75, 0.25 * 0.75**2, 0.75**3]
    expected = sum(chance * information(rounds=length) for length, chance in enumerate(chances, 1))
    assert information(rounds=4, continuation=0.75) == pytest.approx(expected, abs=1e-12)
    assert information(rounds=4, continuation=0.75, stopping=False) == information(rounds=4)


@pytest.mark.parametrize("seed", range(100, 112))
def test_simulated_files_are_fitted_as_by_enumeration(seed, tmp_path):
    """The file's rows are shuffled, and one of its cells is blank."""
    job = random_job(seed, most=3000).replace(matching="fixed", swap="never", groups=1)
    data = infosurf.simulate(job, seed=seed)
    data.sample(frac=1, random_state=0).to_csv(tmp_path / "whole.csv", index=False)
    job = job.replace(continuation=1, supergames=1)
    design, size = job.design_at(0), data["player"].nunique()
    if "supergame" in data or data["round"].max() < design["rounds"]:
        assert np.isfinite(infosurf.fit(job, tmp_path / "whole.csv").models["log_likelihood"]).all()
        data = infosurf.simulate(job, seed=seed)

    def cell(round_, move):
        column = move.stage if move.target is None else f"{move.stage}_{move.target + 1}"
        return round_ * size + (move.seat or 0), column if column in data else "action"

    every = list(plain_stages.sessions(job, design))
    moves = [(round_, move) for round_, _, made in every[0][1] for move in made]
    row, column = cell(*random.Random(seed).choice([own for own in moves if own[1].seat is not None]))
    data = data.astype(object)
    data.loc[row, column] = ""
    cells = data.to_dict()

    def agrees(played):
        return all(
            cells[(at := cell(round_, move))[1]][at[0]] in ("", move.action)
            for round_, _, made in played
            for move in made
        )

    expected = sum(chance * np.array(own) for chance, played, own in every if agrees(played))
    data.sample(frac=1, random_state=0).to_csv(tmp_path / "gap.csv", index=False)
    found = infosurf.fit(job, tmp_path / "gap.csv").models["log_likelihood"]
    assert found.tolist() == pytest.approx(np.log(expected), abs=1e-10)


def test_random_groups_are_drawn_evenly():
    design = {"group_size": 3, "endowment": 1, "mpcr": 0.5}
    job = Job(
        game="public_goods",
        models=["selfish", "altruist"],
        groups=2,
        rounds=2,
        matching="random",
        design=design,
    )
    data = infosurf.simulate(job, sessions=4000).query("round == 2")
    groups = data.groupby(["session", "group"])["player"].agg(frozenset)
    counts = groups[["player_1" in group for group in groups]].value_counts()
    assert len(counts) == math.comb(5, 2)
    assert ((counts - 400) ** 2 / 400).sum() < 9 + 4 * math.sqrt(18)


def test_supergames_stop_together_and_regroup():
    job = Job(
        game="dilemma",
        models=["grim", "pavlov"],
        pairs=3,
        rounds=50,
        supergames=4,
        design={"reward": 40, "continuation": 0.75},
    )
    data = infosurf.simulate(job, sessions=500)
    lengths = data.groupby(["session", "supergame"])["round"].agg(["max", "size"])
    assert (lengths["size"] == 6 * lengths["max"]).all()
    assert lengths["max"].mean() == pytest.approx(4, abs=0.25)
    partners = data.groupby(["session", "supergame", "round", "group"])["player"].agg(frozenset)
    assert (partners.groupby(["session", "supergame"]).nunique() == 3).all()
    assert partners.nunique() == len(list(itertools.combinations(range(6), 2)))
