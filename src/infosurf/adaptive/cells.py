"""Continuous priors, cut into cells that a grid of hypotheses can hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from infosurf.errors import InputError
from infosurf.study.axes import Floats, Grid
from infosurf.study.parameters import FAR_SCORE, Distribution
from infosurf.study.prior import Prior, check_size

_POINTS, _FEWEST, _MOST = 40_000, 9, 401
_TAIL_SCORE = 4.75
"""A normal prior has a millionth of its weight beyond this on each side."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Equal parts of a parameter's range, or of its logarithm's if it is lognormal."""

    distribution: Distribution
    edges: Floats

    @classmethod
    def between(cls, distribution: Distribution, low: float, high: float, count: int) -> "Cells":
        spaced = np.geomspace if distribution.kind == "lognormal" else np.linspace
        return cls(distribution, spaced(low, high, count + 1))

    @property
    def values(self) -> Floats:
        below, above = self.edges[:-1], self.edges[1:]
        return np.sqrt(below * above) if self.distribution.kind == "lognormal" else (below + above) / 2

    @property
    def weights(self) -> Floats:
        from scipy.special import ndtr

        scores = self.distribution.scores_of(self.edges)
        return np.where(scores[1:] < 0, np.diff(ndtr(scores)), -np.diff(ndtr(-scores)))


def cut(prior: Prior, count: int | None) -> tuple[Prior, dict[str, Cells]]:
    """The listed part of a prior, and `count` cells for each other parameter."""
    listed, cells = Prior(prior.grid, prior.weights), dict[str, Cells]()
    for own in (own for own in prior.others if own.parents):
        raise InputError(f"{own.name}: one participant cannot show {own.parents[0]}. Give a number instead.")
    for own in (own for own in prior.others if own.axis):
        assert own.axis
        grid = Grid({**listed.grid.axes, own.name: own.axis.values})
        listed = Prior(grid, np.multiply.outer(listed.weights, own.axis.weights))
    continuous = {own.name: own.distribution for own in prior.others if own.distribution}
    for name, distribution in continuous.items():
        usual = np.clip((_POINTS / len(listed.grid)) ** (1 / len(continuous)), _FEWEST, _MOST)
        reach = FAR_SCORE if distribution.kind == "uniform" else _TAIL_SCORE
        low, high = distribution.at(np.array([-reach, reach]), {})
        cells[name] = Cells.between(distribution, low, high, count or round(usual))
    return listed, cells


def joined(listed: Prior, cells: Mapping[str, Cells]) -> Prior:
    """On one grid, whose last axes are the cells'."""
    if not cells:
        return listed
    grid = Grid({**listed.grid.axes, **{name: own.values for name, own in cells.items()}})
    check_size(list(grid.shape))
    weights = reduce(np.multiply.outer, (own.weights for own in cells.values()), listed.weights)
    return Prior(grid, weights / weights.sum())
