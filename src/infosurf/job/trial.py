"""A short trial of the game and every model, so that a faulty one fails before a long run does."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import numpy as np

from infosurf.study.outcomes import spread
from infosurf.study.space import Space
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment
from infosurf.study.walk import survey

_ROUNDS = 4
_MEMORIES = 12
_CORNERS = 16
_MOVES = 300_000
_A_DESIGN = 700
"""Setting a design up takes as long as trying so many moves."""


def try_game(designs: Space, treatment_at: Callable[[int], Treatment], thoroughly: bool) -> None:
    """Play a spread of the outcomes at the grid's corners; `thoroughly`, wherever else that is quick."""
    ends = islice(product(*({0, length - 1} for length in designs.shape)), _CORNERS)
    if designs.is_whole:
        corners = {len(designs) - 1, *(int(np.ravel_multi_index(own, designs.shape)) for own in ends)}
    else:
        corners = {len(designs) - 1, *designs.nearest(np.array([*ends], float).clip(max=1)).tolist()}
    tried = sum(_try_match(treatment_at(at)) for at in sorted(corners, reverse=True))
    for at in _each_value_first(designs) if thoroughly else ():
        if tried > _MOVES:
            return
        if at not in corners:
            tried += _try_match(treatment_at(at)) + _A_DESIGN


def try_models(tables: Sequence[Table]) -> None:
    """Ask each model for its choices in the first rounds, with a spread of the memories possible there."""
    for table in tables:
        for _, rows in survey([table], _ROUNDS, _MEMORIES):
            deque(rows, maxlen=0)


def _try_match(treatment: Treatment) -> int:
    """The number of moves that were tried."""
    _, outcomes = treatment.schedule, spread(treatment.rules).choices
    treatment.rules.payoffs(outcomes)
    treatment.rules.learnt(outcomes)
    return outcomes.size


def _each_value_first(designs: Space) -> Iterator[int]:
    """Designs along a diagonal, which has every value of every axis; then all of them, in a seeded order."""
    diagonal = np.arange(max(designs.shape))[:, None] % designs.shape
    yield from np.ravel_multi_index(tuple(diagonal.T), designs.shape).tolist() if designs.is_whole else ()
    yield from np.random.default_rng(0).permutation(len(designs)).tolist()
