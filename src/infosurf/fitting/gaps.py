"""What unrecorded moves leave open in a session, as factors of a `Network`.

A match with a gap is a variable, named by its place. So is each memory that a gap leaves open, named
(player, place of the match in which it is held).
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from infosurf.data.sessions import Played
from infosurf.fitting.network import Network
from infosurf.study.axes import Floats, Ints
from infosurf.study.memories import advance
from infosurf.study.rules import Rules
from infosurf.study.table import Table


class _Last(NamedTuple):
    """A player's latest match: its place, the possible memories before it, and the view of each outcome."""

    place: int
    memories: list[Hashable]
    views: Ints


class Gaps:
    """Follows the `players` who are ever in a match with a gap. Give it their matches in order."""

    def __init__(self, table: Table, players: set[Hashable]) -> None:
        self.table, self.players, self.network = table, players, Network(table)
        self._last: dict[Hashable, _Last] = {}
        self._views: dict[bytes, Ints] = {}
        turns = table.rules.turns
        self._moves = [np.flatnonzero(turns.is_choice & (turns.seat == seat)) for seat in range(turns.seats)]

    def add(self, place: int, match: Played, possible: Ints) -> list[int]:
        """`possible` has shape (moves, outcomes). Returns the moves that the network now scores."""
        if (outcomes := possible.shape[1]) > 1:
            self.network.add(place, {place: outcomes}, unscored_chances(self.table.rules, match, possible))
        taken, views = [], self._views_of(possible)
        for seat, player in enumerate(match.holders):
            if player not in self.players:
                continue
            memories = self._memories(player, place)
            self._last[player] = _Last(place, memories, views[seat])
            own = [tuple(choices) for choices in possible[self._moves[seat]].T.tolist()]
            if not match.unscored[seat] and own[0] and (len(memories) > 1 or len(set(own)) > 1):
                self.network.make_room(len(memories) * outcomes * self.table.size)
                rows = np.stack(
                    [
                        self.table.joint_row(match.round, memory, choices)
                        for memory in memories
                        for choices in own
                    ]
                )
                self.network.add(place, {(player, place): len(memories), place: outcomes}, rows)
                taken += self._moves[seat].tolist()
        return taken

    def _views_of(self, possible: Ints) -> Ints:
        """Shape (seats, outcomes)."""
        if not self.table.model.has_memory:
            return np.zeros((len(self._moves), 1), np.int64)
        if (key := possible.tobytes()) not in self._views:
            self._views[key] = self.table.rules.learnt(possible)
        return self._views[key]

    def _memories(self, player: Hashable, place: int) -> list[Hashable]:
        """What the player may remember now. If that is open, it is tied to the player's last match."""
        last = self._last.get(player)
        if last is None or not self.table.model.has_memory:
            return [self.table.start]
        if len(last.memories) == len(last.views) == 1:
            return [self.table.after(last.memories[0], last.views[0])]
        memories, reached = advance(self.table, last.memories, last.views)
        if len(memories) > 1:
            self.network.make_room(reached.size * len(memories), len(memories))
            sizes = {
                (player, last.place): len(last.memories),
                last.place: len(last.views),
                (player, place): len(memories),
            }
            self.network.add(place, sizes, (reached[..., None] == np.arange(len(memories))).astype(float))
        return memories


def unscored_chances(rules: Rules, match: Played, possible: Ints) -> Floats:
    """Nature's factor. A choice that is neither recorded nor scored takes each action equally often."""
    chances = rules.chances(possible).prod(axis=0)
    for move in (move for move in rules.turns.choices if match.unscored[rules.turns.seat[move]]):
        if len({moves[move] for moves in match.possible} - {None}) > 1:
            chances = chances / rules.action_counts[rules.question_of(possible[move])]
    return chances
