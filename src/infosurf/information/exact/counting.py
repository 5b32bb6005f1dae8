"""How many datasets fall in each class.

A round's class is how often each family's rows occur in it, and a path is a class for each round so
far. A forward pass follows the players' states along the matching. Paths never merge again, so the
pass goes depth first, in bounded memory, and never holds all classes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from infosurf.information.exact.automaton import ROLES, Layout, TooLarge
from infosurf.information.exact.packing import Packing, as_lists
from infosurf.information.kernels.counting import play_round
from infosurf.information.kernels.keys import distinct, in_order
from infosurf.information.pieces import WHOLE, Piece
from infosurf.study.axes import Floats
from infosurf.study.game import Ints
from infosurf.study.table import factorize

FRONTIER_WORDS = 8_000_000
ROOM_WORDS = 36_000_000
LAST_CLASSES = 1_500_000
"""A chunk spells out at most about so many classes of the last round, at some 400 bytes each."""


@dataclass(frozen=True, eq=False)
class Frontier:
    """Where play can stand after some rounds.

    `classes[round][family]` has shape (classes, 2 × pairs) and lists each class's rows; `paths`
    indexes it. Path p owns the nodes starts[p]:starts[p + 1]. A node is a seating, the states of the
    players about to meet, `seats[seating]` of shape (2, pairs), with the number of ways to it.
    """

    classes: list[list[Ints]]
    paths: Ints
    starts: Ints
    seating: Ints
    seats: Ints
    ways: Floats

    def __len__(self) -> int:
        return len(self.paths)

    def take(self, chosen: Ints) -> "Frontier":
        """Some of the paths, with only the seatings that they need."""
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.append(0, sizes.cumsum())
        nodes = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        used, seating = factorize(self.seating[nodes])
        return Frontier(self.classes, self.paths[chosen], starts, seating, self.seats[used], self.ways[nodes])

    def nodes_beside(self, path: int) -> int:
        """The nodes of all the paths, this one among them, that differ from it in their last round alone."""
        return int(np.diff(self.starts)[(self.paths[:, :-1] == self.paths[path, :-1]).all(axis=1)].sum())

    def place(self, nodes: Fraction) -> Fraction:
        """How many paths, and what share of the next, have so many nodes."""
        path = min(int(np.searchsorted(self.starts, math.floor(nodes), side="right")), len(self)) - 1
        start, stop = self.starts[path : path + 2].tolist()
        return path + (nodes - start) / (stop - start)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Paths through all rounds but the last, and how each of their seatings can end.

    `endings` is a sparse matrix (starts, columns, ways), whose columns index `last[family]`.
    """

    frontier: Frontier
    endings: tuple[Ints, NDArray[np.uint32], Floats]
    last: list[Ints]

    def lines(self, start: int, stop: int) -> "Chunk":
        """A range of the paths, with the same endings."""
        whole = self.frontier
        return replace(
            self,
            frontier=replace(whole, paths=whole.paths[start:stop], starts=whole.starts[start : stop + 1]),
        )

    def terms(self) -> Ints:
        """For each path, how many numbers are added up to finish it: a bound on its classes."""
        starts = self.frontier.starts
        sizes = np.diff(self.endings[0])[self.frontier.seating[starts[0] : starts[-1]]]
        return np.add.reduceat(sizes, starts[:-1] - starts[0])


class Round:
    """One round's keys: the class in the first words, and the players' next states in the others."""

    def __init__(self, layout: Layout, t: int) -> None:
        rounds, pairs = layout.partners.shape
        self.pairs, self.sizes = pairs, layout.sizes[t]
        # Who meets whom does not matter in a separable last round.
        self.any_pairing = layout.separable and t + 2 == rounds
        # The next round's pairs can be put in any order if no later round that matters parts them.
        later = layout.partners[t + 1 : rounds - layout.separable]
        self.any_order = bool((later == later[:1]).all())
        self.states = [int(lead.max()) + 1 for lead in layout.leads[t]]
        self.row_counts = Packing([2 * pairs * (row > 0) for size in self.sizes for row in range(size)])
        self.next_states = Packing(np.repeat(self.states, pairs) - 1)
        tally = Packing([pairs * (state > 0) for count in self.states for state in range(count)])
        self.tallied = self.any_pairing and tally.words <= max(2, self.next_states.words)
        if self.tallied:
            self.next_states = tally
        self.steps = tuple(self._steps(layout, t, role) for role in ROLES)

    def _steps(self, layout: Layout, t: int, role: int) -> Ints:
        """Shape (pairs, states, outcomes, words): what one player's match adds to the key."""
        fields = layout.emits[t][role] + (self.sizes.cumsum() - self.sizes)[:, None, None]
        counted = (self.row_counts.units[fields] * (layout.emits[t][role] > 0)[..., None]).sum(axis=0)
        lead, seats = layout.leads[t][role][..., None], np.arange(self.pairs)
        if self.tallied:
            moved = self.next_states.units[role * self.states[0] + lead[..., 0]] * (lead > 0)
        else:
            if role and t + 1 < len(layout.partners):
                seats = np.argsort(layout.partners[t + 1])[layout.partners[t]]
            moved = self.next_states.units[role * self.pairs + seats][:, None, None] * lead
        parts = [np.broadcast_to(a, (self.pairs, *a.shape[-3:])) for a in (counted, moved)]
        return np.ascontiguousarray(np.concatenate(parts, axis=-1))

    def play(
        self, starts: Ints, seating: Ints, seats: Ints, ways: Floats, words: int
    ) -> tuple[Ints, Ints, Floats]:
        """`play_round` on as many paths as give about `words` of keys and ways, and at least one."""
        size = self.steps[0].shape[-1] + 1
        outcomes = self.steps[0].shape[2]
        room = min(ROOM_WORDS // size, 2 * int(starts[-1] - starts[0]) * outcomes**self.pairs + 1)
        played = play_round(starts, seating, seats, ways, self.steps, words // size, room)
        if len(played[0]) < 2:
            raise TooLarge.because(f"one round of {self.pairs} pairs can go in too many different ways")
        return played

    def counts(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct classes, still packed, and each key's."""
        return distinct(keys[:, : self.row_counts.words])

    def classes(self, packed: Ints, class_of: Ints) -> tuple[list[Ints], Ints]:
        """`counts` as each family's lists of rows, in a fixed order, and each key's class in that order."""
        lists = [[] for _ in self.sizes]  # type: list[list[Ints]]
        for part in np.array_split(packed, 1 + len(packed) * int(self.sizes.sum()) // 2_000_000):
            for own, counts in zip(
                lists, np.hsplit(self.row_counts.unpack(part), self.sizes.cumsum()), strict=False
            ):
                own.append(as_lists(counts, 2 * self.pairs).astype(np.min_scalar_type(self.sizes.max())))
        joint, class_of = in_order(np.hstack([np.vstack(own) for own in lists]), class_of)
        return np.hsplit(joint, len(self.sizes)), class_of

    def seatings(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct seatings for the next round, and each key's."""
        packed, seating = distinct(keys[:, self.row_counts.words :])
        fields = self.next_states.unpack(packed)
        if self.tallied:
            return np.stack([as_lists(c, self.pairs) for c in np.hsplit(fields, self.states[:1])], 1), seating
        seats = fields.reshape(-1, 2, self.pairs)
        if self.any_pairing:
            seats = np.sort(seats)
        elif self.any_order:
            seats = np.stack(
                np.divmod(np.sort(seats[:, 0] * self.states[1] + seats[:, 1]), self.states[1]), 1
            )
        merged, merged_into = distinct(seats.reshape(len(seats), -1))
        return merged.reshape(-1, 2, self.pairs), merged_into[seating]


class Counter:
    """The forward pass for one layout."""

    def __init__(self, layout: Layout) -> None:
        rounds, pairs = layout.partners.shape
        if rounds * pairs * np.log10(layout.outcomes) > 200:
            raise TooLarge.because("there are over 1e200 datasets")
        self.rounds = [Round(layout, t) for t in range(rounds)]
        self._ending_words = 3 * FRONTIER_WORDS
        nobody, seats = np.zeros(1, np.int64), np.zeros((1, 2, pairs), np.int64)
        self.start = Frontier([], np.zeros((1, 0), np.int64), np.arange(2), nobody, seats, np.ones(1))

    def chunks(self, piece: Piece = WHOLE) -> Iterator[Chunk]:
        """The classes of one piece, which may have none."""
        frontier = self._of_format_1(*piece.within)
        if len(frontier):
            ends = (Fraction(len(frontier.ways) * k, piece.of) for k in (piece.k, piece.k + 1))
            yield from self._descend(frontier, *map(frontier.place, ends))

    def is_last(self, frontier: Frontier) -> bool:
        return len(frontier.classes) + 1 == len(self.rounds)

    def _descend(self, frontier: Frontier, low: Fraction, high: Fraction) -> Iterator[Chunk]:
        """The paths from `low` to `high`. Of a path that an end falls inside, that share of what follows it.

        The paths that follow one come in a fixed order, so pieces that meet at an end leave no gap.
        Shares are measured in nodes, which follow the work more closely than paths do.
        """
        if self.is_last(frontier):
            frontier = frontier.take(np.arange(math.ceil(low), math.ceil(high)))
            while len(frontier):
                yield (chunk := self.finish(frontier))
                frontier = frontier.take(np.arange(len(chunk.frontier), len(frontier)))
            return
        while low < high:
            frontier = frontier.take(np.arange(math.floor(low), math.ceil(high)))
            low, high = low % 1, high - math.floor(low)
            reached, done = self.advance(frontier)
            before = low * reached.nodes_beside(0)
            beyond = max(done - high, Fraction(0)) * reached.nodes_beside(-1)
            yield from self._descend(
                reached, reached.place(before), reached.place(len(reached.ways) - beyond)
            )
            low = Fraction(done)

    def _of_format_1(self, k: int, count: int) -> Frontier:
        """Format 1 cut whole paths, from the first round with four for each piece that fit in memory."""
        frontier = self.start
        while len(frontier) < 4 * count and count > 1 and not self.is_last(frontier):
            whole, done = self.advance(frontier)
            if done < len(frontier):
                break
            frontier = whole
        return frontier.take(np.arange(len(frontier) * k // count, len(frontier) * (k + 1) // count))

    def advance(self, frontier: Frontier) -> tuple[Frontier, int]:
        """Play a round from the first paths, as many as fit in memory, and say how many those were."""
        round_ = self.rounds[len(frontier.classes)]
        nodes = frontier.starts, frontier.seating, frontier.seats, frontier.ways
        ends, keys, ways = round_.play(*nodes, FRONTIER_WORDS)
        classes, class_of = round_.classes(*round_.counts(keys))
        seats, seating = round_.seatings(keys)
        parent = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        code, node_of = np.unique(
            (parent * len(classes[0]) + class_of) * len(seats) + seating, return_inverse=True
        )
        path, seating = np.divmod(code, len(seats))
        starts = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
        parent, class_of = np.divmod(path[starts[:-1]], len(classes[0]))
        paths = np.column_stack([frontier.paths[parent], class_of])
        reached = Frontier(
            [*frontier.classes, classes],
            paths,
            starts,
            seating,
            seats,
            np.bincount(node_of, ways).astype(float),
        )
        return reached, len(ends) - 1

    def finish(self, frontier: Frontier) -> Chunk:
        """The last round for the first paths, as many as have endings that fit in memory."""
        while True:
            whole, served, (starts, keys, ways) = self._endings(frontier)
            packed, class_of = self.rounds[-1].counts(keys)
            if len(packed) <= LAST_CLASSES or served == 1:
                break
            # Rich memories lump few endings together, so their chunks must be smaller.
            self._ending_words = int(
                min(self._ending_words, keys.size + len(keys)) * 0.7 * LAST_CLASSES / len(packed)
            )
        last, columns = self.rounds[-1].classes(packed, class_of)
        return Chunk(whole, (starts, columns.astype(np.uint32), ways.copy()), last).lines(0, served)

    def _endings(self, frontier: Frontier) -> tuple[Frontier, int, tuple[Ints, Ints, Floats]]:
        """The frontier with its seatings renumbered, how many paths they serve, and each seating's keys."""
        # Numbering seatings by first use lets the endings that fit serve the first paths.
        used, seating = distinct(frontier.seating[:, None])
        seats, each, last = frontier.seats[used[:, 0]], np.arange(len(used) + 1), self.rounds[-1]
        endings = last.play(each, each, seats, np.ones(len(used)), self._ending_words)
        unserved = np.append(np.flatnonzero(seating >= len(endings[0]) - 1), len(seating))[0]
        if served := int(np.searchsorted(frontier.starts, unserved, side="right")) - 1:
            return replace(frontier, seating=seating, seats=seats), served, endings
        # The first path alone has too many seatings. So it stands as one, with their endings added up.
        endings = last.play(frontier.starts[:2].copy(), frontier.seating, frontier.seats, frontier.ways, 0)
        return replace(frontier, starts=np.arange(2), seating=np.arange(1), ways=np.ones(1)), 1, endings
