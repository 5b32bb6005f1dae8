"""Rows that each hold one player's round, put together into matches."""

from collections.abc import Iterator

import numpy as np

from infosurf.data.assembly import places, records_of
from infosurf.data.columns import Columns
from infosurf.data.designs import designs_of
from infosurf.data.records import Records
from infosurf.errors import InputError
from infosurf.files.tabular import Coded, Row, cases
from infosurf.study.axes import Ints
from infosurf.study.numbering import places_by
from infosurf.study.turns import NOBODY, Turns


def grouped(columns: Columns, group: Ints, role: Ints | None, seat: Ints) -> Iterator[Records]:
    """Each array has an entry for each row. Without `role`, the order of a group's seats gives the roles.

    A group's rows go by role, then by seat, and then by name, so that their order in the file is nothing.
    """
    sheet, sizes = columns.sheet, np.bincount(group)
    _supply_size(columns, sizes[group])
    names = sheet.each(columns.of_seat("player", 0), Row.required)
    by_name = np.unique(names.values, return_inverse=True)[1][names.codes]
    order = np.lexsort((by_name, seat, seat if role is None else role, group))
    starts = sizes.cumsum() - sizes
    for size, groups in sorted(places_by(sizes).items(), key=lambda item: item[1][0]):
        rows = order[starts[groups] + np.arange(size)[:, None]]
        design = designs_of(columns, rows)
        for turns, own in _by_turns(columns, design):
            _check(columns, rows[:, own], turns, role, seat)
            yield records_of(columns, rows[:, own], design[own])


def one_sided(columns: Columns, role: Ints) -> Iterator[Records]:
    """For a game of two, where each row also has the moves of a partner who is not named."""
    for seat, rows in places_by(role).items():
        yield records_of(
            columns, np.stack([rows, rows]), designs_of(columns, rows[None]), [seat == 0, seat == 1]
        )


def _supply_size(columns: Columns, sizes: Ints) -> None:
    """A group's size need not be recorded: it is the job's only one, or the commonest of its session."""
    dictionary = columns.dictionary
    axis, *others = (role.players for role in dictionary.job.game.cast)
    if (
        others
        or not isinstance(axis, str)
        or columns.of[axis]
        or axis in dictionary.given
        or columns.treatments
    ):
        return
    if len(listed := dictionary.job.values_of(axis)) == 1:
        found = np.full(len(sizes), int(listed[0]))
    else:
        found = np.zeros_like(sizes)
        for rows in places_by(cases(*columns.keys("session", "supergame")).codes).values():
            found[rows] = np.bincount(sizes[rows]).argmax()
    columns.supply(axis, found)


def _by_turns(columns: Columns, design: Ints) -> Iterator[tuple[Turns, Ints]]:
    """The matches whose designs have the same seats."""
    dictionary, found = columns.dictionary, cases(design)
    turns = [dictionary.rules(dictionary.lexicon.designs.things[design[at]][0]).turns for at in found.values]
    distinct = {own.counts: own for own in turns}
    kind = Coded([list(distinct).index(own.counts) for own in turns], found.codes).array()
    return zip(distinct.values(), places_by(kind).values(), strict=True)


def _check(columns: Columns, rows: Ints, turns: Turns, role: Ints | None, seat: Ints) -> None:
    def refuse(wrong: np.ndarray, cause: str) -> None:
        for at in np.flatnonzero(wrong.any(axis=0))[:1]:
            raise InputError(f"{places([Row(columns.sheet, row) for row in sorted(rows[:, at])])}: {cause}")

    refuse(
        np.array([[len(rows) != turns.seats]]),
        f"this group has {len(rows)} rows in its round, not {turns.seats}. Is a row missing, or there twice? "
        "Give a row with blanks for a player who did not answer.",
    )
    roles, seats = columns.dictionary.roles, seat[rows]
    wanted = np.repeat(np.arange(len(roles)), turns.counts)[:, None]
    if role is None:
        refuse(np.diff(seats, axis=0) == 0, "two of its players have one seat, so their roles are unknown.")
    else:
        listed = ", ".join(f"{count} {name}" for name, count in zip(roles, turns.counts, strict=True))
        refuse(role[rows] != wanted, f"this group's roles are not {listed}. Correct one.")
    if (turns.target != NOBODY).any():
        in_order = np.arange(1, turns.seats + 1)[:, None]
        refuse(seats != in_order, f"its seats are not 1 to {turns.seats}, in the order of the roles.")
    if turns.seats == 2 and (column := columns.of.get("partner")):
        is_named = ~columns.sheet.each(column, Row.is_blank).array(bool)[rows]
        partners, players = columns.labels(column, False), columns.labels(columns.of["player"])
        refuse(
            is_named & (partners[rows] != players[rows[::-1]]),
            "a partner is not the other player of the group. Correct one.",
        )
