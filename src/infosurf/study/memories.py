"""Players' memories under one model, numbered so that many players can learn at once."""

from collections.abc import Hashable, Sequence

import numpy as np

from infosurf.study.axes import Ints
from infosurf.study.numbering import Numbering, PairTable, factorize
from infosurf.study.sessions import Round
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
    """What every player of some sessions remembers."""

    def __init__(self, table: Table, sessions: int, players: int) -> None:
        self._table, self._players, self._known = table, players, _Known(table, [table.start])
        self._held = np.zeros(sessions * players if table.model.has_memory else 0, np.int64)

    @property
    def all(self) -> list[Hashable]:
        return self._known.all.things

    def of(self, session: Ints, players: Ints) -> Ints:
        """Some players' places in `all`."""
        if len(self.all) == 1:
            return np.zeros(players.shape, np.int64)
        return self._held.take(session * self._players + players)

    def learn(self, played: Round) -> None:
        if not self._table.model.has_memory:
            return
        present = played.session * self._players + played.players
        self._held[present] = self._known.after(self._held.take(present), played.views)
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
