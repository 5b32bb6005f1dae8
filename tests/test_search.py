"""GP-UCB-PE, and the report that measures it."""

import json
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from studies import ROOT, job_file, noisy, run, small_job, streamed

import infosurf
from infosurf import InputError
from infosurf.job.settings.search import SearchSettings
from infosurf.searching.gpucbpe import gp_ucb_pe
from infosurf.searching.objective import JobObjective
from infosurf.searching.surrogate import Surrogate
from infosurf.study.space import Space

WIDE = {"A": {"from": 2.2, "to": 6, "points": 7}, "pi": {"from": 0.2, "to": 0.8, "points": 7}}
QUICK = {"pairs": 1, "design": WIDE, "information": {"samples": 2000}}


def test_regret_on_the_ten_player_surface():
    table = pd.read_csv(ROOT / "docs" / "results" / "paper_surface.csv")
    grid, values = (
        Space({name: table[name].unique() for name in ("A", "pi")}),
        table["information"].to_numpy(),
    )
    runs = [gp_ucb_pe(grid, noisy(grid, values, 0.035, seed), SearchSettings(), seed) for seed in range(20)]
    assert np.mean([values[run.mean.argmax()] > 0.98 * values.max() for run in runs]) >= 0.95
    assert np.median([len(run.trace) for run in runs]) <= 30


@pytest.mark.parametrize("axes", [1, 3, 4])
def test_any_number_of_axes(axes):
    grid = Space(
        {f"x{axis}": np.linspace(0, 1, 40 if axes == 1 else 7) for axis in range(axes)} | {"one": np.ones(1)}
    )
    values = 5 - np.square(grid.points() - 0.3).sum(axis=1)
    found = gp_ucb_pe(grid, noisy(grid, values, 0.01, 0), SearchSettings(batch=4), 0)
    assert values[found.mean.argmax()] > 0.99 * values.max()
    assert all(
        len(np.unique(found.trace.points[found.trace.batch == b], axis=0)) == n
        for b, n in enumerate(np.bincount(found.trace.batch))
    )


def test_the_deviation_leaves_out_the_noise_and_one_lucky_draw_does_not_win():
    grid, rng = Space({"x": np.linspace(0, 1, 5)}), np.random.default_rng(0)
    points = grid.points().repeat(40, axis=0)
    values = points[:, 0] + rng.normal(0, 0.3, 200)
    values[0] = 2.5
    mean, deviation = Surrogate(grid, points, values, np.full(200, np.nan)).predict(grid.points())
    assert mean.argmax() == 4
    assert deviation.max() < 0.1


def test_the_command_searches_finer_candidates(tmp_path):
    finer = {"candidates": {"A": {"from": 2.2, "to": 6, "points": 30}}}
    done = run(
        "search",
        job_file(tmp_path, **QUICK, search=finer),
        "--out",
        tmp_path / "out",
        "--seed",
        3,
        "--budget",
        15,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    evaluations = pd.read_csv(tmp_path / "out" / "evaluations.csv")
    assert result["evaluations"] == len(evaluations) <= 15
    assert result["information"] not in evaluations["information"].tolist()
    assert (
        abs(result["information"] - streamed(small_job(pairs=1, design=result["design"]))[0])
        < 4 * result["standard_error"]
    )
    assert infosurf.load_surface(tmp_path / "out")["information"].shape == (30, 7)


def test_a_search_resumes_without_repeating_itself(tmp_path):
    job = small_job(**QUICK, search={"stop": "budget"})
    whole = infosurf.search(job, tmp_path / "whole", budget=16, workers=2)
    infosurf.search(job, tmp_path / "parts", budget=12)
    with mock.patch.object(
        JobObjective, "measure", autospec=True, side_effect=JobObjective.measure
    ) as measure:
        resumed = infosurf.search(job, tmp_path / "parts", budget=16)
    assert sum(len(call.args[1]) for call in measure.call_args_list) == 4 + 1
    assert resumed.evaluations.drop(columns="seconds").equals(whole.evaluations.drop(columns="seconds"))
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        infosurf.search(job, tmp_path / "parts", seed=1)


def test_an_exact_search_ends_when_nothing_is_left(tmp_path):
    result = infosurf.search(small_job(search={"method": "exact", "stop": "budget"}), tmp_path)
    assert (result.stopped, len(result.evaluations)) == ("exhausted", 6)
    assert result.information == pytest.approx(streamed(small_job()).max(), abs=1e-12)


def test_compare(tmp_path):
    named = {"<script>": {"A": 3.3, "pi": 0.45}, "=1+1": {"A": 6, "pi": 0.2}}
    job = small_job(
        **QUICK,
        named=named,
        search={"budget": 12, "candidates": {"pi": {"from": 0.2, "to": 0.8, "points": 13}}},
    )
    infosurf.grid(job, tmp_path / "grid")
    mine = infosurf.search(job, tmp_path / "mine")
    tables = infosurf.compare(tmp_path / "grid", [tmp_path / "mine"], out=tmp_path / "out", seeds=2, job=job)
    exact = streamed(job.replace(design=mine.design))[0]
    best_known = exact + tables["regret"].query("run == 0")["regret"].iloc[-1]
    assert (
        streamed(job).max() - 1e-12 <= best_known <= streamed(job.with_designs(job.candidates)).max() + 1e-12
    )
    assert tables["regret"]["regret"].min() >= 0
    scored = tables["named"].set_index("design")["information"]
    assert scored["<script>"] == pytest.approx(streamed(job.replace(design=named["<script>"]))[0], abs=1e-12)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<script" not in page and not re.search('(src|href)="(?!data:)', page)
    assert "\n'=1+1," in (tmp_path / "out" / "named.csv").read_text()

    done = run("compare", tmp_path / "grid", "--out", tmp_path / "out", "--seeds", 2)
    assert done.returncode == 0 and "random search" in done.stdout, done.stderr
    infosurf.search(job.replace(pairs=2), tmp_path / "other")
    with pytest.raises(InputError, match="another study.*pairs"):
        infosurf.compare(tmp_path / "grid", [tmp_path / "other"], out=tmp_path / "refused")
    assert not (tmp_path / "refused").exists()
