"""Players' memories under one model, numbered so that many players can learn at once."""

from collections.abc import Hashable, Sequence

import numpy as np

from infosurf.study.axes import Ints
from infosurf.study.numbering import Numbering, PairTable, factorize
from infosurf.study.table import Table

_KEPT = 2_000


def advance(table: Table, memories: Sequence[Hashable], views: Ints) -> tuple[list[Hashable], Ints]:
    """The memories that follow each of these and each of the rules' `views`, and where each pair leads.

    That has shape (memories, *views.shape). Memories are numbered in the order of their first appearance.
    """
    known = _Known(table, memories)
    held, views = np.broadcast_arrays(np.arange(len(memories)).reshape(-1, *[1] * views.ndim), views)
    reached, firsts, leads = np.unique(known.after(held, views), return_index=True, return_inverse=True)
    order = firsts.argsort()
    return [known.all.things[at] for at in reached[order].tolist()], order.argsort()[leads].reshape(
        held.shape
    )


class Memories:
    """What each of so many players remembers."""

    def __init__(self, table: Table, players: int) -> None:
        self._table, self._known = table, _Known(table, [table.start])
        self._held = np.zeros(players if table.model.has_memory else 0, np.int64)

    @property
    def all(self) -> list[Hashable]:
        return self._known.all.things

    def of(self, players: Ints) -> Ints:
        """Some players' places in `all`."""
        return np.zeros(players.shape, np.int64) if len(self.all) == 1 else self._held.take(players)

    def learn(self, players: Ints, views: Ints) -> None:
        """For a model that has a memory."""
        self._held[players] = self._known.after(self._held.take(players), views)
        if len(self.all) > _KEPT:  # Rich memories seldom recur, so only those that are still held are kept.
            kept, self._held = factorize(self._held, len(self.all))
            self._known = _Known(self._table, [self.all[at] for at in kept.tolist()])


class _Known:
    """The memories met so far, and where each leads."""

    def __init__(self, table: Table, first: Sequence[Hashable]) -> None:
        self._table, self.all = table, Numbering[Hashable](first)
        known = self.all
        self._leads = PairTable(lambda held, view: known.number(table.after(known.things[held], view)))

    def after(self, held: Ints, views: Ints) -> Ints:
        model, view_count = self._table.model, len(self._table.rules.views.things)
        if not model.has_memory:
            return np.zeros_like(held)
        if "memory" not in model.remember.names:
            return self._leads(np.zeros_like(held), views, (1, view_count))
        return self._leads(held, views, (len(self.all.things), view_count))
