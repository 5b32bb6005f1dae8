"""Evidence and posteriors for continuous priors, players' own, and how the next job carries them."""

import math

import numpy as np
import pandas as pd
import pytest
from coins import UNIFORM, coin_job, leaning, probit, tosses
from scipy import special, stats
from studies import ROOT

import infosurf
from infosurf import InputError, Job, Model
from infosurf.information.sampled.estimators import monte_carlo

NORMAL = {"distribution": "normal", "mean": 0, "sd": 1}
SURE = [Model(lambda own=own: {"heads": own}, name=name) for name, own in (("low", 0.1), ("high", 0.8))]


def summary(result):
    return (
        result.parameters.query("session == 'all sessions'")
        .set_index("parameter")
        .drop(columns=["session", "model"])
    )


@pytest.mark.parametrize("counts", [(0, 3), (30, 70), (9000, 1000), (0, 5000)])
def test_a_coin_has_a_beta_posterior(counts):
    halves = (counts[0] // 2, counts[1] // 2), (counts[0] - counts[0] // 2, counts[1] - counts[1] // 2)
    data = pd.concat([tosses(own, session=name) for own, name in zip(halves, "ab", strict=True)])
    result = infosurf.fit(coin_job(leaning, {"lean": UNIFORM}, rounds=1), data)
    exact, found = stats.beta(counts[0] + 1, counts[1] + 1), summary(result).loc["lean"]
    assert result.models["log_likelihood"].item() == pytest.approx(special.betaln(*exact.args), abs=2e-3)
    assert found[["mean", "sd", "low", "high"]].tolist() == pytest.approx(
        [exact.mean(), exact.std(), *exact.interval(0.95)], abs=0.02 * exact.std()
    )
    each = [special.betaln(heads + 1, tails + 1) for heads, tails in halves]
    assert result.sessions["log_likelihood"].tolist() == pytest.approx(each, abs=0.05)


def test_the_stated_error_of_the_evidence_holds():
    """Three types that each name one action give a Dirichlet integral."""
    types = [Model(lambda own=own: {own: 1}, name=f"t{own}") for own in (1, 2, 3)]
    design = {f"u{j}{k}": 0 for j in "123" for k in "123"}
    job = Job(
        game="matrix", pairs=1, rounds=1, models=["mix"], mixtures={"mix": {"types": types}}, design=design
    )
    data = pd.DataFrame({"player": range(40), "action": [1] * 31 + [2] * 9, "partner_action": 1})
    exact = math.log(2 * math.factorial(31) * math.factorial(9) / math.factorial(42))
    found = pd.concat(
        infosurf.fit(job.with_information(points=128, seed=seed), data).evidence for seed in range(60)
    )
    scores = (found["log_likelihood"] - exact) / found["log_likelihood_error"]
    assert (
        found["log_likelihood_error"].max() < 0.15
        and (scores.abs() < 2).mean() > 0.88
        and scores.abs().median() > 0.2
    )


def test_both_of_two_modes_count():
    job = coin_job(
        Model(lambda root: {"heads": root**2}, name="square"), {"root": UNIFORM | {"from": -1}}, rounds=1
    )
    result = infosurf.fit(job, tosses((2500, 7500)))
    assert result.evidence["log_likelihood"].item() == pytest.approx(
        special.betaln(2500.5, 7501) - math.log(2), abs=0.01
    )
    assert summary(result).loc["root", ["mean", "sd"]].tolist() == pytest.approx([0, 0.5], abs=0.01)
    assert result.estimates[["low", "high"]].to_numpy().ravel() == pytest.approx([-0.5085, 0.5085], abs=1e-3)


def test_each_players_own_parameter_and_type():
    counts = [(2, 8), (9, 1), (5, 5)]
    result = infosurf.fit(coin_job(leaning, {"lean": UNIFORM | {"per": "player"}}, rounds=1), tosses(*counts))
    exact = stats.beta(*(np.array(counts).T + 1))
    assert result.players["player"].tolist() == ["s p1", "s p2", "s p3"]
    assert result.players[["mean", "sd"]].to_numpy() == pytest.approx(
        np.c_[exact.mean(), exact.std()], abs=0.005
    )

    result = infosurf.fit(coin_job("mix", {}, mixtures={"mix": {"types": SURE}}, rounds=1), tosses(*counts))
    low, high = (np.array([[p**h * (1 - p) ** t] for h, t in counts]) for p in (0.1, 0.8))
    share = np.linspace(0, 1, 2001)
    mixed = share * low + (1 - share) * high
    expected = np.average(share * low / mixed, axis=1, weights=mixed.prod(axis=0))
    assert result.players.query("parameter == 'probability_low'")["mean"].tolist() == pytest.approx(
        expected, abs=0.002
    )
    assert "name" not in result.players.to_csv()


def test_a_sessions_draw_ties_its_players():
    taste = NORMAL | {"mean": "mood", "sd": 0.3, "per": "player"}
    job = coin_job(probit, {"taste": taste, "mood": {"values": [-1, 1], "per": "session"}}, rounds=1)
    found = infosurf.fit(job, tosses((30, 3), (1, 1))).players.set_index(["player", "parameter"])["mean"]
    assert found["s p2", "mood"] == 1 and found["s p2", "taste"] == pytest.approx(0.9, abs=0.03)


def test_many_blanks_of_different_players_are_summed_out():
    job = infosurf.load_job(ROOT / "jobs" / "strategies.toml").replace(
        mixtures={"strategies": {"types": ["grim", "pavlov"], "shares": [1, 1]}},
        parameters={"noise": 0.1},
        data={},
    )
    rows = [(1, 1, "", "cooperate"), (1, 2, "defect", "defect"), (1, 3, "cooperate", "defect")]
    columns = ["supergame", "round", "action", "partner_action"]
    data = pd.concat(
        pd.DataFrame(rows, columns=columns).assign(player=n, reward=40, continuation=0.5) for n in range(30)
    )
    result = infosurf.fit(job, data)
    grim, pavlov = ((0.9 * 0.1 + 0.1 * 0.9) * last for last in (0.1, 0.9))
    assert result.models["log_likelihood"].item() == pytest.approx(30 * math.log((grim + pavlov) / 2))
    assert result.players.query("parameter == 'probability_grim'")["mean"].tolist() == pytest.approx(
        [0.1] * 30
    )


def summed(first, second, offset):
    return probit(first + second + offset)


@pytest.mark.parametrize("points", [3, 201])
def test_each_listed_value_has_its_own_mode(points):
    """Only the sum is known, and it is narrow, so the others' posterior lies elsewhere for each offset."""
    offset = np.linspace(-1, 1, points)
    job = coin_job(summed, {"first": NORMAL, "second": NORMAL | {"mean": 1}, "offset": offset}, rounds=1)
    result = infosurf.fit(job, [tosses((1700, 3300), session=name) for name in "ab"])
    total = np.linspace(-1, 0, 2001)
    logs = 3400 * special.log_ndtr(total) + 6600 * special.log_ndtr(-total)
    logs = logs + stats.norm.logpdf(total, 1 + offset[:, None], 2**0.5) - math.log(2000 * points)
    assert result.evidence["log_likelihood"].item() == pytest.approx(special.logsumexp(logs), abs=0.01)
    exact = special.softmax(logs).sum(axis=1)
    assert result.posteriors[0].weights == pytest.approx(exact, rel=0.15)
    means = result.parameters.query("parameter == 'offset'")["mean"]
    assert means.tolist() == pytest.approx([exact @ offset] * 3, abs=0.02)


@pytest.mark.parametrize("offset", [0, [-1, 0, 1]])
def test_a_chain_of_fits_comes_to_the_fit_of_all(tmp_path, offset):
    """Only the sum is known, so the next prior must carry the parameters' dependence."""
    model = "def summed(first, second, offset): return probit(first + second + offset)"
    (tmp_path / "study.py").write_text(f"from coins import COIN, probit\n{model}")
    parameters = {"first": NORMAL, "second": NORMAL | {"mean": 1}, "offset": offset}
    job = Job(
        game="study.py:COIN",
        models=["study.py:summed"],
        groups=1,
        rounds=5,
        parameters=parameters,
        folder=tmp_path,
    )
    lots = [
        tosses(own, session=name) for own, name in zip([(60, 140), (80, 120), (30, 70)], "abc", strict=True)
    ]
    whole, total, following = infosurf.fit(job, lots), 0, job
    for at, data in enumerate(lots):
        result = infosurf.fit(following, data, tmp_path / f"fit{at}")
        total, following = (
            total + result.evidence["log_likelihood"].item(),
            tmp_path / f"fit{at}" / "next.toml",
        )
    assert total == pytest.approx(whole.evidence["log_likelihood"].item(), abs=0.1)
    assert summary(result)[["mean", "sd"]].to_numpy() == pytest.approx(
        summary(whole)[["mean", "sd"]].to_numpy(), abs=0.04
    )
    drawn = infosurf.simulate(following, parameters={"first": 1.2, "offset": 0}).attrs["parameters"]
    assert drawn["first"] + drawn["second"] == pytest.approx(special.ndtri(0.34), abs=0.3)
    following.write_text(following.read_text().replace("mean = 1.0", "mean = 2.0"))
    with pytest.raises(InputError, match="learnt under other priors"):
        infosurf.load_job(following)


@pytest.mark.parametrize("about", ["first", "second", ["first", "second"]])
def test_information_about_one_of_two_dependent_parameters(about):
    job = coin_job(summed, {"first": NORMAL, "second": NORMAL | {"sd": 0.5}, "offset": 0}, about, rounds=40)
    following = infosurf.fit(job, tosses((3, 2))).next_job
    found = monte_carlo(following.compared(following.design_at(0)), following.divergences, 4000, 0)
    first, second = np.ix_(np.linspace(-4, 4, 161), np.linspace(-2.5, 2.5, 101))
    chance = special.ndtr(first + second)
    joint = stats.binom.pmf(np.arange(41)[:, None, None], 40, chance) * chance**3 * (1 - chance) ** 2
    joint *= stats.norm.pdf(first) * stats.norm.pdf(second, 0, 0.5)
    joint = (
        joint.sum(axis={"first": 2, "second": 1}[about]) if isinstance(about, str) else joint.reshape(41, -1)
    )
    joint /= joint.sum()
    exact = special.rel_entr(joint, joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)).sum()
    assert abs(found.information - exact) < 4 * found.standard_error


@pytest.mark.parametrize("about", ["shares", "noise", "type"])
def test_the_next_job_of_a_mixture_runs(tmp_path, about):
    job = infosurf.load_job(ROOT / "jobs" / "strategies.toml").with_information(
        about=about, samples=100, points=64
    )
    job = job.replace(design={"reward": 40, "continuation": 0.5}, information=job.information)
    result = infosurf.fit(job.with_information(points=1024), ROOT / "jobs" / "strategies.csv")
    before, after = (
        infosurf.grid(own.with_information(points=64), tmp_path / name)
        for name, own in (("a", job), ("b", result.next_job))
    )
    learnt = after["information"].item()
    assert learnt > 1 if about == "type" else abs(learnt) < before["information"].item() / 3
    drawn = pd.DataFrame([infosurf.simulate(result.next_job, seed=n).attrs["parameters"] for n in range(3)])
    assert ((drawn.mean() - summary(result)["mean"]).abs() < 3 * summary(result)["sd"]).all()
