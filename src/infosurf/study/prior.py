"""Priors over one model's parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from infosurf.errors import InputError
from infosurf.study.axes import Axis, Design, Floats, Grid, describe
from infosurf.study.choice import TIE
from infosurf.study.copula import Copula
from infosurf.study.parameters import Parameter

MAX_PARAMETER_POINTS = 5_000_000


class Luck(Protocol):
    """A source of uniform random numbers. The first axis of `size` always runs over sessions or studies."""

    def random(self, size: tuple[int, ...]) -> Floats: ...


@dataclass(frozen=True)
class Perception:
    """A parameter `name`, drawn anew for each session: the design axis `of`, as players perceive it.

    Given the parameter `spread`, it is uniform on the distinct points `of` ± d that lie within `low`
    and `high`, for the values d ≤ `spread` of that parameter's axis.
    """

    name: str
    of: str
    spread: str
    low: float = 0.0
    high: float = 1.0

    def points(self, design: Design, spreads: Floats) -> tuple[Floats, Floats]:
        """The perceived values, and their weights given each spread: shape (spreads, values)."""
        offsets = np.unique(np.concatenate([-spreads, spreads]))
        values = design[self.of] + offsets
        inside = (values >= self.low - TIE) & (values <= self.high + TIE)
        possible = np.abs(offsets[inside]) <= spreads[:, None] + TIE
        if not possible.any(axis=1).all():
            raise InputError(
                f"at {describe(design)}, {self.spread} = {spreads.min():g} leaves no {self.name} between "
                f"{self.low:g} and {self.high:g}. Add 0 to the {self.spread} axis."
            )
        return values[inside].clip(self.low, self.high), possible / possible.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Prior:
    """Joint weights on a grid of the study's listed parameters. They sum to 1, except in a `piece`.

    The `others` are continuous, or are drawn for each session or player. After a fit, a `copula` holds what
    has been learnt of the study's continuous parameters and unknown shares.
    """

    grid: Grid
    weights: Floats
    others: tuple[Parameter, ...] = ()
    copula: Copula | None = None

    @property
    def names(self) -> list[str]:
        return [*self.grid.axes, *(parameter.name for parameter in self.others)]

    @classmethod
    def independent(cls, axes: Mapping[str, Axis]) -> "Prior":
        check_size([len(axis) for axis in axes.values()])
        weights = reduce(np.multiply.outer, (axis.weights for axis in axes.values()), np.ones(()))
        return cls(Grid({name: axis.values for name, axis in axes.items()}), np.asarray(weights))

    def marginal(self, name: str) -> Floats:
        """The weight of each value of one parameter."""
        return self.weights.sum(axis=tuple(i for i, other in enumerate(self.grid.axes) if other != name))

    def along(self, name: str, values: Floats) -> "Prior | None":
        """This prior with other `values` on one axis; None if some of its weight lies off them."""
        axis, old = list(self.grid.axes).index(name), self.grid.axes[name]
        moves = np.abs(old[:, None] - values) <= TIE
        if (self.marginal(name)[~moves.any(axis=1)] > 0).any():
            return None
        weights = np.moveaxis(np.tensordot(self.weights, moves, (axis, 0)), -1, axis)
        return replace(
            self, grid=Grid({**self.grid.axes, name: values}), weights=np.ascontiguousarray(weights)
        )

    def draw(self, rng: Luck, count: int) -> NDArray[np.int64]:
        """Flat places in the grid."""
        bounds = self.weights.cumsum()
        return np.searchsorted(bounds, rng.random((count,)) * bounds[-1], side="right")

    def piece(self, cuts: Mapping[str, tuple[int, int]]) -> "Prior":
        """Keep the weights of piece k of n along each named axis, and zero the others.

        The pieces of a prior add up to it. One that lacks an axis lies wholly in that axis's piece 0.
        """
        weights = self.weights
        places = Grid({name: np.arange(float(len(v))) for name, v in self.grid.axes.items()}).mesh()
        for name, (k, n) in cuts.items():
            place = places.get(name, np.zeros(()))
            weights = np.where(place * n // place.size == k, weights, 0.0)
        return replace(self, weights=np.asarray(weights))


def check_size(lengths: list[int]) -> None:
    """Refuse a parameter grid that would not fit in memory."""
    if (points := math.prod(lengths)) > MAX_PARAMETER_POINTS:
        raise InputError(
            f"{points:,} parameter points are past the limit of {MAX_PARAMETER_POINTS:,}. Use coarser axes."
        )
