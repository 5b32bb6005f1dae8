"""The designs among which an experimenter chooses, for grids, searches and adaptive trials alike."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.errors import InputError, ModelError, located, match_keys
from infosurf.study.axes import Floats, Grid, Ints, Quantity, describe, parse_axis
from infosurf.study.functions import NamedCall
from infosurf.study.ranges import Range

Test = Callable[[Floats], np.ndarray]
"""Says which of some points are allowed."""
MAX_DESIGNS = 1_000_000
_MOST_STEPPED, _SPREAD, _TRIED = 100_000, 5, 4096
"""Ranges with steps are listed up to so many designs. Otherwise each has a spread of its values, and the
space so many designs, on which to try a job."""


class Space(Grid):
    """Its `axes` span a grid. Its designs are all of that, or some `rows`, or those that are allowed.

    A space with `ranges` cannot be listed. Its designs are then only a sample, and `at` gives any other.
    A *point* is a design as a line of numbers, and *shares* say how far along each axis it lies, from 0 to 1.
    """

    def __init__(
        self,
        axes: Mapping[str, Floats],
        quantities: Mapping[str, Quantity] | None = None,
        ranges: Mapping[str, Range] | None = None,
        rows: Floats | None = None,
    ) -> None:
        super().__init__(axes)
        self.quantities = {name: (quantities or {}).get(name, Quantity()) for name in axes}
        self.ranges, self.has_rows, self._listed = dict(ranges or {}), rows is not None, rows
        self._tests: tuple[Test, ...] = ()
        self.places: Ints | None = None
        """Where its designs lie in the grid, if a test has taken some out."""
        if self.ranges:
            ends = np.array([[0.0], [1.0]]).repeat(len(axes), axis=1)
            self._listed = self.at(
                np.vstack([ends[0], np.random.default_rng(0).random((_TRIED, len(axes))), ends[1]])
            )
        elif (count := math.prod(self.shape) if rows is None else len(rows)) > MAX_DESIGNS:
            raise InputError(f"{count:,} designs are past the limit of {MAX_DESIGNS:,}. Use fewer points.")

    @classmethod
    def parse(cls, given: Any, quantities: Mapping[str, Quantity] | None = None) -> "Space":
        """Axes by name: ranges, or any form that `parse_axis` takes.

        >>> Space.parse({"A": [4, 2], "pi": 0.5}).place({"A": 2, "pi": "1/2"})
        1
        """
        if not isinstance(given, Mapping) or not given:
            raise InputError('give at least one axis, as {"stimulus": [1, 2, 3]}.')
        axes, ranges = dict[str, Floats](), dict[str, Range]()
        for name, axis in given.items():
            with located(name):
                quantity = (quantities or {}).get(name, Quantity())
                if quantity.names:
                    axis = [*map(quantity.number, axis if isinstance(axis, list | tuple) else [axis])]
                if Range.is_meant(axis):
                    ranges[name] = Range.parse(axis, quantity)
                else:
                    axes[name] = parse_axis(axis, quantity, weighted=False).values
        count = math.prod([*map(len, axes.values()), *(own.count for own in ranges.values())])
        most = math.inf if count <= _MOST_STEPPED else _SPREAD
        axes |= {name: own.values(most) for name, own in ranges.items()}
        unlisted = {name: own for name, own in ranges.items() if own.count > most}
        return cls({name: axes[name] for name in given}, quantities, unlisted)

    @classmethod
    def of_rows(cls, rows: Sequence[Mapping[str, float]], quantities: Mapping[str, Quantity]) -> "Space":
        """From checked designs, which keep their order."""
        points, seen = np.array([[*row.values()] for row in rows]), dict[tuple[float, ...], int]()
        for number, point in enumerate(map(tuple, points.tolist()), 1):
            if seen.setdefault(point, number) != number:
                raise InputError(f"design {number} repeats design {seen[point]}. List each once.")
        return cls(
            {name: np.unique(own) for name, own in zip(rows[0], points.T, strict=True)},
            quantities,
            rows=points,
        )

    def __len__(self) -> int:
        return super().__len__() if self._listed is None else len(self._listed)

    def __getitem__(self, index: int) -> dict[str, float]:
        return super().__getitem__(index) if self._listed is None else self.design(self._listed[index])

    def points(self) -> Floats:
        return super().points() if self._listed is None else self._listed

    @property
    def is_whole(self) -> bool:
        """Whether its designs are just those of its grid."""
        return self._listed is None

    def design(self, point: Floats) -> dict[str, float]:
        return dict(zip(self.axes, point.tolist(), strict=True))

    def shown(self, design: Mapping[str, float]) -> dict[str, Any]:
        """With names in place of their numbers."""
        known = self.quantities
        return {name: known[name].shown(value) if name in known else value for name, value in design.items()}

    def columns(self, points: Floats) -> dict[str, list[Any]]:
        """Each axis's values at some points, as they are `shown`."""
        return {
            name: [*map(own.shown, line)]
            for (name, own), line in zip(self.quantities.items(), points.T.tolist(), strict=True)
        }

    def sorted(self) -> "Space":
        """With each axis in rising order. Call it before `only`."""
        axes = {name: np.sort(values) for name, values in self.axes.items()}
        return self if self.has_rows else Space(axes, self.quantities, self.ranges)

    def only(self, test: Test) -> "Space":
        """With just the designs that pass a test."""
        other, kept = copy.copy(self), np.flatnonzero(test(self.points()))
        if not len(kept):
            tried = f"{len(self):,} designs" + (" that were drawn from the ranges" if self.ranges else "")
            raise InputError(f"it allows none of the {tried}. Widen it, or the design axes.")
        vars(other).pop("_places", None)
        other._tests, other._listed = (*self._tests, test), self.points()[kept]
        if not (self.has_rows or self.ranges):
            other.places = kept if self.places is None else self.places[kept]
        return other

    def allows(self, points: Floats) -> np.ndarray:
        passed = np.ones(len(points), bool)
        for test in self._tests:
            passed[passed] = test(points[passed]) if passed.any() else []
        return passed

    def at(self, shares: Floats) -> Floats:
        """Points, allowed or not, from shares of shape (points, axes). Listed values get equal parts."""
        columns = [
            self.ranges[name].at(own)
            if name in self.ranges
            else values[(own * len(values)).astype(int).clip(0, len(values) - 1)]
            for (name, values), own in zip(self.axes.items(), shares.clip(0, 1).T, strict=True)
        ]
        return np.column_stack(columns)

    def shares(self, points: Floats) -> Floats:
        """The inverse of `at`, where the axes are sorted."""
        columns = [
            self.ranges[name].shares(own)
            if name in self.ranges
            else np.interp(own, np.sort(values), np.linspace(0, 1, len(values)))
            for (name, values), own in zip(self.axes.items(), points.T, strict=True)
        ]
        return np.column_stack(columns)

    def nearest(self, shares: Floats) -> Ints:
        """The places of the designs that lie nearest."""
        own = self.shares(self.points())
        return np.array([np.square(own - line).sum(axis=1).argmin() for line in shares])

    def check_listed(self, what: str) -> None:
        for name, own in self.ranges.items():
            kind = "has too many steps to list" if own.step else "is a continuous range"
            raise InputError(
                f"{what} needs listed designs, but {name} {kind}. Give it `points`, or use `search`."
            )

    def as_table(self) -> Any:
        """Its axes or rows, as a job file has them."""
        if self.has_rows:
            return [self.shown(self.design(point)) for point in self.points()]
        listed = {
            name: [*map(self.quantities[name].shown, values.tolist())] for name, values in self.axes.items()
        }
        return listed | {name: own.as_table() for name, own in self.ranges.items()}

    def point(self, design: Mapping[str, Any]) -> tuple[float, ...]:
        """A design as users write it, on the grid or off it."""
        design = match_keys(design, self.axes, "design axis")
        if len(design) < len(self.axes):
            raise InputError(f"a design needs all of {', '.join(self.axes)}.")
        numbers = []
        for name, quantity in self.quantities.items():
            with located(name):
                numbers.append(quantity.number(design[name]))
        return tuple(numbers)

    def place(self, design: Mapping[str, Any], advice: str = "") -> int:
        """Among the designs. Rounding in the ninth digit is forgiven, and anything further off is refused."""
        is_plain = (
            type(design) is dict and [*design] == [*self.axes] and {*map(type, design.values())} == {float}
        )
        point = tuple(design.values()) if is_plain and not self.has_names else self.point(design)
        if (at := self._places.get(point)) is not None:
            return at
        nearest = tuple(
            own.item(np.abs(own - x).argmin()) for x, own in zip(point, self.axes.values(), strict=True)
        )
        for (name, values), given, near in zip(self.axes.items(), point, nearest, strict=True):
            if not math.isclose(near, given, rel_tol=1e-9, abs_tol=1e-12 * np.abs(values).max()):
                self.point(design)  # This refuses what is not a finite number.
                raise InputError(
                    f"{name} = {given:.12g} is not on the grid. The nearest is {near:.12g}.{advice}"
                )
        if nearest not in self._places:
            raise InputError(
                f"{describe(self.shown(self.design(np.array(point))))} is none of the designs.{advice}"
            )
        return self._places[nearest]

    def arrays(self, points: Floats) -> dict[str, np.ndarray]:
        """Each axis's values at some points, for NumPy functions. Names are arrays of text."""
        return {
            name: np.array(own.names)[line.astype(int)] if own.names else line
            for (name, own), line in zip(self.quantities.items(), points.T, strict=True)
        }

    def evaluate(self, function: Callable[..., Any], points: Floats | None = None, **more: Any) -> Floats:
        """A NumPy function of design axes, and perhaps of `more`, at some points or at every design."""
        call, points = NamedCall(function), self.points() if points is None else points
        call.check([*self.axes, *more])
        try:
            return np.broadcast_to(np.asarray(call(self.arrays(points) | more), float), len(points))
        except Exception as error:
            raise ModelError(f"it raised {error!r}. Write it for NumPy arrays of designs.") from error

    @cached_property
    def has_names(self) -> bool:
        return any(own.names for own in self.quantities.values())

    @cached_property
    def _places(self) -> dict[tuple[float, ...], int]:
        return {tuple(point): at for at, point in enumerate(self.points().tolist())}
