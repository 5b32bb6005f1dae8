"""Ranges, steps, names, rows and constraints, through every command that takes designs."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import ROOT, job_file, run, small_job, streamed

import infosurf
from infosurf import InputError, Job, ModelError
from infosurf.blocks.reduction import Values
from infosurf.job.settings.search import SearchSettings
from infosurf.searching.continuous import maximise
from infosurf.study.space import Space

QUESTIONS = infosurf.load_job(ROOT / "jobs" / "questions.toml").replace(treatments=None, groups=5)
RANGES = {"prize": 100, "chance": {"from": 0.01, "to": 0.99}, "sure": {"from": 1, "to": 99}}
FRAMED = """
from infosurf import Game, Stage, logit

game = Game(
    name="framed",
    players=1,
    stages=[Stage("action", ["take", "leave"])],
    payoffs=lambda action, stake: stake * (action == "take"),
    design={"frame": ["gain", "loss", "neutral"], "stake": [1, 2, 3]},
    parameters={"pull": [1, 2]},
)

def framed(frame, stake, pull):
    return logit({"take": {"gain": 0.2, "loss": 1, "neutral": 0}[frame] * stake, "leave": 0}, pull)

def blind():
    return {"take": 0.5, "leave": 0.5}

def modest(frame, stake):
    return not (frame == "loss" and stake > 2)
"""


def framed_job(folder, **keys):
    (folder / "study.py").write_text(FRAMED)
    usual = {
        "game": "study.py:game",
        "models": ["study.py:framed", "study.py:blind"],
        "groups": 3,
        "rounds": 1,
    }
    return job_file(folder, **{"pairs": None, "parameters": None, "design": None} | usual | keys)


@given(
    st.floats(0.01, 50),
    st.floats(0.5, 1000),
    st.sampled_from([{}, {"step": 0.25}, {"step": "1/3"}, {"scale": "log"}, {"scale": "log", "step": 0.1}]),
)
def test_a_range_keeps_to_its_ends_and_steps(low, span, more):
    space = Space.parse({"x": {"from": low, "to": low + span} | more, "y": {"from": 0, "to": 1}})
    points = space.at(np.random.default_rng(0).uniform(-0.2, 1.2, (200, 2)))
    assert points[:, 0].min() == pytest.approx(low) and points[:, 0].max() <= low + span + 1e-9
    assert np.array_equal(space.at(space.shares(points)), points)
    if step := {0.25: 0.25, "1/3": 1 / 3, 0.1: 0.1}.get(more.get("step")):
        steps = (points[:, 0] - low) / step
        assert steps == pytest.approx(steps.round(), abs=1e-6)


def test_a_step_lists_a_range_and_whole_numbers_have_one():
    job = small_job(
        design={"A": {"from": 2.5, "to": 3.6, "step": 0.5}, "pi": 0.5}, pairs={"from": 1, "to": 2}
    )
    assert (job.values_of("A"), job.values_of("pairs")) == ([2.5, 3, 3.5], [1, 2])


@pytest.mark.parametrize(("axes", "most"), [(3, 45), (6, 90), (9, 135)])
def test_regret_in_continuous_dimensions(axes, most):
    space, rng = Space.parse({f"x{at}": {"from": 0, "to": 1} for at in range(axes)}), np.random.default_rng(0)
    centre = rng.uniform(0.15, 0.85, axes)

    def height(points):
        return np.exp(-2 * np.square(points - centre).sum(axis=-1))

    def objective(points, batch):
        values = height(points) + 0.005 * rng.normal(size=len(points))
        return points, Values(values, np.full(len(points), 0.005), 0 * values)

    found = maximise(space, objective, SearchSettings(stop="budget", budget=most), 0)
    assert len(found.trace) == most and height(found.trace.recommended[-1]) > 0.99


def test_a_search_of_ranges_finds_the_higher_ridge_and_resumes(tmp_path):
    job = QUESTIONS.replace(design=RANGES, search={"method": "exact"})
    fine = {
        "prize": 100,
        "chance": {"from": 0.8, "to": 0.95, "step": 0.01},
        "sure": {"from": 65, "to": 90, "step": 1},
    }
    best = streamed(job.replace(design=fine), "mutual").max()
    whole = infosurf.search(job, tmp_path / "whole")
    assert whole.information > 0.98 * best
    infosurf.search(job, tmp_path / "parts", budget=12)
    assert infosurf.search(job, tmp_path / "parts").design == whole.design
    assert infosurf.load_surface(tmp_path / "whole")["information"].dims == ("design",)


def test_compare_takes_a_search_of_ranges(tmp_path):
    search = {"candidates": {"A": {"from": 2.5, "to": 5.1}}, "budget": 10}
    job = small_job(pairs=1, search=search, information={"samples": 500})
    infosurf.grid(job, tmp_path / "grid")
    mine = infosurf.search(job, tmp_path / "mine")
    regret = infosurf.compare(tmp_path / "grid", [tmp_path / "mine"], out=tmp_path / "out", seeds=1)["regret"]
    least = streamed(job).max() - streamed(job.replace(design=mine.design, search=None))[0]
    assert regret["regret"].min() >= 0 and regret.query("run == 0")["regret"].iloc[-1] >= least - 1e-12


@pytest.mark.parametrize("design", [RANGES, {"prize": 100, "chance": [0.1, 0.5, 0.9], "sure": [5, 40, 80]}])
def test_one_design_stays_within_the_budget(tmp_path, design):
    job = QUESTIONS.replace(design=design, money={"exchange_rate": 1, "budget": 150}, search={"budget": 16})
    found = infosurf.search(job, tmp_path / "search")
    cost = infosurf.evaluate(job.replace(named={"found": found.design}), tmp_path / "cost")["cost"].item()
    assert cost <= 150 and f"cost {cost:.2f}" in str(found)


@pytest.mark.parametrize("form", ["list", "file", "frame"])
def test_designs_as_rows(tmp_path, form):
    rows = [{"A": 5.1, "pi": 0.35}, {"A": 2.5, "pi": 0.62}, {"A": 3.7, "pi": 0.35}]
    (tmp_path / "rows.csv").write_text("Our designs\n\nPI;a\n0,35;5,1\n0,62;2,5\n\n0,35;3,7\n")
    job = small_job(
        design={"list": rows, "file": "rows.csv", "frame": pd.DataFrame(rows)}[form], folder=tmp_path
    )
    surface = infosurf.grid(job, tmp_path / "grid")
    assert surface["information"].values == pytest.approx(streamed(small_job())[[4, 1, 2]], abs=1e-12)
    assert pd.read_csv(tmp_path / "grid" / "surface.csv")[["A", "pi"]].to_dict("records") == rows
    assert infosurf.reduce(tmp_path / "grid", unit="bits")["information"][0] > surface["information"][0]
    found = infosurf.search(job.replace(search={"method": "exact"}), tmp_path / "search")
    assert found.design == rows[int(surface["information"].values.argmax())]


def test_a_point_among_decimal_commas_is_not_guessed_at(tmp_path):
    (tmp_path / "rows.csv").write_text("A;pi\n3;0,5\n2.500;0,5\n")
    with pytest.raises(InputError, match="row 3: a is 2.500, which may be thousands"):
        small_job(design=tmp_path / "rows.csv")
    (tmp_path / "rows.csv").write_text("A;pi\n3;0.5\n2.500;0.5\n")
    assert small_job(design=tmp_path / "rows.csv").designs[1]["A"] == 2.5


def test_names_and_a_constraint_in_every_command(tmp_path):
    path = framed_job(tmp_path, allowed="study.py:modest", named={"mild": {"frame": "GAIN", "stake": 1}})
    done = run("grid", path, "--out", tmp_path / "grid")
    assert "at 8 designs" in done.stdout and "Best design: frame = loss, stake = 2:" in done.stdout, (
        done.stderr
    )
    surface = infosurf.reduce(tmp_path / "grid")["information"]
    assert np.isnan(surface.sel(frame="loss", stake=3)) and surface.sel(frame="neutral").max() < 1e-12
    assert len(pd.read_csv(tmp_path / "grid" / "surface.csv")) == 8
    infosurf.search(path, tmp_path / "search")
    best = json.loads((tmp_path / "search" / "result.json").read_text())["design"]
    assert best == {"frame": "loss", "stake": 2}
    named = infosurf.evaluate(path, tmp_path / "named")["information"].item()
    assert named == pytest.approx(surface.sel(frame="gain", stake=1).item(), abs=1e-12)
    tables = infosurf.compare(tmp_path / "grid", [tmp_path / "search"], out=tmp_path / "compare", seeds=1)
    assert tables["named"]["frame"].tolist() == ["loss", "gain"]
    data = infosurf.simulate(path, design=best, sessions=20, model="framed")
    assert set(data["frame"]) == {"loss"}
    assert infosurf.fit(path, data, tmp_path / "fit").models.set_index("model")["posterior"]["framed"] > 0.99
    assert infosurf.load_job(tmp_path / "fit" / "next.toml").designs.places.tolist() == [
        0,
        1,
        2,
        3,
        4,
        6,
        7,
        8,
    ]


def test_a_changed_constraint_is_another_job(tmp_path):
    infosurf.grid(small_job(allowed=lambda A: A < 5), tmp_path)
    with pytest.raises(InputError, match="allowed was"):
        infosurf.grid(small_job(allowed=lambda A: A > 3), tmp_path)


def test_pictures_and_words_for_many_axes(tmp_path):
    design = {"p1": [0, 0.2, 0.4], "p2": [0.3, 0.5, 0.7], "p3": [0.6, 0.8, 0.9]}
    keys = {"game": "bandit", "groups": 1, "rounds": 3, "models": ["q_learning", "win_stay"]}
    surface = infosurf.grid(Job(**keys, design=design, information={"criterion": "mutual"}), tmp_path)
    words, figure = infosurf.summarise(surface), infosurf.plot_surface(surface)
    assert "on the edge of its range" in words and "most that any experiment could give, 0.6931 nats" in words
    slices = [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes if axes.get_xlabel()]
    assert len(slices) == 3 and slices[0] == ("chance that arm 1 pays", "chance that arm 2 pays")
    assert "within 5% of the best" in [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (RANGES, "needs listed designs, but chance is a continuous range"),
        (RANGES | {"chance": {"from": 0, "to": 1, "step": 1e-9}}, "chance has too many steps to list"),
        (RANGES | {"chance": {"from": 0, "to": 2}}, "chance: 2 is not allowed"),
        (RANGES | {"chance": {"from": 0}}, "needs both"),
        (RANGES | {"chance": {"from": 0, "to": 1, "step": 0}}, "step = 0 will not do"),
        ([{"prize": 9, "chance": 0.5, "sure": 1}] * 2, "design 2 repeats design 1"),
        (
            [{"prize": 9, "chance": 0.5, "sure": 1}, {"prize": 9, "chance": 0.5}],
            "design 2: sure: the design lacks",
        ),
    ],
)
def test_refusals(tmp_path, design, message):
    with pytest.raises(InputError, match=message):
        infosurf.grid(QUESTIONS.replace(design=design), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("allowed", [lambda A: None, lambda A: 1 / 0, lambda B: True])
def test_a_broken_constraint(allowed):
    with pytest.raises((ModelError, InputError), match="allowed"):
        small_job(allowed=allowed)


def test_a_lone_best_cell_is_outlined_whole(tmp_path):
    design = {"A": [3, 3.5, 4], "pi": [0.5, 0.6, 0.7]}
    job = infosurf.Job(
        pairs=1, rounds=3, models=["bayes_nash", "no_update", "fictitious_play"], design=design
    )
    sides = infosurf.plot_surface(infosurf.grid(job, tmp_path)).axes[0].collections[-1].get_segments()
    assert len(sides) == 4
    assert set(map(tuple, np.concatenate(sides).round(9))) == {
        (A, pi) for A in (3.25, 3.75) for pi in (0.55, 0.65)
    }
