"""Fewer parameter points that give the very same likelihoods.

Rows are often straight lines in a parameter, as in a rate of trembling. A product of n rows is then a
polynomial of degree n in it, and Gauss's rule for its weights sums that exactly with n // 2 + 1 values.
"""

import numpy as np

from infosurf.information.rows import same
from infosurf.study.axes import Floats, Ints

_ROUNDING = 1e-13


def fewer_points(rows: Floats, weights: Floats, sizes: Ints, players: int) -> tuple[Floats, Floats]:
    """From rows of shape (rows, points), flat over the grid of the `weights`.

    Each round has so many of them as `sizes` says, and gives a product one row for each of the `players`.
    """
    varies = ~same(rows.min(axis=1), rows.max(axis=1))
    count = players * int(np.logical_or.reduceat(varies, sizes.cumsum() - sizes).sum()) // 2 + 1
    for axis in (axis for axis, length in enumerate(weights.shape) if length > count):
        own = np.moveaxis(weights, axis, 0)
        along, across = own.reshape(len(own), -1).sum(axis=1), own.sum(axis=0)
        is_independent = np.allclose(np.multiply.outer(along, across), own * along.sum(), _ROUNDING, 0)
        lines = np.moveaxis(rows.reshape(len(rows), *weights.shape), axis + 1, 0)
        places = _places_on_lines(lines) if is_independent else None
        # Very uneven weights would leave the rule's small ones few digits.
        if places is not None and len(np.unique(places[along > 1e-3 * along.max()].round(3))) > count:
            nodes, shares = gauss_rule(places, along / along.sum(), count)
            rows = np.moveaxis(_between_ends(lines, nodes.clip(0, 1)), 0, axis + 1).reshape(len(rows), -1)
            weights = np.moveaxis(np.multiply.outer(shares, across), 0, axis)
    return rows, weights


def gauss_rule(values: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Values and weights with the same moments, below the degree 2 × `count`. By Lanczos's method.

    >>> [own.round(12).tolist() for own in gauss_rule(np.array([0, 0.5, 1]), np.array([1, 6, 1]) / 8, 2)]
    [[0.25, 0.75], [0.5, 0.5]]
    """
    basis = np.sqrt(weights)[None]
    while len(basis) < count:
        following = values * basis[-1]
        for _ in range(2):  # Once more takes out what rounding has left.
            following -= basis @ following @ basis
        basis = np.vstack([basis, following / np.linalg.norm(following)])
    nodes, vectors = np.linalg.eigh(basis * values @ basis.T)
    return nodes, vectors[0] ** 2


def _places_on_lines(lines: Floats) -> Floats | None:
    """Where each entry of the first axis lies from its first to its last, if all rows agree on that."""
    steepest = np.unravel_index(np.abs(lines[-1] - lines[0]).argmax(), lines.shape[1:])
    line = lines[:, *steepest]
    if abs(line[-1] - line[0]) < 0.01:
        return None
    places = (line - line[0]) / (line[-1] - line[0])
    is_within = (places >= 0).all() and (places <= 1).all()
    is_straight = is_within and all(
        same(own, _between_ends(lines, at)).all() for own, at in zip(lines, places, strict=True)
    )
    return places if is_straight else None


def _between_ends(lines: Floats, places: Floats) -> Floats:
    return np.multiply.outer(1 - places, lines[0]) + np.multiply.outer(places, lines[-1])
