"""The `[design]` table, and the other keys that give designs, run them or cut them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from infosurf.errors import InputError, located, match_keys
from infosurf.study.axes import Grid, Quantity, parse_number
from infosurf.study.game import Game
from infosurf.study.prior import Prior
from infosurf.study.protocol import SIZES, Protocol
from infosurf.study.space import Space

Quantities = Mapping[str, Quantity]
_MAX_DATASET_PIECES = 100_000
_COUNTS = ("pairs", "groups")


def protocol_of(keys: Mapping[str, Any], game: Game) -> tuple[Protocol, dict[str, Quantity]]:
    """How a job runs its game, and the entries of its designs: the game's axes, then the sizes in use."""
    with located("[design]"):
        given = {*keys, *match_keys(keys.get("design", {}), game.quantities | SIZES, "design axis")}
    counts = [name for name in _COUNTS if name in given and name not in game.design]
    if len(counts) > 1:
        raise InputError("`pairs` and `groups` say the same. Keep one.")
    is_pairs = [role.players for role in game.cast] in ([2], [1, 1])
    count = counts[0] if counts else _COUNTS[0 if is_pairs else 1]
    usual = game.protocol
    protocol = Protocol.parse(
        keys.get("matching", usual.matching), keys.get("swap", usual.swap), count, keys.get("stopping", True)
    )
    used = {count, "rounds", *given.difference(_COUNTS)}
    sizes = {name: size for name, size in SIZES.items() if name in used and name not in game.design}
    return protocol, game.quantities | sizes


def design_space(keys: Mapping[str, Any], quantities: Quantities) -> tuple[Space, dict[str, float]]:
    """The grid, and the sizes at the top of the job that have one value, and so are not among its axes."""
    table = match_keys(keys.get("design", {}), quantities, "design axis")
    axes, fixed = {}, {}
    for name, quantity in quantities.items():
        on_top = name in SIZES and name not in table and (name in keys or quantity is SIZES[name])
        given = keys.get(name) if on_top else table.get(name, quantity.default)
        with located("" if on_top else "[design]"):
            if given is None:
                raise InputError(f"{name}: this key is missing. Add a line `{name} = ...`.")
            if name in table and name in keys:
                raise InputError(f"{name}: it is also set at the top of the job. Keep one.")
            values = Space.parse({name: given}, quantities).axes[name]
        if on_top and len(values) == 1 and quantity is SIZES[name]:
            fixed[name] = float(values[0])
        else:
            axes[name] = values
    if not axes:  # A surface needs an axis, even if it has one point.
        axes = {name: np.array([fixed.pop(name)]) for name in _COUNTS if name in fixed}
    with located("[design]"):
        return Space(axes).sorted(), fixed


def candidate_space(given: Mapping[str, Any], designs: Grid, quantities: Quantities) -> Space:
    """The designs, with some axes replaced."""
    return Space.parse(
        {**designs.axes, **match_keys(given, designs.axes, "design axis")}, quantities
    ).sorted()


def spelt(design: Any, quantities: Quantities) -> dict[str, Any]:
    """Some entries of a design, under the job's names for them. `pairs` and `groups` are one entry."""
    count = next(name for name in _COUNTS if quantities.get(name) is SIZES[name])
    given = match_keys(design, {**quantities, **dict.fromkeys(_COUNTS)}, "design axis")
    renamed = {name if name in quantities else count: value for name, value in given.items()}
    if len(renamed) < len(given):
        raise InputError("`pairs` and `groups` say the same. Keep one.")
    return renamed


def checked_design(given: Mapping[str, Any], quantities: Quantities) -> dict[str, float]:
    checked = {}
    for name, quantity in quantities.items():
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
