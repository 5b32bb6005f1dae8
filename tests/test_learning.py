"""Models whose memory depends on parameters: compiled, batched and exact, against their whole history."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf, expit
from studies import streamed

import infosurf
from infosurf import InputError, Job, Model, logit, tremble
from infosurf.information.kernels.machine import CHANCE, address_of
from infosurf.information.kernels.replay import Events, replay
from infosurf.information.recording.programs import program_of
from infosurf.information.recording.symbols import Symbol
from infosurf.information.sampled.estimators import monte_carlo

ARMS = (1, 2, 3)
PARAMETERS = {"rate": [0.1, 0.45, 1], "precision": [0, 3, 9]}


def by_logit(memory, precision):
    return logit(dict(zip(ARMS, memory, strict=True)), precision)


def in_place(memory, match, rate):
    memory[match.arm - 1] += rate * (match.reward - memory[match.arm - 1])
    return memory


def by_hand(memory, precision):
    odds = [np.exp(precision * value) for value in memory]
    return {1: odds[0] / sum(odds), 3: odds[2] / sum(odds)}


def stacked(memory, match, rate):
    values = np.stack([value + 0 * rate for value in memory])
    values[match.arm - 1] = np.clip(values[match.arm - 1] + rate * (match.reward - 0.4), 0, 1) ** 1.5
    return values - values.mean(axis=0) / 4


def by_stack(memory, precision):
    scores = np.stack([precision * value for value in memory])
    odds = np.exp(scores - np.max(scores, axis=0))
    return dict(zip(ARMS, odds / odds.sum(axis=0), strict=True))


def with_last_arm(memory, match, rate):
    surprise = abs(match.reward - memory["mood"])
    mood = np.where((surprise > 0.3) & ~(rate >= 1), np.tanh(memory["mood"] + rate), np.sqrt(surprise) * rate)
    return {"mood": mood, "last": match.arm}


def repeat(memory, round, precision):
    if memory["last"] is None:
        return dict.fromkeys(ARMS, 1 / 3)
    stay = expit(precision * memory["mood"] / round - 1)
    return {arm: stay if arm == memory["last"] else (1 - stay) / 2 for arm in ARMS}


def greedy(memory, precision):
    """At some points it rules choices out."""
    best = (memory[0] >= np.maximum(memory[1], memory[2])).astype(float)
    return {1: np.where(precision > 5, best, 0.5), 2: np.where(precision > 5, (1 - best) / 2, 0.25)}


def squashed(memory, match, rate):
    return [erf(value) for value in in_place(memory, match, rate)]


def by_first_point(memory, match, rate):
    return [value * len(np.shape(rate)) ** 0 for value in in_place(memory, match, rate)]


def lapsing(memory, precision):
    return tremble(by_logit(memory, precision), 1 / (2 + precision))


def of_two_minds(memory, precision):
    first, second = by_logit(memory, precision), by_logit(memory[::-1], 2)
    return {arm: 0.3 * first[arm] + second[arm] * 0.7 for arm in ARMS}


LEARNERS = {
    "lapsing": (lapsing, in_place, [0.5] * 3, ""),
    "of_two_minds": (of_two_minds, in_place, [0.5] * 3, ""),
    "in_place": (by_logit, in_place, [0.5] * 3, ""),
    "by_hand": (by_hand, in_place, [0, 0.2, 1], ""),
    "stacked": (by_stack, stacked, (0.5, 0.5, 0.5), ""),
    "with_last_arm": (repeat, with_last_arm, {"mood": 0, "last": None}, ""),
    "greedy": (greedy, in_place, [0.5] * 3, ""),
    "squashed": (by_logit, squashed, [0.5] * 3, "it uses erf"),
    "by_first_point": (by_logit, by_first_point, [0.5] * 3, "it uses np.shape"),
}


def twins(name, **keys):
    """A job with the learner, and one with the same model as a function of its whole history."""
    choose, remember, start, _ = LEARNERS[name]

    def from_history(memory, round, rate, precision):
        rate, precision = np.broadcast_arrays(rate, precision)
        learnt = type(start)(start)
        for match in memory:
            learnt = remember(learnt, match, rate)
        return choose(learnt, round, precision) if choose is repeat else choose(learnt, precision)

    keys = {"game": "bandit", "groups": 1, "rounds": 4, "design": {"p1": 0.2, "p2": 0.5, "p3": 0.9}} | keys
    keys |= {"parameters": PARAMETERS, "information": {"criterion": "mutual"}}
    learner = Model(choose, remember=remember, start=start, name="learner")
    return [
        Job(models=[model, "win_stay"], **keys) for model in (learner, Model(from_history, name="learner"))
    ]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_equals_its_whole_history(name, tmp_path):
    learner, history = twins(name)
    exact = streamed(history, "mutual")[0]
    assert streamed(learner, "mutual")[0] == pytest.approx(exact, abs=1e-12)
    found = monte_carlo(learner.compared(learner.design_at(0)), learner.divergences, 4000, 0)
    assert abs(found.information - exact) < 4 * found.standard_error
    assert LEARNERS[name][3] in infosurf.plan(learner.with_information(method="monte_carlo")).slower.get(
        "learner", ""
    )

    learner, history = twins(name, groups=2, rounds=70, supergames=2, continuation=0.97)
    data = infosurf.simulate(learner, sessions=3).astype(object)
    data.loc[2, "reward"] = ""
    data.to_csv(tmp_path / "data.csv", index=False)
    found, expected = (
        infosurf.fit(job, tmp_path / "data.csv").sessions["log_likelihood"] for job in (learner, history)
    )
    assert found.tolist() == pytest.approx(expected.tolist(), abs=1e-9)


@pytest.mark.parametrize("name", LEARNERS)
def test_what_can_be_compiled_is(name):
    job = twins(name)[0].with_information(method="monte_carlo")
    assert bool(infosurf.plan(job).slower) == bool(LEARNERS[name][3])


def test_a_learner_that_goes_wrong_late_is_named(tmp_path):
    def growing(memory, rate):
        return memory + rate

    model = Model(lambda memory: {1: memory / 10, 2: 0}, remember=growing, start=0, name="late")
    keys = {"game": "bandit", "groups": 1, "rounds": 30, "design": {"p1": 0.2, "p2": 0.5, "p3": 0.9}}
    job = Job(
        models=["win_stay", model],
        parameters={"rate": [0.1, 0.5]},
        information={"method": "monte_carlo"},
        **keys,
    )
    with pytest.raises(InputError, match="model late .* 'round': 22.* rate = 0.5"):
        infosurf.grid(job, tmp_path)


@pytest.mark.parametrize(
    "choose",
    [
        lambda memory: tremble(by_logit([0, 1, 2], memory), np.where(memory > 7, -0.5, 0.1)),
        lambda memory: {1: 0.3, 2: 0.3, 3: np.where(memory > 7, 0.39, 0.4)},
        lambda memory: {
            arm: own * np.where(memory > 7, 0.99, 1) for arm, own in by_logit([0, 1, 2], memory).items()
        },
    ],
)
def test_a_compiled_rival_that_goes_wrong_in_rare_sessions_is_named(choose):
    """Its memory passes 7 only after eight wins of ten."""
    model = Model(
        choose, remember=lambda memory, match, rate: memory + rate * match.reward, start=0, name="rare"
    )
    keys = {"game": "bandit", "groups": 1, "rounds": 11, "design": {"p1": 0.4, "p2": 0.4, "p3": 0.4}}
    with pytest.raises(InputError, match="model rare .* sum to 1"):
        job = Job(models=["win_stay", model], parameters={"rate": [0.5, 1]}, **keys)
        monte_carlo(job.compared(job.design_at(0)), job.divergences, 2000, 0)


FUNCTIONS = [
    lambda x, y: np.exp(40 * x),
    lambda x, y: 1 / (1 + np.exp(900 * x)),
    lambda x, y: abs(np.log(abs(x))) + 1,
    lambda x, y: abs(x) ** y,
    lambda x, y: 2.0**x + y**2,
    lambda x, y: np.logaddexp(x, y) + 20,
    lambda x, y: np.minimum(x, y) - np.maximum(x, -y) + 50,
    lambda x, y: np.floor(x) + np.ceil(y) + np.sign(x) + np.rint(y) + 99,
    lambda x, y: np.where((x < y) | (x == 0), 1, 2) + (x != y),
]


@given(
    st.sampled_from(FUNCTIONS),
    st.lists(st.tuples(*[st.floats(-9, 9, allow_subnormal=False)] * 2), min_size=1),
)
def test_compiled_arithmetic_is_numpys(function, pairs):
    program, constants = program_of({CHANCE: function(Symbol("load", 2), Symbol("load", 3))})
    one = np.ones(1, np.int64)
    events = Events(
        np.arange(2), 0 * one, address_of(program) * one, 0 * one, one, np.array([*constants, 0.0]), 4
    )
    with np.errstate(all="ignore"):
        expected = np.log(function(*np.array(pairs).T))
    found = replay(events, 0 * one, np.array(pairs).T[None])[0]
    assert found.clip(-700, 700) == pytest.approx(expected.clip(-700, 700), abs=1e-11)
