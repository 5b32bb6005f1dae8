"""Probabilities near 0 and 1, small values, and the errors of rare events."""

import math
import warnings
from decimal import Decimal, localcontext

import dilemmas
import numpy as np
import plain
import pytest
from dilemmas import job_of, played
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import THREE, random_jobs, small_job, streamed

import infosurf
from infosurf import AdaptiveExperiment, Game, Job, Role, logit
from infosurf.adaptive import models
from infosurf.information.sampled.estimators import monte_carlo
from infosurf.study.probabilities import as_rows
from infosurf.study.script import Question


def estimates(job, samples, seeds):
    compared = job.compared(job.design_at(0))
    return np.array([monte_carlo(compared, job.divergences, samples, seed)[:2] for seed in range(seeds)]).T


def test_a_left_out_action_gets_no_rounding_error(tmp_path):
    def model(precision):
        return lambda role, stake: logit({"low": 0, "high": stake}, precision) if role == "p" else {"l": 0.5}

    game = Game(
        "stakes", [Role("p", ["low", "high", "quit"]), Role("q", ["l", "r"])], lambda: (0, 0), ["stake"]
    )
    both = [infosurf.Model(model(0.3), name="mild"), infosurf.Model(model(1), name="keen")]
    job = Job(game=game, models=both, pairs=1, rounds=1, design={"stake": np.linspace(0.5, 5, 10)})
    assert "Best design: stake = 5: 0.4438 nats" in infosurf.summarise(infosurf.grid(job, tmp_path))


@given(st.integers(0, 10**6), st.integers(2, 60), st.sampled_from([np.float32, np.float64]))
def test_the_rest_is_zero_or_what_was_meant(seed, count, precision):
    values = dict(enumerate(np.random.default_rng(seed).normal(0, 3, (count, 50)).astype(precision)))
    rows = as_rows(logit(values, 1), range(count + 1), (50,), str)
    assert not rows[-1].any() and rows.sum(axis=0) == pytest.approx(1, abs=1e-14)
    meant = {action: (1 - 1e-11) * p for action, p in enumerate(rows[:-1])}
    assert as_rows(meant, range(count + 1), (50,), str)[-1] == pytest.approx(1e-11, rel=1e-3)


@pytest.mark.parametrize("A", np.linspace(2.1, 9, 24))
def test_a_mixed_strategy_at_its_border_is_pure(A):
    design, in_world_b = {"A": A, "pi": A / (2 + A)}, Question("red", "red", "b", ("go", "stop"))
    job = small_job(design=design, parameters={"epsilon": 0, "alpha": 0, "delta": 0})
    assert job.tables(job.design_at(0))[0].rows(0, None, in_world_b).ravel().tolist() == [1, 0]


def sharp(level, threshold):
    return 1 / (1 + np.exp(10 * (threshold - level)))


def after_a_slip(model):
    experiment = AdaptiveExperiment(model, {"level": [0, 1, 5]}, {"threshold": [0, 1, 2]})
    for level, response in [(5, 0), (0, 1), (0, 1), (0, 1)]:
        experiment.observe({"level": level}, response)
    return experiment.posterior().values


@pytest.mark.parametrize(
    "model",
    [
        lambda level, threshold: {0: sharp(threshold, level), 1: sharp(level, threshold)},
        lambda level, threshold: models.logistic(10 * (level - threshold)),
        lambda level, threshold: models.psychometric(level, threshold, 10),
    ],
)
def test_a_slip_where_a_response_is_all_but_sure(model):
    with warnings.catch_warnings(action="error"):
        assert after_a_slip(model) == pytest.approx([1, 1.649e-8, 3.399e-17], rel=1e-3, abs=0)


def test_a_lone_probability_that_has_rounded_to_one_is_named():
    with pytest.warns(RuntimeWarning, match="response 0 at level = 5 rules out 2 hypotheses for good"):
        after_a_slip(sharp)


def test_what_is_computed_from_a_ready_made_chance_is_a_plain_array():
    def lapsing(level, threshold):
        chance = models.logistic(10 * (level - threshold))
        chance *= 0.9
        return chance

    assert after_a_slip(lapsing) == pytest.approx(
        after_a_slip(lambda level, threshold: 0.9 * sharp(level, threshold))
    )
    assert type(2 * models.logistic(np.zeros(2))) is np.ndarray


def rare(chance, rival=1e-12, rounds=1):
    def seldom(role, round):
        return {"c": chance if (role, round) == ("row", rounds) else 0.5}

    def never(role, round):
        return {"c": rival if (role, round) == ("row", rounds) else 0.5}

    return Job(game=dilemmas.game, models=[seldom, never], pairs=1, rounds=rounds, design={"reward": 3})


@pytest.mark.parametrize(
    "job",
    [
        *(rare(chance) for chance in (1e-6, 5e-5, 5e-4, 3e-3)),
        rare(2e-4, rounds=6),
        job_of("coin", {"lean": {"values": [0.5, 1 - 1e-9], "weights": [1, 1e-4]}}, pairs=3, rounds=6),
    ],
)
def test_error_bars_cover_events_that_samples_seldom_meet(job):
    found, errors = estimates(job, 2000, 60)
    assert np.mean(abs(found - streamed(job)[0]) < 1.96 * errors) >= 0.93
    assert np.median(errors) < 0.03


def test_the_rare_event_at_default_settings(tmp_path):
    surface = infosurf.grid(rare(5e-5).with_information(method="monte_carlo"), tmp_path)
    assert abs(surface["information"] - 0.000836) < surface["standard_error"] < 0.004


def test_a_rare_event_that_rivals_rule_out_is_infinite():
    assert estimates(rare(1e-9, rival=0), 100, 1)[0] == math.inf


def test_power_and_payouts_claim_no_certainty(tmp_path):
    job = job_of("coin", {"lean": 1 - 1e-9}, pairs=1, rounds=30)
    row = infosurf.power(job, pairs=1, studies=100).power.iloc[0]
    assert row["chance"] == 1 and row["standard_error"] > 0.005
    sure = job_of(lambda lean: {"c": lean}, {"lean": 1 - 1e-9}, money={"exchange_rate": 1})
    assert infosurf.grid(sure, tmp_path)["payout_error"].item() > 1e-5


def mutual_in_decimals(job):
    """To 400 digits, with each model's likelihoods and the weights scaled to sum to exactly 1."""
    with localcontext(prec=400):
        likelihoods = [[*map(Decimal, own)] for own in plain.likelihoods(job, job.design_at(0))]
        likelihoods = np.array([[value / sum(own) for value in own] for own in likelihoods])
        weights = np.array([*map(Decimal, job.model_priors)])
        weights /= weights.sum()
        terms = zip(weights, likelihoods, likelihoods / (weights @ likelihoods), strict=True)
        return float(sum(w * sum(p * r.ln() for p, r in zip(*own, strict=True)) for w, *own in terms))


@settings(max_examples=8)
@given(random_jobs(most=40), st.sampled_from([1e-5, 1e-14, 1e-18, 1e-280]))
def test_mutual_keeps_its_digits_when_one_model_is_nearly_sure(job, weight):
    job = job.with_information([weight, 1, 3 * weight][: len(job.models)], criterion="mutual")
    assert streamed(job, "mutual")[0] == pytest.approx(mutual_in_decimals(job), rel=1e-9, abs=1e-13 * weight)


@pytest.mark.parametrize("weight", [1e-5, 1e-16, 1e-280])
def test_every_method_agrees_when_one_model_is_nearly_sure(tmp_path, weight):
    information = {"criterion": "mutual"}
    job = small_job(design={"A": 3.7, "pi": 0.6}, model_priors=[weight, 1, weight], information=information)
    exact = streamed(job, "mutual")[0]
    assert infosurf.grid(job, tmp_path)["information"].item() == pytest.approx(exact, rel=1e-10, abs=0)
    found, errors = estimates(job, 1000, 40)
    assert np.mean(abs(found - exact) < 1.96 * errors) >= 0.85 and errors.max() < exact / 10


def test_the_best_design_after_a_decisive_fit(tmp_path):
    keys = {"design": {"reward": [1, 2, 3, 4]}, "information": {"criterion": "mutual"}, "rounds": 1}
    job = job_of(infosurf.Model(lambda reward: {"c": 0.5 + reward / 10}, name="keen"), {"lean": 0.5}, **keys)
    following = infosurf.fit(job, played(tmp_path, *["cc"] * 26, reward=4)).next_job
    surface = infosurf.grid(following, tmp_path / "next")
    assert surface["information"].values == pytest.approx(
        [2.2e-15, 9.3e-15, 2.4e-14, 5.4e-14], rel=0.02, abs=0
    )
    assert infosurf.summarise(surface).splitlines()[1:3] == [
        "Best design: reward = 4: 5.43e-14 nats",
        "Runners-up:",
    ]


def test_rivals_keep_their_odds_however_far_they_have_lost(tmp_path):
    def fixed(name, lean):
        return infosurf.Model(lambda: {"c": lean}, name=name)

    rivals = [fixed("sure", 0.9), fixed("poor", 0.2), fixed("worse", 0.199)]
    job = Job(game=dilemmas.game, models=rivals, pairs=1, rounds=1, design={"reward": 3})
    weights = infosurf.fit(job, played(tmp_path, *["cc"] * 400)).next_job.model_priors
    assert weights[2] / weights[1] == pytest.approx(0.995**800) and weights[1] < 1e-250


def test_an_adaptive_trial_still_finds_the_best_design_when_one_model_is_nearly_sure():
    both = {"flat": lambda x: 0.5 + 0 * x, "rising": lambda x: 0.5 + x / 10}
    experiment = AdaptiveExperiment(both, {"x": [1, 2, 4, 3]}, model_priors=[1e-30, 1])
    p = np.array([0.6, 0.7, 0.9, 0.8])
    assert experiment.information() == pytest.approx(1e-30 * np.log(0.25 / p / (1 - p)) / 2, rel=1e-9, abs=0)


def test_ties_and_doubts_are_said(tmp_path):
    design = {"reward": [1, 2, 3]}
    twins = infosurf.summarise(infosurf.grid(job_of("coin", {"lean": 0.5}, design=design), tmp_path / "a"))
    assert "It ties with 2 other designs." in twins and "No design tells these models apart" in twins
    level = job_of("coin", design=design)
    exact = infosurf.summarise(infosurf.grid(level, tmp_path / "b"))
    assert "Best design: reward = 1" in exact and "It ties with 2" in exact and "No design" not in exact
    sampled = infosurf.grid(level.with_information(method="monte_carlo"), tmp_path / "c")
    assert "less than two standard errors" in infosurf.summarise(sampled)
    clear = infosurf.summarise(infosurf.grid(small_job(models=THREE), tmp_path / "d"))
    assert "other design" not in clear
    assert "tied with coin" in str(infosurf.fit(job_of("coin", {"lean": 0.5}), played(tmp_path, "cd")))
