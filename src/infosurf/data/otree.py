"""oTree's two exports: one row for each participant (wide), or for each participant and round (per app)."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from infosurf.data.columns import Columns
from infosurf.data.dictionary import Dictionary
from infosurf.data.otree_wide import ROUND, lengthened
from infosurf.data.player_rows import moves_needed
from infosurf.data.records import Records, Remarks
from infosurf.data.rounds import count_from_each_supergame
from infosurf.data.seating import grouped
from infosurf.errors import InputError
from infosurf.files.tabular import Coded, Row, Sheet, cases, fold
from infosurf.study.axes import Ints

_GROUP, _SESSION, _PLAYER = "group.id_in_subsession", "session.code", "participant.code"
_SEAT = "player.id_in_group"
_ROUTINE = re.compile(
    r"participant\.(_.*|mturk_.*|id_in_session|code|label|time_started.*|visited|payoff.*)"
    r"|session\.(mturk_.*|code|label|comment|is_demo)"
    r"|session\.config\.(name|display_name|participation_fee|real_world_currency_per_point|doc|num_demo.*)"
    r"|player\.(id_in_group|role|payoff)|group\.id_in_subsession|subsession\.round_number"
)
_HOMES_OF_A_DESIGN = ("session.config", "session", "subsession", "group")


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return _PLAYER in columns


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Records]:
    by_role = dictionary.has_match_form and "action" not in dictionary.fields
    if ROUND not in sheet.columns:
        sheet = lengthened(sheet, dictionary, remarks)
    columns = _columns(sheet, dictionary, remarks, by_role)
    named = (name for key, name in dictionary.fields.items() if not columns.of.get(key, "").startswith(name))
    sheet.require([_SESSION, ROUND, _GROUP, _SEAT, *named], "Check [data.fields], and export all columns.")
    for key in (key for key in moves_needed(columns) if not columns.of.get(key, _SEAT)):
        raise InputError(
            f"{sheet.name}: is an oTree export, so the job must name its fields. Under [data.fields] add a "
            f'line such as {key} = "player.choice".'
        )
    columns.check()
    timeouts = dictionary.timeouts if by_role else ["timeout"]
    if not any(columns.of[key] for key in timeouts):
        remarks.note(
            "Assumed that no page timed out. oTree would have filled in a default, which counts as a choice "
            f"unless [data] fields names {' and '.join(timeouts)}."
        )
    columns.sheet = sheet = sheet.take(_matched(columns))
    group = _groups(columns)
    if not (own := columns.of["session"]).startswith("session."):  # It divides each of oTree's sessions.
        found = cases(sheet.codes(_SESSION), sheet.codes(own))
        rows = (Row(sheet, at) for at in found.values)
        columns.supply(
            "session", Coded([f"{row.name(_SESSION)} {row.name(own)}" for row in rows], found.codes)
        )
    if not by_role:
        count_from_each_supergame(columns, False)
    if len(sheet):
        yield from grouped(columns, group, _roles(columns), sheet.each(_SEAT, Row.count).array())


def _columns(sheet: Sheet, dictionary: Dictionary, remarks: Remarks, by_role: bool) -> Columns:
    usual = {
        key: [f"{home}.{fold(key)}" for home in _HOMES_OF_A_DESIGN]
        for key in (*dictionary.axes, "rounds", "treatment", "supergame")
    }
    usual |= {key: [f"player.{fold(key)}", f"group.{fold(key)}"] for key in dictionary.steps_of}
    usual |= {"session": [_SESSION], "round": [ROUND], "seat": [_SEAT], "role": ["player.role"]}
    usual |= dict.fromkeys(["player", *dictionary.roles], [_PLAYER])
    usual |= dict.fromkeys(["bot", *dictionary.bots], ["participant._is_bot"])
    keys = dictionary.match_keys if by_role else dictionary.player_keys
    return Columns(sheet, dictionary, remarks, keys, usual, filter(_ROUTINE.fullmatch, sheet.columns))


def _groups(columns: Columns) -> Ints:
    return cases(*map(columns.labels, (_SESSION, ROUND, _GROUP))).codes


def _matched(columns: Columns) -> Ints:
    """The rows, without those of participants who were never matched."""
    sheet, dictionary, group = columns.sheet, columns.dictionary, _groups(columns)
    chose = np.zeros(len(sheet), bool)
    for column, key in columns.choices().items():
        chose |= sheet.each(column, partial(dictionary.has_move, key=key)).array(bool)
    session = cases(columns.labels(_SESSION)).codes
    sizes = np.bincount(group)
    choosers = np.bincount(group, chose)
    size = np.full(session.max() + 1, dictionary.seats)
    for own in range(len(size)) if dictionary.has_sizes else ():
        size[own] = np.bincount(sizes[group[chose & (session == own)]], minlength=1).argmax()
    who, is_full = cases(session, columns.labels(_PLAYER)).codes, sizes[group] == size[session]
    # Whoever was grouped with somebody who took part belongs to the session, even without a choice.
    took_part = np.bincount(who, chose) > 0
    while (joins := is_full & (np.bincount(group, took_part[who]) > 0)[group] & ~took_part[who]).any():
        took_part[who[joins]] = True
    is_odd = (choosers[group] > 0) & (choosers[group] != size[session])
    kept = chose | is_odd | (is_full & took_part[who])
    if unmatched := len(np.unique(who[~kept])):
        columns.remarks.left_out["participants", "in rounds without a partner or a choice"] += unmatched
    return np.flatnonzero(kept)


def _roles(columns: Columns) -> Ints | None:
    """By oTree's role where those are all the game's. Otherwise the order in a group gives them."""
    names = [role.casefold() for role in columns.dictionary.roles]
    found = columns.sheet.each(columns.of.get("role", "player.role"), Row.label)
    if len(names) > 1 and set(found.values) <= set(names):
        return Coded([*map(names.index, found.values)], found.codes).array()
    return None
