"""The `[design]` table, and the other tables that give designs or cut them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from infosurf.errors import InputError, located
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import Floats, Grid, Quantity, parse_axis, parse_number
from infosurf.study.game import SIZES, Game
from infosurf.study.prior import Prior

MAX_DESIGNS = 1_000_000
_MAX_DATASET_PIECES = 100_000


def design_grid(keys: Mapping[str, Any], game: Game) -> tuple[Grid, dict[str, float]]:
    """The grid, and `pairs` and `rounds` where they are not among its axes."""
    with located("[design]"):
        table = match_keys(keys.get("design", {}), game.quantities, "design axis")
    axes, fixed = {}, {}
    for name, quantity in game.quantities.items():
        on_top = name in SIZES and name not in table
        with located(name if on_top else f"[design] {name}"):
            given = keys.get(name) if on_top else table.get(name, quantity.default)
            if given is None:
                raise InputError(f"this key is missing. Add a line `{name} = ...`.")
            if name in table and name in keys:
                raise InputError("it is also set at the top of the job. Keep one.")
            values = _values(given, quantity)
        if on_top and len(values) == 1:
            fixed[name] = float(values[0])
        else:
            axes[name] = values
    if not axes:  # A surface needs an axis, even if it has one point.
        axes["pairs"] = np.array([fixed.pop("pairs")])
    with located("[design]"):
        return _bounded(axes), fixed


def candidate_grid(given: Mapping[str, Any], designs: Grid, game: Game) -> Grid:
    """The designs, with some axes replaced."""
    axes = dict(designs.axes)
    for name, axis in match_keys(given, axes, "design axis").items():
        with located(name):
            axes[name] = _values(axis, game.quantities[name])
    return _bounded(axes)


def checked_design(given: Mapping[str, Any], game: Game) -> dict[str, float]:
    checked = {}
    for name, quantity in game.quantities.items():
        with located(name):
            if name not in given:
                raise InputError("the design lacks this axis. Give its value.")
            checked[name] = parse_number(given[name])
            quantity.check(np.array([checked[name]]))
    return checked


def block_pieces(given: Any, designs: Grid, priors: Sequence[Prior]) -> dict[str, int]:
    """The `[blocks]` table."""
    most = {"datasets": _MAX_DATASET_PIECES}
    for grid in (designs, *(prior.grid for prior in priors)):
        most |= {name: max(len(values), most.get(name, 0)) for name, values in grid.axes.items()}
    pieces = match_keys(given, most, "axis")
    for name, count in pieces.items():
        if type(count) is not int or not 1 <= count <= most[name]:
            raise InputError(
                f"{name}: {count!r} pieces cannot be cut. Use a whole number, 1 to {most[name]}."
            )
    return pieces


def _values(given: Any, quantity: Quantity) -> Floats:
    return np.sort(parse_axis(given, quantity, weighted=False).values)


def _bounded(axes: dict[str, Floats]) -> Grid:
    if (count := math.prod(map(len, axes.values()))) > MAX_DESIGNS:
        raise InputError(
            f"{count:,} designs are past the limit of {MAX_DESIGNS:,}. Use fewer points; "
            "`infosurf search` can look between them, by monte_carlo."
        )
    return Grid(axes)
