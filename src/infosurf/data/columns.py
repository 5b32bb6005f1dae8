"""Which column of one table holds what."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from infosurf.data.dictionary import Dictionary
from infosurf.data.names import towards
from infosurf.data.records import Remarks
from infosurf.data.unused import Unused
from infosurf.errors import InputError
from infosurf.files.tabular import Coded, Row, Sheet, column_of, fold
from infosurf.study.axes import Ints
from infosurf.study.stages import Stage, is_directed


class Columns:
    """`of[key]` is the column of one of a form's `keys`, or "" if the table has none.

    That is the column which `[data] fields` names, else the first of `usual[key]` that the table has.
    `routine` columns belong to the form, and need no word if they go unused. `by` is the column that
    divides the fit, if one does.
    """

    def __init__(
        self,
        sheet: Sheet,
        dictionary: Dictionary,
        remarks: Remarks,
        keys: Sequence[str],
        usual: Mapping[str, Sequence[str]],
        routine: Iterable[str] = (),
    ) -> None:
        self.sheet, self.dictionary, self.remarks = sheet, dictionary, remarks
        present, fields = set(sheet.columns), dictionary.fields
        offered = present - set(map(fold, dictionary.job.data.ignore))
        self.all: dict[str, list[str]] = {
            key: [fields[key]]
            if fields.get(key) in present
            else [name for name in usual.get(key, [fold(key)]) if name in offered]
            for key in keys
        }
        self._stems: dict[str, str] = {}
        for key in (step.name for step in dictionary.job.game.steps if is_directed(step)):
            self._stems[key] = stem = fields.get(key) or usual.get(key, [fold(key)])[0]
            self.all[key] = [name for name in sheet.columns if re.fullmatch(rf"{re.escape(stem)}_\d+", name)]
        self.of = {key: names[0] if names else "" for key, names in self.all.items()}
        self._by_role = keys is dictionary.match_keys
        self.by = self._dividing(dictionary.by)
        unused = offered - {"", *routine, *(name for names in self.all.values() for name in names)}
        self.unused = Unused(sheet, [name for name in sheet.columns if name in unused], self.of)
        self.treatments = dictionary.treatments
        self.assumed: dict[str, float] = {}
        """The design axes that the table has so far been found to lack."""

    def check(self) -> None:
        """Refuse a table in which something that the job or the file holds would be passed over."""
        fields, axes = self.dictionary.fields, self.dictionary.axes
        # One job may read several forms, so its fields need not be this table's.
        meant_for_this = self.unused.names or any(name in self.sheet.columns for name in fields.values())
        for key in (
            key for key in fields if not self.of.get(key) and "." not in fields[key] and meant_for_this
        ):
            self.sheet.require([fields[key]], f"[data] fields names it as {key}. Correct one or the other.")
            raise InputError(f"{self.sheet.name}: its form has no {key}. Take that out of [data] fields.")
        for name in axes:
            if other := [key for key in axes if key != name and self.of[key] == self.of[name] != ""]:
                raise InputError(
                    f"{self.sheet.name}: the column {self.of[name]!r} could be {name} or {other[0]}. "
                    "Name a column for each under [data] fields."
                )
        self.unused.check_sessions(self.by)
        for kind, by_role in (("bot", self.dictionary.bots), ("timeout", self.dictionary.timeouts)):
            self.unused.check_flags(kind, by_role if by_role[0] in self.of else [kind])
        if unused := [name for name in self.unused.names if name != self.by]:
            self.remarks.note(f"Columns not used: {self.sheet.listed(unused)}.")

    def check_spelling(self, keys: Sequence[str]) -> None:
        """Refuse an unused column whose name is nearly that of an absent one."""
        absent = [self.dictionary.column(key) for key in keys if not self.of[key]]
        for name in self.unused.names:
            if close := get_close_matches(name, absent, n=1, cutoff=0.85):
                raise InputError(
                    f"{self.sheet.name}: has a column {name!r}. Did you mean {close[0]!r}? "
                    "If not, list it in [data] ignore."
                )

    def require(self, keys: Sequence[str]) -> None:
        """`check`, and refuse a table that lacks a column of its own for any of these keys."""
        needed = [self.of[key] or self.dictionary.column(key) for key in dict.fromkeys(keys)]
        self.sheet.require(
            needed, "Add it, with blanks for what was not recorded, or name yours under [data.fields]."
        )
        if twice := [name for name in needed if needed.count(name) > 1]:
            raise InputError(
                f"{self.sheet.name}: [data] fields names {twice[0]!r} twice. Give each its own column."
            )
        self.check()
        for column in (self.of[name] for name in self.dictionary.axes if self.of[name]):
            self.sheet.each(column, Row.required)

    def supply(self, key: str, values: Ints | Coded[str]) -> None:
        """Give a key a column of values that have been worked out."""
        name = f"{key} (as read)"
        self.sheet = self.sheet.with_column(name, values if isinstance(values, Coded) else column_of(values))
        self.of[key], self.all[key] = name, [name]

    def key_of(self, step: int) -> str:
        """The key of the column that holds a step's moves."""
        dictionary = self.dictionary
        if self._by_role:
            return ["world", *dictionary.actions][step]
        own, usual = dictionary.job.game.steps[step].name, dictionary.of_step[step]
        return own if own in dictionary.steps_of and self.of.get(own) and not self._is_named(usual) else usual

    def aimed(self, key: str, target: int) -> str:
        """The column of a move towards one seat."""
        column = towards(self._stems[key], target)
        self.sheet.require([column], "A move towards each other player has a column for each seat.")
        return column

    def of_seat(self, kind: str, seat: int) -> str:
        """The column of a seat's "player", "bot" or "timeout"."""
        names = self.dictionary
        by_role = {"player": names.roles, "bot": names.bots, "timeout": names.timeouts}
        return self.of[by_role[kind][seat] if self._by_role else kind]

    def choices(self) -> dict[str, str]:
        """Each column of players' moves, with its key."""
        steps = enumerate(self.dictionary.job.game.steps)
        keys = [self.key_of(at) for at, step in steps if isinstance(step, Stage)]
        return {column: key for key in keys for column in self.all[key]}

    def labels(self, column: str, required: bool = True) -> Ints:
        """Each row's label in a column, as a text of the lexicon."""
        number, read = self.dictionary.lexicon.texts.number, Row.required if required else Row.label
        return self.sheet.each(column, lambda row, column: number(read(row, column))).array()

    def keys(self, *keys: str) -> list[Ints]:
        """The `labels` of these keys' columns, which are all alike where there is no column."""
        return [self.labels(self.of[key], bool(self.of[key])) for key in keys]

    def parts(self, rows: Ints) -> Ints:
        """The values of `by` in some rows, as they are written."""
        number = self.dictionary.lexicon.texts.number
        return self.sheet.each(self.by, lambda row, by: number(row.name(by)) if by else 0, rows).array()

    def _is_named(self, key: str) -> bool:
        return key in self.dictionary.fields and bool(self.of[key])

    def _dividing(self, by: str) -> str:
        """A column's own name, or else its key."""
        if by and by not in self.sheet.cells:
            by = next((column for key, column in self.of.items() if fold(key) == by and column), by)
            self.sheet.require(
                [by], f"The fit is to be divided by it. It has {self.sheet.listed(self.sheet.columns)}."
            )
        people = [self.of.get(key) for key in ("player", "partner", *self.dictionary.roles)]
        self.dictionary.is_by_player |= bool(by) and by in (*people, "participant.label")
        return by
