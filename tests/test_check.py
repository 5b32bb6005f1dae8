"""The check of fit, and the other cautions."""

import numpy as np
import pandas as pd
import pytest
from coins import UNIFORM, coin_job, leaning, tosses
from studies import DATA, ROOT, small_job

import infosurf
from infosurf import Job, Model

TYPES = ["always_defect", "always_cooperate", "tit_for_tat"]


def dilemma(types=TYPES, **keys):
    usual = {
        "pairs": 15,
        "rounds": 6,
        "supergames": 2,
        "design": {"reward": 40},
        "information": {"points": 64},
    }
    usual |= {"mixtures": {"mix": {"types": types}}, "parameters": {"noise": UNIFORM | {"to": 0.5}}}
    return Job(game="dilemma", models=["mix"], **usual | keys)


def cautions(job, data):
    return " ".join(infosurf.fit(job, data).cautions)


def one_sided(data):
    others = data.groupby(["session", "supergame", "round", "group"])["action"].transform(
        lambda own: own.to_numpy()[::-1]
    )
    return data.assign(partner_action=others).drop(columns="group")


def test_a_true_model_seldom_fails():
    job, found = dilemma(), []
    for seed in range(25):
        data = infosurf.simulate(job, seed=seed, parameters={"noise": 0.1})
        found.append(infosurf.fit(job, one_sided(data) if seed % 2 else data).fits[0].check.p_value)
    assert min(found) > 0.01 and np.mean(np.array(found) < 0.7) > 0.2


@pytest.mark.parametrize("name", ["public_goods", "centipede", "matrix", "bandit", "lottery"])
def test_true_models_of_other_games_pass(name):
    job = infosurf.load_job(ROOT / "jobs" / f"{name}.toml")
    data = infosurf.simulate(job, design=job.designs[1] | {"rounds": 12, "groups": 6}, sessions=3, seed=1)
    result = infosurf.fit(job, data)
    rates = result.check[result.check["model"] == job.names[0]]
    assert result.fits[0].check.p_value > 0.01 and set(rates["by"]) >= {"round", "situation", "last round"}
    assert rates["observed"].between(rates["low"], rates["high"]).mean() > 0.85


def test_a_winner_that_misses_a_type_fails():
    data = infosurf.simulate(
        dilemma(mixtures={"mix": {"types": TYPES, "shares": [1, 1, 3]}}), parameters={"noise": 0.05}
    )
    said = cautions(dilemma(TYPES[:2]).replace(models=["mix", "always_defect"]), data)
    assert "Even the best model, mix, fails the check of fit: after " in said


def test_a_model_that_ignores_the_others_fails():
    job = infosurf.load_job(ROOT / "jobs" / "public_goods.toml")
    design = job.designs[1] | {"group_size": 4, "groups": 30, "rounds": 10}
    data = infosurf.simulate(job, model="conditional", design=design, parameters={"precision": 4})
    check = infosurf.fit(job, data).check.query('by == "others\' last mean"')
    inside = check["observed"].between(check["low"], check["high"]).groupby(check["model"]).mean()
    assert inside["conditional"] > 0.8 and inside["altruist"] < 0.6


def test_rates_and_bands_are_those_of_the_binomial():
    data = pd.concat(
        [tosses((1, 0)).assign(player=n, side="heads" if n < 130 else "tails") for n in range(400)]
    )
    result = infosurf.fit(coin_job(leaning, {"lean": 0.5}, rounds=1), data)
    line = result.check.query("by == 'round' and action == 'heads'").iloc[0]
    assert line[["choices", "observed"]].tolist() == [400, 0.325]
    assert line[["predicted", "low", "high"]].tolist() == pytest.approx([0.5, 0.451, 0.549], abs=0.01)
    assert "The model, leaning, fails the check of fit: in round 1, the rate of " in str(result)


def test_players_who_differ_fail_a_model_in_which_they_do_not():
    data = tosses(*[(18, 2), (2, 18)] * 5)
    assert "fails the check" in cautions(coin_job(leaning, {"lean": UNIFORM}, rounds=1), data)
    assert "fails" not in cautions(coin_job(leaning, {"lean": UNIFORM | {"per": "player"}}, rounds=1), data)


def test_gaps_that_follow_from_a_choice_raise_no_alarm():
    job = small_job(models=["bayes_nash", "no_update"])
    data = infosurf.simulate(
        job, design={"A": 3.7, "pi": 0.62, "pairs": 20}, parameters={"epsilon": 0.5}, sessions=3
    )
    said = cautions(job, data.assign(world=data["world"].where(data["red_action"] == "go")))
    assert "fails" not in said and "leaves out the moves of red" in said
    assert "leaves out" not in cautions(job, DATA / "session.csv")


@pytest.mark.parametrize(
    ("lean", "counts", "words"),
    [
        (UNIFORM | {"to": 0.5}, (70, 30), "lean sits on the edge of its range, at 0.5. Widen the range."),
        ({"from": 0.1, "to": 0.5, "points": 41}, (70, 30), "on the edge of its range, at 0.5"),
        ([0.1, 0.5, 0.9], (55, 45), "the grid of lean is too coarse"),
        ([0.4, 0.6], (5000, 5000), "the grid of lean is too coarse"),
        ({"from": 0.1, "to": 0.9, "points": 41}, (55, 45), ""),
        (UNIFORM, (1, 500), ""),
    ],
)
def test_edges_and_coarse_grids_are_named(lean, counts, words):
    data = tosses(counts).assign(player=lambda rows: rows["round"], round=1)
    said = cautions(coin_job(leaning, {"lean": lean}, rounds=1), data)
    assert words in said if words else not said


@pytest.mark.parametrize("shares", [None, [1, 1, 1]])
def test_types_that_the_data_cannot_tell_apart_are_named(shares):
    """In two rounds, grim and tit-for-tat differ only after a slip."""
    types = ["always_defect", "grim", "tit_for_tat"]
    source = dilemma(mixtures={"mix": {"types": types, "shares": [1, 1, 1]}})
    job = source if shares else dilemma(types)
    short = infosurf.simulate(source, design={"rounds": 2}, parameters={"noise": 0.001})
    assert cautions(job, short).count("cannot be told apart") == 1
    assert "the types grim and tit_for_tat cannot be told apart" in cautions(job, short)
    long = infosurf.simulate(source, design={"rounds": 20}, parameters={"noise": 0.1})
    assert "told apart" not in cautions(job, long)


def test_a_model_that_rules_the_data_out_has_no_estimates(tmp_path):
    never = Model(lambda slip: {"heads": 0 * slip}, name="never")
    job = coin_job(leaning, {"lean": UNIFORM}, rounds=1).replace(
        models=[leaning, never], parameters={"lean": UNIFORM, "slip": UNIFORM}, information={}
    )
    result = infosurf.fit(job, tosses((3, 4)), tmp_path)
    assert result.models["max_log_likelihood"][1] == -np.inf and result.estimates["model"].tolist() == [
        "leaning"
    ]
