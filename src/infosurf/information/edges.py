"""Knife edges: designs at which some action probability jumps under the smallest nudge."""

from collections.abc import Callable, Sequence

import numpy as np

from infosurf.study.axes import Design
from infosurf.study.game import Game
from infosurf.study.table import Table

NUDGE = 1e-6
_MEMORIES = 400
_ROUNDS = 12


def nudged(game: Game, design: Design, size: float = NUDGE) -> list[dict[str, float]]:
    """The permitted designs that lie `size` away along one axis."""
    return [
        {**design, name: design[name] + step}
        for name, quantity in game.quantities.items()
        for step in (-size, size)
        if quantity.allows(design[name] + step)
    ]


def on_edge(tables_at: Callable[[Design], Sequence[Table]], design: Design) -> bool:
    """Whether a nudge changes a probability by more than a hundredth of the nudge would.

    A slope, however steep, shrinks with the nudge, and a jump does not. Long games are examined in
    their first rounds, on a spread of the memories.
    """
    tables = tables_at(design)
    for near in nudged(tables[0].game, design):
        nearer = {name: value + (near[name] - value) / 100 for name, value in design.items()}
        change = max(map(_change, tables, tables_at(near)))
        if change > 10 * NUDGE and max(map(_change, tables, tables_at(nearer))) > change / 2:
            return True
    return False


def _change(here: Table, there: Table) -> float:
    """The largest difference in an action probability after the same history."""
    if here.size != there.size:  # A perceived value has left its range.
        return 1.0
    outcomes, largest = here.game.outcomes, 0.0
    weighted = here.weights > 0
    for role, situations in enumerate(outcomes.situations):
        pairs = [(here.start, there.start)]
        for round_ in range(min(int(here.design["rounds"]), _ROUNDS)):
            if round_:
                each = range(len(outcomes))
                pairs = list(
                    {(here.after(role, a, o), there.after(role, b, o)): None for a, b in pairs for o in each}
                )
                pairs = pairs[:: 1 + len(pairs) // _MEMORIES]
            for a, b in pairs:
                for situation in range(len(situations)):
                    gap = here.rows(round_, role, a, situation) - there.rows(round_, role, b, situation)
                    largest = max(largest, float((np.abs(gap) * weighted).max()))
    return largest
