"""The memories that a player can reach, round by round."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.study.axes import Floats
from infosurf.study.table import Table


class Step(NamedTuple):
    """Where one role's players may stand as a round begins.

    Each of `memories` has an entry for each table, all from the same history. `leads` numbers the
    memory that follows each of the last step's and each outcome. If `thinned`, some were left out.
    """

    round: int
    role: int
    memories: list[tuple[Hashable, ...]]
    leads: list[int]
    thinned: bool

    def rows(self, tables: Sequence[Table]) -> Iterator[list[Floats]]:
        """Each table's probabilities, for each memory and situation."""
        for memories in self.memories:
            for situation in range(len(tables[0].game.outcomes.situations[self.role])):
                yield [
                    table.rows(self.round, self.role, memory, situation)
                    for table, memory in zip(tables, memories, strict=True)
                ]


def walk(tables: Sequence[Table], rounds: int, most: int) -> Iterator[Step]:
    """Follow every outcome through the first `rounds`, keeping a seeded choice of `most` memories a round."""
    game = tables[0].game
    for role in range(len(game.roles)):
        step = Step(0, role, [tuple(table.start for table in tables)], [], False)
        yield step
        for round_ in range(1, min(rounds, int(tables[0].design["rounds"]))):
            found: dict[tuple[Hashable, ...], int] = {}
            leads = [
                found.setdefault(_after(tables, role, memories, outcome), len(found))
                for memories in step.memories
                for outcome in range(len(game.outcomes))
            ]
            reached = list(found)
            if thinned := len(reached) > most:
                order = np.random.default_rng(round_).random(len(reached)).argsort()
                reached = [reached[at] for at in order[:most]]
            step = Step(round_, role, reached, leads, thinned)
            yield step


def _after(
    tables: Sequence[Table], role: int, memories: tuple[Hashable, ...], outcome: int
) -> tuple[Hashable, ...]:
    return tuple(table.after(role, memory, outcome) for table, memory in zip(tables, memories, strict=True))
