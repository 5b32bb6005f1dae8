"""Rows at the parameter points over which they are summed, laid out for the kernels."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infosurf.information.kernels.keys import distinct, equal_columns
from infosurf.information.kernels.products import STRIDE, integrate_triples
from infosurf.information.kernels.vectors import aligned
from infosurf.study.axes import Floats, Ints


@dataclass(frozen=True, eq=False)
class Points:
    """Rows of shape (rows, points) with the points' weights. Zeros follow the `count`, for the kernels."""

    rows: Floats
    weights: Floats
    count: int

    @classmethod
    def of(cls, rows: Sequence[Floats] | Floats, weights: Floats) -> "Points":
        count, padding = len(weights), -len(weights) % STRIDE
        stacked = aligned((len(rows), count + padding))
        if isinstance(rows, np.ndarray):
            stacked[:, :count] = rows
        else:
            np.stack(rows, out=stacked[:, :count])
        return cls(stacked, np.concatenate([weights, np.zeros(padding)]), count)

    @classmethod
    def merged(cls, rows: Floats, weights: Floats) -> "Points":
        """Drop points without weight, and add up the points at which all rows are equal."""
        firsts, group = equal_columns(rows)
        summed = np.bincount(group, weights).astype(float)
        return cls.of(rows.take(firsts[summed > 0], axis=1), summed[summed > 0])

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.rows.data).digest() + hashlib.sha256(self.weights.data).digest()

    def integrate(self, first: Ints, second: Ints, third: Ints) -> Floats:
        """For each line, Σ weights × the product of the rows that the three arrays list there.

        Each distinct part is multiplied out once, so split the lists where their parts recur most.
        """
        lists, numbers = zip(*map(distinct, (first, second, third)), strict=True)
        triples, triple_of = distinct(np.column_stack(numbers), ordered=True)
        return integrate_triples(self.rows, self.weights, lists, triples)[triple_of]
