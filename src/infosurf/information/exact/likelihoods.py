"""Every class's multiplicity and likelihoods, one cache-sized slab at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from infosurf.information.exact.counting import Chunk, Counter
from infosurf.information.exact.integrals import Classes, Integrals
from infosurf.information.exact.layout import Layout
from infosurf.information.exact.prepared import Course
from infosurf.information.kernels.counting import finish_paths
from infosurf.information.kernels.stream import TOGETHER, Place
from infosurf.information.kernels.vectors import LANES
from infosurf.information.pieces import Piece
from infosurf.study.axes import Floats, Ints

SLAB_TERMS = 600_000
INTEGRAL_BYTES = 400 << 20


@dataclass(frozen=True, eq=False)
class Slab:
    """Class j has `multiplicity[j]` datasets, and its values at tables[f][:, entries[j, f]].

    Tables have shape (packs, entries, slots, LANES). The classes are padded with multiplicity 0. The
    next slab overwrites the arrays.
    """

    tables: tuple[Floats, ...]
    entries: NDArray[np.uint32]
    multiplicity: Floats

    def values(self, place: Place, design: int) -> Floats:
        family, slot = place
        return self.tables[family][design // LANES, self.entries[:, family], slot, design % LANES]


def places(layout: Layout) -> list[Place]:
    """The family and slot of each model's likelihood, nature's last."""
    return [(family, layout.family[:m].count(family)) for m, family in enumerate(layout.family)]


def slabs(designs: Sequence[Course], piece: Piece, slots: Sequence[int]) -> Iterator[Slab]:
    """Slabs for designs of one layout. `slots` is each family's room, which may exceed its models."""
    for chunk in Counter(designs[0].layout).chunks(piece):
        yield from _chunk_slabs(designs, chunk, slots)


def _chunk_slabs(designs: Sequence[Course], chunk: Chunk, slots: Sequence[int]) -> Iterator[Slab]:
    located, terms = places(designs[0].layout), chunk.terms()
    classes, path_of, last_of = zip(*(Classes.of(chunk, f) for f in range(len(slots))), strict=True)
    needed = int(np.minimum(terms, len(chunk.last[0])).sum())
    integrals = [
        Integrals(
            [design.models[m] for design in designs], classes[family], min(needed, classes[family].size)
        )
        for m, (family, _) in enumerate(located)
    ]
    if (parts := min(len(terms), -(-sum(own.bytes for own in integrals) // INTEGRAL_BYTES))) > 1:
        del integrals
        for k in range(parts):
            yield from _chunk_slabs(
                designs, chunk.lines(len(terms) * k // parts, len(terms) * (k + 1) // parts), slots
            )
        return

    packs, widths = integrals[0].packs, np.array([len(own.lists[-1]) for own in classes])
    finisher, room = Finisher(chunk, last_of), _Room()
    for start, stop in _ranges(terms, 2**31 // widths.max()):
        paths, bases = zip(*(np.unique(own[start:stop], return_inverse=True) for own in path_of), strict=True)
        multiplicity, entries = finisher.finish(
            start, stop, np.column_stack(bases) * widths, terms[start:stop].sum()
        )
        wanted = [
            _wanted(own, width, entries[:, f])
            for f, (own, width) in enumerate(zip(paths, widths, strict=True))
        ]
        tables = tuple(
            room.take(f, (packs, len(wanted[f][2]), count, LANES)) for f, count in enumerate(slots)
        )
        for own, (family, slot) in zip(integrals, located, strict=True):
            own.fill(*wanted[family], tables[family], slot)
        yield Slab(tables, entries, multiplicity)


class Finisher:
    """Lists the classes of a chunk's paths, in arrays that it uses again."""

    def __init__(self, chunk: Chunk, last_of: Sequence[Ints]) -> None:
        self.chunk = chunk
        self.offsets = np.column_stack(last_of).astype(np.uint32)
        self.sums = np.zeros(len(self.offsets))
        self.multiplicity, self.entries = np.empty(0), self.offsets[:0]

    def finish(self, start: int, stop: int, bases: Ints, most: int) -> tuple[Floats, NDArray[np.uint32]]:
        if most + 2 * TOGETHER > len(self.multiplicity):
            self.multiplicity = np.empty(2 * most + 2 * TOGETHER)
            self.entries = np.empty((len(self.multiplicity), self.offsets.shape[1]), np.uint32)
        frontier = self.chunk.frontier
        nodes = frontier.starts[start : stop + 1], frontier.seating, frontier.ways
        outputs = self.sums, self.multiplicity, self.entries
        count = finish_paths(*nodes, self.chunk.endings, bases.astype(np.uint32), self.offsets, *outputs)
        padded = count + -count % TOGETHER + TOGETHER
        self.multiplicity[count:padded], self.entries[count:padded] = 0, self.entries[0]
        return self.multiplicity[:padded], self.entries[:padded]


class _Room:
    """Tables on cache-line boundaries, in memory that is used again: fresh pages cost more than the sums."""

    def __init__(self) -> None:
        self._kept: dict[int, Floats] = {}

    def take(self, key: int, shape: tuple[int, ...]) -> Floats:
        size = int(np.prod(shape))
        if key not in self._kept or len(self._kept[key]) < size:
            fresh = np.empty(size + size // 2 + 8)
            self._kept[key] = fresh[-fresh.ctypes.data % 64 // 8 :]
        return self._kept[key][:size].reshape(shape)


def _ranges(terms: Ints, most_paths: int) -> Iterator[tuple[int, int]]:
    total, start = np.append(0, terms.cumsum()), 0
    while start < len(terms):
        stop = int(np.searchsorted(total, total[start] + SLAB_TERMS, side="right")) - 1
        stop = max(start + 1, min(stop, start + int(most_paths)))
        yield start, stop
        start = stop


def _wanted(paths: Ints, width: int, entries: NDArray[np.uint32]) -> tuple[Ints, Ints, Ints]:
    """The (paths, starts, lasts) to compute. Where few of all pairs occur, `entries` is renumbered."""
    if len(paths) * width <= len(entries):
        return paths, np.arange(len(paths) + 1) * width, np.tile(np.arange(width), len(paths))
    occurring, entries[:] = np.unique(entries, return_inverse=True)
    line, lasts = np.divmod(occurring.astype(np.int64), width)
    return paths, np.searchsorted(line, np.arange(len(paths) + 1)), lasts
