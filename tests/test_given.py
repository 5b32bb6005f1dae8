"""Whatever the user gave is used, or refused."""

import dataclasses
import shutil
from functools import partial

import dilemmas
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dilemmas import job_of, played
from hypothesis import given
from hypothesis import strategies as st
from studies import DATA, job_file, run, small_job, streamed

import infosurf
from infosurf import AdaptiveExperiment, InputError, Job, Model, Perception
from infosurf.games.stop_go import no_update

LEVELS = {"level": [-2, 0, 2]}


def correct(level, threshold, slope=1):
    return 0.5 + 0.48 / (1 + np.exp(slope * (threshold - level)))


@pytest.mark.parametrize(
    ("responses", "right"),
    [
        ((0, 1), 1),
        ((1, 0), 1),
        ((True, False), True),
        ((1, -1), 1),
        ({"Correct": 1, "Incorrect": 0}, "Correct"),
    ],
)
def test_a_lone_probability_belongs_to_response_one(responses, right):
    experiment = AdaptiveExperiment(correct, LEVELS, {"threshold": [-2, 0, 2]}, responses=responses)
    for _ in range(5):
        experiment.observe({"level": 0}, right)
    assert experiment.posterior_mean()["threshold"] == pytest.approx(-1.30279, abs=1e-5)


@pytest.mark.parametrize("responses", [["Correct", "Incorrect"], [1, 2]])
def test_a_lone_probability_of_named_responses_is_refused(responses):
    with pytest.raises(InputError, match="which of `responses`"):
        AdaptiveExperiment(correct, LEVELS, {"threshold": [0]}, responses=responses)


AXES = {"threshold": [0, 1, 2], "slope": [3, 1, 2]}


@given(st.randoms())
def test_labels_are_followed_in_any_order(rng):
    weights = np.array([[rng.random() + 0.01 for _ in range(3)] for _ in range(3)])
    array = xr.DataArray(weights, coords=AXES, dims=list(AXES))
    mixed = array.isel({name: rng.sample(range(3), 3) for name in AXES}).transpose(*rng.sample(list(AXES), 2))
    long = mixed.to_dataframe("weight").reset_index()
    for form in (mixed, mixed.to_series(), mixed.to_pandas(), long, array.drop_vars(list(AXES)).T, weights):
        found = AdaptiveExperiment(correct, LEVELS, AXES, prior=form).posterior().values
        assert found == pytest.approx(weights / weights.sum())
    own = {"mine": AXES | {"joint_weights": mixed}}
    job = job_of(Model(lambda slope, threshold: {"c": 0.5}, name="mine"), own)
    assert job.priors[1].weights == pytest.approx(weights.T / weights.sum())


def test_labels_on_one_axis_and_on_models():
    series = pd.Series({2: 0.7, 1: 0.2, 0: 0.1})
    for options in (
        {"parameters": {"threshold": [0, 1, 2]}, "prior": series.rename_axis("threshold")},
        {"parameters": {"threshold": [0, 1, 2]}, "prior": series},
        {"parameters": AXES, "prior": series.rename_axis("Threshold")},
        {"parameters": {"threshold": {"values": [0, 1, 2], "weights": series}}},
    ):
        assert AdaptiveExperiment(correct, LEVELS, **options).posterior_mean()["threshold"] == pytest.approx(
            1.6
        )
    named = pd.Series({"no_update": 1, "fictitious_play": 2, "bayes_nash": 5})
    assert small_job(model_priors=named).model_priors == pytest.approx([5 / 8, 1 / 8, 2 / 8])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": pd.Series({0: 1, 1: 1, 5: 1}).rename_axis("threshold")}, "label 5 is not a value"),
        ({"prior": pd.Series({0: 1, 1: 1}).rename_axis("threshold")}, "no weight for 2"),
        ({"prior": pd.Series({0: 1, 1: 1, 2: 1}).rename_axis("treshold")}, "Did you mean 'threshold'"),
        ({"prior": np.ones((2, 3))}, r"shape is \(2, 3\)"),
        ({"model_priors": [1, 3]}, "only one model"),
    ],
)
def test_weights_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        AdaptiveExperiment(correct, LEVELS, AXES, **options)


def test_joint_weights_follow_the_listed_axes(tmp_path):
    own = {"late": [0.1, 0.5, 0.9], "early": [0.2, 0.8], "joint_weights": np.array([[0, 8], [1, 0], [1, 0]])}
    result = infosurf.fit(job_of("two_phase", {"two_phase": own}), played(tmp_path, "cc", "dd"))
    assert result.models["log_likelihood"].tolist() == pytest.approx([-2.85423, -0.87765], abs=1e-5)
    square = own | {"late": [0.1, 0.9], "joint_weights": [[1, 2], [3, 4]]}
    with pytest.raises(InputError, match=r"joint_weights: its shape \(2, 2\) may run along early, late"):
        job_of("two_phase", {"two_phase": square})
    weighted = own | {"early": {"values": [0.2, 0.8], "weights": [1, 9]}}
    with pytest.raises(InputError, match="early also has weights of its own"):
        job_of("two_phase", {"two_phase": weighted})


def test_rows_of_weight_zero_change_nothing(tmp_path):
    def value(rows, **more):
        (tmp_path / "prior.csv").write_text(f"epsilon,alpha,delta,weight\n0.1,0.1,0.15,1\n{rows}")
        parameters = {"bayes_nash": {"file": "prior.csv", **more}}
        design = {"A": 3, "pi": 0.5}
        return streamed(
            small_job(
                folder=tmp_path,
                pairs=1,
                models=["bayes_nash", "no_update"],
                design=design,
                parameters=parameters,
            )
        )[0]

    zeros = "0.1,0.1,0,0\n0.1,0.1,0.05,0\n0.1,0.1,0.1,0\n"
    assert value("") == value(zeros) == pytest.approx(1.7723, abs=1e-4)
    steps = [0, 0.05, 0.1, 0.15]
    assert value("", delta=steps) == value(zeros, delta=steps) == pytest.approx(1.8337, abs=1e-4)


def test_the_next_job_keeps_the_steps_of_a_spread_without_weight(tmp_path):
    job = small_job(
        parameters={
            "epsilon": 0.2,
            "alpha": 0,
            "no_update": {"delta": {"values": [0, 0.1], "weights": [0, 1]}},
        }
    )
    result = infosurf.fit(job, DATA / "session.csv", tmp_path)
    assert streamed(infosurf.load_job(tmp_path / "next.toml")) == pytest.approx(
        streamed(result.next_job), abs=1e-12
    )


def test_a_next_job_of_format_1_keeps_them_too(tmp_path):
    folder = shutil.copytree(DATA / "format_1" / "piloted" / "fit", tmp_path / "fit")
    file = folder / "priors" / "1_bayes_nash.csv"
    table = pd.read_csv(file)
    table.assign(weight=table["weight"].where(table["delta"] > 0, 0)).to_csv(file, index=False)
    assert infosurf.load_job(folder / "next.toml").priors[0].grid.axes["delta"][0] == 0


def test_the_next_job_runs_whatever_its_parameters_are_called(tmp_path):
    (tmp_path / "mine.py").write_text("def mine(weight, floor=0.1): return {'c': floor + weight}")
    job = job_of(
        None, {"weight": [0.2, 0.7]}, models=[f"{dilemmas.__file__}:steady", f"{tmp_path}/mine.py:mine"]
    )
    result = infosurf.fit(job, played(tmp_path, "cc"), tmp_path / "fit")
    following = infosurf.load_job(tmp_path / "fit" / "next.toml")
    assert following.priors[1].weights == pytest.approx(result.posteriors[1].weights)


def test_simulate_draws_given_the_fixed_values(tmp_path):
    (tmp_path / "prior.csv").write_text("early,late,weight\n0.1,0.1,99\n0.9,0.9,1")
    job = job_of("two_phase", {"two_phase": {"file": "prior.csv"}}, folder=tmp_path)
    simulated = partial(infosurf.simulate, job, model="two_phase")
    assert {simulated(parameters={"early": 0.9}, seed=s).attrs["parameters"]["late"] for s in range(8)} == {
        0.9
    }
    with pytest.raises(InputError, match="no weight at early = 0.5"):
        simulated(parameters={"early": 0.5})
    assert simulated(parameters={"early": 0.5, "late": 0.3}).attrs["parameters"] == {
        "early": 0.5,
        "late": 0.3,
    }


@pytest.mark.parametrize("axis", ["cost", "trial", "spent", "worth_mean"])
def test_history_keeps_an_axis_that_is_named_as_a_column(axis):
    buys = eval(f"lambda {axis}, worth: 1 / (1 + np.exp({axis} - worth))")
    experiment = AdaptiveExperiment(buys, {axis: [2, 5, 8]}, {"worth": [3, 6]})
    experiment.observe({axis: 5}, 1)
    experiment.observe({axis: 8}, 0)
    history = experiment.history()
    assert (history[f"design_{axis}"].tolist(), history["cost"].tolist()) == ([5, 8], [1, 1])


def test_a_game_axis_that_is_named_as_a_result(tmp_path):
    def job(axis):
        game = dataclasses.replace(dilemmas.game, design=["reward", axis])
        design = {"reward": [1, 2], axis: [7, 8]}
        return job_of("tempted", {"pull": 0.1}, game=game, design=design, search={"method": "exact"})

    assert "payout = 7" in infosurf.summarise(infosurf.grid(job("payout"), tmp_path / "a"))
    assert set(infosurf.search(job("seconds"), tmp_path / "b").evaluations["design_seconds"]) == {7, 8}
    with pytest.raises(InputError, match="its own 'information'"):
        infosurf.grid(job("information"), tmp_path / "c")
    assert not (tmp_path / "c").exists()


def test_a_partial_keeps_its_values():
    job = small_job(models=["bayes_nash", Model(partial(no_update, epsilon=0.3), name="fixed")])
    same = small_job(models=["bayes_nash", "no_update"]).replace(
        parameters=job.shared_axes() | {"no_update": {"epsilon": 0.3}}
    )
    assert streamed(job) == pytest.approx(streamed(same), abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"named": {"big": {"A": 3, "pi": 0.5, "pairs": 9}}}, "big: its pairs are not the job's"),
        ({"information": {"method": "histogram", "target_error": 0.1}}, "no standard error"),
        ({"model_priors": {"bayes_nash": 0.9}}, "one weight alone"),
        (
            {"models": ["no_update", Model(lambda noise=0.1: {}, parameters={"nosie": [0.2]}, name="m")]},
            "has an axis for 'nosie', but takes 'noise'",
        ),
    ],
)
def test_keys_that_would_do_nothing_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        small_job(**keys)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--design", "A=3,pi=0.5", "--design", "A=4"], "'A' is given twice"),
        (["--design", "A=3,pi=0.5,a=4"], "'A' is given twice"),
        (["--design", "A=3,pi=0.5,pairs=2", "--pairs", "1-3"], "`pairs` is given twice"),
        (["--design", "A=3,pi=0.5", "--pairs", "4-1,8"], "runs backwards"),
    ],
)
def test_options_that_would_be_lost_are_refused(tmp_path, options, message):
    done = run("power", job_file(tmp_path), *options)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(
    ("perception", "message"),
    [
        (Perception("p", of="rewrad", spread="delta"), "unknown design axis 'rewrad'. Did you mean 'reward'"),
        (Perception("reward", of="reward", spread="delta"), "a name of its own"),
    ],
)
def test_a_perception_is_checked_with_its_game(perception, message):
    with pytest.raises(InputError, match=f"game dilemma: perception: .*{message}"):
        Job(game=dataclasses.replace(dilemmas.game, perception=perception))
