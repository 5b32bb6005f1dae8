"""One model's likelihoods for the classes of a chunk, at several designs at once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infosurf.information.exact import groups
from infosurf.information.exact.counting import Chunk
from infosurf.information.exact.groups import Form, Group
from infosurf.information.kernels.expansion import Factored, expand
from infosurf.information.kernels.keys import distinct
from infosurf.information.kernels.products import multiply
from infosurf.information.kernels.vectors import LANES
from infosurf.information.points import Points
from infosurf.information.rows import same_rows
from infosurf.study.axes import Floats, Ints

DIRECT_COST = 5
"""How many multiply-adds of a matrix product take as long as one of a class integrated alone."""
_WORTH_GROUPING = 1e8
_STORING_COST = 500  # Of one integral, in multiply-adds.
_TILE = 256
_ROWS_AT_ONCE = 512


@dataclass(eq=False)
class ModelPoints:
    """One model at one design: its rows of all rounds, and how many belong to each."""

    points: Points
    sizes: Ints

    @cached_property
    def split(self) -> list[Group]:
        return groups.split(self.points, self.sizes)


@dataclass(frozen=True, eq=False)
class Classes:
    """A chunk as one family sees it: `lists[round]` holds its classes' rows, and `paths` its paths."""

    lists: list[Ints]
    paths: Ints

    @classmethod
    def of(cls, chunk: Chunk, family: int) -> tuple["Classes", Ints, Ints]:
        """Also gives the family's path for each of the chunk's, and its last class for each column."""
        joint = [lists[family] for lists in (*chunk.frontier.classes, chunk.last)]
        return cls(joint, chunk.frontier.paths).merged()

    def merged(self, form: Form | None = None) -> tuple["Classes", Ints, Ints]:
        """Keep each class and path once, after renaming the rows by `form`."""
        lists = self.lists
        if form:
            lists = [np.sort(np.array(rows)[own]) for rows, own in zip(form, lists, strict=True)]
        found = [distinct(own) for own in lists]
        paths = np.empty_like(self.paths)
        for t, (_, number) in enumerate(found[:-1]):
            paths[:, t] = number[self.paths[:, t]]
        paths, path_of = distinct(paths)
        return Classes([own for own, _ in found], paths), path_of, found[-1][1]

    @property
    def size(self) -> int:
        return len(self.paths) * len(self.lists[-1])

    def stacked(self, sizes: Ints) -> tuple[Ints, Ints, Ints]:
        """(earlier rounds' lists, paths into them, the last round's lists), in all rounds' row numbers."""
        lists = [own + start for own, start in zip(self.lists, sizes.cumsum() - sizes, strict=True)]
        starts = np.cumsum([0, *map(len, lists[:-1])])
        return np.vstack(lists)[: starts[-1]], self.paths + starts[:-1], lists[-1]


class Integrals:
    """Chooses between matrix products over groups of points and integrating each class alone.

    Matrix products cover every path with every last class. That wins when most such pairs occur, and
    loses for rich memories, where each path has last classes of its own. `needed` bounds how many occur.
    """

    def __init__(self, designs: Sequence[ModelPoints], classes: Classes, needed: int) -> None:
        self.designs, self.classes, self.sizes = designs, classes, designs[0].sizes
        self.packs = -(-len(designs) // LANES)
        points = max(design.points.count for design in designs)
        grouped = classes.size * (points + _STORING_COST) > _WORTH_GROUPING
        self.groups = [d.split if grouped else groups.whole(d.points, d.sizes) for d in designs]
        forms = dict.fromkeys(group.form for own in self.groups for group in own)
        self.reduced = {form: classes.merged(form) for form in forms}
        work = max(sum(self.reduced[g.form][0].size * g.points.count for g in own) for own in self.groups)
        self.direct = work > DIRECT_COST * points * needed or not forms

    @property
    def bytes(self) -> int:
        each = sum(
            reduced.size * self.packs * LANES + len(path_of) for reduced, path_of, _ in self.reduced.values()
        )
        return 0 if self.direct else 8 * each

    def fill(self, paths: Ints, starts: Ints, lasts: Ints, table: Floats, slot: int) -> None:
        """Write the likelihoods that `kernels.expansion.expand` describes."""
        if not self.direct:
            expand(self._factored, paths, starts, lasts, table, slot)
            return
        earlier, places, last = self._stacked
        history = np.repeat(earlier[places[paths]].reshape(len(paths), -1), np.diff(starts), axis=0)
        halves = np.array_split(last[lasts], 2, axis=1)
        table[:, :, slot] = 0
        for at, design in enumerate(self.designs):
            table[at // LANES, :, slot, at % LANES] = design.points.integrate(history, *halves)

    @cached_property
    def _stacked(self) -> tuple[Ints, Ints, Ints]:
        return self.classes.stacked(self.sizes)

    @cached_property
    def _factored(self) -> Factored:
        keyed = [_keyed(own) for own in self.groups]
        keys = list(dict.fromkeys(key for own in keyed for key in own))
        tails = list(dict.fromkeys((form[-1], tail) for form, tail, _ in keys))
        tail = np.array([tails.index((form[-1], number)) for form, number, _ in keys])
        reduced = [self.reduced[form] for form, _, _ in keys]
        stacked = {form: own.stacked(self.sizes) for form, (own, _, _) in self.reduced.items()}
        origins = np.cumsum([0, *(own.size for own, _, _ in reduced)])
        examples = [reduced[g] for g in np.unique(tail, return_index=True)[1]]
        tail_starts = np.cumsum([0, *(len(own.lists[-1]) for own, _, _ in examples)])
        earlier, paths, last = self._stacked
        lines = [
            at + path_of * len(own.lists[-1]) for at, (own, path_of, _) in zip(origins, reduced, strict=False)
        ]
        factored = Factored(
            integrals=np.zeros((self.packs, origins[-1], LANES)),
            lines=np.column_stack(lines),
            paths=paths,
            constants=np.zeros((self.packs, len(keys), len(earlier), LANES)),
            present=np.zeros((self.packs, len(keys)), np.int64),
            tail=tail,
            tail_starts=tail_starts,
            tail_class=np.stack(
                [at + last_of for at, (_, _, last_of) in zip(tail_starts, examples, strict=False)]
            ),
            tail_constants=np.zeros((self.packs, len(tails), len(last), LANES)),
        )
        for at, own in enumerate(keyed):
            pack, lane = divmod(at, LANES)
            for key, group in own.items():
                g, constants = keys.index(key), np.concatenate(group.constants)
                values = integrate_all(group.points, *stacked[group.form])
                factored.integrals[pack, origins[g] : origins[g + 1], lane] = values.ravel()
                factored.constants[pack, g, :, lane] = constants[earlier].prod(axis=1)
                factored.tail_constants[pack, tail[g], :, lane] = constants[last].prod(axis=1)
                factored.present[pack, g] = 1
        return factored


def _keyed(own: Sequence[Group]) -> dict[tuple[Form, int, int], Group]:
    """Name one design's groups (form, tail, copy), so that like groups of other designs line up with them."""
    tails: dict[tuple[int, ...], list[Floats]] = {}
    copies: Counter[tuple[Form, int]] = Counter()
    keyed = {}
    for group in own:
        known = tails.setdefault(group.form[-1], [])
        tail = next((i for i, seen in enumerate(known) if same_rows(seen, group.constants[-1])), len(known))
        known += [group.constants[-1]] * (tail == len(known))
        keyed[group.form, tail, copies[group.form, tail]] = group
        copies[group.form, tail] += 1
    return keyed


def integrate_all(points: Points, earlier: Ints, paths: Ints, last: Ints) -> Floats:
    """L[path, last class] = Σ_θ w · Π F[the path's classes] · F[last class], by matrix products."""
    count = len(points.weights)
    tile = min(count, max(_TILE, (1 << 16) // (len(earlier) + len(paths) + len(last)) // _TILE * _TILE))
    out, ones = np.zeros((len(paths), len(last))), np.ones(count)
    for start in range(0, count, tile):
        width = min(tile, count - start)
        classes, endings = np.empty((len(earlier), width)), np.empty((len(last), width))
        multiply(points.rows, earlier, ones, start, classes)
        multiply(points.rows, last, points.weights, start, endings)
        for line in range(0, len(paths), _ROWS_AT_ONCE):
            some = paths[line : line + _ROWS_AT_ONCE]
            products = np.empty((len(some), width))
            multiply(classes, some, ones, 0, products)
            out[line : line + len(some)] += products @ endings.T
    return out
