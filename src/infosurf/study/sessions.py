"""What players did in many sessions, round by round. The simulator and the file readers both make these."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.posterior import log_of
from infosurf.study.rules import NO_CHOICE, Rules


@dataclass(frozen=True, eq=False)
class Round:
    """The matches that are the same round of their supergames, ordered by `session`.

    `players` has shape (seats, matches), and numbers them within the session. A player has a new number
    in each supergame, as it has a new memory. `choices` has shape (moves, matches), and so has `scored`,
    which if given says whether each choice counts.
    """

    rules: Rules
    session: Ints
    players: Ints
    choices: Ints
    scored: np.ndarray | None = None

    @cached_property
    def views(self) -> Ints:
        """Shape (seats, matches): what each player learns, as `Rules.learnt` numbers it."""
        return self.rules.learnt(self.choices)

    def counted(self, moves: slice) -> Ints:
        """Some moves' choices, with NO_CHOICE for those that do not count."""
        if self.scored is None:
            return self.choices[moves]
        return np.where(self.scored[moves], self.choices[moves], NO_CHOICE)


class Drawn(NamedTuple):
    """The parameters behind simulated sessions. Each of `values` has shape (sessions, 1 or people).

    For a plain population, `points` has each session's point of its table.
    """

    values: dict[str, Floats]
    points: Ints

    def take(self, chosen: Ints) -> "Drawn":
        return Drawn({name: own[chosen] for name, own in self.values.items()}, self.points[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Drawn"]) -> "Drawn":
        names = [name for name in parts[0].values if all(name in part.values for part in parts)]
        values = {name: np.concatenate([part.values[name] for part in parts]) for name in names}
        return cls(values, np.concatenate([part.points for part in parts]))


@dataclass(frozen=True, eq=False)
class Sessions:
    """`count` sessions. Each has so many `people`, and `players` in all: one for each person and supergame.

    `kept` is for whatever is worked out from them and used again.
    """

    count: int
    people: int
    players: int
    rounds: list[Round]
    drawn: Drawn | None = None
    kept: dict[Any, Any] = field(init=False, default_factory=dict)

    def __len__(self) -> int:
        return self.count

    def present(self, played: Round) -> Ints:
        """A round's players, numbered through all the sessions."""
        return played.session * self.players + played.players

    def person(self, session: Ints, players: Ints) -> Ints:
        """Who some players are, numbered through all the sessions."""
        return session * self.people + players % self.people

    def between(self, start: int, stop: int) -> "Sessions":
        return self.take(np.arange(start, min(stop, self.count)))

    def take(self, chosen: Ints) -> "Sessions":
        """Some sessions, in any order and any number of times."""
        if len(chosen) == self.count and (np.diff(chosen) == 1).all():
            return self
        rounds = []
        for own in self.rounds:
            first, last = np.searchsorted(own.session, [chosen, chosen + 1])
            session = np.repeat(np.arange(len(chosen)), last - first)
            if len(session):
                kept = np.arange(len(session)) + (last - (last - first).cumsum())[session]
                scored = None if own.scored is None else own.scored[:, kept]
                rounds.append(Round(own.rules, session, own.players[:, kept], own.choices[:, kept], scored))
        return Sessions(
            len(chosen), self.people, self.players, rounds, self.drawn and self.drawn.take(chosen)
        )

    @classmethod
    def joined(cls, parts: Sequence["Sessions"]) -> "Sessions":
        """Simulated sessions, one lot after another."""
        starts, rounds = np.cumsum([0, *map(len, parts)]).tolist(), []
        for t in range(max(len(part.rounds) for part in parts)):
            lots = [
                (at, part.rounds[t]) for at, part in zip(starts, parts, strict=False) if t < len(part.rounds)
            ]
            rounds.append(
                replace(
                    lots[0][1],
                    session=np.concatenate([start + own.session for start, own in lots]),
                    players=np.hstack([own.players for _, own in lots]),
                    choices=np.hstack([own.choices for _, own in lots]),
                )
            )
        drawn = Drawn.joined([part.drawn for part in parts if part.drawn])
        return cls(starts[-1], parts[0].people, parts[0].players, rounds, drawn)

    def totals(self, of_matches: Sequence[Floats]) -> Floats:
        """Each session's sum of values, which are given for each round's matches."""
        totals = np.zeros(self.count)
        for own, values in zip(self.rounds, of_matches, strict=True):
            totals += np.bincount(own.session, values, self.count)
        return totals

    def log_nature(self) -> Floats:
        """The logarithm of nature's factor in each session."""
        return self.totals([log_of(own.rules.chances(own.choices)).sum(axis=0) for own in self.rounds])
