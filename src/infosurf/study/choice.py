"""Choice rules that many models share."""

from collections.abc import Hashable, Mapping
from functools import reduce
from typing import Any

import numpy as np

TIE = 1e-12
"""Quantities closer than this are equal: in floating point (1 - 5/6) * 6 is not 1."""


def step(x: Any, y: Any) -> Any:
    """1 where x > y, 0 where x < y, and 1/2 at a tie.

    >>> float(step((1 - 5 / 6) * 6, 1))
    0.5
    """
    gap = x - y
    return np.where(gap > TIE, 1.0, np.where(gap >= -TIE, 0.5, 0.0))[()]


def tremble(intended: Mapping[Hashable, Any], rate: Any) -> dict[Hashable, Any]:
    """Play as `intended`, but with probability `rate` pick among all the listed actions at random.

    >>> tremble({"go": 1, "stop": 0}, 0.5)
    {'go': 0.75, 'stop': 0.25}
    """
    kept, slip = 1 - rate, rate / len(intended)
    return {action: kept * chance + slip for action, chance in intended.items()}


def logit(values: Mapping[Hashable, Any], precision: Any) -> dict[Hashable, Any]:
    """Choose each action in proportion to exp(precision * value), without overflow.

    >>> float(logit({"left": 900, "right": 900}, 5)["left"])
    0.5
    """
    scores = {action: precision * value for action, value in values.items()}
    top = reduce(np.maximum, scores.values())
    odds = {action: np.exp(score - top) for action, score in scores.items()}
    total = sum(odds.values())
    return {action: share / total for action, share in odds.items()}
