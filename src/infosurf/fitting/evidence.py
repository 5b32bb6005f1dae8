"""The likelihood of recorded matches at every parameter point, with the gaps summed out exactly.

A match with a gap is a variable, named by its place, and so is each memory that a gap leaves open, named
(player, place of the match it is held in). Whatever is known goes straight into a sum of logarithms.
"""

import copy
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from infosurf.data.sessions import Played
from infosurf.fitting.network import Network
from infosurf.study.axes import Floats
from infosurf.study.game import NO_CHOICE, Outcomes
from infosurf.study.posterior import log_of
from infosurf.study.table import CACHE_BYTES, Table

_ONE = np.ones(1)
Choice = tuple[int, int, Hashable, int, int]
"""Round, role, memory, situation and action."""


class Evidence:
    """One model at one design. Likelihoods are over the prior's grid, and nature's factor counts."""

    def __init__(self, table: Table) -> None:
        self.table, self.outcomes = table, table.game.outcomes
        self.chances = table.game.chances(table.design)[self.outcomes.world]
        self.moves = np.stack([self.outcomes.situation, self.outcomes.action], axis=-1).tolist()
        self._logs: LRUCache[Choice, Floats] = LRUCache(max(1, CACHE_BYTES // (8 * table.size + 500)))

    def log_likelihood(self, matches: Sequence[Played]) -> Floats:
        """Of one session."""
        return next(self.of_beginnings(matches, [frozenset(range(len(matches)))]))[1]

    def of_beginnings(
        self, matches: Sequence[Played], beginnings: Iterable[frozenset[int]]
    ) -> Iterator[tuple[frozenset[int], Floats]]:
        """Of sets of places in a session, each of which holds whole histories. They share one pass."""
        useful, walk, done = _informative(matches, self.outcomes), _Walk(self), 0
        in_step = {own: sum(at == place for at, place in enumerate(sorted(own))) for own in beginnings}
        for own, count in sorted(in_step.items(), key=lambda item: item[1]):
            walk.add(matches, sorted(useful.intersection(range(done, count))))
            branch, done = walk.copy(), count
            branch.add(matches, sorted(at for at in own & useful if at >= count))
            yield own, self.table.log_over_prior(branch.known + branch.network.log_total())

    def row(self, round_: int, role: int, memory: Hashable, situation: int, action: int) -> Floats:
        return _ONE if situation == NO_CHOICE else self.table.rows(round_, role, memory, situation)[action]

    def log_row(self, choice: Choice) -> Floats:
        if (logs := self._logs.get(choice)) is None:
            logs = self._logs[choice] = log_of(self.row(*choice))
        return logs


class _Last(NamedTuple):
    """A player's latest match: its place, its possible outcomes, and the possible memories before it."""

    at: int
    possible: tuple[int, ...]
    memories: list[Hashable]


class _Walk:
    """A session so far."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.table = evidence, evidence.table
        self.known, self.network = np.zeros(self.table.size), Network(self.table)
        self._last: dict[int, _Last] = {}

    def copy(self) -> "_Walk":
        other = copy.copy(self)
        other.known, other.network, other._last = self.known.copy(), self.network.copy(), dict(self._last)
        return other

    def add(self, matches: Sequence[Played], places: Iterable[int]) -> None:
        certain = []
        for at in places:
            match = matches[at]
            if len(match.possible) == 1:
                certain.append(match.possible[0])
            else:
                self.network.add({at: len(match.possible)}, self._unscored_chances(match))
            for role, player in enumerate(match.players):
                memories = self._memories(role, player, at)
                self._last[player] = _Last(at, match.possible, memories)
                if not match.unscored[role]:
                    self._score(match, at, role, memories)
        self.known += log_of(self.evidence.chances[certain]).sum()

    def _score(self, match: Played, at: int, role: int, memories: list[Hashable]) -> None:
        moves = [self.evidence.moves[role][outcome] for outcome in match.possible]
        choices: list[Choice] = [(match.round, role, memory, s, a) for memory in memories for s, a in moves]
        if len(set(choices)) == 1:
            self.known += self.evidence.log_row(choices[0])
        else:
            self.network.make_room(len(choices) * self.table.size)
            rows = np.stack(np.broadcast_arrays(*(self.evidence.row(*choice) for choice in choices)))
            self.network.add({(match.players[role], at): len(memories), at: len(moves)}, rows)

    def _memories(self, role: int, player: int, at: int) -> list[Hashable]:
        """What the player may remember now. If that is open, it is tied to the player's last match."""
        last = self._last.get(player)
        if last is None:
            return [self.table.start]
        if len(last.memories) == len(last.possible) == 1:
            return [self.table.after(role, last.memories[0], last.possible[0])]
        held, outcomes = np.meshgrid(range(len(last.memories)), last.possible, indexing="ij")
        memories, reached = self.table.advance(role, last.memories, held, outcomes)
        if len(memories) > 1:
            self.network.make_room(reached.size * len(memories), len(memories))
            sizes = {
                (player, last.at): len(last.memories),
                last.at: len(last.possible),
                (player, at): len(memories),
            }
            self.network.add(sizes, (reached[..., None] == np.arange(len(memories))).astype(float))
        return memories

    def _unscored_chances(self, match: Played) -> Floats:
        """Nature's factor. A choice that is neither recorded nor scored takes each action equally often."""
        possible = list(match.possible)
        chances = self.evidence.chances[possible]
        for role, actions in enumerate(self.evidence.outcomes.action[:, possible]):
            if match.unscored[role]:
                chances = chances / np.where(actions == NO_CHOICE, 1, len(set(actions) - {NO_CHOICE}))
        return chances


def _informative(matches: Sequence[Played], outcomes: Outcomes) -> set[int]:
    """All places but those of wholly blank matches that nothing recorded follows, which sum to 1."""
    places, needed = set(), set[int]()
    for at, match in reversed(list(enumerate(matches))):
        if len(match.possible) < len(outcomes) or needed.intersection(match.players):
            places.add(at)
            needed.update(match.players)
    return places
