"""The product's form for a game of two roles: one row for each match."""

from collections.abc import Iterator, Sequence

from infosurf.data.columns import Columns
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Record, Remarks
from infosurf.files.tabular import Sheet


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return dictionary.count_among(dictionary.match_keys, columns) >= 3


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Record]:
    columns = Columns(sheet, dictionary, remarks, dictionary.match_keys, {})
    columns.check_spelling([*dictionary.usual, *dictionary.bots, *dictionary.timeouts])
    columns.require(["round", *dictionary.roles, *dictionary.moves])
    of = columns.of
    for row in sheet.rows:
        for name in (name for name in dictionary.axes if of[name]):
            row.required(of[name])
        first, second = (row.required(of[role]) for role in dictionary.roles)
        late = columns.flags([row, row], dictionary.timeouts)
        design, planned = columns.design([row])
        world = dictionary.move(row, "world", of["world"], design) if of["world"] else None
        moves = (
            dictionary.move(row, k, of[k], design, own)
            for k, own in zip(dictionary.actions, late, strict=True)
        )
        yield Record(
            place=row.place,
            session=row.name(of["session"]) if of["session"] else "",
            design=design,
            planned=planned,
            round=row.count(of["round"]),
            players=(first, second),
            possible=dictionary.possible(design, [(world, *moves)], [[row, row]])[0],
            bots=columns.flags([row, row], dictionary.bots),
            timeouts=late,
        )
