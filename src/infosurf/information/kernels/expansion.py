"""From the integrals of regions of parameter points to one likelihood for each class."""

from typing import NamedTuple

import numpy as np

from infosurf.information.kernels import kernel
from infosurf.information.kernels.vectors import LANES, fma, load, log2, splat, store
from infosurf.study.axes import Floats, Ints


class ByRegion(NamedTuple):
    """One model's likelihoods, as a sum over regions of constant factors × a small integral.

    Designs lie along the first and last axes, as (vectors, ..., LANES). Regions whose last round has the
    same form share an ending, and are added up before that round is expanded.
    """

    integrals: Floats  # (vectors, all regions' integrals, LANES)
    path_starts: Ints  # (paths, regions): where a path's integrals begin, one for each class of the ending
    paths: Ints  # (paths, earlier rounds): places in `constants`
    constants: Floats  # (vectors, regions, earlier rounds' classes, LANES)
    present: Ints  # (vectors, regions): whether any design of the vector has the region
    ending: Ints  # (regions,)
    ending_starts: Ints  # (endings + 1,): each ending's range among all endings' classes
    ending_class: Ints  # (endings, last round's classes): the place in that range
    ending_constants: Floats  # (vectors, endings, last round's classes, LANES)


@kernel
def expand(by_region: ByRegion, paths: Ints, starts: Ints, lasts: Ints, table: Floats, slot: int) -> None:
    """Fill table[vector, entry, slot]. Path i has the entries starts[i]:starts[i + 1], ending in `lasts`."""
    integrals, path_starts, rounds, constants, present = by_region[:5]
    ending, ending_starts, ending_class, ending_constants = by_region[5:]
    vectors, entries, slots, _ = table.shape
    regions, endings, last_classes = len(ending), len(ending_class), ending_class.shape[1]
    sums, used = np.empty(ending_starts[-1] * LANES), np.empty(endings, np.bool_)
    for vector in range(vectors):
        for i in range(len(paths)):
            for t in range(endings):
                used[t] = False
            for region in range(regions):
                if not present[vector, region]:
                    continue
                factor, base = splat(1.0), (vector * regions + region) * constants.shape[2]
                for r in range(rounds.shape[1]):
                    factor = factor * load(constants, (base + rounds[paths[i], r]) * LANES)
                t = ending[region]
                shift = (
                    vector * integrals.shape[1] + path_starts[paths[i], region] - ending_starts[t]
                ) * LANES
                for at in range(ending_starts[t] * LANES, ending_starts[t + 1] * LANES, LANES):
                    before = load(sums, at) if used[t] else splat(0.0)
                    store(sums, at, fma(factor, load(integrals, shift + at), before))
                used[t] = True
            own, step, begun = lasts[starts[i] : starts[i + 1]], slots * LANES, False
            origin = ((vector * entries + starts[i]) * slots + slot) * LANES
            for t in range(endings):
                if used[t]:
                    base, classes = (vector * endings + t) * last_classes, ending_class[t]
                    for entry in range(len(own)):
                        factor = load(ending_constants, (base + own[entry]) * LANES)
                        before = load(table, origin + entry * step) if begun else splat(0.0)
                        value = fma(factor, load(sums, classes[np.uint64(own[entry])] * LANES), before)
                        store(table, origin + entry * step, value)
                    begun = True
            for entry in range(0 if begun else len(own)):
                store(table, origin + entry * step, splat(0.0))


@kernel
def take_log(table: Floats, sources: Ints, shares: Floats, slot: int) -> None:
    """table[:, :, slot] = log2 Σ shares × table[:, :, sources]."""
    size = table.shape[2] * LANES
    for at in range(0, table.size, size):
        mixed = splat(0.0)
        for i in range(len(sources)):
            mixed = fma(splat(shares[i]), load(table, at + sources[i] * LANES), mixed)
        store(table, at + slot * LANES, log2(mixed))
