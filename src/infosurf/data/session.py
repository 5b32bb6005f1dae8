"""One checked session, without names."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infosurf.data.records import NO_PLAYER, Moves, taken
from infosurf.files.tabular import cases
from infosurf.study.axes import Ints

REASONS = ("", "played with a bot", "a player had met a bot earlier", "made by a time-out", "blank", "given")
SCORED, BOT, MET_BOT, TIMEOUT, BLANK, GIVEN = range(len(REASONS))
"""Whether a seat's choices count. Those that are GIVEN are an unnamed partner's, or belong to another fit."""


class Person(NamedTuple):
    """`label` numbers a session's players in the order of their rows. `place` is that of the first."""

    label: str
    role: str
    place: str


@dataclass(frozen=True, eq=False)
class Session:
    """The last axis of each array runs over matches, in the order of their supergames and rounds, from 0.

    `design` is a place in `designs`, `possible` in `outcomes`, `unscored` in REASONS and `part` in the
    values that divide a fit. `ways` is how many outcomes a record leaves open, or 0 if they are too many to
    list. The arrays from `players` on have shape (seats, matches). Players are places in `people`.
    """

    name: str
    designs: Sequence[dict[str, float]]
    outcomes: Sequence[tuple[Moves, ...]] = field(repr=False)
    people: Sequence[Person]
    design: Ints
    supergame: Ints
    round: Ints
    possible: Ints
    ways: Ints
    players: Ints
    unscored: Ints
    part: Ints

    def __len__(self) -> int:
        return len(self.round)

    @cached_property
    def holders(self) -> Ints:
        """Shape (seats, matches): a number for each memory, which starts again in each supergame.

        An unnamed partner has one for each of the other player's.
        """
        is_unnamed = self.players == NO_PLAYER
        owner = np.where(is_unnamed, self.players.max(axis=0), self.players)
        keys = np.broadcast_arrays(self.supergame, self.design, owner, is_unnamed)
        return cases(*(key.ravel() for key in keys)).codes.reshape(owner.shape)

    def only(self, wanted: np.ndarray) -> "Session":
        """With just the choices that are `wanted`, of shape (seats, matches), and their histories."""
        wanted = wanted & (self.players != NO_PLAYER)
        last = np.full(self.holders.max(initial=0) + 1, -1)
        np.maximum.at(last, self.holders[wanted], np.broadcast_to(self.round, wanted.shape)[wanted])
        own = replace(self, unscored=np.where(wanted, self.unscored, GIVEN))
        return taken(own, np.flatnonzero((last[self.holders] >= self.round).any(axis=0)))
