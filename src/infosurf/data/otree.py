"""oTree's two exports: one row for each participant (wide), or for each participant and round (per app)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from infosurf.data.columns import Columns
from infosurf.data.dictionary import Dictionary
from infosurf.data.otree_wide import ROUND, lengthened
from infosurf.data.records import Record, Remarks
from infosurf.errors import InputError
from infosurf.files.tabular import Row, Sheet, fold

_GROUP, _SESSION, _PLAYER = "group.id_in_subsession", "session.code", "participant.code"
_ROUTINE = re.compile(
    r"participant\.(_.*|mturk_.*|id_in_session|code|label|time_started.*|visited|payoff.*)"
    r"|session\.(mturk_.*|code|label|comment|is_demo)"
    r"|session\.config\.(name|display_name|participation_fee|real_world_currency_per_point|doc|num_demo.*)"
    r"|player\.(id_in_group|role|payoff)|group\.id_in_subsession|subsession\.round_number"
)
_HOMES_OF_A_DESIGN = ("session.config", "session", "subsession", "group")


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return _PLAYER in columns and dictionary.has_match_form


def read(sheet: Sheet, dictionary: Dictionary, remarks: Remarks) -> Iterator[Record]:
    if unnamed := [key for key in dictionary.moves if key not in dictionary.fields]:
        raise InputError(
            f"{sheet.name}: is an oTree export, so the job must name its fields. Under [data.fields] add a "
            f'line such as {unnamed[0]} = "player.choice".'
        )
    if ROUND not in sheet.columns:
        sheet = lengthened(sheet, dictionary, remarks)
    sheet.require(
        [_SESSION, ROUND, _GROUP, "player.id_in_group", *dictionary.fields.values()],
        "Check [data.fields], and export all columns.",
    )
    usual = {
        key: [f"{home}.{fold(key)}" for home in _HOMES_OF_A_DESIGN]
        for key in (*dictionary.axes, "rounds", "treatment")
    }
    usual |= {"session": [_SESSION], "round": [ROUND], **dict.fromkeys(dictionary.roles, [_PLAYER])}
    usual |= dict.fromkeys(dictionary.bots, ["participant._is_bot"])
    columns = Columns(
        sheet, dictionary, remarks, dictionary.match_keys, usual, filter(_ROUTINE.fullmatch, sheet.columns)
    )
    columns.check()
    if not any(columns.of[key] for key in dictionary.timeouts):
        remarks.note(
            "Assumed that no page timed out. oTree would have filled in a default, which counts as a choice "
            f"unless [data] fields names {' and '.join(dictionary.timeouts)}."
        )
    for members in _groups(columns):
        yield _record(_by_role(members, dictionary.roles), columns)


def _groups(columns: Columns) -> list[list[Row]]:
    """Each round's groups, without the participants who were never matched."""
    groups: dict[tuple[str, int, str], list[Row]] = defaultdict(list)
    for row in columns.sheet.rows:
        groups[row.required(_SESSION), row.count(ROUND), row.required(_GROUP)].append(row)
    dictionary = columns.dictionary

    def chose(row: Row) -> bool:
        return any(dictionary.has_move(row, key, columns.of[key]) for key in dictionary.actions)

    def who(row: Row) -> tuple[str, str]:
        return row.label(_SESSION), row.label(_PLAYER)

    # Whoever was paired with somebody who took part belongs to the session, even without a choice.
    took_part = {who(row) for row in columns.sheet.rows if chose(row)}
    pairs = [{*map(who, members)} for members in groups.values() if len(members) == 2]
    while joined := set().union(*(pair for pair in pairs if pair & took_part)) - took_part:
        took_part |= joined
    kept, unmatched = [], set[tuple[str, str]]()
    for members in groups.values():
        playing = list(filter(chose, members))
        if len(members) == 2 and who(members[0]) in took_part or len(playing) not in (0, 2):
            playing = members
        unmatched.update(who(row) for row in members if not any(row is other for other in playing))
        kept += [playing] if playing else []
    if unmatched:
        columns.remarks.left_out["participants", "in rounds without a partner or a choice"] += len(unmatched)
    return kept


def _record(pair: Sequence[Row], columns: Columns) -> Record:
    (first, second), dictionary, of = pair, columns.dictionary, columns.of
    for key in ("session", "round"):
        if first.required(of[key]) != second.required(of[key]):
            raise second.fail(f"its {of[key]} differs from its partner's. Correct one.")
    design, planned = columns.design(pair)
    worlds = {dictionary.move(row, "world", of["world"], design) for row in pair if of["world"]} - {None}
    if len(worlds) > 1:
        raise second.fail("its world differs from its partner's. Correct one.")
    late = columns.flags(pair, dictionary.timeouts)
    moves = [
        dictionary.move(row, key, of[key], design, timed_out)
        for row, key, timed_out in zip(pair, dictionary.actions, late, strict=True)
    ]
    session = first.name(of["session"])
    if not of["session"].startswith("session."):  # A field of a lower level divides each of oTree's sessions.
        session = f"{first.name(_SESSION)} {session}"
    return Record(
        place=first.place,
        session=session,
        design=design,
        planned=planned,
        round=first.count(of["round"]),
        players=(first.required(of[dictionary.roles[0]]), second.required(of[dictionary.roles[1]])),
        possible=dictionary.possible(design, [(worlds.pop() if worlds else None, *moves)], [pair])[0],
        bots=columns.flags(pair, dictionary.bots),
        timeouts=late,
        is_demo=first.flag("session.is_demo"),
    )


def _by_role(members: list[Row], roles: Sequence[str]) -> list[Row]:
    """A group's two rows, by oTree's role where that is one of the game's, and else by their order in it."""
    if len(members) != 2:
        raise members[-1].fail(
            f"its group has {len(members)} rows in this round, not 2. Is a row missing, or there twice?"
        )
    names = [role.casefold() for role in roles]
    if {row.label("player.role") for row in members} == set(names):
        return sorted(members, key=lambda row: names.index(row.label("player.role")))
    if members[0].count("player.id_in_group") == members[1].count("player.id_in_group"):
        raise members[1].fail("it has its partner's id_in_group, so their roles are unknown. Correct one.")
    return sorted(members, key=lambda row: row.count("player.id_in_group"))
