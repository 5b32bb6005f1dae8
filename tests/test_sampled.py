"""Monte Carlo and the paper's histogram."""

import gc
import itertools
import math
import tracemalloc
import weakref
from unittest import mock

import numpy as np
import plain
import pytest
from hypothesis import given, settings
from studies import FIVE, ROOT, random_jobs, reference, small_job, streamed, trust

import infosurf
from infosurf import Job, Model
from infosurf.games.stop_go import bayes_nash
from infosurf.information import likelihood
from infosurf.information.sampled import scoring
from infosurf.information.sampled.estimators import monte_carlo
from infosurf.information.sampled.histogram import histogram
from infosurf.information.sampled.simulation import simulate
from infosurf.study.outcomes import every_outcome
from infosurf.study.parameters import SESSION
from infosurf.study.posterior import log_average, log_of
from infosurf.study.sessions import Round, Sessions


def estimate(job, samples, seed=0, method=monte_carlo, **options):
    return method(job.compared(job.design_at(0)), job.divergences, samples, seed, **options)


@pytest.mark.parametrize("row", [row for row in reference("information.csv") if row["standard_error"] != "0"])
def test_reference_information(row):
    design = {"A": row["A"], "pi": row["pi"]}
    found = estimate(Job(pairs=row["pairs"], rounds=3, models=row["models"].split(), design=design), 40_000)
    combined = math.hypot(found.standard_error, float(row["standard_error"]))
    assert abs(found.information - float(row["one_sided"])) < 4 * combined


@pytest.mark.parametrize("criterion", ["one_sided", "average", "mutual"])
def test_intervals_cover_the_exact_value(criterion):
    job = small_job(
        design={"A": 3.7, "pi": 0.6}, information={"criterion": criterion}, model_priors=[1, 2, 3]
    )
    exact, tables = streamed(job, criterion)[0], job.populations(job.design_at(0))
    runs = [monte_carlo(tables, job.divergences, 300, seed) for seed in range(300)]
    assert (
        0.91 <= np.mean([abs(run.information - exact) < 1.96 * run.standard_error for run in runs]) <= 0.985
    )


def every_dataset(treatment):
    """In the order of `plain.likelihoods`."""
    schedule, outcomes = treatment.schedule, every_outcome(treatment.rules, 100)
    numbers = np.array(list(itertools.product(range(outcomes.shape[1]), repeat=schedule.matches)))
    session = np.arange(len(numbers)).repeat(schedule.groups)
    rounds = [
        Round(treatment.rules, session, np.tile(schedule.seating(t), len(numbers)), outcomes[:, own.ravel()])
        for t, own in enumerate(np.hsplit(numbers, schedule.rounds))
    ]
    return Sessions(len(numbers), schedule.players, schedule.players, rounds)


@settings(max_examples=20)
@given(random_jobs(most=600))
def test_both_ways_of_scoring_equal_enumeration(job):
    design = job.design_at(0)
    tables = job.populations(design)
    datasets = every_dataset(tables[0].treatment)
    expected = np.log(plain.likelihoods(job, design)) - datasets.log_nature()
    for short, row_bytes, sum_bytes in ((6, 10**8, 10**8), (0, 10**8, 10**8), (0, 600, 5000)):
        with (
            mock.patch.object(scoring, "_SHORT_ROUNDS", short),
            mock.patch.multiple(likelihood, ROW_BYTES=row_bytes, _SUM_BYTES=sum_bytes),
        ):
            found = [scoring.log_likelihoods(table, datasets)[0] for table in tables]
        assert np.array(found) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("keeps_spread", [False, True])
def test_many_draws_follow_the_prior(keeps_spread):
    def with_delta(role, delta, p, epsilon):
        return {"go" if role == "red" else "left": p * epsilon}

    def without(role, p, epsilon):
        return with_delta(role, 0, p, epsilon)

    weighted = {
        "delta": {"values": [0.2, 0, 0.1], "weights": [1, 2, 5]},
        "epsilon": {"values": [0.1, 0.5], "weights": [1, 3]},
    }
    job = small_job(models=[with_delta if keeps_spread else without, "no_update"], parameters=weighted)
    population = job.populations(job.design_at(0))[0]
    shares = (
        np.bincount(
            population.draw(np.random.default_rng(0), 200_000).points, minlength=len(population.weights)
        )
        / 200_000
    )
    assert shares == pytest.approx(population.weights, abs=0.004)
    logs = np.log(np.random.default_rng(1).random(len(shares)))
    for scale in (1, 2000):  # The second would underflow outside logarithms.
        session = population.mesh.levels[SESSION]
        at_points = scale * logs.reshape(population.shapes[0])
        by_study = log_average(at_points, session.weights, [*session.axes.values()]).ravel()
        averaged = np.logaddexp.reduce(by_study + np.log(population.prior.weights).ravel())
        assert averaged == pytest.approx(
            np.logaddexp.reduce(scale * logs + log_of(population.weights)), abs=1e-10
        )


def test_simulated_datasets_have_their_likelihoods():
    job, rng = trust(rounds=2), np.random.default_rng(1)
    table = job.populations(job.design_at(1))[1]
    played = simulate(table, table.draw(rng, 200_000), rng).rounds
    places = [table.rules.places(own.choices) for own in played]
    datasets = np.hstack([(investor + investor * trustee).reshape(-1, 2) for _, investor, trustee in places])
    counts = np.bincount(np.ravel_multi_index(datasets.T, (4,) * 4), minlength=256)
    expected = 200_000 * plain.likelihoods(job, job.design_at(1))[1]
    assert ((counts - expected) ** 2 / expected).sum() < 255 + 4 * math.sqrt(2 * 255)


def test_sampling_goes_on_to_a_target_error(tmp_path):
    settings = {"method": "monte_carlo", "samples": 100, "target_error": 0.03, "unit": "bits"}
    errors = infosurf.grid(small_job(information=settings), tmp_path)["standard_error"]
    assert errors.units == "bits"
    assert ((errors > 0.02) & (errors <= 0.03)).all()


def test_fifty_pairs_and_twenty_rounds_neither_underflow_nor_swell():
    job = small_job(pairs=50, rounds=20, models=FIVE, design={"A": 3.7, "pi": 0.6})
    tracemalloc.start()
    found = estimate(job, 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 5 < found.information < 1000
    assert peak < 500e6


def test_the_histogram_is_near_the_truth_for_one_pair_and_flat_for_five():
    # With large trembles no dataset is rare, so counting them works.
    job = small_job(pairs=1, design={"A": 3.7, "pi": 0.6}, parameters={"epsilon": [0.5, 0.7], "alpha": 0})
    assert estimate(job, 200_000, method=histogram).information == pytest.approx(streamed(job)[0], abs=0.01)
    twins = small_job(pairs=5, models=[Model(bayes_nash, name=name) for name in "ab"])
    assert estimate(twins, 1000, method=histogram).information == pytest.approx(16, abs=0.2)
    assert estimate(twins, 1000).information == pytest.approx(0, abs=1e-12)


def test_infinite_information():
    job = small_job(parameters={"epsilon": 0, "alpha": 0}, design={"A": 3.7, "pi": 0.3})
    assert estimate(job, 500).information == math.inf


@pytest.mark.parametrize("starter", ["small", "ewa", "matrix"])
def test_a_design_leaves_its_tables_to_no_garbage_collector(starter):
    job = infosurf.load_job(ROOT / "jobs" / f"{starter}.toml")
    monte_carlo(job.compared(job.design_at(0)), job.divergences, 20, 0)  # Compiling makes cycles of its own.
    gc.disable()
    try:
        compared = job.compared(job.design_at(0))
        tables = weakref.WeakSet(table for own in compared for table in own.tables)
        monte_carlo(compared, job.divergences, 20, 0)
        del compared
        assert not tables
    finally:
        gc.enable()
