"""Matches as files have them, and what their readers have to say."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from infosurf.files.tabular import Row, Sheet
from infosurf.study.axes import Ints
from infosurf.study.numbering import Numbering

Moves = tuple[Hashable, ...]
"""One outcome of a match: the action of each of its moves, or None where there is no move."""
Point = tuple[float, ...]
"""A design as data hold it: a value for each of its axes."""
NO_PLAYER = -1
Arrays = TypeVar("Arrays")


@dataclass
class Lexicon:
    """What the numbers in records stand for.

    A design comes with the rounds that were planned, if those are known. Each entry of `outcomes` lists
    those that agree with a record. It is empty if nothing was recorded, in a game with too many to list.
    """

    sheets: Numbering[Sheet] = field(default_factory=Numbering)
    texts: Numbering[str] = field(default_factory=lambda: Numbering([""]))
    designs: Numbering[tuple[Point, float | None]] = field(default_factory=Numbering)
    outcomes: Numbering[tuple[Moves, ...]] = field(default_factory=Numbering)


@dataclass(frozen=True, eq=False)
class Records:
    """The last axis of each array runs over matches. Those from `row` on have shape (seats, matches).

    `session`, `players` and `part`, the value of the column that divides a fit, are texts of the `lexicon`.
    A seat has NO_PLAYER if the file has only its moves, or if the match has fewer seats than others.
    """

    lexicon: Lexicon
    sheet: Ints
    session: Ints
    design: Ints
    supergame: Ints
    round: Ints
    possible: Ints
    is_demo: np.ndarray
    row: Ints
    players: Ints
    part: Ints
    bots: np.ndarray
    timeouts: np.ndarray

    def __len__(self) -> int:
        return len(self.round)

    @property
    def name(self) -> str:
        """Of the first match's session."""
        return self.lexicon.texts.things[self.session[0]]

    @property
    def times(self) -> Ints:
        """A number for each supergame and round, which rises with them."""
        return (self.supergame << 31) + self.round

    def point(self, at: int) -> Point:
        return self.lexicon.designs.things[self.design[at]][0]

    def outcomes(self, at: int) -> tuple[Moves, ...]:
        return self.lexicon.outcomes.things[self.possible[at]]

    def place(self, at: int, seat: int = 0) -> str:
        return Row(self.lexicon.sheets.things[self.sheet[at]], self.row[seat, at]).place

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        seats = max(len(part.players) for part in parts)

        def padded(name: str, own: np.ndarray) -> np.ndarray:
            if own.ndim == 1 or len(own) == seats:
                return own
            return np.pad(
                own, [(0, seats - len(own)), (0, 0)], constant_values=NO_PLAYER * (name == "players")
            )

        arrays = {
            name: np.concatenate([padded(name, getattr(part, name)) for part in parts], axis=-1)
            for name in _arrays(parts[0])
        }
        return replace(parts[0], **arrays)  # type: ignore[arg-type]


def taken(matches: Arrays, places: np.ndarray) -> Arrays:
    """Some of the matches of a dataclass of arrays."""
    return replace(matches, **{name: own[..., places] for name, own in _arrays(matches).items()})  # type: ignore[type-var]


def _arrays(matches: Any) -> dict[str, np.ndarray]:
    named = ((own.name, getattr(matches, own.name)) for own in fields(matches))
    return {name: value for name, value in named if isinstance(value, np.ndarray)}


@dataclass
class Remarks:
    """What the reader assumed, in sentences; and how many of (what, why) it left out."""

    notes: list[str] = field(default_factory=list)
    left_out: Counter[tuple[str, str]] = field(default_factory=Counter)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
