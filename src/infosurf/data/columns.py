"""Which column of one table holds what, and the design of its rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Remarks
from infosurf.data.unused import Unused
from infosurf.errors import InputError, located
from infosurf.files.tabular import Row, Sheet, fold


class Columns:
    """`of[key]` is the column of one of a form's `keys`, or "" if the table has none.

    That is the column which `[data] fields` names, else the first of `usual[key]` that the table has.
    `routine` columns belong to the form, and need no word if they go unused.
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
        self.of = {key: names[0] if names else "" for key, names in self.all.items()}
        unused = offered - {"", *routine, *(name for names in self.all.values() for name in names)}
        self.unused = Unused(sheet, [name for name in sheet.columns if name in unused], self.of)
        self.treatments = dictionary.treatments
        self._assumed: dict[str, float] = {}
        self._design_keys = [*dictionary.axes, *(["rounds"] if dictionary.job.uses("rounds") else [])]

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
        self.unused.check_sessions()
        for kind, by_role in (("bot", self.dictionary.bots), ("timeout", self.dictionary.timeouts)):
            self.unused.check_flags(kind, by_role if by_role[0] in self.of else [kind])
        if self.unused.names:
            self.remarks.note(f"Columns not used: {self.sheet.listed(self.unused.names)}.")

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

    def flags(self, rows: Sequence[Row], keys: Sequence[str]) -> tuple[bool, ...]:
        """Each seat's flag, from its own row."""
        return tuple(
            bool(self.of[key]) and row.flag(self.of[key]) for row, key in zip(rows, keys, strict=True)
        )

    def design(self, rows: Sequence[Row]) -> tuple[tuple[float, ...], float | None]:
        """The design of a match, and its session's planned rounds if known.

        Whatever its rows, its treatment and `[data] design` say of an axis must agree. Where they all
        say nothing, the job's only value is assumed.
        """
        row, known = rows[0], {}
        treatment = self.treatments.get(row.label(self.of["treatment"]), {}) if self.of["treatment"] else {}
        for name in self._design_keys:
            said = [(r.number(c), c) for c in self.all[name] for r in rows if not r.is_blank(c)]
            said += [(treatment[name], "its treatment")] if name in treatment else []
            if not said and name != "rounds":
                known[name] = self._assume(name, row)
                continue
            if name in self.dictionary.given:
                said.append((self.dictionary.given[name], "[data] design"))
            for value, source in said:
                if not math.isclose(known.setdefault(name, value), value, rel_tol=1e-9):
                    raise row.fail(
                        f"{name} is {known[name]:g}, but {source} says {value:g}. Make them agree."
                    )
        with located(row.place):
            for name, value in known.items():
                self.dictionary.check_design(name, value)
        return tuple(known[name] for name in self.dictionary.axes), known.get("rounds")

    def _assume(self, name: str, row: Row) -> float:
        if name not in self._assumed:
            job, stated = self.dictionary.job, name in self.dictionary.given
            values = [self.dictionary.given[name]] if stated else job.values_of(name)
            if len(values) > 1:
                raise row.fail(
                    f"the design's {name} is not recorded. Add `design = {{ {name} = ... }}` to [data], "
                    "or name its column under [data] fields."
                )
            lacking = [axis for axis in self.dictionary.axes if axis == name or not self.of[axis]]
            self.unused.check_design(name, values[0], job.quantities[name], stated, lacking)
            self._assumed[name] = values[0]
            source = "[data] design" if stated else "the job's [design]"
            self.remarks.note(f"Assumed {name} = {values[0]:.9g}, from {source}, where it is not recorded.")
        return self._assumed[name]
