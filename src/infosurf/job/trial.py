"""A short trial of every model, so that a faulty one fails before a long run does."""

from collections import deque
from collections.abc import Sequence

from infosurf.study.table import Table
from infosurf.study.walk import walk

_ROUNDS = 4
_MEMORIES = 12


def try_models(tables: Sequence[Table]) -> None:
    """Ask each model for its choices in the first rounds, with a spread of the memories possible there."""
    game, design = tables[0].game, tables[0].design
    game.chances(design)
    game.matches(design)
    game.partners(design)
    for table in tables:
        for step in walk([table], _ROUNDS, _MEMORIES):
            deque(step.rows([table]), maxlen=0)
