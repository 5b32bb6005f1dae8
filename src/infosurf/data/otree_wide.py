"""oTree's wide export, which has one row for each participant, in the shape of its per-app export."""

import re
from collections import defaultdict

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Remarks
from infosurf.errors import InputError
from infosurf.files.tabular import Row, Sheet, fold

ROUND = "subsession.round_number"
_OF_A_ROUND = re.compile(r"(.+)\.(\d+)\.((?:player|group|subsession)\..+)")


def lengthened(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Sheet:
    """A row for each participant and round of the app that has the job's fields."""
    rounds: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for column in sheet.columns:
        if found := _OF_A_ROUND.fullmatch(column):
            rounds[found[1]][found[2]][found[3]] = column
    field, chosen = dictionary.column(dictionary.actions[0]), dictionary.job.data.app
    apps = [
        app
        for app, own in rounds.items()
        if any(field in f for f in own.values()) and app == fold(chosen or app)
    ]
    if len(apps) != 1:
        raise InputError(
            f"{sheet.name}: {len(apps)} of its apps ({', '.join(rounds)}) have the field {field!r}. "
            "Check [data.fields], and name the app with `app` in [data]."
        )
    common = [column for column in sheet.columns if not _OF_A_ROUND.fullmatch(column)]
    own_rounds, rows = rounds[apps[0]], []
    for row in sheet.rows:
        shared = {column: row.cells.get(column, "") for column in common}
        entered = {n: own for n, own in own_rounds.items() if not all(map(row.is_blank, own.values()))}
        if not entered:
            remarks.left_out["participants", "never entered the game's app"] += 1
        for number, own in entered.items():
            cells = {name: row.cells.get(column, "") for name, column in own.items()}
            rows.append(Row(f"{row.place}, round {number}", shared | cells | {ROUND: number}, row.separator))
    names = dict.fromkeys([*common, ROUND, *(name for own in own_rounds.values() for name in own)])
    return Sheet(sheet.name, list(names), rows, sheet.spelt)
