"""From the integrals of regions of parameter points to one likelihood for each class."""

from typing import NamedTuple

import numpy as np

from infosurf.information.kernels import kernel
from infosurf.information.kernels.logarithm import log2
from infosurf.information.kernels.vectors import LANES, fma, load, splat, store
from infosurf.study.axes import Floats, Ints


class ByRegion(NamedTuple):
    """One model's likelihoods, as a sum over regions of constant factors × a small integral.

    Designs lie along the first and last axes, as (vectors, ..., LANES). Regions whose last round has the
    same form share an ending, and are added up before that round is expanded.
    """

    integrals: Floats  # (vectors, all regions' integrals + LANES, lanes in use): a load may run on past those
    path_starts: Ints  # (paths, regions): where a path's integrals begin, one for each class of the ending
    paths: Ints  # (paths, earlier rounds): places in `constants`
    constants: Floats  # (vectors, regions, earlier rounds' classes, LANES)
    present: Ints  # (vectors, regions): whether any design of the vector has the region
    ending: Ints  # (regions,)
    ending_starts: Ints  # (endings + 1,): each ending's range among all endings' classes
    ending_class: Ints  # (last round's classes, endings): the place in that range
    ending_constants: Floats  # (vectors, last round's classes, endings, LANES)


@kernel
def expand(by_region: ByRegion, vector: int, paths: Ints, starts: Ints, lasts: Ints, table: Floats) -> None:
    """Fill table[entry, lane]. Path i has the entries starts[i]:starts[i + 1], ending in `lasts`.

    With fewer lanes than a vector has, each store runs on over the entries that come next.
    """
    integrals, path_starts, rounds, constants, present = by_region[:5]
    ending, ending_starts, ending_class, ending_constants = by_region[5:]
    regions, (last_classes, endings) = len(ending), ending_class.shape
    sums, used, count = np.empty(ending_starts[-1] * LANES), np.empty(endings, np.uint64), 0
    for t in range(endings):
        is_used = False
        for region in range(regions):
            is_used |= ending[region] == t and present[vector, region] > 0
        used[count] = t
        count += is_used
    for i in range(len(paths)):
        for k in range(count):
            for at in range(
                ending_starts[used[k]] * LANES, ending_starts[np.int64(used[k]) + 1] * LANES, LANES
            ):
                store(sums, at, splat(0.0))
        for region in range(regions):
            if not present[vector, region]:
                continue
            factor, base, t = splat(1.0), (vector * regions + region) * constants.shape[2], ending[region]
            for r in range(rounds.shape[1]):
                factor = factor * load(constants, (base + rounds[paths[i], r]) * LANES)
            shift = vector * integrals.shape[1] + path_starts[paths[i], region] - ending_starts[t]
            for at in range(ending_starts[t], ending_starts[t + 1]):
                integral = load(integrals, (shift + at) * integrals.shape[2])
                store(sums, at * LANES, fma(factor, integral, load(sums, at * LANES)))
        for entry in range(starts[i], starts[i + 1]):
            value, last = splat(0.0), lasts[np.uint64(entry)]
            for k in range(np.uint64(count)):
                factor = load(
                    ending_constants, ((vector * last_classes + last) * endings + np.int64(used[k])) * LANES
                )
                value = fma(factor, load(sums, ending_class[np.uint64(last), used[k]] * LANES), value)
            store(table, entry * table.shape[1], value)


@kernel
def take_log(table: Floats, sources: Ints, shares: Floats, slot: int) -> None:
    """table[slot] = log2 Σ shares × table[sources]."""
    size = table.shape[1] * table.shape[2]
    for at in range(0, size, LANES):
        mixed = splat(0.0)
        for i in range(len(sources)):
            mixed = fma(splat(shares[i]), load(table, sources[i] * size + at), mixed)
        store(table, slot * size + at, log2(mixed))
