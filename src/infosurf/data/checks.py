"""Signs that a session's records have a row lost, doubled or mistyped."""

from collections.abc import Sequence

from infosurf.data.records import Dictionary, Record
from infosurf.errors import InputError


def check_session(records: Sequence[Record], dictionary: Dictionary) -> None:
    """`records` are in the order of their rounds."""
    _check_rounds(records)
    # Both roles may be numbered 1, 2, ...; otherwise one name is one person.
    opening = [record.players for record in records if record.round == 1]
    numbered_by_role = {pair[0] for pair in opening} == {pair[1] for pair in opening}
    _check_mirrors(records, dictionary)
    last: dict[tuple[int, str], tuple[int, Record]] = {}
    for record in records:
        if (record.design, record.planned) != (records[0].design, records[0].planned):
            raise InputError(
                f"{record.place}: its design differs from that of {records[0].place}. "
                f"Give it a session of its own."
            )
        for role, player in enumerate(record.players):
            key = role if numbered_by_role else 0, player
            if not record.bots[role]:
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
    by_players = {(record.round, record.players): record for record in records}
    mirrored = [
        (record, other)
        for record in records
        if (other := by_players.get((record.round, record.players[::-1])))
        and all(
            own == seen or "" in (own, seen)
            for own, seen in zip(
                dictionary.choices(record.possible), dictionary.choices(other.possible)[::-1], strict=True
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


def _check_player(role: int, record: Record, seen: tuple[int, Record] | None, dictionary: Dictionary) -> None:
    """`seen` is the player's last role and match."""
    who = f"{record.place}: its {dictionary.roles[role]} player"
    if seen and seen[1].round == record.round:
        raise InputError(f"{who} is already in round {record.round}, at {seen[1].place}. Correct one.")
    if seen and seen[0] != role:
        raise InputError(f"{who} was {dictionary.roles[seen[0]]} at {seen[1].place}. Roles must stay fixed.")
    if (seen[1].round if seen else 0) != record.round - 1 and not dictionary.job.data.absences:
        raise InputError(
            f"{who} was not in round {record.round - 1}. Is a name mistyped, or a row missing? If players "
            "did join late or sit rounds out, set `absences = true` in [data]."
        )
