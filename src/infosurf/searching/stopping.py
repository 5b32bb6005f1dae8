"""When a search has seen enough. A rule is told each new fit, and says whether to stop."""

from collections.abc import Callable

import numpy as np

from infosurf.job.settings.search import SearchSettings
from infosurf.study.axes import Floats

Rule = Callable[[Floats, Floats], bool]
"""Receives the candidates' mean and deviation."""


def stopping_rule(settings: SearchSettings) -> Rule:
    if settings.stop == "paper":
        return _in_a_row(4, _ranks_settled())
    if settings.stop == "budget":
        return lambda mean, deviation: False

    def confident(mean: Floats, deviation: Floats) -> bool:
        best = mean.max()
        return bool(
            (mean + np.sqrt(settings.beta) * deviation).max() - best <= settings.tolerance * abs(best)
        )

    return _in_a_row(2, confident)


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

    def settled(mean: Floats, deviation: Floats) -> bool:
        alike = bool(earlier) and rank_agreement(mean, earlier[0]) > 0.999
        earlier[:] = [mean]
        return alike

    return settled


def _in_a_row(times: int, rule: Rule) -> Rule:
    streak = 0

    def holds(mean: Floats, deviation: Floats) -> bool:
        nonlocal streak
        streak = streak + 1 if rule(mean, deviation) else 0
        return streak >= times

    return holds
