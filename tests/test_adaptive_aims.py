"""Adaptive experiments: nuisance parameters, rows, continuous priors, stopping, and QUEST+'s models."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import infosurf
from infosurf import AdaptiveExperiment, InputError, ModelError
from infosurf.adaptive import models
from infosurf.study.criteria import p_log_p

STIMULI = {"stimulus": np.linspace(-3, 3, 25)}
UNIT = {"distribution": "uniform", "from": 0, "to": 1}


def seen(level, threshold, slope=1, lapse=0):
    return lapse / 2 + (1 - lapse) / (1 + np.exp(slope * (threshold - level)))


def run_to_the_end(experiment, chance, seed=0):
    rng = np.random.default_rng(seed)
    while not experiment.finished:
        design = experiment.next_design()
        experiment.observe(design, int(rng.random() < chance(**design)))
    return experiment


def test_nuisance_parameters_are_summed_out():
    parameters = {"threshold": [-0.25, 0.25], "slope": [0.3, 3], "lapse": [0, 0.2]}
    experiment = AdaptiveExperiment(seen, {"level": [0, 1, 2, 4]}, parameters, about="Threshold")
    assert experiment.information() == pytest.approx([0.01595, 0.00153, 0.00022, 0.00014], abs=5e-6)
    assert experiment.next_design() == {"level": 0} and experiment.entropy() == pytest.approx(math.log(2))


@given(st.integers(0, 10**6), st.integers(2, 3), st.sampled_from(["a", "b", "ba"]), st.sampled_from([1, 1e6]))
def test_any_parameters_of_any_models_may_be_the_aim(seed, count, about, lopsided):
    rng = np.random.default_rng(seed)
    tables = rng.dirichlet(np.ones(count), (2, 3, 2, 4))  # model, design, a, b, response
    prior = rng.random((2, 2, 4))
    prior[:, 1, 2] *= lopsided
    prior /= prior.sum(axis=(1, 2), keepdims=True)

    def model(m):
        return lambda d, a, b: {
            y: tables[m, d.astype(int), a.astype(int), b.astype(int), y] for y in range(count)
        }

    both, parameters = {"x": model(0), "y": model(1)}, {"a": range(2), "b": range(4)}
    options = {"responses": range(count), "prior": dict(zip("xy", prior, strict=True)), "about": list(about)}
    experiment = AdaptiveExperiment(both, {"d": range(3)}, parameters, **options)
    experiment.observe({"d": 1}, 0)
    weights = prior * tables[:, 1, :, :, 0]
    joint = np.einsum(f"mab,mdaby->d{about}y", weights / weights.sum(), tables).reshape(3, -1, count)
    parts = (p_log_p(own).reshape(3, -1).sum(axis=1) for own in (joint, joint.sum(axis=1), joint.sum(axis=2)))
    assert experiment.information() == pytest.approx(np.subtract.reduce([*parts]), abs=1e-13)


@pytest.mark.parametrize("cost", [None, lambda stimulus, response: 4 + stimulus * response])
@pytest.mark.parametrize("model", [models.psychometric, models.weibull])
def test_a_large_grid_gives_the_design_of_the_whole_table(model, cost):
    parameters = {
        "threshold": np.linspace(-2, 2, 60),
        "slope": np.linspace(0.5, 4, 20),
        "lapse_rate": [0, 0.03, 0.1],
    }
    experiment = AdaptiveExperiment(model, {"stimulus": np.linspace(-3, 3, 101)}, parameters, cost=cost)
    rng = np.random.default_rng(0)
    assert experiment.hypotheses.sketch
    for trial in range(150):
        scores = experiment.scores()
        design = (
            experiment.next_design(lambda stimulus: stimulus < 0)
            if trial % 5 == 0
            else experiment.next_design()
        )
        best = scores[:50].max() if trial % 5 == 0 else scores.max()
        assert scores[experiment.designs.place(design)] >= best * (1 - 1e-10)
        experiment.observe(design, int(rng.random() < model(design["stimulus"], 0.4, 2)))


def test_a_trial_off_the_grid_is_kept_as_it_was_shown(tmp_path):
    options = {"journal": tmp_path / "trials", "cost": lambda level: 1 + level, "repeats": False}
    experiment = AdaptiveExperiment(seen, {"level": [0, 1, 2]}, {"threshold": [0, 1, 2]}, **options)
    with pytest.raises(InputError, match="add `off_grid=True`"):
        experiment.observe({"level": 0.93}, 1)
    experiment.observe({"level": 0.93}, 1, off_grid=True)
    for own in (experiment, experiment.fresh(journal=tmp_path / "trials")):
        assert own.posterior().values == pytest.approx([0.4928, 0.3316, 0.1755], abs=5e-5)
        assert own.history()[["level", "cost"]].values.ravel() == pytest.approx([0.93, 1.93])
        assert own.next_design()["level"] != 1


@pytest.mark.parametrize("form", [list, pd.DataFrame, "file"])
def test_designs_as_rows(tmp_path, form):
    def waits(amount, delay, rate):
        return 1 / (1 + np.exp(10 - amount / (1 + rate * delay)))

    rows = [{"amount": 12, "delay": 2}, {"delay": 10, "amount": 20}, {"amount": 30, "delay": 90}]
    (tmp_path / "rows.csv").write_text("Items\nDELAY;Amount\n2;12,0\n10;20\n\n90;30\n")
    designs = tmp_path / "rows.csv" if form == "file" else form(rows)
    experiment = AdaptiveExperiment(waits, designs, {"rate": [0.05, 0.2]})
    assert experiment.information() == pytest.approx([0.1434, 0.5433, 0.0032], abs=5e-5)
    assert experiment.next_design() == rows[1]
    with pytest.raises(InputError, match="is none of the designs"):
        experiment.observe({"amount": 12, "delay": 10}, 1)


def test_axes_of_names():
    def model(side, level, bias):
        return seen(level, np.where(side == "left", bias, 0))

    experiment = AdaptiveExperiment(
        model, {"side": ["right", "left"], "level": [-1, 0, 1]}, {"bias": [-1, 1]}
    )
    assert experiment.next_design() == {"side": "left", "level": 0}
    experiment.observe({"side": "LEFT", "level": 0}, 1)
    assert experiment.fresh(state=experiment.state()).history()["side"].tolist() == ["left"]


def test_a_model_need_not_exist_outside_its_prior():
    def model(level, low, high):
        return 1 / (1 + np.exp((low - level) / np.sqrt(high - low)))

    arguments = model, {"level": [0, 1, 2]}, {"low": [0, 2], "high": [1, 4]}
    experiment = AdaptiveExperiment(*arguments, prior=[[1, 1], [0, 1]])
    experiment.observe({"level": 1}, 1)
    assert experiment.posterior().values.ravel() == pytest.approx([0.4342, 0.3697, 0, 0.1961], abs=5e-5)
    with pytest.raises(ModelError, match="low = 2, high = 1"):
        AdaptiveExperiment(*arguments, prior=[[1, 1], [1e-9, 1]])


def test_the_joint_mode():
    parameters = {"threshold": [0, 1], "slope": [1, 2, 3]}
    experiment = AdaptiveExperiment(seen, {"level": [0, 0.5, 1]}, parameters, prior=[[4, 0, 0], [0, 4, 5]])
    experiment.observe({"level": 0.5}, 0)
    experiment.observe({"level": 0.5}, 1)
    assert experiment.posterior_mode() == {"threshold": 0, "slope": 1}


@pytest.mark.parametrize(("truth", "reason"), [(6, "edge"), (1, "sd")])
def test_the_edge_of_the_grid_is_named(truth, reason):
    experiment = AdaptiveExperiment(seen, {"level": range(9)}, {"threshold": range(4)}, stop={"sd": 0.05})
    run_to_the_end(experiment, lambda level: seen(level, truth))
    with warnings.catch_warnings(record=True, action="always") as caught:
        experiment.posterior_summary()
    assert experiment.finished == reason and len(caught) == (reason == "edge")
    assert ("edge of its grid" if truth == 6 else "one value of threshold") in experiment.cautions()[0]


@pytest.mark.parametrize("trials", [0, 10, 20_000])
def test_continuous_priors_give_the_conjugate_posterior_however_narrow(trials):
    def model(coin, a, b, c):
        return np.select([coin == 0, coin == 1], [a, b], c)

    parameters = {"a": {"distribution": "beta", "a": 2, "b": 3}, "b": UNIT, "c": UNIT | {"per": "player"}}
    experiment = AdaptiveExperiment(model, {"coin": [0, 1, 2]}, parameters, points=25)
    records = [
        {"trial": 1, "design": {"coin": 0}, "response": str(int(at % 10 < 3)), "cost": 1}
        for at in range(trials)
    ]
    state = experiment.state()[:-1] + "".join(f", {own}".replace("'", '"') for own in records) + "]"
    found, exact = (
        experiment.fresh(state=state).posterior_summary()["a"],
        stats.beta(2 + 0.3 * trials, 3 + 0.7 * trials),
    )
    expected = [exact.mean(), exact.std(), *exact.ppf([0.025, 0.975])]
    assert [found[key] for key in ("mean", "sd", "low", "high")] == pytest.approx(
        expected, abs=0.06 * exact.std()
    )


def test_normal_and_lognormal_priors_and_stopping_on_precision():
    parameters = {
        "threshold": {"distribution": "normal", "mean": 0, "sd": 1},
        "slope": {"distribution": "lognormal", "median": 2, "sigma": 0.4},
    }
    stop = {"width": {"threshold": 0.8}}
    experiment = AdaptiveExperiment(
        models.psychometric, STIMULI, parameters, about="threshold", stop=stop, points=60
    )
    prior, slope = experiment.posterior_summary(), stats.lognorm(0.4, scale=2)
    assert (prior["threshold"]["sd"], prior["slope"]["mean"]) == pytest.approx((1, slope.mean()), rel=2e-3)
    rng, covered = np.random.default_rng(0), 0
    for seed in range(100):
        truth = rng.normal(), slope.rvs(random_state=rng)
        own = run_to_the_end(experiment.fresh(), lambda stimulus, at=truth: seen(stimulus, *at), seed)
        found = own.posterior_summary()["threshold"]
        assert own.finished == "width" and 0.7 < found["high"] - found["low"] <= 0.8
        covered += found["low"] < truth[0] < found["high"]
    assert covered >= 90


def test_stopping_on_a_models_probability():
    both = {"flat": lambda x: 0.5 + 0 * x, "rising": lambda x: 0.5 + x / 10}
    experiment = AdaptiveExperiment(both, {"x": [1, 4]}, stop={"model_probability": 0.99})
    history = run_to_the_end(experiment, both["rising"]).history()
    assert experiment.finished == "model_probability"
    assert history["p_rising"].iloc[-1] >= 0.99 > history["p_rising"].iloc[-2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"about": "treshold"}, "about: unknown parameter 'treshold'. Did you mean 'threshold'"),
        ({"stop": {"sd": {"slope": 1}}}, "stop: sd: unknown parameter 'slope'"),
        ({"stop": {"width": 0}}, "greater than 0"),
        ({"stop": {"model_probability": 0.9}}, "needs several models"),
        ({"points": 2}, "points: 2 will not do"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        AdaptiveExperiment(seen, {"level": [0, 1]}, {"threshold": [0, 1]}, **options)


def test_the_first_example_of_quest_plus():
    """Watson (2017): its first contrasts, after those answers."""
    experiment = AdaptiveExperiment(models.weibull, {"stimulus": range(-40, 1)}, {"threshold": range(-40, 1)})
    for contrast, response in zip(
        [-18, -22, -25, -28, -30, -22, -13, -15], [1, 1, 1, 1, 0, 0, 1, 1], strict=True
    ):
        assert experiment.next_design() == {"stimulus": contrast}
        experiment.observe({"stimulus": contrast}, response)


def test_the_normal_and_contrast_sensitivity_models():
    assert models.normal(np.array(3.0), 1, 2, 0.02) == pytest.approx(0.02 + 0.96 * stats.norm.cdf(1))
    at_threshold = 0.99 - 0.49 / math.e
    found = models.contrast_sensitivity(
        np.array([-35, -26, -22.0]), np.array([2, 20, 20]), -35, -50, 1.2, [0, 0, 4], np.ones(3)
    )
    assert found == pytest.approx([at_threshold] * 3)


def test_adapt_takes_rows_distributions_and_an_aim(tmp_path):
    (tmp_path / "items.csv").write_text("stimulus\n-2\n0.5\n0\n2\n")
    (tmp_path / "job.toml").write_text(
        'models = ["normal"]\ndesign = "items.csv"\nabout = "mean"\npoints = 30\nstop = { sd = 0.4 }\n'
        'parameters = { mean = { distribution = "normal", mean = 0, sd = 1 }, sd = [0.5, 1] }\n'
        'truth = { mean = 0.2, sd = 1 }\nsimulation = { runs = 3, strategies = ["information"] }\n'
    )
    tables = infosurf.adapt(tmp_path / "job.toml", tmp_path / "out")
    assert set(tables["runs"]["stopped_by"]) == {"sd"}
    assert "reached the target in 3 of 3 runs" in (tmp_path / "out" / "report.html").read_text()
