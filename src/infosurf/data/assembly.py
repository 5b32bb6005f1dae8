"""From the rows of each match to its record, for every form that has one row for a seat."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from infosurf.data.columns import Columns
from infosurf.data.names import PARTNER
from infosurf.data.records import NO_PLAYER, Records
from infosurf.errors import InputError
from infosurf.files.tabular import Coded, Row, cases
from infosurf.study.axes import Ints
from infosurf.study.numbering import Numbering, places_by
from infosurf.study.stages import Stage
from infosurf.study.turns import NOBODY


def places(rows: Sequence[Row]) -> str:
    """The first row's place, and the numbers of the others."""
    rows = list(dict.fromkeys(rows))
    others = [str(row.sheet.numbers[row.at]) for row in rows[1:12]]
    return ", ".join([rows[0].place, *others]) + (" and more" if len(rows) > 12 else "")


def records_of(columns: Columns, rows: Ints, design: Ints, is_there: Sequence[bool] | None = None) -> Records:
    """`rows` has shape (seats, matches), and the matches' designs must have the same seats.

    A seat that `is_there` has a row of its own. The others' moves are in the partner's columns.
    """
    return _Assembly(columns, rows, design, is_there or [True] * len(rows)).records()


class _Assembly:
    def __init__(self, columns: Columns, rows: Ints, design: Ints, is_there: Sequence[bool]) -> None:
        self.columns, self.rows, self.design, self.is_there = columns, rows, design, is_there
        self.sheet = columns.sheet
        self.dictionary = columns.dictionary
        self.lexicon = columns.dictionary.lexicon
        self.turns = self.dictionary.rules(self.lexicon.designs.things[design[0]][0]).turns
        self.timeouts, self.actions = self._by_seat("timeout", Row.flag, False), Numbering[Hashable]([None])

    def records(self) -> Records:
        texts = self.lexicon.texts
        return Records(
            self.lexicon,
            sheet=np.full(len(self.design), self.lexicon.sheets.number(self.sheet)),
            session=self._shared("session", lambda row, column: texts.number(row.name(column)), 0),
            design=self.design,
            supergame=self._shared("supergame", Row.count, 1),
            round=self._shared("round", Row.count, 1),
            players=self._by_seat(
                "player", lambda row, column: texts.number(row.required(column)), NO_PLAYER
            ),
            possible=self._possible(),
            is_demo=self.sheet.each("session.is_demo", Row.flag, self.rows[0]).array(bool),
            row=self.rows,
            part=self.columns.parts(self.rows),
            bots=self._by_seat("bot", Row.flag, False),
            timeouts=self.timeouts,
        )

    def _shared(self, key: str, read: Callable[[Row, str], int], usual: int) -> Ints:
        """What all of a match's rows must agree on."""
        if not (column := self.columns.of.get(key)):
            return np.full(len(self.design), usual)
        labels = self.columns.labels(column)[self.rows]
        for at in np.flatnonzero((labels != labels[0]).any(axis=0))[:1]:
            raise self._refusal(at, f"the rows of one match differ in their {column}. Correct one.")
        return self.sheet.each(column, read, self.rows[0]).array()

    def _by_seat(self, kind: str, read: Callable[[Row, str], Any], usual: Any) -> np.ndarray:
        found = np.full(self.rows.shape, usual)
        for seat, rows in enumerate(self.rows):
            if column := self.columns.of_seat(kind, seat) if self.is_there[seat] else self._partners(kind):
                found[seat] = self.sheet.each(column, read, rows).array(found.dtype)
        return found

    def _partners(self, kind: str) -> str:
        return "" if kind == "player" else self.columns.of.get(PARTNER + kind, "")

    def _possible(self) -> Ints:
        moves = np.array([self._move(*move) for move in self.turns.listed])
        self._check_idle()
        found, actions = cases(self.design, *moves), np.fromiter(self.actions.things, object)
        firsts, numbers = np.array(found.values), np.zeros(len(found.values), np.int64)
        for design, own in places_by(self.design[firsts]).items():
            recorded = list(map(tuple, actions[moves[:, firsts[own]]].T.tolist()))
            point, rows_at = self.lexicon.designs.things[design][0], partial(self._rows_at, firsts[own])
            numbers[own] = [
                *map(self.lexicon.outcomes.number, self.dictionary.possible(point, recorded, rows_at))
            ]
        return numbers[found.codes]

    def _move(self, step: int, seat: int, target: int) -> Ints:
        """Each match's action, as a place in `actions`. Any of several cells may hold it, if they agree."""
        key, of = self.columns.key_of(step), self.columns.of
        late = np.zeros(len(self.design), bool)
        if seat == NOBODY:
            cells = [(key, of[key], rows) for rows in self.rows]
        else:
            late = self.timeouts[seat] & isinstance(self.dictionary.job.game.steps[step], Stage)
            column = of[key] if target == NOBODY else self.columns.aimed(key, target)
            cells = [(key, column, self.rows[seat])] if self.is_there[seat] else []
            if len(self.rows) == 2 and self.is_there[1 - seat]:
                cells.append((PARTNER + key, of.get(PARTNER + key, ""), self.rows[1 - seat]))
        cells = [cell for cell in cells if cell[1]]
        said = np.array([0 * self.design, *(self._read(*cell, late) for cell in cells)])
        moves = said.max(axis=0)
        for at in np.flatnonzero(((said != moves) & (said > 0)).any(axis=0))[:1]:
            cause = f"one group has different values of {key}"
            if seat != NOBODY:
                cause = (
                    f"partners disagree on an action: one's {cells[0][1]} is not the other's {cells[1][1]}"
                )
            raise self._refusal(at, f"{cause}. Correct one.")
        return moves

    def _read(self, key: str, column: str, rows: Ints, late: np.ndarray) -> Ints:
        found, designs = cases(self.sheet.codes(column)[rows], self.design, late), self.lexicon.designs.things
        moves = (
            self.dictionary.move(
                Row(self.sheet, rows[at]), key, column, designs[self.design[at]][0], late[at]
            )
            for at in found.values
        )
        return Coded([*map(self.actions.number, moves)], found.codes).array()

    def _check_idle(self) -> None:
        column = self.columns.of.get("action", "")
        for seat in (seat for seat in self.turns.idle if column and self.is_there[seat]):
            is_blank = self.sheet.each(column, Row.is_blank, self.rows[seat]).array(bool)
            for at in self.rows[seat, ~(is_blank | self.timeouts[seat])][:1]:
                raise Row(self.sheet, at).fail(
                    "it has an action, though its role has no move. Leave the cell empty."
                )

    def _rows_at(self, matches: Sequence[int] | Ints, at: int) -> list[Row]:
        return [Row(self.sheet, row) for row in self.rows[:, matches[at]].tolist()]

    def _refusal(self, at: int, cause: str) -> InputError:
        return InputError(f"{places(sorted(self._rows_at([at], 0), key=lambda row: row.at))}: {cause}")
