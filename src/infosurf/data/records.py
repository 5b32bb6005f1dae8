"""Matches as a file has them, and what their reader has to say."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

Moves = tuple[Hashable, ...]
"""One outcome of a match: the action of each of its moves, or None where there is no move."""


@dataclass(frozen=True)
class Record:
    """One match. `players`, `bots` and `timeouts` have an entry for each seat.

    `possible` lists the outcomes that agree with what was recorded. It is empty if nothing was, in a game
    with too many to list. `planned` is the number of rounds that were meant, if the file or `[data]` says.
    """

    place: str
    session: str
    design: tuple[float, ...]
    planned: float | None
    round: int
    players: tuple[str, ...]
    possible: tuple[Moves, ...]
    bots: tuple[bool, ...]
    timeouts: tuple[bool, ...]
    is_demo: bool = False
    supergame: int = 1

    @property
    def time(self) -> tuple[int, int]:
        return self.supergame, self.round


@dataclass
class Remarks:
    """What the reader assumed, in sentences; and how many of (what, why) it left out."""

    notes: list[str] = field(default_factory=list)
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
