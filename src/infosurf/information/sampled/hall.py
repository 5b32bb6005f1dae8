"""The course of many simulated sessions at once."""

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.prior import Luck
from infosurf.study.schedule import Schedule


class Hall:
    """Which supergames of some sessions are still going on, and who sits where in them."""

    def __init__(self, schedule: Schedule, sessions: int, rng: Luck) -> None:
        self._schedule, self._rng, self._shape = schedule, rng, (sessions, schedule.supergames)
        self._lengths = np.full(sessions * schedule.supergames, schedule.rounds)
        if schedule.continuation < 1:
            reaches = schedule.continuation ** np.arange(schedule.rounds)
            self._lengths = np.searchsorted(-reaches, -rng.random(self._shape).ravel())
        self.rounds = int(self._lengths.max())
        self._going = np.arange(len(self._lengths))
        self._shuffled: Ints | None = None
        """Shape (all supergames, players): who stands in for each player of the schedule."""

    def seat(self, round_: int) -> tuple[Ints, Ints]:
        """Each match's session, and its players, of shape (seats, matches)."""
        schedule, self._going = self._schedule, np.flatnonzero(self._lengths > round_)
        session, supergame = np.divmod(self._going, schedule.supergames)
        if how := schedule.shuffle(round_, schedule.supergames == 1):
            self._shuffle(round_, how, stays=(supergame == 0) & (round_ == 0))
        seating = schedule.seating(round_)
        players = (
            seating[:, None]
            if self._shuffled is None
            else self._shuffled[self._going][:, seating].swapaxes(0, 1)
        )
        players = players + supergame[:, None] * schedule.players
        return session.repeat(schedule.groups), players.reshape(schedule.seats, -1)

    def luck(self, each: int) -> Floats:
        """So many uniform numbers for each supergame that is going on."""
        numbers = self._rng.random((*self._shape, each)).reshape(-1, each)
        return numbers if len(self._going) == len(numbers) else numbers[self._going]

    def _shuffle(self, round_: int, how: str, stays: np.ndarray) -> None:
        schedule = self._schedule
        if self._shuffled is None:
            self._shuffled = np.tile(np.arange(schedule.players), (len(self._lengths), 1))
        pools = np.empty(schedule.players, np.int64)
        pools[schedule.seating(round_)] = (
            schedule.cohorts(round_)[:, None] if how == "groups" else np.arange(schedule.groups)
        )
        drawn = (self.luck(schedule.players) + pools).argsort(axis=1)[~stays]
        moving = self._going[~stays, None]
        self._shuffled[moving, pools.argsort(kind="stable")] = self._shuffled[moving, drawn]
