"""Distinct rows. A row holds one probability for each of a model's parameter points."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from infosurf.study.axes import Floats

CERTAIN = 0
"""The number of the row of ones, which stands for a choice that was never made."""


class RowSet:
    """Numbers rows in order of first appearance, after CERTAIN. Rows that coincide share a number."""

    def __init__(self, points: int) -> None:
        self.rows: list[Floats] = []
        self._by_digest: dict[int, list[int]] = {}
        self.add(np.ones(points))

    def add(self, row: Floats) -> int:
        digest = round(1e7 * math.log(np.einsum("i,i", row, _probe(len(row))) + 1e-300))
        alike = self._by_digest.setdefault(digest, [])
        for number in alike:
            if same_rows(self.rows[number], row):
                return number
        alike.append(len(self.rows))
        self.rows.append(row)
        return alike[-1]


@lru_cache(maxsize=16)
def _probe(size: int) -> Floats:
    return np.random.default_rng(0).uniform(0.5, 1.5, size)


def same(a: Any, b: Any) -> Any:
    """Whether probabilities are equal but for rounding. The relative bound keeps 1e-20 apart from 1e-30."""
    return np.abs(a - b) <= np.minimum(1e-14, 1e-12 * a)


def same_rows(a: Floats, b: Floats) -> bool:
    return bool((a == b).all() or same(a, b).all())
