"""Signs that a session's records have a row lost, doubled or mistyped."""

from collections.abc import Sequence
from itertools import groupby

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Record
from infosurf.errors import InputError


def check_session(records: Sequence[Record], dictionary: Dictionary) -> None:
    """`records` are in the order of their supergames and rounds."""
    for _, supergame in groupby(records, lambda record: record.supergame):
        _check_rounds(list(supergame))
    roles = dictionary.roles_of(records[0].design)
    # Each role may be numbered 1, 2, ...; otherwise one name is one person.
    opening = [record.players for record in records if record.time == records[0].time]
    names = [
        {name for own in opening for r, name in zip(roles, own, strict=False) if r == role}
        for role in set(roles)
    ]
    numbered_by_role = dictionary.job.protocol.swap == "never" and all(own == names[0] for own in names)
    if dictionary.has_match_form:
        _check_mirrors(records, dictionary)
    last: dict[tuple[str, str], tuple[str, Record]] = {}
    for record in records:
        if (record.design, record.planned) != (records[0].design, records[0].planned):
            raise InputError(
                f"{record.place}: its design differs from that of {records[0].place}. "
                f"Give it a session of its own."
            )
        for role, player, is_bot in zip(roles, record.players, record.bots, strict=True):
            key = role if numbered_by_role else "", player
            if not is_bot:
                _check_player(role, record, last.get(key), dictionary)
            last[key] = role, record


def _check_rounds(records: Sequence[Record]) -> None:
    reached = 0
    for record in records:
        if record.round > reached + 1:
            raise InputError(
                f"{record.place}: is of round {record.round}, but round {reached + 1} is missing for the "
                "whole session. Add that round's rows, with blanks for what was not recorded, or number the "
                "rounds 1, 2, 3 and so on."
            )
        reached = record.round


def _check_mirrors(records: Sequence[Record], dictionary: Dictionary) -> None:
    """Refuse a file with a row for each player, in which every match would count twice."""
    if any(first == second for first, second in (record.players for record in records)):
        return
    by_players = {(record.time, record.players): record for record in records}
    mirrored = [
        (record, other)
        for record in records
        if (other := by_players.get((record.time, record.players[::-1])))
        and all(
            own == seen or "" in (own, seen)
            for own, seen in zip(
                dictionary.choices(record.design, record.possible),
                dictionary.choices(other.design, other.possible)[::-1],
                strict=True,
            )
        )
    ]
    if 2 * len(mirrored) > len(records):
        record, other = mirrored[0]
        raise InputError(
            f"{record.place} and {other.place}: are one match, seen from both sides. Keep only the row in "
            f"which the {dictionary.roles[0]} player comes first. If they are two matches, give the "
            "players of the two roles different names."
        )


def _check_player(role: str, record: Record, seen: tuple[str, Record] | None, dictionary: Dictionary) -> None:
    """`seen` is the player's last role and match."""
    who = (
        f"{record.place}: its {role} player"
        if len(dictionary.roles) > 1
        else f"{record.place}: one of its players"
    )
    if seen and seen[1].time == record.time:
        raise InputError(f"{who} is already in round {record.round}, at {seen[1].place}. Correct one.")
    if seen and seen[0] != role and dictionary.job.protocol.swap == "never":
        raise InputError(
            f"{who} was {seen[0]} at {seen[1].place}. Roles must stay fixed, unless the job sets `swap`."
        )
    before = seen[1].round if seen and seen[1].supergame == record.supergame else 0
    if before != record.round - 1 and not dictionary.job.data.absences:
        raise InputError(
            f"{who} was not in round {record.round - 1}. Is a name mistyped, or a row missing? If players "
            "did join late or sit rounds out, set `absences = true` in [data]."
        )
