"""oTree's wide export, which has one row for each participant, in the shape of its per-app export."""

import re
from collections import defaultdict

import numpy as np

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Remarks
from infosurf.errors import InputError
from infosurf.files.tabular import Coded, Row, Sheet, column_of, fold

ROUND = "subsession.round_number"
_OF_A_ROUND = re.compile(r"(.+)\.(\d+)\.((?:player|group|subsession)\..+)")


def lengthened(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Sheet:
    """A row for each participant and round of the app that has the job's fields."""
    apps: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for column in sheet.columns:
        if found := _OF_A_ROUND.fullmatch(column):
            apps[found[1]][found[2]][found[3]] = column
    rounds = apps[_app(sheet, apps, dictionary)]
    entered = np.zeros((len(sheet), len(rounds)), bool)
    for at, own in enumerate(rounds.values()):
        for column in own.values():
            entered[:, at] |= ~sheet.each(column, Row.is_blank).array(bool)
    if absent := int((~entered.any(axis=1)).sum()):
        remarks.left_out["participants", "never entered the game's app"] += absent
    row, round_ = entered.nonzero()
    cells = {name: own.take(row) for name, own in sheet.cells.items() if not _OF_A_ROUND.fullmatch(name)}
    cells[ROUND] = Coded(list(rounds), round_)
    for name in dict.fromkeys(name for own in rounds.values() for name in own if name != ROUND):
        texts = [sheet.each(own.get(name, ""), Row.text).array(object) for own in rounds.values()]
        cells[name] = column_of(np.array(texts)[round_, row])
    numbers = [f"{n}, round {t}" for n, t in zip(sheet.numbers[row], cells[ROUND].array(object), strict=True)]
    return Sheet(sheet.name, cells, np.array(numbers, object), sheet.spelt, sheet.separator)


def _app(sheet: Sheet, apps: dict[str, dict[str, dict[str, str]]], dictionary: Dictionary) -> str:
    keys = [key for key in dictionary.steps_of if key != "world"]
    fields = [dictionary.fields[key] for key in keys if key in dictionary.fields][:1]
    fields = fields or [f"{home}.{fold(key)}" for key in keys for home in ("player", "group")]
    chosen = dictionary.job.data.app
    found = [
        app
        for app, rounds in apps.items()
        if any(field in own or f"{field}_1" in own for own in rounds.values() for field in fields)
        and app == fold(chosen or app)
    ]
    if len(found) != 1:
        raise InputError(
            f"{sheet.name}: {len(found)} of its apps ({', '.join(apps)}) have the field {fields[0]!r}. "
            "Check [data.fields], and name the app with `app` in [data]."
        )
    return found[0]
