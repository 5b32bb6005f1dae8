"""Trial-by-trial design."""

import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import DATA, ROOT, run

import infosurf
from infosurf import AdaptiveExperiment, InputError, ModelError
from infosurf.adaptive import models
from infosurf.study.criteria import divergences

STIMULI = {"stimulus": np.linspace(-3, 3, 13)}
CURVES = {"threshold": np.linspace(-2, 2, 9), "slope": [0.5, 1, 2]}


def psychometric(**options):
    return AdaptiveExperiment(models.psychometric, STIMULI, CURVES, **options)


def test_thirty_reference_trials():
    case = json.loads((DATA / "adaptive_psychometric.json").read_text())
    experiment = AdaptiveExperiment(
        models.psychometric, designs=case["design_grid"], parameters=case["parameter_grid"]
    )
    for trial, response in zip(case["trials"], case["responses"], strict=True):
        assert experiment.information() == pytest.approx(trial["mutual_information_nats"], abs=1e-5)
        design = experiment.next_design()
        assert design == {"stimulus": case["design_grid"]["stimulus"][trial["design_index"]]}
        experiment.observe(design, response)
        assert experiment.posterior_mean() == pytest.approx(trial["posterior_mean"], abs=1e-5)
        assert experiment.posterior_sd() == pytest.approx(trial["posterior_sd"], abs=1e-5)


def test_costs_worked_by_hand():
    # Two equally likely people. The low offer is taken with chance 0 or 1/2, the high one with 0 or 1.
    def accepts(offer, keen):
        return keen * offer / 8

    def scores(strategy):
        cost = lambda offer, response: 1 + offer * response  # noqa: E731
        return AdaptiveExperiment(
            accepts, {"offer": [4, 8]}, {"keen": [0, 1]}, cost=cost, strategy=strategy
        ).scores()

    log2, refused = math.log(2), 2 / 3 * math.log(4 / 3) + 1 / 3 * math.log(2 / 3)
    assert scores("information") == pytest.approx([log2 / 4 + 3 / 4 * refused, log2])
    assert scores("expected_ratio") == pytest.approx(
        [log2 / 4 / 5 + 3 / 4 * refused, log2 / 2 / 9 + log2 / 2]
    )
    assert scores(None) == pytest.approx([(log2 / 4 + 3 / 4 * refused) / 2, log2 / 5])


def test_the_cost_aware_forms_agree_when_cost_ignores_the_response():
    experiment = psychometric(cost=lambda stimulus: 4 + stimulus)
    assert experiment.scores() == pytest.approx(
        experiment.fresh(strategy="expected_ratio").scores(), abs=1e-14
    )


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from(["model", "parameters"]))
def test_categorical_models_equal_the_mutual_criterion(seed, count, learn):
    rng = np.random.default_rng(seed)
    tables = rng.dirichlet(np.ones(count), (2, 3, 4))  # model, design, point, response

    def model(m):
        return lambda d, x: {f"r{y}": tables[m][d.astype(int), x.astype(int), y] for y in range(count)}

    options = {"responses": [f"r{y}" for y in range(count)], "learn": learn, "model_priors": [1, 3]}
    parameters = {"x": {"values": range(4), "weights": [1, 2, 3, 4]}}
    experiment = AdaptiveExperiment({"a": model(0), "b": model(1)}, {"d": range(3)}, parameters, **options)
    experiment.observe({"d": 1}, "r0")
    weights = np.outer([1, 3], [1, 2, 3, 4]) * tables[:, 1, :, 0]
    weights /= weights.sum()
    assert list(experiment.model_probabilities().values()) == pytest.approx(weights.sum(axis=1))
    for d, found in enumerate(experiment.information()):
        own, w = tables[:, d].reshape(8, count), weights.ravel()
        if learn == "model":
            own, w = (
                np.einsum("mx,mxy->my", weights, tables[:, d]) / weights.sum(axis=1)[:, None],
                weights.sum(axis=1),
            )
        assert found == pytest.approx(
            sum(t.weight * t.total(own) for t in divergences("mutual", 0, w)), abs=1e-14
        )


@pytest.mark.parametrize(
    ("trial", "message"),
    [
        (({"x": 1}, 7), "unknown response 7"),
        (({"x": 1}, math.nan), "unknown response nan"),
        (({"x": 1}, [1]), "unknown response"),
        (({"x": 999}, 1), "999 is not on the grid"),
        (({"x": math.nan}, 1), "not a finite number"),
        (({"y": 1}, 1), "unknown design axis"),
        (({}, 1), "needs all of x"),
        (({"x": 1}, 1, 0), "cost of 0"),
        (({"x": 0}, 1), "impossible under every"),
    ],
)
def test_a_refused_trial_changes_nothing(tmp_path, trial, message):
    experiment = AdaptiveExperiment(
        lambda x, p: x * p, {"x": [0, 1]}, {"p": [0.2, 0.7]}, journal=tmp_path / "j"
    )
    experiment.observe({"x": 1}, True)
    before = experiment.state(), experiment.posterior_mean(), (tmp_path / "j").read_bytes()
    with pytest.raises(InputError, match=message):
        experiment.observe(*trial)
    assert before == (experiment.state(), experiment.posterior_mean(), (tmp_path / "j").read_bytes())


def test_bad_set_ups():
    with pytest.raises(InputError, match="cost: it is -3 at stimulus = -3"):
        psychometric(cost=lambda stimulus: stimulus)
    with pytest.raises(InputError, match="Did you mean 'threshold'"):
        AdaptiveExperiment(models.psychometric, STIMULI, {"treshold": [1], "slope": [1]})
    with pytest.raises(ModelError, match="stimulus = -3, x = 1: it gave .*nan"):
        AdaptiveExperiment(lambda stimulus, x: np.sqrt(stimulus) * x, STIMULI, {"x": [1, 2]})
    with pytest.raises(InputError, match="over 4 GB"):
        AdaptiveExperiment(
            models.psychometric, {"stimulus": range(5000)}, {"threshold": range(1000), "slope": range(1000)}
        )


def test_ten_thousand_trials_and_a_change_of_mind():
    parameters = {"threshold": np.linspace(-2, 2, 201), "slope": np.linspace(0.5, 3, 50), "lapse_rate": 0.01}
    experiment, rng = AdaptiveExperiment(models.psychometric, STIMULI, parameters), np.random.default_rng(0)
    for trial in range(10_000):
        design = experiment.next_design()
        experiment.observe(
            design,
            int(rng.random() < models.psychometric(design["stimulus"], 1 if trial > 2000 else -1.5, 2)),
        )
        if trial % 500 == 0:
            assert experiment.information() == pytest.approx(
                experiment.belief.by_response()[1].sum(axis=0), abs=1e-13
            )
    assert experiment.posterior_mean()["threshold"] > 0
    assert experiment.fresh(state=experiment.state()).posterior_mean() == pytest.approx(
        experiment.posterior_mean(), abs=1e-9
    )


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"stop": {"trials": 5}}, "trials"),
        ({"stop": {"entropy_share": 0.7}}, "entropy"),
        ({"stop": {"budget": 20}, "cost": lambda response: 1 + 5 * response}, "budget"),
        ({"repeats": False, "allowed": lambda stimulus: stimulus > 0, "strategy": "random"}, "designs"),
    ],
)
def test_stopping(options, reason):
    experiment = psychometric(**options)
    while not experiment.finished:
        design = experiment.next_design()
        experiment.observe(design, int(design["stimulus"] > 0.2))
    history = experiment.history()
    assert experiment.finished == reason
    assert {
        "trials": len(history) == 5,
        "entropy": history["entropy"].iloc[-1] <= 0.7 * math.log(27) < history["entropy"].iloc[-2],
        "budget": 14 < experiment.spent <= 20,
        "designs": sorted(history["stimulus"]) == [0.5, 1, 1.5, 2, 2.5, 3],
    }[reason]
    assert history["threshold_mean"].iloc[-1] == pytest.approx(experiment.posterior_mean()["threshold"])
    with pytest.raises(InputError, match="finished"):
        experiment.next_design()


def test_a_crash_loses_no_answered_trial(tmp_path):
    script = (
        f"import os, sys; sys.path.append({str(ROOT / 'tests')!r}); from test_adaptive import psychometric\n"
        "experiment = psychometric(journal='trials.jsonl')\n"
        "for response in (1, 0, 1): experiment.observe(experiment.next_design(), response)\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    journal, expected = tmp_path / "trials.jsonl", psychometric()
    journal.write_bytes(journal.read_bytes() + b'\n{"trial": 4, "des')
    one, other = psychometric(journal=journal), expected.fresh(journal=journal)
    one.observe(one.next_design(), 0)
    for response in (1, 0, 1, 0):
        expected.observe(expected.next_design(), response)
    assert other.state() == psychometric(journal=journal).state() == expected.state()
    assert other.information() == pytest.approx(expected.information(), abs=1e-14)


def test_another_experiments_state_is_refused(tmp_path):
    other = AdaptiveExperiment(lambda stimulus, threshold, slope: 0.5 + 0 * slope, STIMULI, CURVES)
    with pytest.raises(InputError, match="another experiment"):
        other.fresh(state=psychometric().state())
    (tmp_path / "notes.txt").write_text("my notes")
    with pytest.raises(InputError, match="not a journal"):
        psychometric(journal=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "my notes"


def test_a_journal_of_format_1_still_opens():
    assert psychometric().fresh(
        state=json.dumps([*map(json.loads, (DATA / "format_1" / "trials.jsonl").read_text().split("\n")[1:])])
    ).history()["response"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("model", "designs", "parameters", "truth"),
    [
        (
            models.risky_choice,
            {"sure": range(5, 100, 5), "prize": 100, "chance": [0.2, 0.5, 0.8]},
            {"curvature": np.linspace(0.4, 1.4, 11), "sensitivity": [0.1, 0.3]},
            {"curvature": 0.7, "sensitivity": 0.3},
        ),
        (
            models.monotone_curves(10, 4000, 200),
            {"offer": np.geomspace(10, 4000, 20)},
            {"curve": range(200)},
            {"curve": 17},
        ),
    ],
)
def test_ready_made_models_find_the_truth(model, designs, parameters, truth):
    experiment, rng = AdaptiveExperiment(model, designs, parameters), np.random.default_rng(0)
    for _ in range(400):
        design = experiment.next_design()
        experiment.observe(
            design, int(rng.random() < model(**{k: np.array(v) for k, v in (design | truth).items()}))
        )
    assert {name: own["mode"] for name, own in experiment.posterior_summary().items()} == pytest.approx(truth)


def test_offers_cost_a_third_by_the_default_strategy(tmp_path):
    done = run("adapt", ROOT / "jobs" / "offers.toml", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "strategies.csv", index_col="strategy")
    assert table["runs_reaching_the_entropy"][["information", "information_per_cost"]].tolist() == [16, 16]
    assert table["median_cost"]["information_per_cost"] <= table["median_cost"]["information"] / 3


def test_discounting_models_are_told_apart(tmp_path):
    runs = infosurf.adapt(ROOT / "jobs" / "discounting.toml", tmp_path)["runs"].groupby("strategy")
    assert runs["true_model_probability"].median().min() > 0.95
    assert runs["trials"].median()["information"] < runs["trials"].median()["random"]
