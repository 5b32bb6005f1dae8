"""The search's confidence is earned on rough surfaces, and cheap on smooth ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from studies import ROOT, noisy, streamed

import infosurf
from infosurf.job.settings.search import SearchSettings
from infosurf.searching.covariance import Covariance, gaussian, matern, misfit
from infosurf.searching.gpucbpe import gp_ucb_pe
from infosurf.study.space import Space

SMALL = ROOT / "jobs" / "small.toml"
ERROR = 0.016
"""The standard error of 10,000 Monte Carlo samples at one pair's best designs."""


def design(a, pi):
    keys = ("from", "to", "points")
    return {"A": dict(zip(keys, a, strict=True)), "pi": dict(zip(keys, pi, strict=True))}


def unit_grid(*shape):
    return Space({f"x{axis}": np.linspace(0, 1, length) for axis, length in enumerate(shape)})


def searched(grid, values, error, seed, *, errors_known=True, **settings):
    """A search of exact values plus simulated noise."""
    return gp_ucb_pe(grid, noisy(grid, values, error, seed, errors_known), SearchSettings(**settings), seed)


def share_within_tolerance(runs, values):
    return np.mean([values[run.mean.argmax()] >= 0.98 * values.max() for run in runs])


@pytest.fixture(scope="module")
def small():
    job = infosurf.load_job(SMALL)
    return job.designs, streamed(job)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"rounds": 2},
        {"design": design((2.2, 6, 7), (0.2, 0.8, 7))},
        {"design": design((2, 6, 12), (0.2, 0.8, 12))},
    ],
    ids=["9x7", "two rounds", "7x7", "12x12"],
)
def test_rough_surfaces_end_within_the_tolerance(keys):
    job = infosurf.load_job(SMALL).replace(**keys)
    values = streamed(job)
    runs = [searched(job.designs, values, ERROR, seed) for seed in range(40)]
    assert share_within_tolerance(runs, values) >= 0.95
    assert {run.reason for run in runs} == {"confident"}
    assert np.mean([len(run.trace) for run in runs]) < len(values)


@pytest.mark.parametrize("seed", [1, 3])
def test_the_small_job_finds_its_lone_peak(tmp_path, seed):
    result = infosurf.search(SMALL, tmp_path, seed=seed)
    assert result.design == pytest.approx({"A": 3.5, "pi": 0.6})
    assert result.stopped == "confident"


def test_the_ten_player_surface_takes_few_evaluations():
    table = pd.read_csv(ROOT / "docs" / "results" / "paper_surface.csv")
    grid, values = (
        Space({name: table[name].unique() for name in ("A", "pi")}),
        table["information"].to_numpy(),
    )
    runs = [searched(grid, values, 0.035, seed) for seed in range(50)]
    counts = [len(run.trace) for run in runs]
    assert share_within_tolerance(runs, values) == 1
    assert np.median(counts) <= 16 and np.mean(counts) <= 17.5


@pytest.mark.parametrize(("shape", "most"), [((40,), 7), ((7, 7, 7), 20), ((7, 7, 7, 7), 30)])
def test_bowls_take_few_evaluations(shape, most):
    grid = unit_grid(*shape)
    values = 5 - np.square(grid.points() - 0.3).sum(axis=1)
    runs = [searched(grid, values, 0.01, seed) for seed in range(10)]
    assert share_within_tolerance(runs, values) == 1
    assert np.mean([len(run.trace) for run in runs]) <= most


@pytest.mark.parametrize("scale", [1e-14, 1e-280])
@pytest.mark.parametrize(("error", "known"), [(ERROR, True), (0, True), (ERROR, False)])
def test_the_scale_of_the_values_does_not_matter(small, scale, error, known):
    grid, values = small
    usual = searched(grid, values, error, 0, errors_known=known)
    scaled = searched(grid, scale * values, scale * error, 0, errors_known=known)
    assert np.array_equal(scaled.trace.points, usual.trace.points)
    assert scaled.mean / scale == pytest.approx(usual.mean, rel=1e-4)
    assert scaled.deviation / scale == pytest.approx(usual.deviation, rel=1e-2)
    assert (scaled.reason, scaled.mean.argmax()) == ("confident", values.argmax())


@pytest.mark.parametrize("level", [0, 1e-280, 1])
@pytest.mark.parametrize(("error", "known"), [(0, True), (0.01, True), (0, False)])
def test_flat_surfaces(level, error, known):
    found = searched(unit_grid(5, 4), np.full(20, float(level)), error, 0, errors_known=known, budget=24)
    assert found.mean == pytest.approx(level, abs=3 * error + 1e-9 * level)
    assert np.isfinite(found.deviation).all()


def test_a_budget_that_ends_the_search_claims_no_confidence(small):
    assert {searched(*small, ERROR, seed, budget=12).reason for seed in range(20)} == {"budget"}


def test_two_like_values_give_no_confidence():
    found = searched(unit_grid(30), np.ones(30), 1e-4, 0, initial=2, batch=1)
    assert len(found.trace) > 4


def test_a_large_batch_is_filled(small):
    found = searched(*small, ERROR, 0, batch=16, budget=24)
    assert len(np.unique(found.trace.points[found.trace.batch == 1], axis=0)) == 16


@pytest.mark.parametrize("correlation", [matern, gaussian])
def test_the_misfit_has_the_gradient_it_reports(correlation):
    rng = np.random.default_rng(0)
    inputs, targets = rng.random((6, 2)).repeat(2, axis=0), rng.normal(size=12)
    errors = np.tile([0.2, 0.3, np.nan], 4)

    def at(logs):
        return misfit(Covariance(correlation, *np.exp(logs[:3]), np.exp(logs[3:])), inputs, targets, errors)

    logs = np.log([1.2, 0.3, 0.4, 0.3, 0.6])
    assert at(logs)[1] == pytest.approx(approx_fprime(logs, lambda moved: at(moved)[0]), rel=1e-4, abs=1e-4)
