"""Maximum likelihood, its errors and intervals, and the tables that print them."""

import math

import numpy as np
import pandas as pd
import pytest
from coins import UNIFORM, coin_job, leaning, tosses
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special
from studies import DATA, ROOT, run

import infosurf
from infosurf import Job, Model

STRATEGIES = ROOT / "jobs" / "strategies.toml", ROOT / "jobs" / "strategies.csv"
PAYOFFS = np.array([[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]])
MATRIX = {f"u{j + 1}{k + 1}": PAYOFFS[j, k] for j in range(3) for k in range(3)}
EWA = {"imagination": 0.4, "cumulation": 0.3, "decay": 0.8, "precision": 2.5}
DROP = 3.841458820694124 / 2


def estimates(job, data):
    return infosurf.fit(job, data).estimates.set_index("parameter").drop(columns="model")


def ewa_job(**keys):
    ranges = dict.fromkeys(EWA, UNIFORM) | {"precision": UNIFORM | {"to": 8}}
    return Job(
        game="matrix", pairs=5, rounds=40, models=["ewa"], design=MATRIX, **{"parameters": ranges} | keys
    )


def test_the_published_shares_of_strategies(tmp_path):
    done = run("fit", *STRATEGIES, "--by", "treatment", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    expected = pd.read_csv(DATA / "strategies_estimates.csv", index_col=0)
    found = pd.read_csv(tmp_path / "estimates.csv")
    assert list(found) == ["treatment", "model", "parameter", "estimate", "standard_error", "low", "high"]
    table = found.pivot(index="treatment", columns="parameter", values="estimate")
    models = pd.read_csv(tmp_path / "models.csv", index_col=0)
    table = table.rename(columns=lambda name: name.removeprefix("share_"))
    assert (table.assign(log_likelihood=models["max_log_likelihood"]) - expected).abs().max(
        axis=None, skipna=False
    ) < 1e-4
    assert models["aic"].tolist() == pytest.approx((12 - 2 * expected["log_likelihood"]).tolist(), abs=1e-3)
    assert models["bic"]["D5R32"] == pytest.approx(6 * math.log(832) + 2 * 199.1452, abs=1e-3)
    absent = found[found["estimate"] == 0]
    assert len(absent) == 8 and absent["standard_error"].isna().all() and (absent["high"] > 0.04).all()
    page, latex = ((tmp_path / name).read_text() for name in ("report.html", "estimates.tex"))
    assert "Share of tit for tat & 0.080 & 0.376 & 0.327" in latex and "$-$199.15 & $-$456.05" in latex
    assert "Share of tit for tat" in page and "-456.05" in page and "tit_for_tat" not in page
    assert "the values of treatment differ" in done.stdout
    assert infosurf.load_job(tmp_path / "next_D5R48.toml").priors[0].copula


@settings(max_examples=25)
@given(st.integers(0, 300), st.integers(1, 300), st.booleans())
def test_a_coin_has_its_closed_forms(heads, tails, is_listed):
    (found,) = estimates(
        coin_job(leaning, {"lean": [0, 0.5, 1] if is_listed else UNIFORM}, rounds=1), tosses((heads, tails))
    ).itertuples()
    best = heads / (heads + tails)

    def above_the_floor(lean):
        logs = special.xlogy([heads, tails], [[lean, 1 - lean], [best, 1 - best]]).sum(axis=1)
        return logs[0] - logs[1] + DROP

    low = optimize.brentq(above_the_floor, 1e-300, best) if heads else 0
    high = optimize.brentq(above_the_floor, best, 1 - 1e-16)
    assert found.estimate == pytest.approx(best, abs=1e-4)
    assert [found.low, found.high] == pytest.approx([low, high], abs=0.01 * (high - low))
    error = math.sqrt(best * (1 - best) / (heads + tails)) if heads else math.nan
    assert found.standard_error == pytest.approx(error, rel=2e-3, nan_ok=True)


def by_em(data, types):
    """The greatest log-likelihood of a mixture of strategies, from plain counts of each player's slips."""
    slips, last = {}, {}
    for row in data.assign(
        other=data.groupby(["supergame", "round", "group"])["action"].transform(lambda a: a.to_numpy()[::-1])
    ).itertuples():
        seen = last.setdefault((row.player, row.supergame), [])
        means = {"always_defect": False, "always_cooperate": True, "grim": all(map(all, seen))}
        means |= {"tit_for_tat": not seen or seen[-1][1], "pavlov": not seen or seen[-1][0] == seen[-1][1]}
        slips.setdefault(row.player, []).append(
            [means[name] != (row.action == "cooperate") for name in types]
        )
        seen.append((row.action == "cooperate", row.other == "cooperate"))
    wrong, counts = (
        np.array([np.sum(own, axis=0) for own in slips.values()]),
        np.c_[[*map(len, slips.values())]],
    )
    shares, noise = np.ones(len(types)) / len(types), 0.1
    for _ in range(3000):
        joint = shares * noise**wrong * (1 - noise) ** (counts - wrong)
        given = joint / joint.sum(axis=1, keepdims=True)
        shares, noise = given.mean(axis=0), min((given * wrong).sum() / counts.sum(), 0.5)
    return np.log(joint.sum(axis=1)).sum()


@pytest.mark.parametrize("seed", [*range(10), 23])
def test_mixtures_reach_the_maximum_of_em(seed):
    rng = np.random.default_rng(seed)
    types = [
        *map(
            str,
            rng.permutation(["always_defect", "always_cooperate", "grim", "tit_for_tat", "pavlov"])[
                : rng.integers(2, 6)
            ],
        )
    ]
    sizes = {"pairs": int(rng.choice([1, 5, 30, 200])), "rounds": int(rng.integers(1, 9)), "supergames": 2}
    keys = {
        "game": "dilemma",
        "models": ["mix"],
        "design": {"reward": 40},
        "parameters": {"noise": UNIFORM | {"to": 0.5}},
    }
    source = Job(
        **keys, **sizes, mixtures={"mix": {"types": types, "shares": rng.dirichlet([0.4] * len(types))}}
    )
    data = infosurf.simulate(source, parameters={"noise": rng.choice([1e-9, 0.01, 0.1, 0.35])}, seed=seed)
    found = infosurf.fit(
        Job(**keys, **sizes, mixtures={"mix": {"types": types}}, information={"points": 64}), data
    )
    assert -1e-5 < found.models["max_log_likelihood"].item() - by_em(data, types) < 0.01


def plain_ewa(data, imagination, cumulation, decay, precision):
    total, memories = 0.0, {}
    for _, match in data.groupby(["session", "round", "group"]):
        actions = match["action"].to_numpy() - 1
        for who, own, other in zip(
            zip(match["session"], match["player"], strict=True), actions, actions[::-1], strict=True
        ):
            experience, attractions = memories.get(who, (1, np.zeros(3)))
            total += special.log_softmax(precision * attractions)[own]
            gains = np.where(np.arange(3) == own, 1, imagination) * PAYOFFS[:, other]
            following = decay * (1 - cumulation) * experience + 1
            memories[who] = following, (decay * experience * attractions + gains) / following
    return total


@pytest.mark.parametrize(
    "keys", [{}, {"parameters": {"decay": [0.1, 0.5, 0.9]}}], ids=["continuous", "listed"]
)
def test_ewa_is_at_the_maximum_of_a_plain_likelihood(keys):
    job = ewa_job(**keys)
    data = infosurf.simulate(job, parameters=EWA, sessions=2)
    result = infosurf.fit(job, data)
    found = result.estimates.set_index("parameter")
    best = plain_ewa(data, **found["estimate"])
    assert result.models["max_log_likelihood"].item() == pytest.approx(best, abs=1e-8)
    for name, row in found.iterrows():
        for moved in np.clip(row["estimate"] + np.array([-1e-3, 1e-3]), row["low"], row["high"]):
            assert plain_ewa(data, **{**found["estimate"], name: moved}) <= best + 1e-7


def test_a_sample_of_large_data_leads_to_the_same_maximum():
    job = ewa_job()
    data = infosurf.simulate(job, parameters=EWA, sessions=60)
    sampled, whole = infosurf.fit(job, data), infosurf.fit(job, data)
    likelihood = whole.fits[0].likelihood
    assert likelihood.sample[1] > 3
    likelihood.sample = likelihood, 1
    pd.testing.assert_frame_equal(sampled.estimates, whole.estimates, atol=2e-3)


def coverage(job, truth, seeds, **options):
    hits = []
    for seed in range(seeds):
        data = infosurf.simulate(
            options.get("source", job), seed=seed, parameters=options.get("fixed", truth)
        )
        found = estimates(job, data).loc[list(truth)]
        hits += [
            low <= own <= high
            for low, own, high in zip(found["low"], truth.values(), found["high"], strict=True)
        ]
    return np.mean(hits)


def test_intervals_cover_for_ewa():
    assert 0.9 <= coverage(ewa_job().with_information(points=32), EWA, 40) <= 0.99


def test_intervals_cover_for_a_mixture_with_a_share_of_0():
    types, shares = ["always_defect", "tit_for_tat", "grim", "pavlov"], [0.5, 0.3, 0.2, 0]
    job = Job(
        game="dilemma",
        pairs=20,
        rounds=6,
        supergames=3,
        models=["mix"],
        mixtures={"mix": {"types": types}},
        design={"reward": 40},
        parameters={"noise": UNIFORM | {"to": 0.5}},
        information={"points": 32},
    )
    source = job.replace(mixtures={"mix": {"types": types, "shares": shares}})
    truth = {"noise": 0.1} | {f"share_{name}": share for name, share in zip(types, shares, strict=True)}
    assert 0.9 <= coverage(job, truth, 40, source=source, fixed={"noise": 0.1}) <= 0.99


def test_a_whole_number_keeps_to_its_values():
    job = infosurf.load_job(ROOT / "jobs" / "centipede.toml").replace(models=["level_k"], information={})
    data = infosurf.simulate(
        job, design=job.designs[0] | {"groups": 30}, parameters={"level": 0, "noise": 0.13}
    )
    level = estimates(job, data).loc["level"]
    assert level[["estimate", "low"]].tolist() == [0, 0] and level["high"] % 1 == 0
    assert math.isnan(level["standard_error"])


def test_a_model_that_fails_between_its_values_keeps_to_them():
    def picky(kind, lean):
        if (kind % 1).any():
            raise ValueError("kind is 0 or 1")
        return {"heads": np.where(kind == 1, lean, lean / 2)}

    found = estimates(coin_job(picky, {"kind": [0, 1], "lean": [0.1, 0.9]}, rounds=1), tosses((70, 30)))
    assert found["estimate"].tolist() == pytest.approx([1, 0.7], abs=1e-4)


def test_a_likelihood_of_steps_has_an_interval_but_no_standard_error():
    def stepped(bar):
        return {"heads": np.select([bar < 0.31, bar < 0.37], [0.2, 0.6], 0.9)}

    found = estimates(coin_job(stepped, {"bar": [0, 0.5, 1]}, rounds=1), tosses((600, 400))).loc["bar"]
    assert 0.31 <= found["estimate"] < 0.37 and math.isnan(found["standard_error"])
    assert found[["low", "high"]].tolist() == pytest.approx([0.31, 0.37], abs=0.001)


def test_a_model_that_overflows_far_out_is_still_estimated():
    def naive(sharpness):
        return {"heads": np.exp(sharpness) / (np.exp(sharpness) + 1)}

    job = coin_job(naive, {"sharpness": {"distribution": "lognormal", "median": 1, "sigma": 1}}, rounds=1)
    result = infosurf.fit(job, tosses((80, 20)))
    assert result.estimates["estimate"].item() == pytest.approx(math.log(4), abs=1e-4)
    assert result.estimates["standard_error"].item() == pytest.approx(0.25, rel=1e-3)


def test_the_spread_of_players_is_estimated():
    """With a beta distribution of players, the counts are beta-binomial."""
    lean = {"distribution": "beta", "a": "a", "b": 3, "per": "player"}
    heads = np.random.default_rng(0).binomial(20, np.random.default_rng(1).beta(2, 3, 40))
    result = infosurf.fit(
        coin_job(leaning, {"lean": lean, "a": [1, 2, 6]}, rounds=1),
        tosses(*zip(heads, 20 - heads, strict=True)),
    )
    best = optimize.minimize_scalar(
        lambda a: -(special.betaln(a + heads, 23 - heads) - special.betaln(a, 3)).sum(), bounds=(1, 6)
    )
    assert result.estimates["estimate"].item() == pytest.approx(best.x, abs=0.02)
    assert result.models["max_log_likelihood"].item() == pytest.approx(-best.fun, abs=0.1)


def test_users_text_stays_text(tmp_path):
    name, value = r"<b>50% \input{x} & $5_a", "=1+[1]"
    job = coin_job(Model(leaning, name=name), {"lean": UNIFORM}, rounds=1)
    infosurf.fit(job, tosses((3, 4)).assign(arm=value), tmp_path, by="arm")
    assert (
        r"\textless{}b\textgreater{}50\% \textbackslash{}input\{x\} \& \$5 a"
        in (tmp_path / "estimates.tex").read_text()
    )
    assert "<b>50%" not in (tmp_path / "report.html").read_text()
    assert pd.read_csv(tmp_path / "estimates.csv")["arm"].tolist() == ["'" + value]
