"""A session's course at one design: who sits where in each round, and how long supergames last.

Players are numbered seat by seat: at first, player seat × groups + g has that seat in group g.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from infosurf.errors import InputError
from infosurf.study.axes import Ints
from infosurf.study.protocol import Protocol


@dataclass(frozen=True)
class Schedule:
    """`counts` is the number of seats of each role in a group. Rounds count from 0 within a supergame."""

    protocol: Protocol
    counts: Sequence[int]
    groups: int
    rounds: int
    supergames: int
    continuation: float

    def __post_init__(self) -> None:
        if not 0 <= self.continuation <= 1:
            raise InputError(f"continuation = {self.continuation:g} is not a chance. Use 0 to 1.")
        if self.protocol.count == "pairs" and self.seats != 2:
            raise InputError(f"pairs of players do not fill groups of {self.seats}. Give `groups` instead.")
        if self.protocol.swap != "never" and len(self.counts) == 1:
            raise InputError("its players are all alike, so they have no roles to swap. Remove `swap`.")
        if not isinstance(self.protocol.matching, str):
            self._check_listed(np.array(self.protocol.matching))

    @property
    def seats(self) -> int:
        return sum(self.counts)

    @property
    def players(self) -> int:
        return self.seats * self.groups

    @property
    def matches(self) -> int:
        """How many a session has, on average."""
        rounds = sum(self.continuation**played for played in range(self.rounds))
        return math.ceil(self.groups * self.supergames * rounds)

    def seating(self, round_: int) -> Ints:
        """Shape (seats, groups): the player in each seat, apart from any shuffles."""
        matching, seats = self.protocol.matching, np.arange(self.seats)[:, None]
        if isinstance(matching, str):
            shift = seats * round_ if matching == "rotating" else 0
            seating = seats * self.groups + (np.arange(self.groups) + shift) % self.groups
        else:
            seating = np.array(matching[round_]).T
        return self._swapped(seating, round_)

    def cohorts(self, round_: int) -> Ints:
        """For each seat, the cohort that fills it. A cohort's players may take each other's places."""
        if self.protocol.swap == "random":
            return np.zeros(self.seats, np.int64)
        if self.protocol.swap == "never":
            return np.repeat(np.arange(len(self.counts)), self.counts)
        return self._swapped(np.arange(self.seats) // math.gcd(*self.counts), round_)

    def shuffle(self, round_: int, is_first_supergame: bool) -> str:
        """How players change places at random before a round.

        "groups": within their cohorts, into new groups. "seats": within their groups. "": not at all.
        """
        if round_ == 0 and is_first_supergame:
            return ""
        if self.protocol.matching == "random" or (round_ == 0 and self.protocol.matching == "fixed"):
            return "groups" if self.seats > 1 else ""
        return "seats" if self.protocol.swap == "random" else ""

    def lengths(self) -> Iterator[tuple[float, tuple[int, ...]]]:
        """Each way in which the supergames can last, longest first, with its chance. Their order is left out.

        >>> list(Schedule(Protocol("fixed", "never"), [2], 1, 2, 2, 0.5).lengths())
        [(0.25, (2, 2)), (0.5, (2, 1)), (0.25, (1, 1))]
        """
        go_on = self.continuation
        chances = {length: go_on ** (length - 1) * (1 - go_on) for length in range(self.rounds, 0, -1)}
        chances[self.rounds] = go_on ** (self.rounds - 1)
        for lengths in combinations_with_replacement([n for n in chances if chances[n]], self.supergames):
            orders = math.factorial(self.supergames)
            for repeats in Counter(lengths).values():
                orders //= math.factorial(repeats)
            yield orders * math.prod(chances[length] for length in lengths), lengths

    def _swapped(self, by_seat: Ints, round_: int) -> Ints:
        if self.protocol.swap != "alternate":
            return by_seat
        return np.roll(by_seat, round_ * math.gcd(*self.counts), axis=0)

    def _check_listed(self, listed: Ints) -> None:
        rounds, groups, seats = listed.shape
        if (groups, seats) != (self.groups, self.seats) or rounds < self.rounds:
            raise InputError(
                f"it lists a matching for {groups} groups of {seats} and {rounds} rounds, but the design has "
                f"{self.groups} groups of {self.seats} and {self.rounds} rounds. Make them agree."
            )
        roles = np.repeat(np.arange(len(self.counts)), self.counts)
        if (roles[listed // groups] != roles).any():
            raise InputError(
                "a listed matching must keep each player in its role. Number the players role by role, "
                "and list each group in the order of the roles."
            )
