"""The likelihood of recorded matches at every parameter point, with the gaps summed out exactly.

Whatever the gaps leave certain is scored as simulated sessions are. The rest goes into a `Network`.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.data.records import Moves
from infosurf.data.sessions import Played
from infosurf.errors import InputError
from infosurf.fitting.gaps import Gaps
from infosurf.fitting.network import Network
from infosurf.information.likelihood import point_log_likelihoods
from infosurf.study.axes import Floats, Ints
from infosurf.study.outcomes import complete, every_outcome
from infosurf.study.posterior import LOG_ZERO, log_of
from infosurf.study.sessions import Round, Sessions
from infosurf.study.table import Table


class Matches(NamedTuple):
    """Those of a session that bear on its likelihood. The last axis of each array runs over them.

    `place` is each one's in the session. A match with gaps stands in `choices` as one of its outcomes,
    and `scored` leaves out the choices that `network` holds. `log_nature` is 0 for such a match.
    """

    place: Ints
    round: Ints
    players: Ints
    choices: Ints
    scored: np.ndarray
    log_nature: Floats
    network: Network

    def among(self, places: Collection[int]) -> "Matches":
        """Some of them, which must hold whole histories."""
        kept = np.isin(self.place, list(places), kind="table")
        arrays = (array[..., kept] for array in self[:-1])
        return Matches(*arrays, self.network.among(places))  # type: ignore[call-arg, arg-type]


class Evidence:
    """One model at one design. Likelihoods are over the prior's grid, and nature's draws count."""

    def __init__(self, table: Table) -> None:
        self.table, self.rules = table, table.rules
        self._choices: dict[Moves, Ints] = {}

    def matches(self, played: Sequence[Played]) -> Matches:
        """One session, ready to be scored."""
        turns, places = self.rules.turns, self._informative(played)
        played = [played[at] for at in places]
        self._number([moves for match in played for moves in match.possible])
        choices = np.array([self._choices[match.possible[0]] for match in played], np.int64)
        counts = np.array([[not reason for reason in match.unscored] for match in played], bool)
        scored = counts.reshape(-1, turns.seats).T[turns.seat]
        log_nature = log_of(self.rules.chances(choices.reshape(-1, turns.moves))).sum(axis=1)
        gaps = Gaps(self.table, {p for match in played if len(match.possible) > 1 for p in match.players})
        for at, (place, match) in enumerate(zip(places, played, strict=True)):
            if gaps.players.intersection(match.players):
                possible = np.array([self._choices[moves] for moves in match.possible]).T
                scored[gaps.add(place, match, possible), at] = False
                log_nature[at] = 0 if len(match.possible) > 1 else log_nature[at]
        return Matches(
            np.array(places, np.int64),
            np.array([match.round for match in played], np.int64),
            np.array([match.players for match in played], np.int64).reshape(-1, turns.seats).T,
            choices.reshape(-1, turns.moves).T,
            scored,
            log_nature,
            gaps.network,
        )

    def log_likelihoods(self, sessions: Sequence[Matches]) -> Iterator[Floats]:
        """Of each session."""
        for part, sums in point_log_likelihoods(self.table, self._together(sessions)):
            for own, logs in zip(sessions[part], sums, strict=True):
                logs = np.where(logs < LOG_ZERO / 2, -np.inf, logs) + own.log_nature.sum()
                yield self.table.population.log_over_prior(logs + own.network.log_total())

    def _together(self, sessions: Sequence[Matches]) -> Sessions:
        session = np.repeat(np.arange(len(sessions)), [len(own.place) for own in sessions])
        round_, players, choices, scored = (
            np.concatenate([getattr(own, name) for own in sessions], axis=-1)
            for name in ("round", "players", "choices", "scored")
        )
        rounds = [
            Round(self.rules, session[now], players[:, now], choices[:, now], scored[:, now])
            for now in np.split(round_.argsort(kind="stable"), np.bincount(round_).cumsum()[:-1])
        ]
        return Sessions(len(sessions), int(players.max(initial=0)) + 1, rounds)

    def _number(self, outcomes: Sequence[Moves]) -> None:
        if new := [moves for moves in dict.fromkeys(outcomes) if moves not in self._choices]:
            found = complete(self.rules, new, 20_000)
            if found.refused or len(found.record) > len(new):
                raise InputError(
                    "the game's moves change with the size of a session, and these do not fit its own."
                )
            self._choices.update(zip(new, found.choices.T, strict=True))

    def _informative(self, played: Sequence[Played]) -> list[int]:
        """All places but those of wholly blank matches that nothing recorded follows, which sum to 1."""
        most = max(len(match.possible) for match in played)
        every = every_outcome(self.rules, most) if most > 1 else None
        blank = (0,) if every is None else (0, every.shape[1])
        places, needed = [], set[int]()
        for at, match in reversed(list(enumerate(played))):
            if len(match.possible) not in blank or needed.intersection(match.players):
                if not match.possible:
                    raise InputError(
                        f"a match of round {match.round + 1} is wholly blank, and has too many outcomes to "
                        "sum out. Fill it in, or fit only the rounds before it."
                    )
                places.append(at)
                needed.update(match.players)
        return places[::-1]
