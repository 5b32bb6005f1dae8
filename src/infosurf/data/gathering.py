"""From files to the records of each session that counts."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from infosurf.data import match_rows, nodegame, otree, player_rows, ztree
from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Records, Remarks, taken
from infosurf.errors import InputError
from infosurf.files.reading import Source, name_of, read_sheets
from infosurf.files.tabular import Coded, Sheet, anonymous, as_label, cases
from infosurf.study.numbering import Numbering, places_by

_FORMS = (nodegame, otree, ztree, player_rows, match_rows)


def gather(sources: Sequence[Source], dictionary: Dictionary, remarks: Remarks) -> list[Records]:
    """Each file may be in any of the forms. A session may go on in another file."""
    expected = f"a row for each player and round, with the columns player, round, {dictionary.of_step[-1]}"
    expected += " (name yours under [data] fields)"
    if dictionary.has_match_form:
        expected = f"an oTree or nodeGame export, or the columns {', '.join(dictionary.usual)}"
    sessions: list[list[Records]] = []
    by_name: dict[str, list[list[Records]]] = defaultdict(list)
    for source in sources:
        for sheet in read_sheets(
            source, lambda cells: any(f.recognises(cells, dictionary) for f in _FORMS), expected
        ):
            for records in _sessions_in(sheet, dictionary, remarks):
                namesakes = by_name[as_label(records.name)]
                if not _continues(namesakes, records):
                    namesakes.append([records])
                    sessions.append(namesakes[-1])
    if not sessions:
        causes = "".join(
            f" Left out: {count} {what} ({why})." for (what, why), count in remarks.left_out.items()
        )
        raise InputError(f"{', '.join(map(name_of, sources)) or 'fit'}: there are no matches to fit.{causes}")
    return _without_demos([*map(Records.joined, sessions)], remarks)


def _sessions_in(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> list[Records]:
    form = next(form for form in _FORMS if form.recognises(sheet.columns, dictionary))
    if not len(sheet) or not (parts := list(form.read(sheet, dictionary, remarks))):
        return []
    records = Records.joined(parts)
    if len(parts) > 1:
        records = taken(records, records.row[0].argsort(kind="stable"))
    found, labels, texts = cases(records.session), Numbering[str](), dictionary.lexicon.texts.things
    session = Coded([labels.number(as_label(texts[records.session[at]])) for at in found.values], found.codes)
    return [taken(records, own) for own in places_by(session.array()).values()]


def _without_demos(sessions: list[Records], remarks: Remarks) -> list[Records]:
    real = [records for records in sessions if not records.is_demo[0]]
    if not real:
        remarks.note("Every session is a demo session (session.is_demo). They were fitted all the same.")
        return sessions
    for records in (records for records in sessions if records.is_demo[0]):
        remarks.left_out["sessions", f"{anonymous(records.name)} is a demo session"] += 1
    return real


def _continues(namesakes: list[list[Records]], records: Records) -> bool:
    """Join records to an earlier session of that name if they are other rounds of it. Refuse a copy.

    A copy may have had a few cells corrected.
    """
    for parts in namesakes:
        both = Records.joined([*parts, records])
        found, start = cases(both.times, *both.players), len(both) - len(records)
        shared = [(found.values[code], at) for at, code in enumerate(found.codes.tolist()) if at >= start]
        shared = [(old, new) for old, new in shared if old < start]
        alike = [
            (old, new)
            for old, new in shared
            if both.point(old) == both.point(new)
            and (both.possible[old] == both.possible[new] or {*both.outcomes(old)} & {*both.outcomes(new)})
        ]
        if alike and len(alike) >= 0.9 * len(shared):
            old, new = map(both.place, alike[0])
            raise InputError(
                f"{new}: repeats {old}. Give each session once, or rename one that is different."
            )
    for parts in namesakes:
        if not any(np.isin(part.times, records.times).any() for part in parts):
            parts.append(records)
            return True
    return False
