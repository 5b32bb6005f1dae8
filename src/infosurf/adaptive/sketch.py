"""A small stand-in for a large table, with known errors. It shows which few designs could be the best."""

import numpy as np

from infosurf.study.axes import Floats

_WORTH_IT, _SAMPLE, _AT_ONCE = 500_000, 1024, 1_000_000
_PRECISION, _BLOCK = 1e-5, 128
_LEAST = 1e-24
"""Weights are raised to this, since subnormal numbers are very slow."""


class Sketch:
    """Response curves are smooth, so their table is nearly a product of two thin matrices.

    No entry of that product is further from the table's than the `errors` of its line. Then neither is
    any average of entries.
    """

    def __init__(self, lines: Floats, basis: Floats) -> None:
        self._basis, self.errors = basis, np.zeros(len(lines))
        factors, step = basis.T @ lines, max(1, _AT_ONCE // len(lines))
        for start in range(0, lines.shape[1], step):
            gaps = basis @ factors[:, start : start + step] - lines[:, start : start + step]
            np.maximum(self.errors, np.abs(gaps, out=gaps).max(axis=1), out=self.errors)
        # Single precision halves what a trial must read. Sums of short blocks keep its rounding bounded.
        self.errors += (_BLOCK + 3) * 2.0**-24 * (np.abs(basis) @ np.abs(factors).max(axis=1)) + _LEAST**0.5
        self._factors = np.ascontiguousarray(_in_blocks(factors).swapaxes(0, 1))

    @classmethod
    def of(cls, lines: Floats) -> "Sketch | None":
        """For a table of shape (lines, hypotheses); None where it would save little."""
        if lines.size < _WORTH_IT:
            return None
        rng = np.random.default_rng(0)
        sample = lines[:, rng.permutation(lines.shape[1])[:_SAMPLE]]
        # Where lines are many, a random mixture of the sample spans what matters at far less cost.
        count = min(len(lines), sample.shape[1], _SAMPLE // 4)
        basis, sizes, _ = np.linalg.svd(sample @ rng.standard_normal((sample.shape[1], count)), False)
        rank = max(1, int((sizes > _PRECISION * sample.shape[1] ** 0.5).sum()))
        is_thin = 2 * rank * sum(lines.shape) < lines.size and rank < count
        return cls(lines, np.ascontiguousarray(basis[:, :rank])) if is_thin else None

    def times(self, weights: Floats) -> Floats:
        """Nearly the table times some weights that sum to 1."""
        sums = self._factors @ _in_blocks(np.maximum(weights, _LEAST))[..., None]
        return self._basis @ sums[..., 0].sum(axis=0, dtype=float)


def _in_blocks(values: Floats) -> np.ndarray:
    """In single precision, with the last axis cut into blocks and filled up with zeros."""
    *others, length = values.shape
    filled = np.zeros((*others, length + -length % _BLOCK), np.float32)
    filled[..., :length] = values
    return filled.reshape(*others, -1, _BLOCK)
