"""z-Tree's subjects table, which is a row for each player. Each of its treatments is a supergame."""

from collections.abc import Iterator, Sequence

import numpy as np

from infosurf.data import player_rows
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Records, Remarks
from infosurf.files.tabular import Row, Sheet
from infosurf.files.ztree import SESSION, TREATMENT

_USUAL = {
    "session": [SESSION],
    "supergame": [TREATMENT],
    "treatment": ["treatment", TREATMENT],
    "round": ["period"],
    "player": ["subject"],
    "role": ["role", "type"],
}
_ROUTINE = (
    SESSION,
    TREATMENT,
    "group",
    "profit",
    "totalprofit",
    "participate",
    "numperiods",
    "repeattreatment",
)


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return SESSION in columns


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Records]:
    treatment, moves = Row(sheet, 0).text(TREATMENT), [dictionary.column(key) for key in dictionary.steps_of]
    if not any(column in (move, f"{move}_1") for move in moves for column in sheet.columns):
        why = f"z-Tree's treatment {treatment} has no variable {moves[0]!r}"
        remarks.left_out["rows", f"{why}; name yours under [data] fields"] += len(sheet)
        return
    is_paid = sheet.each("period", Row.number).array(float) > 0
    if not is_paid.all():
        remarks.left_out["rows", "of practice periods"] += int((~is_paid).sum())
        sheet = sheet.take(np.flatnonzero(is_paid))
    if own := dictionary.fields.get("supergame"):
        sheet.require([own], "[data] fields names it as supergame. Correct one or the other.")
        found = sheet.each(own, lambda row, column: str(row.count(TREATMENT) * 10_000 + row.count(column)))
        sheet = sheet.with_column(own, found)
    if "timeout" not in dictionary.fields and "timeout" not in sheet.columns:
        remarks.note("Assumed that no choice in z-Tree timed out, as [data] fields names no `timeout`.")
    clocks = [column for column in sheet.columns if column.startswith("time") and "ok" in column]
    usual = _USUAL | {"rounds": ["numperiods"] if "supergame" not in dictionary.fields else []}
    if len(sheet):
        yield from player_rows.read(sheet, dictionary, remarks, usual, [*_ROUTINE, *clocks])
