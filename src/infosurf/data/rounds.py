"""Sessions and rounds of a row for each player, where a file counts them in a way of its own."""

import numpy as np

from infosurf.data.columns import Columns
from infosurf.files.tabular import Coded, Row, cases
from infosurf.study.numbering import places_by


def supply_rounds(columns: Columns) -> None:
    """No column is needed for a single round, or where a lone player's order of choices cannot matter."""
    job, owner = columns.dictionary.job, cases(*columns.keys("session", "supergame", "player"))
    is_timeless = columns.dictionary.seats == 1 and not (job.remembers or job.uses("round"))
    if is_timeless or len(owner.values) == len(columns.sheet):
        rounds = np.zeros(len(columns.sheet), np.int64)
        for rows in places_by(owner.codes).values():
            rounds[rows] = np.arange(1, len(rows) + 1)
        columns.supply("round", rounds)
        if np.ptp(counts := np.bincount(owner.codes)):
            columns.remarks.note(
                f"Players have from {counts.min()} to {counts.max()} rows. Is a name mistyped?"
            )


def part_namesakes(columns: Columns) -> None:
    """Where players are numbered anew for each value that divides the fit, those are separate sessions."""
    if not columns.by:
        return
    sheet, when = columns.sheet, columns.keys("session", "supergame", "round", "player")
    if len(cases(*when).values) < len(sheet) == len(cases(*when, columns.labels(columns.by)).values):
        found = cases(when[0], columns.labels(columns.by))
        rows = (Row(sheet, at) for at in found.values)
        names = [f"{row.text(columns.by)} {row.text(columns.of['session'])}".strip() for row in rows]
        columns.supply("session", Coded(names, found.codes))
        columns.remarks.note(
            f"Assumed that players of one name are different people for each {sheet.listed([columns.by])}."
        )


def count_from_each_supergame(columns: Columns, each_alone: bool) -> None:
    """Periods that run on through the supergames, for every player and without a gap, start again in each.

    Supergames begin together, unless the file has `each_alone`, and so may pool sessions.
    """
    if not columns.of["supergame"]:
        return
    sheet, (session, player) = columns.sheet, columns.keys("session", "player")
    supergame, period = (sheet.each(columns.of[key], Row.count).array() for key in ("supergame", "round"))
    order = np.lexsort((period, supergame, player, session))
    goes_on = (np.diff(player[order]) == 0) & (np.diff(session[order]) == 0)
    if np.diff(supergame[order])[goes_on].any() and (np.diff(period[order])[goes_on] == 1).all():
        owner = cases(session, supergame, player if each_alone else session).codes
        first = np.full(len(sheet), period.max())
        np.minimum.at(first, owner, period)
        columns.supply("round", period - first[owner] + 1)
        columns.remarks.note("The periods run on through the supergames, so each was counted from its first.")
