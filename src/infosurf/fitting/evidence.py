"""The likelihood of recorded matches at every parameter point, with the gaps summed out exactly.

A match with a gap is a variable, and so is each memory that a gap leaves open. Whatever is known goes
straight into a sum of logarithms.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from cachetools import LRUCache

from infosurf.data.sessions import Played
from infosurf.errors import InputError
from infosurf.fitting.elimination import Factor, log_total, schedule
from infosurf.study.axes import Floats
from infosurf.study.game import NO_CHOICE
from infosurf.study.table import CACHE_BYTES, Table

MAX_MEMORIES = 2_000
MAX_HELD = 200_000_000
MAX_WORK = 20_000_000_000
_ONE = np.ones(1)


class Evidence:
    """One model at one design."""

    def __init__(self, table: Table) -> None:
        self.table, self.outcomes = table, table.game.outcomes
        self._chances = table.game.chances(table.design)[self.outcomes.world]
        self._logs: LRUCache[Hashable, Floats] = LRUCache(max(1, CACHE_BYTES // (8 * table.size + 500)))
        self._moves = list(
            zip(self.outcomes.situation.T.tolist(), self.outcomes.action.T.tolist(), strict=True)
        )

    def log_likelihood(self, matches: Sequence[Played]) -> Floats:
        """Over the prior's grid, for the matches of one session or its first part. Nature's factor counts."""
        known: Counter[tuple[int, int, Hashable, int, int]] = Counter()
        network, nature = _Network(self.table), []
        memories: dict[int, list[Hashable]] = {}
        matches = self._informative(matches)
        last = {player: at for at, match in enumerate(matches) for player in match.players}
        for at, match in enumerate(matches):
            possible = match.possible
            if len(possible) == 1:
                nature.append(self._chances[possible[0]])
            else:
                network.add({at: len(possible)}, self._unscored_chances(match)[:, None])
            for role, player in enumerate(match.players):
                held = memories.setdefault(player, [self.table.start])
                moves = [(self._moves[o][0][role], self._moves[o][1][role]) for o in possible]
                certain = len(held) == len(possible) == 1
                before = network.current(player)
                if match.unscored[role] or all(situation == NO_CHOICE for situation, _ in moves):
                    pass
                elif len(held) == 1 and len(set(moves)) == 1:
                    known[match.round, role, held[0], *moves[0]] += 1
                else:
                    network.make_room(len(held) * len(possible))
                    rows = [self._row(match.round, role, memory, *move) for memory in held for move in moves]
                    network.add({before: len(held), at: len(possible)}, np.stack(np.broadcast_arrays(*rows)))
                if at == last[player]:
                    continue
                if certain:
                    memories[player] = [self.table.after(role, held[0], possible[0])]
                else:
                    indices, outcomes = np.meshgrid(range(len(held)), possible, indexing="ij")
                    memories[player], reached = self.table.advance(role, held, indices, outcomes)
                    network.move_on(player, at, reached, len(memories[player]))
        with np.errstate(divide="ignore"):
            total = network.log_total() + np.log(nature).sum()
            for key, count in known.items():
                if (logs := self._logs.get(key)) is None:
                    logs = self._logs[key] = np.log(self._row(*key))
                total += logs if count == 1 else count * logs
        return self.table.log_over_prior(total)

    def _row(self, round_: int, role: int, memory: Hashable, situation: int, action: int) -> Floats:
        return _ONE if situation == NO_CHOICE else self.table.rows(round_, role, memory, situation)[action]

    def _unscored_chances(self, match: Played) -> Floats:
        """Nature's factor. A choice that is neither recorded nor scored takes each action equally often."""
        possible = list(match.possible)
        chances = self._chances[possible]
        for role, actions in enumerate(self.outcomes.action[:, possible]):
            if match.unscored[role] and len(set(actions)) > 1:
                chances = chances / np.where(actions == NO_CHOICE, 1, len(set(actions) - {NO_CHOICE}))
        return chances

    def _informative(self, matches: Sequence[Played]) -> list[Played]:
        """Without the wholly blank matches that nothing recorded follows. They sum to 1."""
        kept, needed = [], set[int]()
        for match in reversed(matches):
            if len(match.possible) < len(self.outcomes) or needed.intersection(match.players):
                kept.append(match)
                needed.update(match.players)
        return kept[::-1]


class _Network:
    """The factors over open variables: a match, by its place, or a memory, by (player, number)."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.factors: list[Factor] = []
        self.sizes: dict[Hashable, int] = {}
        self._numbers: Counter[int] = Counter()
        self._held = 0

    def current(self, player: int) -> Hashable:
        return player, self._numbers[player]

    def add(self, sizes: dict[Hashable, int], values: Floats) -> None:
        """Variables with one value are left out."""
        open_ = {variable: size for variable, size in sizes.items() if size > 1}
        self.sizes |= open_
        self.factors.append(Factor(tuple(open_), values.reshape(*open_.values(), -1)))

    def move_on(self, player: int, match: int, reached: np.ndarray, count: int) -> None:
        """Tie a player's next memory to the last one and to the match."""
        before = self.current(player)
        self._numbers[player] += 1
        if count > MAX_MEMORIES:
            raise self._too_many()
        if count > 1:
            self.make_room(reached.size * count / self.table.size)
            sizes = {before: len(reached), match: reached.shape[1], self.current(player): count}
            self.add(sizes, (reached[..., None] == np.arange(count)).astype(float))

    def make_room(self, rows: float) -> None:
        self._held += int(rows * self.table.size)
        if self._held > MAX_HELD:
            raise self._too_many()

    def log_total(self) -> Floats:
        steps = schedule([factor.scope for factor in self.factors], self.sizes)
        entries = [step.entries for step in steps]
        if sum(entries) * self.table.size > MAX_WORK or max(entries, default=0) > MAX_HELD // 8:
            raise self._too_many()
        return log_total(self.factors, steps, self.table.size)

    def _too_many(self) -> InputError:
        return InputError(
            f"it has too many unrecorded worlds and choices to sum out exactly for model "
            f"{self.table.model.name}. "
            "Fill some in, fit fewer rounds, or use coarser parameter axes."
        )
