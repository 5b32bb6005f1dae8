"""When a search has seen enough. A rule is told each new fit, and says whether to stop."""

from collections.abc import Callable

import numpy as np

from infosurf.job.settings.search import SearchSettings
from infosurf.searching.surrogate import Surrogate
from infosurf.study.axes import Floats

Rule = Callable[[Surrogate, Floats, Floats], bool]
"""Receives the fit, and its mean and deviation at the candidates."""


def stopping_rule(settings: SearchSettings, points: Floats, too_few: int) -> Rule:
    """`points` are the candidates. Up to `too_few` evaluations cannot show how rough a surface is."""
    if settings.stop == "paper":
        return _in_a_row(4, _ranks_settled())
    if settings.stop == "budget":
        return lambda surrogate, mean, deviation: False

    def confident(surrogate: Surrogate, mean: Floats, deviation: Floats) -> bool:
        leader, width = mean.argmax(), np.sqrt(settings.beta) * surrogate.caution
        limit = mean[leader] + settings.tolerance * abs(mean[leader])
        if len(surrogate) <= too_few or (mean + width * deviation).max() > limit:
            return False
        # The leader may lead by luck, so the uncertainty of each gap to it must leave no room either.
        gaps = _gap_deviation(deviation, deviation[leader], surrogate.shared_error(points, points[leader]))
        return bool((mean + width * gaps).max() <= limit)

    return confident


def _gap_deviation(deviation: Floats, leaders: float, shared: Floats) -> Floats:
    """The deviation of f − f_b, where `shared` is Cov(f, f_b)/σ_b²: √(σ² + σ_b² − 2 shared σ_b²).

    >>> _gap_deviation(np.array([3.0, 4.0]), 4.0, np.array([0.0, 1.0])).tolist()
    [5.0, 0.0]
    """
    unit = deviation.max() or 1.0  # Squares of tiny deviations would underflow.
    variance = np.square(deviation / unit) + (1 - 2 * shared) * (leaders / unit) ** 2
    return unit * np.sqrt(np.maximum(variance, 0))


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

    def settled(surrogate: Surrogate, mean: Floats, deviation: Floats) -> bool:
        alike = bool(earlier) and rank_agreement(mean, earlier[0]) > 0.999
        earlier[:] = [mean]
        return alike

    return settled


def _in_a_row(times: int, rule: Rule) -> Rule:
    streak = 0

    def holds(surrogate: Surrogate, mean: Floats, deviation: Floats) -> bool:
        nonlocal streak
        streak = streak + 1 if rule(surrogate, mean, deviation) else 0
        return streak >= times

    return holds
