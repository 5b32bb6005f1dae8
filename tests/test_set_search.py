"""`search` and `compare` for sets of designs."""

import itertools
import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from studies import ROOT, job_file, run

import infosurf
from infosurf import InputError
from infosurf.searching.judge import Judge

QUESTIONS = infosurf.load_job(ROOT / "jobs" / "questions.toml")
TWELVE = {"prize": 100, "chance": [0.05, 0.1, 0.75, 0.9], "sure": [5, 60, 80]}
CURVATURE, WEIGHTING, PRECISION = np.array(
    [*itertools.product([0.4, 0.6, 0.8, 1], [0.4, 0.6, 0.8, 1], [5, 10, 20])]
).T


def questions(design=TWELVE, **treatments):
    return QUESTIONS.replace(design=design, treatments={"players": "same"} | treatments)


def plain(designs):
    """A weighting of 1 is expected utility."""
    table = np.ones((1, len(WEIGHTING)))
    for own in designs:
        gap = np.exp(-((-np.log(own["chance"])) ** WEIGHTING)) - (own["sure"] / own["prize"]) ** CURVATURE
        table = np.vstack([table / (1 + np.exp(sign * PRECISION * gap)) for sign in (-1, 1)])
    models = np.array([table[:, own].mean(axis=1) for own in (WEIGHTING < 1, WEIGHTING == 1)])
    return (models * np.log(models / models.mean(axis=0))).sum() / 2


def listed(job):
    return [job.designs[at] for at in range(len(job.designs))]


def test_four_of_thirty_beside_every_set(tmp_path):
    drawn = np.random.default_rng(3).uniform(0.03, 1, (30, 2))
    job = questions([{"prize": 100, "chance": c, "sure": 100 * c * f} for c, f in drawn], count=4)
    infosurf.grid(job, tmp_path / "grid")
    tables = infosurf.compare(tmp_path / "grid", out=tmp_path / "out", seeds=5)
    best = max(map(plain, itertools.combinations(listed(job), 4)))
    assert tables["sets"]["information"][0] == pytest.approx(best, abs=1e-11)
    ours, *rivals = tables["outcomes"].itertuples()
    assert ours.runs_within_1_percent == 5 and all(own.mean_regret_percent > 1 for own in rivals)
    assert "27,405 sets" in (tmp_path / "out" / "report.html").read_text()


def test_the_command_shows_what_each_design_adds(tmp_path):
    keys = {"game": "lottery", "pairs": None, "groups": 1, "rounds": 1, "models": list(QUESTIONS.names)}
    keys |= {"design": TWELVE, "parameters": None, "information": {"criterion": "mutual"}}
    path = job_file(tmp_path, **keys, treatments={"players": "same", "count": 3})
    done = run("search", path, "--out", tmp_path / "search")
    assert done.returncode == 0 and "of the most that any experiment could give" in done.stdout, done.stderr
    result = json.loads((tmp_path / "search" / "result.json").read_text())
    designs, sizes = result["designs"], pd.read_csv(tmp_path / "search" / "sizes.csv")
    assert "design" not in result and (tmp_path / "search" / "sizes.png").exists()
    assert sizes["information"].tolist() == pytest.approx([plain(designs[:n]) for n in (1, 2, 3)], abs=1e-11)
    infosurf.grid(job_file(tmp_path, **keys), tmp_path / "grid")
    tables = infosurf.compare(tmp_path / "grid", [tmp_path / "search"], out=tmp_path / "out")
    assert tables["regret"]["regret_percent"][0] == 0


@pytest.mark.parametrize("repeats", [False, True])
def test_it_adds_to_fixed_designs(tmp_path, repeats):
    fixed = [{"prize": 100.0, "chance": 0.9, "sure": 80.0}, {"prize": 100.0, "chance": 0.33, "sure": 21.0}]
    job = questions(count=2, fixed=fixed, repeats=repeats)
    free = [own for own in listed(job) if repeats or own not in fixed]
    sets = (itertools.combinations_with_replacement if repeats else itertools.combinations)(free, 2)
    found = infosurf.search(job, tmp_path)
    assert found.designs[:2] == fixed and len(found.designs) == 4
    assert found.information == pytest.approx(max(plain([*fixed, *own]) for own in sets), abs=1e-11)


def test_it_stays_within_a_budget(tmp_path):
    job = questions().replace(money={"exchange_rate": 0.1, "show_up_fee": 3, "budget": 20})
    found = infosurf.search(job, tmp_path / "search")
    assert found.sizes["cost"].iloc[-1] <= 20 and len(found.designs) > 2
    infosurf.grid(job, tmp_path / "grid")
    tables = infosurf.compare(tmp_path / "grid", [tmp_path / "search"], out=tmp_path / "out", seeds=1)
    assert tables["regret"]["regret_percent"][0] < 2


def test_ranges_beat_a_grid_and_keep_to_steps_and_constraints(tmp_path):
    job = QUESTIONS.replace(treatments={"players": "same", "count": 3}, allowed=lambda sure: sure < 70)
    found = infosurf.search(job, tmp_path)
    assert all(own["sure"] < 70 and own["sure"] % 0.5 == 0 for own in found.designs)
    coarse = [own for own in listed(questions()) if own["sure"] < 70]
    assert found.information > max(map(plain, itertools.combinations_with_replacement(coarse, 3)))


def test_a_budget_of_evaluations_is_kept(tmp_path):
    ranges = {"prize": 100, "chance": {"from": 0.01, "to": 0.99}, "sure": {"from": 1, "to": 99}}
    found = infosurf.search(questions(ranges, count=2), tmp_path, budget=100)
    assert found.evaluations <= 100 and found.information > 0.07


def test_a_simulated_search_resumes_and_is_the_same_on_workers(tmp_path):
    design = {"p1": [0, 0.5, 1], "p2": 0.5, "p3": [0, 1]}
    job = infosurf.Job(
        game="bandit",
        groups=1,
        rounds=6,
        models=["q_learning", "win_stay"],
        design=design,
        treatments={"players": "fresh", "count": 2},
        information={"criterion": "mutual", "samples": 300, "method": "monte_carlo"},
    )
    whole, calls, judge = infosurf.search(job, tmp_path / "whole", workers=2), [], Judge.__call__

    def counted(self, task):
        calls.append(task)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return judge(self, task)

    with mock.patch.object(Judge, "__call__", counted):
        with pytest.raises(KeyboardInterrupt):
            infosurf.search(job, tmp_path / "parts")
        resumed = infosurf.search(job, tmp_path / "parts")
    assert resumed.sizes.equals(whole.sizes) and whole.standard_error > 0
    assert not any(task in calls[9:] for task in calls[1:7])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"treatments": {"players": "same"}}, "say how many designs"),
        ({"treatments": {"players": "same", "count": 13}}, "only 12 designs are left"),
        (
            {"money": {"exchange_rate": 1, "budget": 2}},
            "a budget of 2 buys nothing: the cheapest design costs",
        ),
        ({"money": {"exchange_rate": 1, "budget": 2}, "treatments": None}, "a budget of 2 buys nothing"),
        ({"allowed": lambda chance: chance > 1}, "allows none of the 12 designs"),
        ({"search": {"budget": 3}}, "3 evaluations cannot choose 2 designs"),
        ({"search": {"stop": "paper"}}, "stop: it is for a single design"),
    ],
)
def test_refusals(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        infosurf.search(questions(count=2).replace(**keys), tmp_path)
