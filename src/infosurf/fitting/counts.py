"""How many choices count in a fit, and how many were left out or summed out."""

from collections.abc import Iterator, Sequence

import numpy as np

from infosurf.data.session import GIVEN, REASONS, SCORED, Session
from infosurf.inference.pieces import informative
from infosurf.inference.settings import Settings


def choice_count(settings: Settings, sessions: Sequence[Session]) -> int:
    """Those that are recorded and scored."""
    count, sessions = 0, [informative(settings, session) for session in sessions]
    for own in settings.matches(sessions):
        counts = own.scored_choices
        for at in np.flatnonzero(own.ways > 1):
            session = sessions[own.session[at]]
            possible = session.outcomes[session.possible[own.place[at]]]
            counts[:, at] &= [len({*taken}) == 1 for taken in zip(*possible, strict=True)]
        count += int(counts.sum())
    return count


def gaps(settings: Settings, sessions: Sequence[Session]) -> Iterator[tuple[str, str, str]]:
    """For each move that does not count as it stands: what it is, why, and what was done."""
    draws = "draws" if settings.job.game.stages else "worlds"
    for session in sessions:
        is_left_out = (session.unscored != SCORED) & (session.unscored != GIVEN)
        for at in np.flatnonzero((session.ways > 1) | is_left_out.any(axis=0)).tolist():
            turns = settings.of(session.designs[session.design[at]]).rules.turns
            possible = session.outcomes[session.possible[at]]
            for move, (_, seat, _) in enumerate(turns.listed):
                taken = {outcome[move] for outcome in possible} - {None}
                if turns.is_choice[move] and taken and is_left_out[seat, at]:
                    yield (
                        "choices",
                        REASONS[session.unscored[seat, at]],
                        "left out, but remembered by the players",
                    )
                elif len(taken) > 1:
                    yield "choices" if turns.is_choice[move] else draws, "not recorded", "summed out"
