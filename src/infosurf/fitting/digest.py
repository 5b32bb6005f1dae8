"""The digest by which a fit's folder knows its data."""

import hashlib
from collections.abc import Sequence
from functools import cache

from infosurf.data.records import Moves
from infosurf.data.session import REASONS, Session
from infosurf.inference.settings import Setting, Settings
from infosurf.study.outcomes import spread


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def data_digest(settings: Settings, sessions: Sequence[Session]) -> str:
    """Of a text that format 1 fixed. In a game of two roles an outcome stands there as its number."""

    @cache
    def numbers(setting: Setting) -> dict[Moves, int]:
        listed = setting.rules.actions(spread(setting.rules).choices).T.tolist()
        return {tuple(moves): at for at, moves in enumerate(listed)} if settings.job.game.is_two_roles else {}

    def text(session: Session) -> str:
        @cache
        def tail(design: int, possible: int, *unscored: int) -> str:
            known = numbers(settings.of(session.designs[design]))
            outcomes = tuple(known.get(moves, moves) for moves in session.outcomes[possible])
            where = f", {session.designs[design]}" if design else ""
            return f"possible={outcomes}, unscored={tuple(REASONS[at] for at in unscored)}{where}"

        columns = (session.round, session.players.T, session.design, session.possible, session.unscored.T)
        matches = [
            f"Played(round={round_}, players={tuple(players)}, {tail(design, possible, *unscored)})"
            for round_, players, design, possible, unscored in zip(
                *(own.tolist() for own in columns), strict=True
            )
        ]
        listed = ", ".join(matches) + ("," if len(matches) == 1 else "")
        return f"Session(name={session.name!r}, design={session.designs[0]}, matches=({listed}))"

    return digest(f"[{', '.join(map(text, sessions))}]".encode())
