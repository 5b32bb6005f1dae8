"""Step 3: how many datasets fall in each class.

A round's class is how often each family's rows occur in it, and a path is a class for each round so
far. A forward pass follows the players' states along the matching. Paths never merge again, so the
pass goes depth first, in bounded memory, and never holds all classes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np

from infosurf.information.exact.layout import Layout
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.exact.rounds import Nodes, Round
from infosurf.information.kernels.keys import Numbers, distinct, in_order
from infosurf.information.pieces import WHOLE, Piece
from infosurf.study.axes import Floats, Ints
from infosurf.study.numbering import factorize

FRONTIER_WORDS = 8_000_000
_MAX_FIRST_SEATINGS = 200_000
_FEW_ENDINGS, _PATHS_TRIED = 100_000, 8
_LUMPING_COST = 20
"""To give an ending its column takes as long as to sum so many classes."""


@dataclass(frozen=True, eq=False)
class Frontier:
    """Where play can stand after some rounds.

    `classes[round][family]` has shape (classes, players) and lists each class's rows; `paths`, of shape
    (paths, rounds, families), indexes it. Path p owns the nodes starts[p]:starts[p + 1]. A node is a seating,
    the states of the players about to meet, `seats[seating]` of shape (seats, groups), with the number of
    ways to it.
    """

    classes: list[list[Ints]]
    paths: Ints
    starts: Ints
    seating: Ints
    seats: Ints
    ways: Floats

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def nodes(self) -> Nodes:
        return self.starts, self.seating, self.seats, self.ways

    def take(self, chosen: Ints) -> "Frontier":
        """Some of the paths, with only the seatings that they need."""
        sizes = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.append(0, sizes.cumsum())
        nodes = np.repeat(self.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
        used, seating = factorize(self.seating[nodes])
        return Frontier(self.classes, self.paths[chosen], starts, seating, self.seats[used], self.ways[nodes])

    def nodes_beside(self, path: int) -> int:
        """The nodes of all the paths, this one among them, that differ from it in their last round alone."""
        return int(np.diff(self.starts)[(self.paths[:, :-1] == self.paths[path, :-1]).all(axis=(1, 2))].sum())

    def place(self, nodes: Fraction) -> Fraction:
        """How many paths, and what share of the next, have so many nodes."""
        path = min(int(np.searchsorted(self.starts, math.floor(nodes), side="right")), len(self)) - 1
        start, stop = self.starts[path : path + 2].tolist()
        return path + (nodes - start) / (stop - start)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Paths through all rounds but the last, and how each of their seatings can end.

    Seating s has the endings begins[s]:begins[s + 1], each in so many `ways`. Equal endings share one of the
    `columns`; without those, each has its own. There, family f has the class last[f][last_of[f, column]].
    """

    frontier: Frontier
    begins: Ints
    ways: Floats
    last: list[Ints]
    last_of: Numbers
    columns: Numbers | None = None

    def between(self, start: int, stop: int) -> "Chunk":
        """A range of the paths, with the same endings."""
        whole = self.frontier
        return replace(
            self,
            frontier=replace(whole, paths=whole.paths[start:stop], starts=whole.starts[start : stop + 1]),
        )

    def sizes(self) -> Ints:
        """For each path, how many numbers are added up to finish it: a bound on its classes."""
        starts = self.frontier.starts
        sizes = np.diff(self.begins)[self.frontier.seating[starts[0] : starts[-1]]]
        return np.add.reduceat(sizes, starts[:-1] - starts[0])

    def gains_by_columns(self) -> bool:
        """Whether enough endings recur within a path, judged by a few. With rich memories they seldom do."""
        classes, cost = float(self.sizes().sum()), _LUMPING_COST * len(self.ways)
        if classes < cost:
            return False
        frontier, found, listed = self.frontier, 0, 0
        for path in np.unique(np.linspace(0, len(frontier) - 1, _PATHS_TRIED).astype(int)):
            lines = frontier.seating[frontier.starts[path] : frontier.starts[path + 1]]
            own = np.hstack([self.last_of[:, self.begins[line] : self.begins[line + 1]] for line in lines])
            found, listed = found + len(distinct(own.T)[0]), listed + own.shape[1]
        return (1 - found / listed) * classes > cost


class Counter:
    """The forward pass for one layout.

    Stored likelihoods need each class once and `in_order`. A sum can take them as is quickest.
    """

    def __init__(self, layout: Layout, in_order: bool = False) -> None:
        self.rounds = [Round(layout, t) for t in range(len(layout.rounds))]
        self._in_order = in_order
        seats, ways = _first_seatings(layout)
        paths = np.zeros((1, 0, layout.sizes.shape[1]), np.int64)
        self.start = Frontier([], paths, np.array([0, len(ways)]), np.arange(len(ways)), seats, ways)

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
            chosen = np.arange(math.ceil(low), math.ceil(high))
            if not self._in_order and frontier.classes:  # Paths that the largest family lumps come together.
                chosen = chosen[np.lexsort(frontier.paths[chosen, ::-1, 0].T)]
            frontier = frontier.take(chosen)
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
        ends, keys, ways = round_.play(frontier.nodes, FRONTIER_WORDS)
        classes, joint, class_of = _jointly(*round_.classes(keys))
        seats, seating = round_.seatings(keys)
        parent = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        code, node_of = np.unique(
            (parent * len(joint) + class_of) * len(seats) + seating, return_inverse=True
        )
        path, seating = np.divmod(code, len(seats))
        starts = np.flatnonzero(np.diff(path, prepend=-1, append=-1))
        parent, class_of = np.divmod(path[starts[:-1]], len(joint))
        paths = np.concatenate([frontier.paths[parent], joint[class_of, None]], axis=1)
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
        whole, served, (begins, keys, ways) = self._endings(frontier)
        chunk = Chunk(whole, begins, ways, *self.rounds[-1].classes(keys)).between(0, served)
        if self._in_order or len(ways) < _FEW_ENDINGS or chunk.gains_by_columns():
            last, joint, columns = _jointly(chunk.last, chunk.last_of)
            return replace(
                chunk, last=last, last_of=joint.T.astype(np.uint32, "C"), columns=columns.astype(np.uint32)
            )
        return chunk

    def _endings(self, frontier: Frontier) -> tuple[Frontier, int, tuple[Ints, Ints, Floats]]:
        """The frontier with its seatings renumbered, how many paths they serve, and each seating's keys."""
        # Numbering seatings by first use lets the endings that fit serve the first paths.
        used, seating = distinct(frontier.seating[:, None])
        seats, each, last = frontier.seats[used[:, 0]], np.arange(len(used) + 1), self.rounds[-1]
        endings = last.play((each, each, seats, np.ones(len(used))), 3 * FRONTIER_WORDS)
        unserved = np.append(np.flatnonzero(seating >= len(endings[0]) - 1), len(seating))[0]
        if served := int(np.searchsorted(frontier.starts, unserved, side="right")) - 1:
            return replace(frontier, seating=seating, seats=seats), served, endings
        # The first path alone has too many seatings. So it stands as one, with their endings added up.
        endings = last.play((frontier.starts[:2].copy(), *frontier.nodes[1:]), 0)
        return replace(frontier, starts=np.arange(2), seating=np.arange(1), ways=np.ones(1)), 1, endings


def _jointly(lists: list[Ints], class_of: Numbers) -> tuple[list[Ints], Ints, Ints]:
    """`Round.classes`, sorted; their combinations, shape (classes, families), sorted too; and each key's."""
    joint, numbers = distinct(class_of.T)
    lists, ranks = map(list, zip(*map(in_order, lists, joint.T), strict=True))
    return lists, *in_order(np.column_stack(ranks), numbers)


def _first_seatings(layout: Layout) -> tuple[Ints, Floats]:
    """The ways in which the players can begin, shape (seatings, seats, groups), and their chances."""
    first, count = layout.rounds[0], len(layout.start_chances)
    if count**first.players.size > _MAX_FIRST_SEATINGS:
        raise TooLarge.because("the players' own parameters have too many combinations")
    drawn = np.array(list(product(range(count), repeat=first.players.size))).reshape(-1, *first.players.shape)
    return layout.starts[first.cohorts[:, None], drawn], layout.start_chances[drawn].prod(axis=(1, 2))
