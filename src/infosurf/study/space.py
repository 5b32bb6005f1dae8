"""The designs among which an experimenter chooses, for grids, searches and adaptive trials alike."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.errors import InputError, ModelError, located, match_keys
from infosurf.study.axes import Floats, Grid, Quantity, parse_axis, parse_number
from infosurf.study.functions import NamedCall

MAX_DESIGNS = 1_000_000


class Space(Grid):
    """A grid of designs, and the way from a design back to its place."""

    def __init__(self, axes: Mapping[str, Floats]) -> None:
        super().__init__(axes)
        if (count := math.prod(self.shape)) > MAX_DESIGNS:
            raise InputError(f"{count:,} designs are past the limit of {MAX_DESIGNS:,}. Use fewer points.")

    @classmethod
    def parse(cls, given: Any, quantities: Mapping[str, Quantity] | None = None) -> "Space":
        """Axes by name, in any form that `parse_axis` takes.

        >>> Space.parse({"A": [4, 2], "pi": 0.5}).place({"A": 2, "pi": "1/2"})
        1
        """
        if not isinstance(given, Mapping) or not given:
            raise InputError('give at least one axis, as {"stimulus": [1, 2, 3]}.')
        axes = {}
        for name, axis in given.items():
            with located(name):
                axes[name] = parse_axis(axis, (quantities or {}).get(name), weighted=False).values
        return cls(axes)

    def sorted(self) -> "Space":
        """With each axis in rising order."""
        return Space({name: np.sort(values) for name, values in self.axes.items()})

    def place(self, design: Mapping[str, Any]) -> int:
        """Rounding in the ninth digit is forgiven. Anything further off the grid is refused."""
        if type(design) is not dict or design.keys() != self._places.keys():
            design = match_keys(design, self._places, "design axis")
            if len(design) < len(self._places):
                raise InputError(f"a design needs all of {', '.join(self._places)}.")
        place = 0
        for name, places in self._places.items():
            at = places.get(design[name]) if type(design[name]) is float else None
            place = place * len(places) + (self._nearest(name, design[name]) if at is None else at)
        return place

    def evaluate(self, function: Callable[..., Any], **more: Any) -> Floats:
        """A NumPy function of design axes, and perhaps of `more`, at every design."""
        call = NamedCall(function)
        call.check([*self.axes, *more])
        try:
            return np.broadcast_to(np.asarray(call(self.mesh() | more), float), self.shape).ravel()
        except Exception as error:
            raise ModelError(f"it raised {error!r}. Write it for NumPy arrays of designs.") from error

    @cached_property
    def _places(self) -> dict[str, dict[float, int]]:
        return {name: {value: at for at, value in enumerate(own.tolist())} for name, own in self.axes.items()}

    def _nearest(self, name: str, given: Any) -> int:
        with located(name):
            value, values = parse_number(given), self.axes[name]
        at = int(np.abs(values - value).argmin())
        if not math.isclose(values[at], value, rel_tol=1e-9, abs_tol=1e-12 * np.abs(values).max()):
            raise InputError(f"{name} = {value:.12g} is not on the grid. The nearest is {values[at]:.12g}.")
        return at
