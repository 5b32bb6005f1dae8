"""Named axes of numbers, and the grids that they span."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infosurf.errors import InputError, located, match_name
from infosurf.study.labels import ANY_NAME, by_label

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Design = Mapping[str, float]

MAX_POINTS = 1_000_000


@dataclass(frozen=True)
class Quantity:
    """What a design axis or a parameter may be.

    `low` and `high` bound it, and are themselves excluded if `open`. `default` is the axis used when
    a job gives none, in any form that `parse_axis` takes. `label` and `unit` appear on figures. A design axis
    may have `names` in place of numbers. Designs then hold their places, and functions get the names.
    """

    low: float = -math.inf
    high: float = math.inf
    open: bool = False
    whole: bool = False
    default: Any = None
    label: str = ""
    unit: str = ""
    names: tuple[str, ...] = ()

    def number(self, given: Any) -> float:
        """A value as designs hold it."""
        return (
            float(self.names.index(match_name(given, self.names, "name")))
            if self.names
            else parse_number(given)
        )

    def shown(self, value: float) -> Any:
        """The inverse of `number`."""
        return self.names[int(value)] if self.names else value

    def allows(self, values: Floats | float) -> Any:
        """Whether each value is permitted."""
        if self.open:
            inside = (values > self.low) & (values < self.high)
        else:
            inside = (values >= self.low) & (values <= self.high)
        return inside & (values % 1 == 0) if self.whole else inside

    def check(self, values: Floats) -> None:
        """Refuse the first value that is not permitted."""
        wrong = values[~self.allows(values)]
        if wrong.size:
            above, below = ("above", "below") if self.open else ("at least", "at most")
            bounds = {above: self.low, below: self.high}
            limits = [f"{word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
            kind = "whole numbers" if self.whole else "values"
            raise InputError(f"{wrong[0]:g} is not allowed. Use {kind} {' and '.join(limits)}.")


@dataclass(frozen=True, eq=False)
class Axis:
    """Distinct values, with weights that sum to 1."""

    values: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.values)


def parse_axis(given: Any, quantity: Quantity | None = None, *, weighted: bool = True) -> Axis:
    """Read one value, a list, `{values, weights}` or `{from, to, points, scale, weights}`.

    >>> parse_axis({"from": 1, "to": 100, "points": 3, "scale": "log"}).values.tolist()
    [1.0, 10.0, 100.0]
    >>> parse_axis("5/2").values.tolist()
    [2.5]
    """
    known = ["from", "to", "points", "scale", "values"] + (["weights"] if weighted else [])
    keys = given if isinstance(given, Mapping) else {"values": given}
    keys = {match_name(key, known, "key"): value for key, value in keys.items()}
    weights = keys.pop("weights", None)
    values = parse_numbers(keys["values"]) if set(keys) == {"values"} else _range(keys)
    if not values.size:
        raise InputError("the axis is empty. Give it at least one value.")
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{distinct[counts.argmax()]:g} occurs more than once. List each value once.")
    if quantity:
        quantity.check(values)
    with located("weights"):
        if labelled := by_label(weights, {ANY_NAME: values}):
            weights = labelled[1]
        return Axis(values, parse_weights(np.ones(len(values)) if weights is None else weights, len(values)))


def _range(keys: Mapping[str, Any]) -> Floats:
    if set(keys) - {"scale"} != {"from", "to", "points"}:
        raise InputError("give either `from`, `to` and `points`, or `values` alone.")
    start, stop, points = (parse_number(keys[key]) for key in ("from", "to", "points"))
    if points % 1 or points < 1:
        raise InputError(f"points = {points:g} leaves the axis empty or broken. Use a whole number from 1.")
    if points > MAX_POINTS:
        raise InputError(f"{points:,.0f} points are past the limit of {MAX_POINTS:,}. Use fewer.")
    if points == 1 and start != stop:
        raise InputError("one point cannot reach from `from` to `to`. Give the single value instead.")
    if match_name(keys.get("scale", "linear"), ["linear", "log"], "scale") == "linear":
        return np.linspace(start, stop, int(points))
    if min(start, stop) <= 0:
        raise InputError("a log scale needs `from` and `to` above 0.")
    return np.geomspace(start, stop, int(points))


def parse_number(given: Any) -> float:
    """A finite number, which may be written as a fraction in quotes, such as "10/3"."""
    try:
        number = float(Fraction(given)) if isinstance(given, str) and "/" in given else float(given)
    except (TypeError, ValueError, ArithmeticError):
        number = math.nan
    if isinstance(given, bool) or not math.isfinite(number):
        raise InputError(f"{given!r} is not a finite number. Write one such as 0.5.")
    return number


def parse_numbers(given: Any) -> Floats:
    """One finite number or several, as a flat array."""
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "fiu":
        if np.isfinite(given).all():
            return given.astype(float)
        given = given.tolist()
    several = isinstance(given, Iterable) and not isinstance(given, str | Real | Mapping)
    return np.array([parse_number(item) for item in (given if several else [given])], float)


def parse_weights(given: Any, count: int) -> Floats:
    """`count` non-negative numbers, scaled to sum to 1."""
    weights = parse_numbers(given)
    if len(weights) != count:
        raise InputError(f"there are {len(weights)} weights for {count} entries. Give one each.")
    if weights.min() < 0:
        raise InputError(f"{weights.min():g} is negative. Use weights of 0 or more.")
    if not weights.any():
        raise InputError("all are 0. Make at least one positive.")
    weights = weights / weights.max()
    return weights / math.fsum(weights)


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of some axes' values. The last axis varies fastest."""

    axes: Mapping[str, Floats]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.axes.values())

    def __len__(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: int) -> dict[str, float]:
        if not 0 <= index < self._strides[0]:
            raise IndexError(index)
        axes = zip(self.axes.items(), self._strides[1:], strict=True)
        return {name: values.item(index // stride % len(values)) for (name, values), stride in axes}

    @cached_property
    def _strides(self) -> list[int]:
        return [math.prod(self.shape[at:]) for at in range(len(self.axes) + 1)]

    def mesh(self) -> dict[str, Floats]:
        """Each axis shaped to broadcast against the others: an open mesh."""
        return dict(zip(self.axes, np.ix_(*self.axes.values()), strict=True))

    def points(self) -> Floats:
        """Shape (points, axes)."""
        if not self.axes:
            return np.empty((1, 0))
        return np.stack(np.broadcast_arrays(*self.mesh().values()), axis=-1).reshape(len(self), -1)


def read_only(array: Floats) -> Floats:
    """A view that cannot be written through."""
    view = array.view()
    view.flags.writeable = False
    return view


def describe(values: Mapping[str, Any]) -> str:
    """A design or a parameter point in words.

    >>> describe({"A": 2.0, "pi": 0.5})
    'A = 2, pi = 0.5'
    """
    return ", ".join(
        f"{name} = {value if isinstance(value, str) else format(value, '.9g')}"
        for name, value in values.items()
    )
