"""Step 4 by matrix products: each region's few integrals, laid out for `kernels.expansion`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.information.exact.classes import Classes
from infosurf.information.exact.regions import Form, Region
from infosurf.information.kernels.expansion import ByRegion
from infosurf.information.kernels.products import multiply
from infosurf.information.kernels.vectors import LANES, aligned
from infosurf.information.points import Points
from infosurf.information.rows import same_rows
from infosurf.study.axes import Floats, Ints

_TILE = 256
_AT_ONCE = 512
Merged = tuple[Classes, Ints, Ints]
"""What `Classes.merged` gives."""


class _Name(NamedTuple):
    """Like regions of different designs have the same name, and so share a vector.

    `variant` tells apart those whose last rounds have one form, but other constants. `copy` counts the rest.
    """

    form: Form
    variant: int
    copy: int

    @property
    def ending(self) -> tuple[tuple[int, ...], int]:
        return self.form[-1], self.variant


def by_region(
    regions: Sequence[Sequence[Region]], classes: Classes, merged: Mapping[Form, Merged], sizes: Ints
) -> ByRegion:
    """`regions` has a list for each design, and `merged` the `classes` as each form sees them."""
    named = [_named(own) for own in regions]
    names = list(dict.fromkeys(name for own in named for name in own))
    endings = {name.ending: merged[name.form] for name in names}  # Any region of an ending can stand for it.
    ending_of = np.array([list(endings).index(name.ending) for name in names])
    ending_starts = np.cumsum([0, *(len(own.lists[-1]) for own, _, _ in endings.values())])
    starts = np.cumsum([0, *(merged[name.form][0].size for name in names)])
    first_of_path = [path_of * len(own.lists[-1]) for own, path_of, _ in (merged[n.form] for n in names)]

    vectors, (earlier, paths, last) = -(-len(regions) // LANES), classes.stacked(sizes)
    found = ByRegion(
        integrals=np.zeros((vectors, starts[-1] + LANES, min(len(regions), LANES))),
        path_starts=np.column_stack(first_of_path) + starts[:-1],
        paths=paths,
        constants=np.zeros((vectors, len(names), len(earlier), LANES)),
        present=np.zeros((vectors, len(names)), np.int64),
        ending=ending_of,
        ending_starts=ending_starts,
        ending_class=np.column_stack([last_of for _, _, last_of in endings.values()]) + ending_starts[:-1],
        ending_constants=np.zeros((vectors, len(last), len(endings), LANES)),
    )
    stacked = {form: own.stacked(sizes) for form, (own, _, _) in merged.items()}
    first_design = {region: design for design in range(len(regions))[::-1] for region in regions[design]}
    for design, own in enumerate(named):
        vector, lane = divmod(design, LANES)
        for name, region in own.items():
            at, constants = names.index(name), np.concatenate(region.constants)
            values, first = found.integrals[:, starts[at] : starts[at + 1]], first_design[region]
            if first < design:
                values[vector, :, lane] = values[first // LANES, :, first % LANES]
            else:
                values[vector, :, lane] = _integrate_all(region.points, *stacked[region.form]).ravel()
            found.constants[vector, at, :, lane] = constants[earlier].prod(axis=1)
            found.ending_constants[vector, :, ending_of[at], lane] = constants[last].prod(axis=1)
            found.present[vector, at] = 1
    return found


def _named(regions: Sequence[Region]) -> dict[_Name, Region]:
    variants: dict[tuple[int, ...], list[Floats]] = {}
    copies, named = Counter[tuple[Form, int]](), {}
    for region in regions:
        known, constants = variants.setdefault(region.form[-1], []), region.constants[-1]
        variant = next((at for at, seen in enumerate(known) if same_rows(seen, constants)), len(known))
        if variant == len(known):
            known.append(constants)
        named[_Name(region.form, variant, copies[region.form, variant])] = region
        copies[region.form, variant] += 1
    return named


def _integrate_all(points: Points, earlier: Ints, paths: Ints, last: Ints) -> Floats:
    """L[path, last class] = Σ_θ w · Π F[the path's classes] · F[last class], by matrix products.

    The arguments are those of `Classes.stacked`, and F is the product of a class's rows.
    """
    count = len(points.weights)
    lines = len(earlier) + len(paths) + min(len(last), _AT_ONCE)
    tile = min(count, max(_TILE, (1 << 16) // lines // _TILE * _TILE))
    out, ones = np.empty((len(paths), len(last))), np.ones(count)
    rooms = [
        aligned((most * tile,))
        for most in (len(earlier), *(min(len(own), _AT_ONCE) for own in (last, paths)))
    ]

    def products(rows: Floats, lists: Ints, scale: Floats, start: int, width: int, room: Floats) -> Floats:
        multiply(rows, lists, scale, start, found := room[: len(lists) * width].reshape(-1, width))
        return found

    for first in range(0, len(last), _AT_ONCE):
        lasts = last[first : first + _AT_ONCE]
        sums = np.zeros((len(paths), len(lasts)))
        for start in range(0, count, tile):
            width = min(tile, count - start)
            classes = products(points.rows, earlier, ones, start, width, rooms[0])
            endings = products(points.rows, lasts, points.weights, start, width, rooms[1])
            for line in range(0, len(paths), _AT_ONCE):
                some = products(classes, paths[line : line + _AT_ONCE], ones, 0, width, rooms[2])
                sums[line : line + len(some)] += some @ endings.T
        out[:, first : first + len(lasts)] = sums
    return out
