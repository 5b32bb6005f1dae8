"""The product's own form: one row for each match."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from infosurf.data.records import Dictionary, Record
from infosurf.errors import InputError
from infosurf.files.tabular import Sheet, fold


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return sum(dictionary.column(key) in columns or key in columns for key in dictionary.keys) >= 3


def read(sheet: Sheet, dictionary: Dictionary) -> Iterator[Record]:
    # One job may read several forms, so a field that the sheet lacks falls back on its plain name.
    column = {
        key: c if (c := dictionary.column(key)) in sheet.columns else fold(key) for key in dictionary.keys
    }
    absent = [name for name in column.values() if name not in sheet.columns]
    for name in set(sheet.columns) - set(column.values()):
        if close := get_close_matches(name, absent, n=1, cutoff=0.85):
            raise InputError(
                f"{sheet.name}: has a column {name!r}. Did you mean {close[0]!r}? If not, rename it."
            )
    needed = [column[key] for key in ("round", *dictionary.roles, *dictionary.moves)]
    sheet.require(needed, "Add it, with blanks for what was not recorded, or name yours under [data.fields].")
    recorded = [name for name in dictionary.axes if column[name] in sheet.columns]
    for row in sheet.rows:
        first, second = (row.required(column[role]) for role in dictionary.roles)
        moves = (dictionary.move(row, key, column[key]) for key in ("world", *dictionary.actions))
        flags = [row.flag(column[key]) for key in (*dictionary.bots, *dictionary.timeouts)]
        yield Record(
            place=row.place,
            session=row.name(column["session"]) if column["session"] in sheet.columns else "",
            design=dictionary.design(row, {name: row.number(column[name]) for name in recorded}),
            round=row.count(column["round"]),
            players=(first, second),
            possible=dictionary.possible(row, *moves),
            bots=(flags[0], flags[1]),
            timeouts=(flags[2], flags[3]),
        )
