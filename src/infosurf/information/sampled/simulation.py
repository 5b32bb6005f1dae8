"""Playing the game under a model."""

import math
import zlib
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from infosurf.study.axes import Design, Floats
from infosurf.study.game import Ints
from infosurf.study.prior import Luck
from infosurf.study.table import Table, factorize

_MATCHES_AT_ONCE = 2_000_000
_SAMPLES_AT_ONCE = 20_000
_ROW_BYTES = 32 << 20


def random_stream(seed: int, design: Design, *labels: object) -> np.random.Generator:
    """Random numbers that belong to the seed, the design and the labels, never to a worker or block."""
    return np.random.default_rng(_seeds(seed, design, *labels))


def _seeds(seed: int, design: Design, *labels: object) -> list[int]:
    words = [*(f"{name}={value:.12g}" for name, value in sorted(design.items())), *map(str, labels)]
    return [seed, *(zlib.crc32(word.encode()) for word in words)]


def batches(design: Design, samples: int) -> Iterator[int]:
    """Sizes that add up to `samples`, each small enough to simulate at once."""
    most = max(1, min(_SAMPLES_AT_ONCE, _MATCHES_AT_ONCE // int(design["pairs"] * design["rounds"])))
    return (min(most, samples - done) for done in range(0, samples, most))


def numbered_sessions(table: Table, seed: int, stage: range, share: range) -> Iterator[tuple[int, Ints]]:
    """The sessions numbered `share`, in batches, each with the number of its first.

    A session is the same in any share of its `stage`: the stream skips the numbers of the others.
    """
    start, draws = stage.start, table.draws + 3 * int(table.design["pairs"] * table.design["rounds"])
    for size in batches(table.design, len(stage)):
        wanted = range(max(start, share.start), min(start + size, share.stop))
        if wanted:
            stream = np.random.PCG64(_seeds(seed, table.design, table.model.name)).advance(start * draws)
            luck = _SomeSessions(stream, wanted.start - start, start + size - wanted.stop)
            yield wanted.start, simulate(table, table.draw(luck, len(wanted)), luck)
        start += size


class _SomeSessions:
    """Draws arrays with a line for each session, skipping the lines of the sessions `before` and `after`."""

    def __init__(self, stream: np.random.PCG64, before: int, after: int) -> None:
        self._stream, self._before, self._after = stream, before, after

    def random(self, size: tuple[int, ...]) -> Floats:
        numbers = np.random.Generator(self._stream.advance(self._before * math.prod(size[1:]))).random(size)
        self._stream.advance(self._after * math.prod(size[1:]))
        return numbers


class Players:
    """The memories of both roles in many sessions at once, round by round."""

    def __init__(self, table: Table, sessions: int) -> None:
        self.table, self.partners = table, table.game.partners(table.design)
        self.round = 0
        self.memories: list[list[Hashable]] = [[table.start], [table.start]]
        self._held = [np.zeros((sessions, self.partners.shape[1]), np.int64) for _ in range(2)]

    def held(self, role: int) -> Ints:
        """Shape (sessions, matches): the place in `memories[role]` of whoever plays each match now."""
        return self._held[role][:, self.partners[self.round]] if role else self._held[role]

    def remember(self, outcomes: Ints) -> None:
        """End the round."""
        if self.table.model.has_memory and self.round + 1 < len(self.partners):
            for role, memories in enumerate(self.memories):
                self.memories[role], held = self.table.advance(role, memories, self.held(role), outcomes)
                self._held[role] = held[:, np.argsort(self.partners[self.round])] if role else held
        self.round += 1

    def positions(self, role: int, situations: Ints) -> tuple[Sequence[tuple[Hashable, int]], Ints]:
        """The distinct (memory, situation) among the players, and each player's. NO_CHOICE may be one."""
        span = len(self.table.game.outcomes.situations[role]) + 1
        codes, code_of = factorize(self.held(role) * span + (situations + 1))
        return [(self.memories[role][code // span], code % span - 1) for code in codes.tolist()], code_of


def simulate(table: Table, points: Ints, rng: Luck) -> Ints:
    """One session at each of the table's parameter `points`: outcomes of shape (sessions, rounds, pairs)."""
    outcomes, players = table.game.outcomes, Players(table, len(points))
    rounds, pairs = players.partners.shape
    bounds = table.game.chances(table.design).cumsum()[:-1]
    played = np.empty((rounds, len(points), pairs), np.int64)
    for round_ in played:
        luck = [rng.random(round_.shape) for _ in range(3)]
        world = sum((luck[0] >= bound for bound in bounds), np.zeros_like(round_))
        first = _choose(players, 0, outcomes.situation[0][outcomes.number[:, 0, 0]][world], points, luck[1])
        begun = world * outcomes.number.shape[1] + first
        second = _choose(
            players, 1, outcomes.situation[1][outcomes.number[..., 0].ravel()][begun], points, luck[2]
        )
        round_[:] = outcomes.number.ravel()[begun * outcomes.number.shape[2] + second]
        players.remember(round_)
    return played.swapaxes(0, 1)


def _choose(players: Players, role: int, situations: Ints, points: Ints, luck: np.ndarray) -> Ints:
    table = players.table
    positions, position_of = players.positions(role, situations)
    count = len(table.game.roles[role].actions)
    actions, most = np.zeros_like(situations), max(1, _ROW_BYTES // (8 * count * table.size))
    for start in range(0, len(positions), most):
        some = positions[start : start + most]
        bounds = np.ones((count - 1, len(some), table.size))
        for at, (memory, situation) in enumerate(some):
            if situation >= 0:
                bounds[:, at] = table.rows(players.round, role, memory, situation)[:-1]
        here = ... if len(some) == len(positions) else (position_of >= start) & (position_of < start + most)
        places, left = ((position_of - start) * table.size + points[:, None])[here], luck[here]
        for chance in bounds:
            left = left - chance.ravel()[places]
            actions[here] += left >= 0
    return actions
