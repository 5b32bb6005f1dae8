"""From files to the records of each session that counts."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from infosurf.data import match_rows, nodegame, otree, player_rows
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Record, Remarks
from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.tabular import anonymous, as_label, read_sheets

_FORMS = (nodegame, otree, player_rows, match_rows)


def gather(files: Sequence[Where], dictionary: Dictionary, remarks: Remarks) -> list[list[Record]]:
    """Each file may be in any of the forms. A session may go on in another file."""
    expected = f"a row for each player and round, with the columns player, round, {dictionary.of_step[-1]}"
    if dictionary.has_match_form:
        expected = f"an oTree or nodeGame export, or the columns {', '.join(dictionary.usual)}"
    sessions: list[list[Record]] = []
    by_name: dict[str, list[list[Record]]] = defaultdict(list)
    for file in map(Path, files):
        for sheet in read_sheets(
            file, lambda cells: any(f.recognises(cells, dictionary) for f in _FORMS), expected
        ):
            form = next(form for form in _FORMS if form.recognises(sheet.columns, dictionary))
            own: dict[str, list[Record]] = defaultdict(list)
            for record in form.read(sheet, dictionary, remarks):
                own[as_label(record.session)].append(record)
            for name, records in own.items():
                if not _continues(by_name[name], records):
                    by_name[name].append(records)
                    sessions.append(records)
    if not sessions:
        raise InputError(
            f"{', '.join(anonymous(str(file)) for file in files) or 'fit'}: there are no matches to fit."
        )
    return _without_demos(sessions, remarks)


def _without_demos(sessions: list[list[Record]], remarks: Remarks) -> list[list[Record]]:
    real = [records for records in sessions if not records[0].is_demo]
    if not real:
        remarks.note("Every session is a demo session (session.is_demo). They were fitted all the same.")
        return sessions
    for records in (records for records in sessions if records[0].is_demo):
        remarks.left_out["sessions", f"{anonymous(records[0].session)} is a demo session"] += 1
    return real


def _continues(namesakes: list[list[Record]], records: list[Record]) -> bool:
    """Join records to an earlier session of that name if they are other rounds of it. Refuse a copy.

    A copy may have had a few cells corrected.
    """
    for earlier in namesakes:
        before = {(record.time, record.players): record for record in earlier}
        shared = [
            (before[key], record) for record in records if (key := (record.time, record.players)) in before
        ]
        alike = [
            (old, new)
            for old, new in shared
            if old.design == new.design
            and (old.possible == new.possible or {*old.possible} & {*new.possible})
        ]
        if alike and len(alike) >= 0.9 * len(shared):
            old, new = alike[0]
            raise InputError(
                f"{new.place}: repeats {old.place}. Give each session once, or rename one that is different."
            )
    for earlier in namesakes:
        if not {record.time for record in earlier} & {record.time for record in records}:
            earlier += records
            return True
    return False
