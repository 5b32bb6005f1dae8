"""Players and sessions that differ, mixtures, continuous priors, and information about parameters."""

import itertools
import math
import random
from functools import cache

import numpy as np
import pandas as pd
import plain
import plain_stages
import pytest
from coins import UNIFORM, coin_job, leaning, probit
from random_games import random_job
from scipy import special, stats
from studies import DATA, prepared, reference, run, small_job, streamed

import infosurf
from infosurf import InputError, Job, Model
from infosurf.information.cases import Cases
from infosurf.information.exact import sums
from infosurf.information.sampled.estimators import monte_carlo
from infosurf.study.script import Question

EXPECTED = {row["job"]: row for row in reference("studies/expected.csv")}
U, V, SHARES = {0.1: 0.25, 0.7: 0.75}, {0.3: 0.6, 0.9: 0.4}, [0.3, 0.7]


def sampled(job, samples, seed=0):
    return monte_carlo(job.compared(job.design_at(0)), job.divergences, samples, seed)


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("public_goods_large", 5000),
        ("dilemma_supergames", 5000),
        ("matrix_learning", 400),
        ("bandit_sticky", 5000),
        ("bandit_many", 1500),
    ],
)
def test_sampled_reference_studies(name, samples):
    found, row = sampled(infosurf.load_job(DATA / "studies" / f"{name}.toml"), samples), EXPECTED[name]
    error = math.hypot(found.standard_error, float(row["standard_error"]))
    assert abs(found.information - float(row["information"])) < 4 * error
    assert found.integration_error < found.standard_error / 2


def test_memories_with_one_smooth_formula_are_one_case():
    """Sticky-greedy has thousands of memories, but heeds only its last arm, if any, and the best arms."""
    job = infosurf.load_job(DATA / "studies" / "bandit_sticky.toml")
    populations = job.compared(job.design_at(0))
    monte_carlo(populations, job.divergences, 200, 0)
    assert 1 < len(Cases.of(populations[0].tables[0], False).examples) <= 1 + 3 * 7


def test_a_step_between_the_trial_points_keeps_cases_apart():
    def nearly(memory, lean):
        return {"heads": lean if memory is None else np.where(lean > 0.99999, 0.5, lean)}

    job = coin_job(Model(nearly, start=None, remember=lambda: 1), {"lean": UNIFORM}, rounds=2)
    (table,) = job.tables(job.design_at(0))
    cases, question = Cases(table, False), Question("side", "player", None, ("heads", "tails"))
    assert cases.number(0, None, question) != cases.number(0, 1, question) == cases.number(0, 2, question)


def mixed_job(seed):
    """A random game in which u and v are drawn at random levels, with a mixture of two of its models."""
    job, rng = random_job(seed, most=1200), random.Random(seed)
    levels = {name: rng.choice(["study", "session", "player", "player"]) for name in "uv"}
    parameters = {
        n: {"values": [*own], "weights": [*own.values()], "per": levels[n]} for n, own in (("u", U), ("v", V))
    }
    mixtures = {"both": {"types": list(job.models[:2]), "shares": SHARES}}
    return job.replace(models=["both", job.models[0]], mixtures=mixtures, parameters=parameters), levels


@pytest.mark.parametrize("seed", [*range(10), 57])
def test_every_table_of_a_random_fit_is_sound(seed):
    (job, levels), rng = mixed_job(seed), random.Random(seed)
    continuous, listed = UNIFORM | {"from": 0.05, "to": 0.95}, {"values": [0.1, 0.7]}
    parameters = {
        name: (continuous if rng.random() < 0.4 else listed) | {"per": levels[name]} for name in "uv"
    }
    mixture = {"types": list(job.models[0].types)} | ({} if rng.random() < 0.5 else {"shares": [1, 2]})
    job = job.replace(parameters=parameters, mixtures={"both": mixture}, information={"points": 32})
    data = infosurf.simulate(job, design=job.design_at(0), sessions=rng.choice([1, 2, 5]), seed=seed).astype(
        object
    )
    if rng.random() < 0.5:
        data.iloc[rng.randrange(len(data)), -1] = ""
    result = infosurf.fit(job, data, by=rng.choice([None, None, "round", "session"]))
    models, estimates = result.models, result.estimates
    assert (
        models["max_log_likelihood"] >= models["log_likelihood"] - 4 * models["log_likelihood_error"] - 0.1
    ).all()
    assert estimates["estimate"].between(estimates["low"], estimates["high"]).all()
    assert (
        result.players["mean"].between(0, 1 + 1e-12).all() and result.check["predicted"].between(0, 1).all()
    )
    assert (
        np.isfinite(result.sessions["log_likelihood"]).all()
        and sampled(result.next_job, 20).standard_error > 0
    )


def joint_likelihoods(job, levels):
    """For each model, the probability of each dataset with each value of everything that is drawn."""
    design = job.design_at(0)
    match = plain_stages.PlainMatch(job.game, design)
    outcomes, sessions = list(match.outcomes()), []
    for chance, rounds in plain_stages.schedules(job, design, match.roles):
        matches = [(round_, group) for round_, groups in rounds for group in groups]
        for numbers in itertools.product(range(len(outcomes)), repeat=len(matches)):
            histories = {}
            for (round_, group), number in zip(matches, numbers, strict=True):
                for seat, player in enumerate(group):
                    histories.setdefault(player, []).append((round_, seat, number))
            nature = chance * np.prod([outcomes[number][0] for number in numbers])
            sessions.append((nature, [tuple(histories[player]) for player in sorted(histories)]))

    @cache
    def of_player(model, history, u, v):
        chance = 1.0
        for round_, seat, number in history:
            memory = memory if round_ else model.start  # noqa: F821
            known = {"role": match.roles[seat], "memory": memory, "round": round_ + 1, "u": u, "v": v}
            for _, stage, situation, actions, action in (
                own for own in outcomes[number][1] if own[0] == seat
            ):
                chance *= float(
                    model.choose(known | {"stage": stage, "situation": situation, "actions": actions})[action]
                )
            memory = model.remember(known | {"match": outcomes[number][2][seat]})
        return chance

    people = len(sessions[0][1])

    def draws(weights, level):
        for values in itertools.product(weights, repeat=people if level == "player" else 1):
            yield values * (people // len(values)), math.prod(weights[value] for value in values)

    found = []
    for types in (dict(zip(job.models[0].types, SHARES, strict=True)), {job.models[1]: 1}):
        own = {}
        for (kinds, a), (us, b), (vs, c) in itertools.product(
            draws(types, "player"), draws(U, levels["u"]), draws(V, levels["v"])
        ):
            each = [
                nature * math.prod(map(of_player, kinds, histories, us, vs)) for nature, histories in sessions
            ]
            own[kinds, us, vs] = a * b * c * np.array(each)
        found.append(own)
    return found


@pytest.mark.parametrize("seed", [seed for seed in range(200, 230) if seed % 3])
def test_levels_and_mixtures_equal_enumeration(seed):
    job, levels = mixed_job(seed)
    if job.treatment(job.design_at(0)).schedule.players > 3:
        job = job.replace(groups=1)
    joint = joint_likelihoods(job, levels)
    every = np.array([sum(own.values()) for own in joint])
    expected = plain.criteria(every, job.model_priors)["mutual"]
    assert streamed(job, "mutual")[0] == pytest.approx(expected, abs=1e-12)
    found = sampled(job.with_information(criterion="mutual"), 8000)
    assert abs(found.information - expected) < 4 * found.standard_error

    about = random.Random(seed).sample(["type", "u", "v"], 1 + seed % 3)
    given = {}
    for key, chances in joint[0].items():
        values = tuple(own for name, own in zip(["type", "u", "v"], key, strict=True) if name in about)
        given[values] = given.get(values, 0) + chances
    expected = sum(special.rel_entr(own, own.sum() * every[0]).sum() for own in given.values())
    job = job.with_information(criterion="parameters", about=about)
    assert sums.totals(prepared(job), job.divergences).sums.item() == pytest.approx(expected, abs=1e-12)
    found = sampled(job, 8000)
    assert abs(found.information - expected) < 4 * found.standard_error


def test_information_about_a_joint_prior_with_a_perceived_value(tmp_path):
    parameters = {
        "bayes_nash": {
            "epsilon": [0.1, 0.5],
            "alpha": [0, 1],
            "delta": [0, 0.2],
            "joint_weights": np.arange(8.0),
        }
    }
    information = {"criterion": "parameters", "about": ["delta", "epsilon"]}
    job = small_job(
        pairs=1,
        models=["bayes_nash"],
        design={"A": 3.7, "pi": 0.6},
        parameters=parameters,
        information=information,
    )
    exact = infosurf.grid(job, tmp_path / "a")["information"].item()
    assert infosurf.grid(job.replace(blocks={"epsilon": 2, "alpha": 2}), tmp_path / "b")[
        "information"
    ].item() == pytest.approx(exact, abs=1e-12)
    found = sampled(job, 40_000)
    assert abs(found.information - exact) < 4 * found.standard_error
    with pytest.raises(InputError, match="needs a run of its own"):
        infosurf.reduce(tmp_path / "a", criterion="mutual")


SCORES, SCORE_WEIGHTS = np.linspace(-7, 7, 2801), stats.norm.pdf(np.linspace(-7, 7, 2801)) / 200


def binomial_information(tosses, chances, weights=SCORE_WEIGHTS):
    """Between the number of heads and their chance."""
    joint = stats.binom.pmf(np.arange(tosses + 1)[:, None], tosses, chances) * weights
    return special.rel_entr(joint, joint.sum(axis=1, keepdims=True) * weights).sum()


def closed_forms():
    beta, quantiles = {"distribution": "beta", "a": 0.5, "b": 2}, special.ndtr(SCORES)
    one = binomial_information(400, special.betaincinv(0.5, 2, quantiles.clip(1e-7, 1 - 1e-7)))
    yield coin_job(leaning, {"lean": beta}, groups=2, rounds=200), one
    yield coin_job(leaning, {"lean": beta | {"per": "session"}}, groups=2, rounds=100, supergames=2), one
    yield coin_job(leaning, {"lean": beta | {"per": "player"}}, groups=3, rounds=400), 3 * one
    taste = {"distribution": "normal", "mean": "mu", "sd": 1, "per": "player"}
    hierarchy = {"taste": taste, "mu": {"distribution": "normal", "mean": 0, "sd": 1}}
    yield (
        coin_job(probit, hierarchy, "mu", groups=6, rounds=1),
        binomial_information(6, special.ndtr(SCORES / 2**0.5)),
    )
    yield (
        coin_job(probit, hierarchy, "taste", rounds=20),
        binomial_information(20, special.ndtr(SCORES * 2**0.5)),
    )
    two = binomial_information(6, special.ndtr(np.array([-1, 1]) / 2**0.5), np.full(2, 0.5))
    yield coin_job(probit, hierarchy | {"mu": [-1, 1]}, "mu", groups=6, rounds=1), two
    types = [Model(lambda own=own: {"heads": own}, name=f"at_{own}") for own in (0.1, 0.8)]
    unknown = coin_job("mix", {}, "shares", mixtures={"mix": {"types": types}}, groups=50, rounds=1)
    yield unknown, binomial_information(50, 0.1 + 0.7 * quantiles)

    def above(edge, round):
        return {"heads": np.where(round / 301 > edge, 1 - 1e-9, 1e-9)}

    yield (
        coin_job(above, {"edge": {"distribution": "uniform", "from": 0, "to": 1}}, rounds=300),
        math.log(301),
    )


@pytest.mark.parametrize("case", range(8))
def test_continuous_priors_equal_closed_forms(case):
    job, expected = next(itertools.islice(closed_forms(), case, None))
    found = sampled(job, 1500)
    assert abs(found.information - expected) < 4 * found.standard_error < 0.25


@pytest.mark.parametrize("per", ["study", "player"])
def test_intervals_cover_where_the_posterior_is_narrower_than_the_points(per):
    """With 64 points from the prior, these posteriors hold two or three."""
    job = coin_job(
        leaning, {"lean": {"distribution": "uniform", "from": 0, "to": 1, "per": per}}, groups=1000, rounds=1
    )
    expected = binomial_information(1000, special.ndtr(SCORES))
    if per == "player":
        job, expected = job.replace(groups=20, rounds=10), 20 * binomial_information(10, special.ndtr(SCORES))
    runs = [sampled(job.with_information(points=32), 100, seed) for seed in range(200)]
    assert (
        0.92 <= np.mean([abs(run.information - expected) < 1.96 * run.standard_error for run in runs]) <= 0.98
    )


def test_samples_with_integrals_are_the_same_however_they_are_cut(tmp_path):
    job = (
        infosurf.load_job(DATA / "studies" / "bandit_many.toml")
        .replace(groups=4)
        .with_information(samples=300)
    )
    whole, cut = (
        infosurf.grid(job, tmp_path / "a"),
        infosurf.grid(job.replace(blocks={"datasets": 3}), tmp_path / "b"),
    )
    assert cut["information"].item() == pytest.approx(whole["information"].item(), rel=1e-9)
    assert cut["standard_error"].item() == pytest.approx(whole["standard_error"].item(), rel=1e-6)
    assert infosurf.reduce(tmp_path / "b").equals(cut)


STRATEGIES = {"types": ["grim", "pavlov"], "shares": [1, 1]}
ABOUT = {"criterion": "parameters"}
BAD = [
    ({"mixtures": {"mix": STRATEGIES | {"shares": [1.5, -0.5]}}}, "[mixtures.mix]: shares: -0.5 is negative"),
    ({"mixtures": {"mix": STRATEGIES | {"shares": [1]}}}, "1 weights for 2"),
    ({"mixtures": {"mix": {"types": ["grim", "grim"]}}}, "listed twice"),
    ({"mixtures": {"mix": STRATEGIES, "other": STRATEGIES}}, "not among the `models`"),
    ({"mixtures": {"mix": {"types": ["grim", "pavlof"]}}}, "Did you mean 'pavlov'?"),
    ({"parameters": {"noise": {"distribution": "normal", "mean": 0.1, "sd": 0.01}}}, "must lie from 0 to 1"),
    ({"parameters": {"noise": UNIFORM | {"to": 1.5}}}, "runs from 0 to 1.5"),
    ({"parameters": {"noise": UNIFORM | {"to": 0}}}, "`from` must be below `to`"),
    ({"parameters": {"noise": UNIFORM | {"points": 5}}}, "takes just `from` and `to`"),
    ({"parameters": {"noise": {"distribution": "beta", "a": 0, "b": 1}}}, "`a` must be above 0"),
    ({"parameters": {"noise": {"distribution": "gamma"}}}, "unknown distribution"),
    ({"parameters": {"noise": {"values": [0.1], "per": "round"}}}, "unknown per"),
    ({"parameters": {"noise": UNIFORM | {"to": "top", "per": "player"}}}, "'top', which has no prior"),
    ({"parameters": {"noise": UNIFORM | {"to": "top"}, "top": [0.5]}}, "drawn less often"),
    (
        {"parameters": {"noise": UNIFORM | {"to": "top", "per": "player"}, "top": [0.5, 2]}},
        "runs from 0 to 2",
    ),
    ({"parameters": {"noise": UNIFORM}, "information": {"method": "exact"}}, "continuous prior on noise"),
    (
        {"mixtures": {"mix": {"types": ["grim", "pavlov"]}}, "information": {"method": "exact"}},
        "on the shares",
    ),
    ({"information": ABOUT | {"about": []}}, "about: it names nothing"),
    ({"information": ABOUT | {"about": ["nois"]}}, "Did you mean 'noise'?"),
    ({"information": {"about": ["noise"]}}, 'needs criterion = "parameters"'),
    ({"information": ABOUT | {"method": "histogram"}}, "only tells models apart"),
    ({"information": {"points": 100}}, "power of two"),
    ({"models": ["mix"]}, "at least two models"),
]


def dilemma(**keys):
    usual = {"game": "dilemma", "pairs": 1, "rounds": 2, "design": {"reward": 40}}
    return Job(**usual | {"models": ["mix", "grim"], "mixtures": {"mix": STRATEGIES}} | keys)


@pytest.mark.parametrize(("keys", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_priors_are_refused(tmp_path, keys, message):
    with pytest.raises(InputError) as refusal:
        infosurf.grid(dilemma(**keys), tmp_path / "out")
    assert message in str(refusal.value) and not (tmp_path / "out").exists()


def test_a_continuous_prior_makes_an_open_job_sampled(tmp_path):
    surface = infosurf.grid(dilemma(parameters={"noise": UNIFORM}, information={"samples": 50}), tmp_path)
    assert "the prior of model mix is continuous" in infosurf.summarise(surface)
    with pytest.raises(InputError, match="another job: mixtures"):
        infosurf.grid(
            dilemma(
                parameters={"noise": UNIFORM},
                mixtures={"mix": STRATEGIES | {"shares": [1, 2]}},
                information={"samples": 50},
            ),
            tmp_path,
        )


def test_a_fit_of_players_who_differ_and_its_next_job(tmp_path):
    noise = {"distribution": "uniform", "from": 0, "to": "top", "per": "player"}
    job = dilemma(parameters={"noise": noise, "top": [0.2, 0.6]})
    rows = [
        "supergame,round,player,partner,action",
        "1,1,a,b,cooperate",
        "1,1,b,a,",
        "1,2,a,b,defect",
        "1,2,b,a,defect",
    ]
    (tmp_path / "data.csv").write_text("\n".join([*rows, "7,1,a,b,defect", "7,1,b,a,cooperate"]))

    def moment(top, kept, slips):
        return special.betainc(slips + 1, kept + 1, top) * special.beta(slips + 1, kept + 1) / top

    # If b cooperated at first, both slip in round 2. If it defected, both mean to defect under either type.
    by_top = [moment(top, 1, 2) * moment(top, 2, 1) + moment(top, 2, 1) ** 2 for top in (0.2, 0.6)]
    result = infosurf.fit(job, tmp_path / "data.csv", tmp_path / "fit")
    assert result.models["log_likelihood"].tolist() == pytest.approx(
        [math.log(np.mean(by_top))] * 2, abs=0.01
    )
    following = infosurf.load_job(tmp_path / "fit" / "next.toml")
    assert following.priors[0].weights == pytest.approx(np.array(by_top) / sum(by_top), abs=0.003)
    assert [own.as_table() for own in following.priors[0].others] == [noise]
    assert sampled(following, 50).standard_error > 0


def test_a_mixed_population_is_fitted_as_one(tmp_path):
    mixture = {"types": ["always_defect", "tit_for_tat"], "shares": [1, 1]}
    job = dilemma(
        models=["mix", "always_defect", "tit_for_tat"], mixtures={"mix": mixture}, pairs=8, rounds=8
    )
    infosurf.simulate(job, tmp_path, parameters={"noise": 0.05})
    result = infosurf.fit(job, tmp_path / "data.csv")
    assert result.winner == "mix" and result.models["posterior"][0] > 0.999
    assert infosurf.power(job, pairs=8, studies=200).power["chance"].item() > 0.95


@pytest.mark.parametrize("per", ["study", "session", "player"])
def test_power_gives_the_error_of_the_posterior_mean(per, tmp_path):
    """After n tosses of a uniform coin, its mean square is 1 / (6 (n + 2))."""
    job = coin_job(leaning, {"lean": UNIFORM | {"per": per}}, rounds=5)
    found = infosurf.power(
        job, tmp_path, groups=2, sessions=[1, 3], rounds=[2, 20], precision=0.07, studies=1500
    )
    table = found.parameters
    tosses = table["rounds"] * {"study": table["players"], "session": 2, "player": 1}[per]
    assert table["rms_error"].tolist() == pytest.approx((6 * (tosses + 2)) ** -0.5, rel=0.07)
    assert found.smallest == (
        None if per == "player" else {"groups": 2, "rounds": 20, "sessions": 1, "players": 2}
    )
    assert (
        pd.read_csv(tmp_path / "parameters.csv").shape == table.shape and (tmp_path / "report.html").exists()
    )


def test_power_gives_the_chance_of_the_true_type_and_the_error_of_shares():
    types = [Model(lambda own=own: {"heads": own}, name=name) for name, own in (("low", 0.0), ("high", 1.0))]
    job = coin_job("mix", {}, mixtures={"mix": {"types": types}}, rounds=1)
    table = infosurf.power(job, groups=10, studies=1500).parameters.set_index("parameter")
    assert table["chance_of_true_value"]["type"] == 1
    assert table["rms_error"]["share_low"] == pytest.approx(72**-0.5, rel=0.07)


def test_the_command_names_the_smallest_study():
    job = DATA / "studies" / "bandit_rate.toml"
    done = run("power", job, "--groups", "1,40", "--rounds", 30, "--precision", "rate=0.1", "--studies", 100)
    assert "as precisely as wanted: groups = 40, rounds = 30, sessions = 1, players = 40." in done.stdout, (
        done.stderr
    )
