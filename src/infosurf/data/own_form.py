"""The product's own form: one row for each match."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from infosurf.data.columns import Columns
from infosurf.data.records import Dictionary, Record, Remarks
from infosurf.errors import InputError
from infosurf.files.tabular import Sheet, fold


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return sum(dictionary.column(key) in columns or fold(key) in columns for key in dictionary.keys) >= 3


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Record]:
    columns = Columns(sheet, dictionary, remarks, {})
    of = columns.of
    spelt = [*dictionary.usual, *dictionary.bots, *dictionary.timeouts]
    absent = [dictionary.column(key) for key in spelt if not of[key]]
    for name in columns.unused.names:
        if close := get_close_matches(name, absent, n=1, cutoff=0.85):
            raise InputError(
                f"{sheet.name}: has a column {name!r}. Did you mean {close[0]!r}? "
                "If not, list it in [data] ignore."
            )
    needed = [of[key] or dictionary.column(key) for key in ("round", *dictionary.roles, *dictionary.moves)]
    sheet.require(needed, "Add it, with blanks for what was not recorded, or name yours under [data.fields].")
    if twice := [name for name in needed if needed.count(name) > 1]:
        raise InputError(
            f"{sheet.name}: [data] fields names {twice[0]!r} twice. A row must hold a whole match."
        )
    columns.check()
    for row in sheet.rows:
        for name in (name for name in dictionary.axes if of[name]):
            row.required(of[name])
        first, second = (row.required(of[role]) for role in dictionary.roles)
        late = columns.flags([row, row], dictionary.timeouts)
        world = dictionary.move(row, "world", of["world"]) if of["world"] else None
        moves = [dictionary.move(row, k, of[k], own) for k, own in zip(dictionary.actions, late, strict=True)]
        design, planned = columns.design([row])
        yield Record(
            place=row.place,
            session=row.name(of["session"]) if of["session"] else "",
            design=design,
            planned=planned,
            round=row.count(of["round"]),
            players=(first, second),
            possible=dictionary.possible(row, world, *moves),
            bots=columns.flags([row, row], dictionary.bots),
            timeouts=late,
        )
