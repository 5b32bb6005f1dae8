"""The `[design]` table, and the other keys that give designs, run them or cut them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.errors import InputError, ModelError, located, match_keys
from infosurf.files.reading import read_sheets
from infosurf.files.tabular import Row, fold
from infosurf.study.axes import Floats, Grid, Quantity, describe
from infosurf.study.functions import NamedCall
from infosurf.study.game import Game
from infosurf.study.prior import Prior
from infosurf.study.protocol import SIZES, Protocol
from infosurf.study.space import Space

Quantities = Mapping[str, Quantity]
_MAX_DATASET_PIECES = 100_000
_COUNTS = ("pairs", "groups")


def rows_of(keys: Mapping[str, Any], game: Game, folder: Path) -> list[Mapping[str, Any]] | None:
    """The designs, if they are given as rows: in a list, in a table's file, or only under `[named]`."""
    given, named, axes = keys.get("design"), keys.get("named"), {*map(fold, game.quantities | SIZES)}
    has_defaults = all(own.default is not None for own in game.quantities.values())
    if given is None and isinstance(named, Mapping) and not has_defaults:
        rows = [row for own in named.values() for row in (own if isinstance(own, list | tuple) else [own])]
        given = rows if any(rows) and all(isinstance(row, Mapping) for row in rows) else None
    return rows_in(given, axes, folder)


def rows_in(given: Any, axes: Collection[str], folder: Path) -> list[Mapping[str, Any]] | None:
    """From a list, a DataFrame, or a table whose header has any of these folded `axes`. Else None."""
    if isinstance(given, str | PathLike) or hasattr(given, "itertuples"):
        source = folder / given if isinstance(given, str | PathLike) else given
        expected = "a column for each design axis"
        sheet = read_sheets(source, lambda cells: any(cell in axes for cell in cells), expected)[0]
        return [{sheet.spelt[name]: _cell(row, name) for name in sheet.columns} for row in sheet.rows]
    if isinstance(given, list | tuple) and (not given or not all(isinstance(row, Mapping) for row in given)):
        raise InputError("expected axes, or rows such as `[{ A = 6, pi = 0.5 }, { A = 3, pi = 0.4 }]`.")
    return list(given) if isinstance(given, list | tuple) else None


def with_names(quantity: Quantity, listed: Iterable[Any]) -> Quantity:
    """An axis without bounds becomes one of names, if only those are `listed` for it, singly or in lists."""
    values = [value for own in listed for value in (own if isinstance(own, list | tuple) else [own])]
    if not all(map(_is_name, values)) or Quantity(default=quantity.default, label=quantity.label) != quantity:
        return quantity
    spellings = {value.strip().casefold(): value.strip() for value in reversed(values)}
    return replace(quantity, names=tuple(dict.fromkeys(spellings[own.strip().casefold()] for own in values)))


def _cell(row: Row, column: str) -> float | str:
    return row.name(column) if _is_name(row.name(column)) else row.number(column)


def _is_name(given: Any) -> bool:
    return (
        isinstance(given, str)
        and given.strip()[:1].isalpha()
        and given.strip().casefold() not in ("inf", "nan")
    )


def protocol_of(
    keys: Mapping[str, Any], game: Game, rows: Sequence[Mapping[str, Any]] | None
) -> tuple[Protocol, dict[str, Quantity]]:
    """How a job runs its game, and the entries of its designs: the game's axes, then the sizes in use."""
    with located("[design]"):
        tables = [
            match_keys(own, game.quantities | SIZES, "design axis")
            for own in rows or [keys.get("design", {})]
        ]
    given = {*keys, *(name for own in tables for name in own)}
    axes = {
        name: with_names(quantity, (own.get(name, quantity.default) for own in tables))
        for name, quantity in game.quantities.items()
    }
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
    named = tuple((name, tuple(own.names)) for name, own in axes.items() if own.names)
    return replace(protocol, names=named), axes | sizes


def design_space(
    keys: Mapping[str, Any], quantities: Quantities, rows: Sequence[Mapping[str, Any]] | None
) -> tuple[Space, dict[str, float]]:
    """The designs, and the sizes at the top of the job that have one value, and so are no axes."""
    tables = [match_keys(own, quantities, "design axis") for own in rows or [keys.get("design", {})]]
    in_table, is_named = {name for own in tables for name in own}, bool(rows) and "design" not in keys
    axes, fixed = dict[str, Any](), dict[str, float]()
    for name, quantity in quantities.items():
        on_top = name in SIZES and name not in in_table and (name in keys or quantity is SIZES[name])
        axes[name] = (
            keys.get(name, quantity.default) if rows or on_top else tables[0].get(name, quantity.default)
        )
        with located("" if on_top else "[design]"):
            if axes[name] is None and name not in in_table:
                raise InputError(f"{name}: this key is missing. Add a line `{name} = ...`.")
            if name in in_table and name in keys and not is_named:
                raise InputError(f"{name}: it is also set at the top of the job. Keep one.")
            values = Space.parse({name: axes[name]}, quantities).axes[name] if on_top else np.zeros(0)
        if len(values) == 1 and quantity is SIZES.get(name):
            fixed[name] = float(values[0])
            del axes[name]
    if not axes:  # A surface needs an axis, even if it has one point.
        axes = {name: fixed.pop(name) for name in _COUNTS if name in fixed}
    with located("[named]" if is_named else "[design]"):
        if not rows:
            return Space.parse(axes, quantities).sorted(), fixed
        usual, designs = {name: own for name, own in axes.items() if own is not None}, []
        for number, table in enumerate(tables, 1):
            with located(f"design {number}"):
                designs.append(checked_design(usual | table, {name: quantities[name] for name in axes}))
        distinct = list({tuple(own.values()): own for own in designs}.values())
        return Space.of_rows(distinct if is_named else designs, quantities), fixed


def candidate_space(given: Mapping[str, Any], designs: Space, quantities: Quantities) -> Space:
    """The designs, with some axes replaced."""
    if given and designs.has_rows:
        raise InputError("the designs are rows, which have no axes to replace. Add rows instead.")
    if not given:
        return designs
    return Space.parse(
        designs.as_table() | match_keys(given, designs.axes, "design axis"), quantities
    ).sorted()


def allowing(function: Any, space: Space, fixed: Mapping[str, float]) -> Space:
    """Only the designs for which a function, of any axes and sizes that it names, is true."""
    if function is None:
        return space
    call = NamedCall(function)
    call.check([*space.axes, *fixed])
    return space.only(partial(_are_allowed, call, space, fixed))


def _are_allowed(call: NamedCall, space: Space, fixed: Mapping[str, float], points: Floats) -> np.ndarray:
    found = []
    for design in (space.shown(space.design(point)) for point in points):
        try:
            answer = call({**design, **fixed})
        except Exception as error:
            raise ModelError(f"`allowed` raised {error!r} at {describe(design)}. Mend it.") from error
        if not isinstance(answer, bool | np.bool_):
            raise ModelError(f"`allowed` returned {answer!r} at {describe(design)}. Return True or False.")
        found.append(answer)
    return np.array(found, bool)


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
            checked[name] = quantity.number(given[name])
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
