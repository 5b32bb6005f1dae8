"""Every class's multiplicity and likelihoods, one cache-sized slab at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from infosurf.information.exact.classes import Classes
from infosurf.information.exact.counting import Chunk, Counter
from infosurf.information.exact.integrals import Integrals
from infosurf.information.exact.layout import Layout
from infosurf.information.exact.prepared import Course
from infosurf.information.kernels.counting import copy_endings, finish_paths
from infosurf.information.kernels.keys import Numbers
from infosurf.information.kernels.stream import TOGETHER, Place
from infosurf.information.kernels.vectors import LANES, aligned, lanes_for
from infosurf.information.pieces import Piece
from infosurf.study.axes import Floats, Ints

SLAB_TERMS = 1_200_000
"""Where several vectors of designs share the work on each slab. A single one is quicker with a quarter."""
INTEGRAL_BYTES = 400 << 20


@dataclass(frozen=True, eq=False)
class Slab:
    """Class j has `multiplicity[j]` datasets, and its values at tables[f][:, entries[j, f]].

    Each family f has a table of shape (slots, entries, lanes). A slot holds one of its models or a logarithm,
    an entry is a class as that family sees it, and the lanes hold the `designs`. The classes are padded
    with multiplicity 0. The next slab overwrites the arrays.
    """

    designs: range
    tables: tuple[Floats, ...]
    entries: Numbers
    multiplicity: Floats

    def values(self, place: Place, design: int) -> Floats:
        family, slot = place
        return self.tables[family][slot, self.entries[:, family], design % LANES]


def places(layout: Layout) -> list[Place]:
    """The family and slot of each model's likelihood, nature's last."""
    return [(family, layout.family[:m].count(family)) for m, family in enumerate(layout.family)]


def slabs(designs: Sequence[Course], piece: Piece, slots: Sequence[int], in_order: bool) -> Iterator[Slab]:
    """Slabs for designs of one layout: the same classes for each vector of them in turn.

    `slots` is each family's room, which may exceed its models.
    """
    for chunk in Counter(designs[0].layout, in_order).chunks(piece):
        yield from _chunk_slabs(designs, chunk, slots)


def _chunk_slabs(designs: Sequence[Course], chunk: Chunk, slots: Sequence[int]) -> Iterator[Slab]:
    model_places, sizes = places(designs[0].layout), chunk.sizes()
    classes, path_of = zip(*(Classes.of(chunk, f) for f in range(len(slots))), strict=True)
    needed = int(np.minimum(sizes, chunk.last_of.shape[1]).sum())
    integrals = [
        Integrals([design.models[m] for design in designs], classes[f], min(needed, classes[f].size))
        for m, (f, _) in enumerate(model_places)
    ]
    if (parts := min(len(sizes), -(-sum(own.bytes for own in integrals) // INTEGRAL_BYTES))) > 1:
        del integrals  # They would not fit in memory, so the chunk is taken in parts.
        for start, stop in pairwise(len(sizes) * k // parts for k in range(parts + 1)):
            yield from _chunk_slabs(designs, chunk.between(start, stop), slots)
        return

    # In a family's table, a path's entry for a last class is its number × widths[family] + that class.
    widths = np.array([len(own.lists[-1]) for own in classes])
    lister, room = ClassLister(chunk), _Room(lanes_for(len(designs)))
    terms = SLAB_TERMS if len(designs) > LANES else SLAB_TERMS // 4
    for start, stop in _ranges(sizes, terms, 2**31 // widths.max()):
        paths, numbers = zip(
            *(np.unique(own[start:stop], return_inverse=True) for own in path_of), strict=True
        )
        bases = np.column_stack(numbers) * widths
        multiplicity, entries = lister.finish(start, stop, bases, sizes[start:stop].sum())
        wanted = [_wanted(paths[f], widths[f], entries[:, f]) for f in range(len(slots))]
        tables = tuple(room.table(f, slots[f], len(lasts)) for f, (_, _, lasts) in enumerate(wanted))
        for vector, first in enumerate(range(0, len(designs), LANES)):
            for own, (f, slot) in zip(integrals, model_places, strict=True):
                own.fill(vector, *wanted[f], tables[f][slot])
            yield Slab(range(len(designs))[first : first + LANES], tables, entries, multiplicity)


class ClassLister:
    """Lists the classes of a chunk's paths, in arrays that it uses again."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk, (families, columns) = chunk, chunk.last_of.shape
        self.scratch = np.zeros(columns), np.empty(columns + 1, np.uint32)
        self.multiplicity, self.entries = np.empty(0), np.empty((0, families), np.uint32)

    def finish(self, start: int, stop: int, bases: Ints, most: int) -> tuple[Floats, Numbers]:
        """A `Slab`'s multiplicity and entries for some paths, which have at `most` so many classes.

        `bases` has shape (paths, families), and holds each path's first entry.
        """
        if most + 2 * TOGETHER > len(self.multiplicity):
            self.multiplicity = np.empty(2 * most + 2 * TOGETHER)
            self.entries = np.empty((len(self.multiplicity), self.entries.shape[1]), np.uint32)
        chunk, frontier = self.chunk, self.chunk.frontier
        nodes = frontier.starts[start : stop + 1], frontier.seating, frontier.ways
        entries, outputs = (bases.astype(np.uint32), chunk.last_of), (self.multiplicity, self.entries)
        if chunk.columns is None:
            count = copy_endings(*nodes, (chunk.begins, chunk.ways), *entries, *outputs)
        else:
            endings = chunk.begins, chunk.columns, chunk.ways
            count = finish_paths(*nodes, endings, *entries, self.scratch, *outputs)
        padded = count + -count % TOGETHER + TOGETHER
        self.multiplicity[count:padded], self.entries[count:padded] = 0, self.entries[0]
        return self.multiplicity[:padded], self.entries[:padded]


class _Room:
    """Tables on cache-line boundaries, in memory that is used again: fresh pages cost more than the sums."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self._kept = lanes, dict[int, Floats]()

    def table(self, family: int, slots: int, entries: int) -> Floats:
        """Each slot is whole vectors, and has room for one that begins at its last entry."""
        vectors = math.ceil((entries - 1) * self._lanes / LANES) + 1
        size = slots * vectors * LANES
        if len(self._kept.get(family, ())) < size:
            self._kept[family] = aligned((size + size // 2,))
        return self._kept[family][:size].reshape(slots, -1, self._lanes)


def _ranges(sizes: Ints, most_terms: int, most_paths: int) -> Iterator[tuple[int, int]]:
    """The paths of each slab."""
    total, start = np.append(0, sizes.cumsum()), 0
    while start < len(sizes):
        stop = int(np.searchsorted(total, total[start] + most_terms, side="right")) - 1
        stop = max(start + 1, min(stop, start + int(most_paths)))
        yield start, stop
        start = stop


def _wanted(paths: Ints, width: int, entries: Numbers) -> tuple[Ints, Ints, Ints]:
    """The (paths, starts, lasts) to compute. Where few of all pairs occur, `entries` is renumbered."""
    if len(paths) * width <= len(entries):
        return paths, np.arange(len(paths) + 1) * width, np.tile(np.arange(width), len(paths))
    occurring, entries[:] = np.unique(entries, return_inverse=True)
    line, lasts = np.divmod(occurring.astype(np.int64), width)
    return paths, np.searchsorted(line, np.arange(len(paths) + 1)), lasts
