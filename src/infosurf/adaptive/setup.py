"""What stays fixed through an adaptive experiment, checked once."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from infosurf.adaptive.hypotheses import Function
from infosurf.errors import InputError, ModelError, located
from infosurf.job.settings.base import Settings, match_keys
from infosurf.study.axes import Floats, Grid, describe, parse_axis, parse_number
from infosurf.study.functions import NamedCall

MAX_DESIGNS = 1_000_000
STRATEGIES = ("information_per_cost", "information", "expected_ratio", "random")


class Stop(Settings):
    """The experiment is finished as soon as any of these is reached."""

    trials: int | None = Field(default=None, ge=1)
    budget: float | None = Field(default=None, gt=0)
    entropy: float | None = Field(default=None, ge=0)
    """In nats."""
    entropy_share: float | None = Field(default=None, gt=0, le=1)
    """Of the prior's entropy."""


class Options(Settings):
    learn: Literal["parameters", "model"]
    strategy: Literal["information_per_cost", "information", "expected_ratio", "random"]
    repeats: bool
    seed: int = Field(ge=0)


class Designs:
    """The grid of designs, and the way from a design back to its place."""

    def __init__(self, axes: Mapping[str, Any]) -> None:
        if not isinstance(axes, Mapping) or not axes:
            raise InputError('designs: give at least one axis, as {"stimulus": [1, 2, 3]}.')
        values = {}
        for name, axis in axes.items():
            with located(f"designs: {name}"):
                values[name] = parse_axis(axis, weighted=False).values
        self.grid = Grid(values)
        if math.prod(self.grid.shape) > MAX_DESIGNS:
            raise InputError(f"designs: there are over {MAX_DESIGNS:,}. Use coarser axes.")
        self._points = self.grid.points()
        self._places = {
            name: {value: at for at, value in enumerate(own.tolist())} for name, own in values.items()
        }

    def __getitem__(self, place: int) -> dict[str, float]:
        return dict(zip(self._places, self._points[place].tolist(), strict=True))

    def place(self, design: Mapping[str, Any]) -> int:
        """Rounding in the ninth digit is forgiven. Anything further off the grid is refused."""
        if type(design) is not dict or design.keys() != self._places.keys():
            design = match_keys(design, self._places, "design axis")
            if len(design) < len(self._places):
                raise InputError(f"a design needs all of {', '.join(self._places)}.")
        place = 0
        for name, places in self._places.items():
            at = places.get(design[name]) if type(design[name]) is float else None
            if at is None:
                with located(name):
                    value, values = parse_number(design[name]), self.grid.axes[name]
                at = int(np.abs(values - value).argmin())
                if not math.isclose(values[at], value, rel_tol=1e-9, abs_tol=1e-12 * np.abs(values).max()):
                    raise InputError(
                        f"{name} = {value:.12g} is not on the grid. The nearest is {values[at]:.12g}."
                    )
            place = place * len(places) + at
        return place

    def evaluate(self, function: Function, what: str, **more: Any) -> Floats:
        """A function of design axes at every design."""
        call = NamedCall(function)
        with located(what):
            call.check([*self.grid.axes, *more])
            try:
                return np.broadcast_to(
                    np.asarray(call(self.grid.mesh() | more), float), self.grid.shape
                ).ravel()
            except Exception as error:
                raise ModelError(f"it raised {error!r}. Write it for NumPy arrays of designs.") from error

    def costs(self, cost: Any, responses: tuple[Hashable, ...], allowed: np.ndarray) -> Floats:
        """Shape (responses, designs), from a number or a function of design axes and `response`.

        A design that is not `allowed` need have no cost, and then gets NaN.
        """
        function = cost if callable(cost) else lambda: 1.0 if cost is None else cost
        if "response" in self.grid.axes and "response" in NamedCall(function).names:
            raise InputError("cost: its `response` could be the design axis of that name. Rename the axis.")
        with np.errstate(all="ignore"):
            costs = np.array([self.evaluate(function, "cost", response=response) for response in responses])
        sound = (costs > 0) & np.isfinite(costs)
        if len(wrong := np.argwhere(~sound & allowed)):
            response, design = wrong[0]
            raise InputError(
                f"cost: it is {costs[response, design]:g} at {describe(self[design])} for response "
                f"{responses[response]!r}. Every cost must be a number above 0; add a fee for each trial."
            )
        return np.where(sound, costs, np.nan)
