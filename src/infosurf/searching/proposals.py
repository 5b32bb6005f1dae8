"""Designs for a search to look at: spread over a space, or near good ones."""

from itertools import islice, product

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.space import Space

_AT_AN_END = 0.15
"""Information is often highest at an end of an axis, so that share of the draws lies at each."""


def scattered(space: Space, count: int, rng: np.random.Generator) -> Floats:
    """Up to so many allowed points: all of a small space, and of a few axes the corners first."""
    from scipy.stats.qmc import Sobol

    if not space.ranges and len(space) <= count:
        return space.points()
    shares = Sobol(len(space.axes), rng=rng).random_base2(int(np.ceil(np.log2(count))) + 1)
    shares = (shares - _AT_AN_END) / (1 - 2 * _AT_AN_END)
    corners = [*islice(product(*({0.0, float(length > 1)} for length in space.shape)), count + 1)]
    found = allowed_at(space, np.vstack([*(corners if 1.5 * len(corners) <= count else []), shares]))
    return distinct(np.vstack([found, rng.permutation(space.points()[:100_000])[:count]]))[:count]


def around(
    space: Space, points: Floats, count: int, reach: Floats | float, rng: np.random.Generator
) -> Floats:
    """Up to so many allowed points, each moved from one of these by some `reach` of a few axes' lengths."""
    lengths = np.array(space.shape)
    moves = rng.random((count, len(lengths))) < rng.uniform(1 / len(lengths), 1, (count, 1))
    moves[np.arange(count), rng.choice(np.flatnonzero(lengths > 1), count)] = True
    least = np.where([name in space.ranges for name in space.axes], 0, 0.7 / lengths)
    steps = np.maximum(np.reshape(reach, (-1, 1)), least) * rng.standard_normal(moves.shape)
    return distinct(allowed_at(space, space.shares(points)[np.arange(count) % len(points)] + moves * steps))


def distinct(points: Floats) -> Floats:
    return points[firsts(points)]


def firsts(points: Floats) -> Ints:
    """The places at which points first occur, in their order."""
    return np.sort(np.unique(points, axis=0, return_index=True)[1])


def are_among(points: Floats, others: Floats) -> np.ndarray:
    found = np.zeros(len(points), bool)
    for other in others:
        found |= (points == other).all(axis=1)
    return found


def allowed_at(space: Space, shares: Floats) -> Floats:
    """The points at some shares that are allowed, or else the nearest rows."""
    if space.has_rows:
        return space.points()[space.nearest(shares.clip(0, 1))]
    points = space.at(shares)
    return points[space.allows(points)]
