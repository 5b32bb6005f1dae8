"""The information of sets of designs, against plain enumeration; and `evaluate`."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import DATA, job_file, reference, run, small_job

import infosurf
from infosurf import InputError, Job
from infosurf.information.sampled.estimators import estimate
from infosurf.information.sets import exact, sampled

EXPECTED = {row["job"]: float(row["information"]) for row in reference("studies/expected.csv")}
VALUES = {"curvature": [0.5, 0.9], "weighting": [0.4, 0.8], "precision": [4, 15]}
MODELS = ["prospect_theory", "expected_utility"]
THREE = [{"chance": 0.1, "sure": 5}, {"chance": 0.9, "sure": 75}, {"chance": 0.5, "sure": 35}]
LEVELS = ("study", "session", "player")


def mutual(likelihoods):
    likelihoods = np.array(likelihoods)
    return (likelihoods * np.log(likelihoods / likelihoods.mean(axis=0))).sum() / len(likelihoods)


def lottery(players, people=1, levels=("study",) * 3, questions=THREE, **keys):
    per = {
        name: {"values": own, "per": level} for (name, own), level in zip(VALUES.items(), levels, strict=True)
    }
    usual = {"game": "lottery", "groups": people, "rounds": 1, "models": MODELS, "parameters": per}
    usual |= {"treatments": {"players": players}, "information": {"criterion": "mutual"}}
    return Job(**usual | {"named": {"ours": [own | {"prize": 100} for own in questions]}} | keys)


def plain_lottery(players, people, levels, questions):
    """Each dataset has a choice for each question and person."""

    def draws(level):
        own = {
            name: values for (name, values), per in zip(VALUES.items(), levels, strict=True) if per == level
        }
        return [dict(zip(own, values, strict=True)) for values in itertools.product(*own.values())]

    def chance(model, question, risky, curvature, weighting, precision):
        p = question["chance"]
        weight = math.exp(-((-math.log(p)) ** weighting)) if model == "prospect_theory" else p
        gap = weight - (question["sure"] / 100) ** curvature
        return 1 / (1 + math.exp(-precision * (gap if risky else -gap)))

    def mean(level, above, function):
        return np.mean([function(above | own) for own in draws(level)])

    def likelihood(model, data):
        def person(asked, who, values):
            return math.prod(chance(model, questions[at], data[at][who], **values) for at in asked)

        def session(asked, values):
            each = (
                mean("player", values, lambda own, who=who: person(asked, who, own)) for who in range(people)
            )
            return math.prod(each)

        every = range(len(questions))
        sessions = [every] if players == "same" else [[at] for at in every]
        return mean(
            "study",
            {},
            lambda values: math.prod(
                mean("session", values, lambda own, asked=asked: session(asked, own)) for asked in sessions
            ),
        )

    datasets = [*itertools.product(itertools.product([0, 1], repeat=people), repeat=len(questions))]
    return mutual([[likelihood(model, data) for data in datasets] for model in MODELS])


def compared(job):
    return [job.compared(own | job.fixed) for own in job.named["ours"]]


def played(job, count=6000):
    """Monte Carlo by simulated sessions, which any game can use."""
    each, terms, same = compared(job), job.divergences, job.same_players
    sessions = [
        [sampled.play(own[term.model], same, count, [1], slot) for term in terms]
        for slot, own in enumerate(each)
    ]
    return estimate(terms, sampled.tally(each, sessions, terms, same, 0, 0), count)


@pytest.mark.parametrize("name", ["lottery_questions", "public_goods_treatments"])
def test_reference_sets(tmp_path, name):
    assert run("evaluate", DATA / "studies" / f"{name}.toml", "--out", tmp_path).returncode == 0
    (row,) = pd.read_csv(tmp_path / "named.csv").itertuples()
    assert (row.name, row.standard_error) == ("ours", 0)
    assert row.information == pytest.approx(EXPECTED[name], abs=1e-11)


def test_each_treatment_has_its_own_group_size():
    """The reference set of public goods games, enumerated by hand and in either order."""

    def session(model, group_size, endowment, mpcr, precision, altruism):
        amounts, found = np.arange(endowment + 1), []
        slope = mpcr - 1 + (model == "altruist") * altruism * (group_size - 1) * mpcr
        for first, second in itertools.product(itertools.product(amounts, repeat=group_size), repeat=2):
            means = [endowment / 2] * group_size + [(sum(first) - own) / (group_size - 1) for own in first]
            values = [-abs(amounts - mean) if model == "conditional" else slope * amounts for mean in means]
            odds = np.exp(precision * np.array(values) / endowment)
            found.append((odds[range(len(odds)), [*first, *second]] / odds.sum(axis=1)).prod())
        return found

    job = infosurf.load_job(DATA / "studies" / "public_goods_treatments.toml")
    points = [*itertools.product([1, 2, 4, 8], [0.25, 0.5, 1])]
    expected = mutual(
        [
            np.mean(
                [np.outer(session(m, 2, 2, 0.55, *own), session(m, 3, 1, 0.9, *own)) for own in points], 0
            )
            for m in job.names
        ]
    )
    assert expected == pytest.approx(EXPECTED["public_goods_treatments"], abs=1e-11)
    assert exact.information(compared(job)[::-1], job.divergences, False) == pytest.approx(
        expected, abs=1e-11
    )


@given(
    st.sampled_from(["same", "fresh"]),
    st.integers(1, 2),
    st.tuples(*[st.sampled_from(LEVELS)] * 3),
    st.lists(st.sampled_from(THREE), min_size=2, max_size=3),
)
def test_exact_sets_match_enumeration(players, people, levels, questions):
    job = lottery(players, people, levels, questions)
    found = exact.information(compared(job), job.divergences, job.same_players)
    assert found == pytest.approx(plain_lottery(players, people, levels, questions), abs=1e-11)


@pytest.mark.parametrize("players", ["same", "fresh"])
@pytest.mark.parametrize("levels", [("study",) * 3, LEVELS, LEVELS[::-1], ("session", "session", "study")])
def test_sampled_sets_match_enumeration(tmp_path, players, levels):
    job, expected = lottery(players, 2, levels), plain_lottery(players, 2, levels, THREE)
    (listed,) = infosurf.evaluate(job.with_information(method="monte_carlo"), tmp_path).itertuples()
    for found in (listed, played(job)):
        assert abs(found.information - expected) < 4 * found.standard_error < 0.02


@pytest.mark.parametrize("players", ["same", "fresh"])
@pytest.mark.parametrize(
    "keys",
    [
        {"information": {"criterion": "parameters", "about": "weighting"}},
        {"information": {"criterion": "average"}},
        {"models": ["mix", MODELS[1]], "mixtures": {"mix": {"types": MODELS, "shares": [0.7, 0.3]}}},
    ],
)
def test_the_methods_agree_on_other_criteria_and_mixtures(tmp_path, players, keys):
    job = lottery(players, 2, **keys)
    (expected,) = infosurf.evaluate(job, tmp_path / "exact").itertuples()
    (listed,) = infosurf.evaluate(
        job.with_information(method="monte_carlo"), tmp_path / "sampled"
    ).itertuples()
    assert (expected.method, listed.method) == ("exact", "monte_carlo")
    for found in (listed, played(job)):
        assert abs(found.information - expected.information) < 4 * found.standard_error


def test_memories_start_again_and_fresh_twins_are_two_groups(tmp_path):
    keys = {
        "game": "bandit",
        "rounds": 2,
        "models": ["q_learning", "win_stay"],
        "information": {"criterion": "mutual"},
    }
    design = {"p1": 0.1, "p2": 0.5, "p3": 0.9}
    twins = Job(**keys, groups=1, named={"twins": [design] * 2}, treatments={"players": "same"})
    found = infosurf.evaluate(twins, tmp_path / "twins")["information"].item()
    for name, sizes in {"groups": {"groups": 2}, "supergames": {"groups": 1, "supergames": 2}}.items():
        expected = infosurf.grid(Job(**keys, **sizes, design=design), tmp_path / name)["information"].item()
        assert found == pytest.approx(expected, abs=1e-12)


def test_a_continuous_prior_is_shared_by_the_whole_set(tmp_path):
    prior = {"weighting": {"distribution": "uniform", "from": 0.3, "to": 0.9}}
    fine = {"weighting": {"from": 0.3015, "to": 0.8985, "points": 200}}
    (found,) = infosurf.evaluate(lottery("fresh", 3, parameters=prior), tmp_path / "prior").itertuples()
    (expected,) = infosurf.evaluate(lottery("fresh", 3, parameters=fine), tmp_path / "grid").itertuples()
    assert found.method == "monte_carlo" and expected.method == "exact"
    assert abs(found.information - expected.information) < 4 * found.standard_error


def test_evaluate_sets_designs_side_by_side(tmp_path):
    named = {"=one": {"A": 3, "pi": 0.5}, "other": {"A": 5, "pi": 0.3}}
    named["both"] = [*named.values()]
    money = {"exchange_rate": 1, "show_up_fee": 5}
    keys = {"pairs": 1, "named": named, "money": money, "information": {"method": "monte_carlo"}}
    same = infosurf.evaluate(small_job(**keys, treatments={"players": "same"}), tmp_path / "same")
    fresh = infosurf.evaluate(small_job(**keys, treatments={"players": "fresh"}), tmp_path / "fresh")
    assert fresh["cost"][2] == pytest.approx(fresh["cost"][:2].sum()) == same["cost"][2] + 10
    assert same["below_best"].tolist() == pytest.approx(same["information"][2] - same["information"])
    first = pd.read_csv(tmp_path / "same" / "differences.csv").iloc[0]
    assert first[["name", "other"]].tolist() == ["'=one", "other"]
    assert first["standard_error"] == pytest.approx(math.hypot(*same["standard_error"][:2]))


def test_evaluate_resumes_with_more_entries_and_refuses_another_study(tmp_path):
    job = lottery("same").with_information(method="monte_carlo")
    before = infosurf.evaluate(job, tmp_path)["information"].item()
    kept = {file: file.stat().st_mtime_ns for file in (tmp_path / "store" / "sets").iterdir()}
    more = job.replace(named={"short": job.named["ours"][:2], "ours": job.named["ours"]})
    assert infosurf.evaluate(more, tmp_path)["information"][1] == before
    assert all(file.stat().st_mtime_ns == stamp for file, stamp in kept.items())
    with pytest.raises(InputError, match="same_players"):
        infosurf.evaluate(job.replace(treatments={"players": "fresh"}), tmp_path)


def test_evaluate_refuses(tmp_path):
    with pytest.raises(InputError, match="names no designs"):
        infosurf.evaluate(job_file(tmp_path), tmp_path / "out")
    with pytest.raises(InputError, match=r"ours: a set needs \[treatments\]"):
        lottery("same", treatments=None)
    many = [{"chance": 0.01 * at, "sure": at} for at in range(1, 61)]
    with pytest.raises(InputError, match="too many datasets"):
        infosurf.evaluate(
            lottery("same", questions=many).with_information(method="exact"), tmp_path / "exact"
        )
    assert infosurf.evaluate(lottery("same", questions=many), tmp_path / "open")["method"][0] == "monte_carlo"
