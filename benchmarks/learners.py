"""A user's file of three learning models for the bandit. `peers/learners_jax.py` has the same."""

import numpy as np

from infosurf import Model, logit

ARMS = (1, 2, 3)
EVEN = dict.fromkeys(ARMS, 0.5)


def by_value(memory, precision):
    return logit(memory, precision)


def with_lapses(memory, precision):
    return {arm: 0.95 * chance + 0.05 / 3 for arm, chance in logit(memory, precision).items()}


def delta_rule(memory, match, rate):
    return memory | {match.arm: memory[match.arm] + rate * (match.reward - memory[match.arm])}


def by_value_and_habit(memory, precision, habit):
    values, traces = memory
    return logit({arm: precision * values[arm] + habit * traces[arm] for arm in ARMS}, 1)


def two_rates(memory, match, rate, loss_rate, forgetting):
    """Good and bad news move the pulled arm at different rates, and the other arms are slowly forgotten."""
    values, traces = memory
    surprise = match.reward - values[match.arm]
    learnt = values[match.arm] + np.where(surprise > 0, rate, loss_rate) * surprise
    faded = {arm: value + forgetting * (0.5 - value) for arm, value in values.items()}
    return faded | {match.arm: learnt}, {arm: (1 - rate) * traces[arm] + (arm == match.arm) for arm in ARMS}


q_learning = Model(by_value, remember=delta_rule, start=EVEN)
q_learning_rival = Model(by_value, remember=delta_rule, start=EVEN)
lapses = Model(with_lapses, remember=delta_rule, start=EVEN)
lapses_rival = Model(with_lapses, remember=delta_rule, start=EVEN)
habits = Model(by_value_and_habit, remember=two_rates, start=(EVEN, dict.fromkeys(ARMS, 0.0)))
habits_rival = Model(by_value_and_habit, remember=two_rates, start=(EVEN, dict.fromkeys(ARMS, 0.0)))
