"""Evidence, the next job, simulation and power."""

import itertools
import math
import tomllib

import numpy as np
import pandas as pd
import plain
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st
from studies import DATA, FIVE, ROOT, THREE, job_file, random_jobs, run, small_job, streamed, trust

import infosurf
from infosurf import InputError
from infosurf.data.session import Session
from infosurf.inference.likelihood import Likelihood
from infosurf.inference.posterior import pooled
from infosurf.inference.settings import Settings
from infosurf.study.outcomes import every_outcome

DESIGN = {"A": 3.7, "pi": 0.62}


@given(random_jobs(most=600), st.randoms())
def test_gaps_are_summed_out_as_by_enumeration(job, rng):
    design = job.design_at(0)
    tables = job.populations(design)
    rules, schedule = tables[0].rules, tables[0].treatment.schedule
    outcomes = [tuple(moves) for moves in rules.actions(every_outcome(rules, 100)).T]
    count, seated = (
        len(outcomes),
        [(t, pair) for t in range(schedule.rounds) for pair in schedule.seating(t).T.tolist()],
    )
    possible = [sorted(rng.sample(range(count), rng.choice([1, 1, 2, count]))) for _ in seated]
    rounds, players = (np.array(own).T for own in zip(*seated, strict=True))
    listed, zeros = [tuple(outcomes[at] for at in own) for own in possible], 0 * rounds
    people = [("", "", "")] * schedule.players
    session = Session(
        "s",
        [design],
        listed,
        people,
        zeros,
        zeros,
        rounds,
        np.arange(len(rounds)),
        np.array([*map(len, listed)]),
        players,
        0 * players,
        0 * players,
    )
    every = plain.likelihoods(job, design).reshape(-1, *[count] * len(session))
    for m, own in enumerate(every):
        likelihood = Likelihood(Settings(job), m, [session])
        assert pooled(likelihood).log_evidence == pytest.approx(
            math.log(own[np.ix_(*possible)].sum()), abs=1e-12
        )
        grid = likelihood.prior.grid
        if grid.axes:  # The same holds for points that are given one by one.
            one_by_one = likelihood.total(likelihood.flat(dict(zip(grid.axes, grid.points().T, strict=True))))
            assert one_by_one.ravel() == pytest.approx(likelihood.total().ravel(), abs=1e-11)


def test_a_hundred_rounds_do_not_underflow(tmp_path):
    job = small_job(models=FIVE)
    infosurf.simulate(
        job, tmp_path, design=DESIGN | {"pairs": 7, "rounds": 100}, model="fictitious_play", sessions=2
    )
    result = infosurf.fit(job, tmp_path / "data.csv")
    assert result.winner == "fictitious_play"
    assert result.models["log_likelihood"].between(-1e6, -745).all()


def test_too_many_gaps_are_refused(tmp_path):
    job = small_job(models=["bayes_nash", "reinforcement"], parameters={})
    data = infosurf.simulate(job, design=DESIGN | {"pairs": 7, "rounds": 12})
    data.assign(world="", blue_action="").to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match="too many unrecorded .* reinforcement"):
        infosurf.fit(job, tmp_path / "data.csv")


def test_odds_curves_are_the_evidence_of_smaller_experiments(tmp_path):
    job = small_job()
    data = infosurf.simulate(job, tmp_path / "all.csv", design=DESIGN | {"pairs": 4})
    data[data["round"] < 3].to_csv(tmp_path / "early.csv", index=False)
    result = infosurf.fit(job, tmp_path / "all.csv")
    for matches, fitted in [(12, result), (8, infosurf.fit(job, tmp_path / "early.csv"))]:
        curves = result.odds[result.odds["matches"] == matches].merge(fitted.models, on="model")
        assert len(curves) == 30 and np.allclose(
            curves["log_likelihood_x"], curves["log_likelihood_y"], atol=1e-10
        )
    assert result.odds.query("matches == 6 and model == 'bayes_nash'")["log_likelihood"].nunique() > 1


def test_the_next_job_carries_the_joint_posteriors(tmp_path):
    path = job_file(tmp_path)
    done = run("fit", path, DATA / "session.csv", "--out", tmp_path / "first")
    assert done.returncode == 0, done.stderr
    first = pd.read_csv(tmp_path / "first" / "models.csv")
    following = infosurf.load_job(tmp_path / "first" / "next.toml")
    assert following.information.reference == first["model"][first["posterior"].argmax()]
    assert streamed(following) == pytest.approx(
        streamed(infosurf.fit(path, DATA / "session.csv").next_job), abs=1e-12
    )
    second = infosurf.fit(following, DATA / "sessions_with_gaps.csv").models
    both = infosurf.fit(path, [DATA / "session.csv", DATA / "sessions_with_gaps.csv"]).models
    assert (first["log_likelihood"] + second["log_likelihood"]).tolist() == pytest.approx(
        both["log_likelihood"].tolist(), abs=1e-10
    )
    assert second["posterior"].tolist() == pytest.approx(both["posterior"].tolist(), rel=1e-9)

    keys = tomllib.loads(following.text)
    keys["models"].append("reinforcement")
    (tmp_path / "first" / "next.toml").write_text(tomli_w.dumps(keys))
    wider = infosurf.load_job(tmp_path / "first" / "next.toml")
    assert wider.model_priors == pytest.approx([*(0.75 * first["posterior"]), 0.25])
    assert np.ptp(wider.priors[3].weights) == 0 and np.ptp(wider.priors[0].weights) > 0
    with pytest.raises(InputError, match="another job: data_digest"):
        infosurf.fit(path, DATA / "sessions_with_gaps.csv", tmp_path / "first")


def test_the_next_job_forgets_the_design_of_the_old_data(tmp_path):
    infosurf.fit(ROOT / "jobs" / "otree.toml", DATA / "otree_app.csv", tmp_path)
    with pytest.raises(InputError, match="A is not recorded"):
        infosurf.fit(tmp_path / "next.toml", DATA / "otree_wide.csv")


def test_the_loop_with_ones_own_game(tmp_path):
    job = ROOT / "jobs" / "prisoners_dilemma.toml"
    options = [
        "--model",
        "grim_trigger",
        "--design",
        "reward=3,rounds=8,pairs=6",
        "--parameter",
        "noise=0.2",
        "--sessions",
        20,
    ]
    assert run("simulate", job, "--out", tmp_path / "data.csv", *options).returncode == 0
    assert "exists already" in run("simulate", job, "--out", tmp_path / "data.csv", *options).stderr
    result = infosurf.fit(job, tmp_path / "data.csv", tmp_path / "fit")
    noise = result.parameters.query("session == 'all sessions' and model == 'grim_trigger'").iloc[0]
    assert result.winner == "grim_trigger" and abs(noise["mean"] - 0.2) < 3 * noise["sd"] < 0.06
    assert np.isfinite(infosurf.grid(tmp_path / "fit" / "next.toml", tmp_path / "next")["information"]).all()


def test_a_second_mover_without_a_move(tmp_path):
    job = trust()
    data = infosurf.simulate(job, tmp_path / "data.csv", design={"stake": 2}, model="hopeful", sessions=30)
    assert ((data["trustee_action"] == "") == (data["investor_action"] == "hold")).all()
    result = infosurf.fit(job, tmp_path / "data.csv", tmp_path / "out")
    assert result.winner == "hopeful" and result.left_out.empty


@pytest.mark.parametrize("sessions", [1, 3])
def test_fit_recovers_the_truth_as_often_as_power_predicts(sessions):
    job, repeats = small_job(pairs=1), 100
    foretold = infosurf.power(job, design=DESIGN, sessions=sessions, studies=4000)
    for m, name in enumerate(THREE):
        picks = hits = 0
        for seed in range(repeats):
            data = infosurf.simulate(job, model=name, design=DESIGN, sessions=sessions, seed=seed)
            result = infosurf.fit(job, data)
            posterior = result.posteriors[m]
            picks += result.winner == name
            hits += (
                posterior.grid.axes["epsilon"][posterior.marginal("epsilon").argmax()]
                == data.attrs["parameters"]["epsilon"]
            )
        chance = foretold.confusion.query("true_model == picked_model == @name")["chance"].item()
        hit = foretold.parameters.query("true_model == @name and parameter == 'epsilon'")[
            "chance_of_true_value"
        ].item()
        for count, p in [(picks, chance), (hits, hit)]:
            assert abs(count - repeats * p) < 3.5 * math.sqrt(repeats * p * (1 - p)) + 1


def test_power_equals_the_exact_chance():
    job = trust(pairs=1, model_priors=[1, 2])
    joint = job.model_priors[:, None] * plain.likelihoods(job, job.design_at(0))
    row = infosurf.power(job, design={"stake": 1}, pairs=1, studies=20_000).power.iloc[0]
    assert abs(row["chance"] - joint.max(axis=0).sum()) < 4 * row["standard_error"]


def test_the_power_command_names_the_smallest_study(tmp_path):
    done = run(
        "power",
        job_file(tmp_path),
        "--design",
        "A=3.7",
        "--design",
        "pi=0.62",
        "--pairs",
        "1-4",
        "--target",
        0.8,
        "--out",
        tmp_path / "out",
    )
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out" / "power.csv")
    assert f"pairs = {table[table['chance'] >= 0.8]['pairs'].min()}, sessions = 1" in done.stdout
    worst = table[table["chance"] >= 0.8]["worst_model_chance"].iloc[0]
    assert f"on average, and {worst:.0%} if the hardest" in done.stdout.splitlines()[0]
    assert all(a < b for a, b in itertools.pairwise(table["chance"]))
    assert pd.read_csv(tmp_path / "out" / "confusion.csv").groupby(["pairs", "true_model"])[
        "chance"
    ].sum().tolist() == pytest.approx([1] * 12)
