"""Signs that a session's records have a row lost, doubled or mistyped."""

import numpy as np

from infosurf.data.dictionary import Dictionary
from infosurf.data.records import Records
from infosurf.data.seats import Seats
from infosurf.errors import InputError
from infosurf.files.tabular import cases


def check_session(records: Records, seats: Seats, dictionary: Dictionary) -> None:
    """`records` are in the order of their supergames and rounds."""
    _check_rounds(records)
    if dictionary.has_match_form and (records.players[0] != records.players[1]).all():
        _check_mirrors(records, dictionary)
    for at in (
        np.flatnonzero(records.design != records.design[0])[:1] if dictionary.job.game.perception else ()
    ):
        raise InputError(
            f"{records.place(at)}: its design differs from that of {records.place(0)}. "
            "Give it a session of its own."
        )
    _check_players(records, seats, dictionary)


def _check_rounds(records: Records) -> None:
    is_first = np.diff(records.supergame, prepend=0) != 0
    reached = np.where(is_first, 0, np.roll(records.round, 1))
    for at in np.flatnonzero(records.round > reached + 1)[:1]:
        raise InputError(
            f"{records.place(at)}: is of round {records.round[at]}, but round {reached[at] + 1} is missing "
            "for the whole session. Add that round's rows, with blanks for what was not recorded, or number "
            "the rounds 1, 2, 3 and so on."
        )


def _check_mirrors(records: Records, dictionary: Dictionary) -> None:
    """Refuse a file with a row for each player, in which every match would count twice."""
    both = cases(np.tile(records.times, 2), *np.hstack([records.players, records.players[::-1]]))
    mirror = np.array(both.values)[both.codes[len(records) :]]

    def choices(at: int) -> tuple[str, ...]:
        return dictionary.choices(records.point(at), records.outcomes(at))

    mirrored = [
        at
        for at in np.flatnonzero((mirror < len(records)) & (records.players >= 0).all(axis=0)).tolist()
        if all(
            len({own, seen} - {""}) < 2
            for own, seen in zip(choices(at), choices(mirror[at])[::-1], strict=True)
        )
    ]
    if 2 * len(mirrored) > len(records):
        raise InputError(
            f"{records.place(mirrored[0])} and {records.place(mirror[mirrored[0]])}: are one match, seen "
            f"from both sides. Keep only the row in which the {dictionary.roles[0]} player comes first. If "
            "they are two matches, give the players of the two roles different names."
        )


def _check_players(records: Records, seats: Seats, dictionary: Dictionary) -> None:
    """Each player's match is compared with the one that it was in before."""
    job, match, role = dictionary.job, seats.match, seats.role
    # Each role may be numbered 1, 2, ...; otherwise one name is one person.
    opening = records.times[match] == records.times[0]
    names = [set(seats.name[opening & (role == own)].tolist()) for own in range(len(dictionary.roles))]
    by_role = job.protocol.swap == "never" and all(own == names[0] for own in names)
    who = cases(seats.name, role * by_role).codes
    order = who.argsort(kind="stable")
    before = np.empty_like(order)
    before[order] = np.roll(order, 1)
    is_seen = (who[before] == who) & (before < np.arange(len(who)))
    goes_on = is_seen & (records.supergame[match[before]] == records.supergame[match])
    round_ = records.round[match]
    last_round = np.where(goes_on, round_[before], 0)
    faults = {
        "is already in round {round}, at {before}. Correct one, or name a `session` or `supergame`.": (
            goes_on & (last_round == round_)
        ),
        "was {role} at {before}. Roles must stay fixed, unless the job sets `swap`.": (
            is_seen & (role[before] != role) & (job.protocol.swap == "never")
        ),
        "was not in round {last}. Is a name mistyped, or a row missing? If players did join late or sit "
        "rounds out, set `absences = true` in [data].": (last_round != round_ - 1) & (not job.data.absences),
        "was at another design at {before}, and the models remember. Correct one, or give each design a "
        "`supergame` or a `session` of its own.": (
            goes_on & (records.design[match[before]] != records.design[match]) & job.remembers
        ),
    }
    found = np.array([*faults.values()]) & ~records.bots[seats.seat, match]
    for at in np.flatnonzero(found.any(axis=0))[:1]:
        subject = f"its {dictionary.roles[role[at]]} player" if len(dictionary.roles) > 1 else "its player"
        cause = list(faults)[found[:, at].argmax()].format(
            round=round_[at],
            last=round_[at] - 1,
            role=dictionary.roles[role[before[at]]],
            before=records.place(match[before[at]], seats.seat[before[at]]),
        )
        raise InputError(f"{records.place(match[at], seats.seat[at])}: {subject} {cause}")
