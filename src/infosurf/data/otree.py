"""oTree's two exports: one row for each participant (wide), or for each participant and round (per app)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from infosurf.data.records import Dictionary, Record
from infosurf.errors import InputError
from infosurf.files.tabular import Row, Sheet, fold

_OF_A_ROUND = re.compile(r"(.+)\.(\d+)\.((?:player|group|subsession)\..+)")
_GROUP, _ROUND, _SESSION = "group.id_in_subsession", "subsession.round_number", "session.code"


def recognises(columns: Sequence[str], dictionary: Dictionary) -> bool:
    return "participant.code" in columns


def read(sheet: Sheet, dictionary: Dictionary) -> Iterator[Record]:
    if unnamed := [key for key in dictionary.moves if key not in dictionary.fields]:
        raise InputError(
            f"{sheet.name}: is an oTree export, so the job must name its fields. Under [data.fields] add a "
            f'line such as {unnamed[0]} = "player.choice".'
        )
    if _ROUND not in sheet.columns:
        sheet = _lengthened(sheet, dictionary)
    mapped = [dictionary.column(key) for key in dictionary.fields]
    sheet.require(
        [_SESSION, _ROUND, _GROUP, "player.id_in_group", *mapped],
        "Check [data.fields], and export all columns.",
    )
    groups: dict[tuple[str, int, str], list[Row]] = defaultdict(list)
    for row in sheet.rows:
        groups[row.required(_SESSION), row.count(_ROUND), row.required(_GROUP)].append(row)
    for (_, round_, _), members in groups.items():
        yield _record(round_, _by_role(members, dictionary.roles), dictionary)


def _record(round_: int, pair: Sequence[Row], dictionary: Dictionary) -> Record:
    first, second = pair
    fields = {name: dictionary.fields.get(name, f"session.config.{fold(name)}") for name in dictionary.axes}
    worlds = {dictionary.move(row, "world", dictionary.column("world")) for row in pair} - {None}
    if len(worlds) > 1:
        raise second.fail("its world differs from its partner's. Correct one.")
    moves = [
        dictionary.move(row, key, dictionary.column(key))
        for row, key in zip(pair, dictionary.actions, strict=True)
    ]
    bots = [
        row.flag(dictionary.fields.get(key, "participant._is_bot"))
        for row, key in zip(pair, dictionary.bots, strict=True)
    ]
    late = [row.flag(dictionary.column(key)) for row, key in zip(pair, dictionary.timeouts, strict=True)]
    return Record(
        place=first.place,
        session=first.name(_SESSION),
        design=dictionary.design(
            first, {name: first.number(f) for name, f in fields.items() if not first.is_blank(f)}
        ),
        round=round_,
        players=(first.required("participant.code"), second.required("participant.code")),
        possible=dictionary.possible(second, min(worlds, default=None), *moves),  # type: ignore[type-var]
        bots=(bots[0], bots[1]),
        timeouts=(late[0], late[1]),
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
    return sorted(members, key=lambda row: row.count("player.id_in_group"))


def _lengthened(sheet: Sheet, dictionary: Dictionary) -> Sheet:
    """The wide export, in the shape of the per-app one."""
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
    rows = []
    for row in sheet.rows:
        shared = {column: row.cells.get(column, "") for column in common}
        for number, own in rounds[apps[0]].items():
            cells = {name: row.cells.get(column, "") for name, column in own.items()}
            long = Row(f"{row.place}, round {number}", shared | cells | {_ROUND: number}, row.separator)
            if not all(map(long.is_blank, own)):  # Participants of other sessions never entered this app.
                rows.append(long)
    return Sheet(
        sheet.name, [*common, _ROUND, *(name for own in rounds[apps[0]].values() for name in own)], rows
    )
