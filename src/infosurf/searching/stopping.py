"""When a search has seen enough. A rule is told each new fit, and says whether to stop."""

from collections.abc import Callable

import numpy as np

from infosurf.job.settings.search import SearchSettings
from infosurf.study.axes import Floats

Rule = Callable[[Floats, Floats, int], bool]
"""Receives the candidates' mean and deviation, and the number of evaluations so far."""


def stopping_rule(settings: SearchSettings, too_few: int) -> Rule:
    """Up to `too_few` evaluations cannot show how rough a surface is, so they give no confidence."""
    if settings.stop == "paper":
        return _in_a_row(4, _ranks_settled())
    if settings.stop == "budget":
        return lambda mean, deviation, count: False

    def confident(mean: Floats, deviation: Floats, count: int) -> bool:
        regret = plausible_regret(mean, deviation, settings.beta)
        return count > too_few and bool(regret <= settings.tolerance * abs(mean.max()))

    return confident


def plausible_regret(mean: Floats, deviation: Floats, beta: float) -> float:
    """The most by which a candidate may beat the leader b: max of μ − μ_b + √β · √(σ² + σ_b²).

    The leader's own deviation counts, since it may lead by luck. It must also be known to within √β σ_b.

    >>> plausible_regret(np.array([10.0, 9.0]), np.array([3.0, 4.0]), beta=4)
    9.0
    """
    leader = mean.argmax()
    gap_deviation = np.hypot(deviation, deviation[leader])
    gap_deviation[leader] = deviation[leader]
    return float((mean - mean[leader] + np.sqrt(beta) * gap_deviation).max())


def rank_agreement(new: Floats, old: Floats) -> float:
    """1 for equal rankings and 0 for reversed ones, weighted towards the best candidates.

    >>> values = np.array([3, 2, 1])
    >>> rank_agreement(values, values**2), rank_agreement(values, -values)
    (1.0, 0.0)
    """
    now, before = (np.argsort(np.argsort(-values)) + 1.0 for values in (new, old))
    distance, reversed_ = (np.square((now - other) / now).sum() for other in (before, len(now) + 1 - now))
    return float(1 - distance / reversed_)


def _ranks_settled() -> Rule:
    earlier: list[Floats] = []

    def settled(mean: Floats, deviation: Floats, count: int) -> bool:
        alike = bool(earlier) and rank_agreement(mean, earlier[0]) > 0.999
        earlier[:] = [mean]
        return alike

    return settled


def _in_a_row(times: int, rule: Rule) -> Rule:
    streak = 0

    def holds(mean: Floats, deviation: Floats, count: int) -> bool:
        nonlocal streak
        streak = streak + 1 if rule(mean, deviation, count) else 0
        return streak >= times

    return holds
