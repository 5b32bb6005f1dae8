"""Knife edges: designs at which some action probability jumps under the smallest nudge."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.errors import InputError
from infosurf.study.axes import Design
from infosurf.study.outcomes import spread
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment
from infosurf.study.walk import survey

NUDGE = 1e-6
_MEMORIES = 400
_ROUNDS, _LEARNERS_ROUNDS = 12, 5
"""A learner's memories are dear, and it meets a tie soon or by chance."""


class Examined(NamedTuple):
    """`nudged` are the designs beside this one across a jump. `failure` says why any gave no answer."""

    nudged: list[dict[str, float]]
    failure: str

    @property
    def on_edge(self) -> bool:
        return bool(self.nudged)


def examine(
    tables_at: Callable[[Design], Sequence[Table]], design: Design, briefly: bool = False
) -> Examined:
    """Whether a nudge changes a probability by about as much as a hundredth of the nudge does.

    A slope, however steep, shrinks with the nudge, and a jump does not. Long games are examined in
    their first rounds, on a spread of the memories. A model need not answer off the job's designs.
    `briefly` stops at the first jump.
    """
    tables, jumps, failure = tables_at(design), [], ""
    for near in _nudged(tables[0].treatment, design):
        nearer = {name: value + (near[name] - value) / 100 for name, value in design.items()}
        try:
            change = max(map(_change, tables, tables_at(near)))
            if change > 10 * NUDGE and max(map(_change, tables, tables_at(nearer))) > change / 2:
                jumps.append(near)
        except InputError as error:
            failure = failure or str(error)
        if jumps and briefly:
            break
    return Examined(jumps, failure)


def _nudged(treatment: Treatment, design: Design) -> Iterator[dict[str, float]]:
    """The designs that lie a nudge away along one axis, and at which the game can be played."""
    for name, quantity in treatment.game.quantities.items():
        for near in ({**design, name: design[name] + step} for step in (-NUDGE, NUDGE)):
            with contextlib.suppress(InputError):
                if quantity.allows(near[name]) and name not in dict(treatment.protocol.names):
                    beside = Treatment(treatment.game, treatment.protocol, near)
                    _ = beside.schedule, spread(beside.rules)
                    yield near


def _change(here: Table, there: Table) -> float:
    """The largest difference in an action probability after the same history."""
    own_places, other_places = [table.rules.places(spread(table.rules).choices) for table in (here, there)]
    if here.size != there.size or not np.array_equal(
        own_places, other_places
    ):  # A perceived value or an action has gone.
        return 1.0
    weighted = here.weights() > 0
    return max(
        float(np.abs(own - other).max(where=weighted, initial=0))
        for _, rows in survey([here, there], _LEARNERS_ROUNDS if here.learns else _ROUNDS, _MEMORIES)
        for own, other in rows
    )
