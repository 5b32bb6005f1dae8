"""From the integrals of groups of parameter points to one likelihood for each class."""

from typing import NamedTuple

import numpy as np

from infosurf.information.kernels import kernel
from infosurf.information.kernels.vectors import LANES, fma, load, log2, splat, store
from infosurf.study.axes import Floats, Ints


class Factored(NamedTuple):
    """One model's likelihoods, as a sum over groups of constant factors × a small integral.

    Designs lie along the first and last axes, as (packs, ..., LANES). Groups whose last round has the
    same form share a tail, and are added up before that round is expanded.
    """

    integrals: Floats  # (packs, all groups' integrals, LANES)
    lines: Ints  # (paths, groups): where a path's integrals begin, one for each of the tail's classes
    paths: Ints  # (paths, earlier rounds): places in `constants`
    constants: Floats  # (packs, groups, earlier rounds' classes, LANES)
    present: Ints  # (packs, groups): whether any design of the pack has the group
    tail: Ints  # (groups,)
    tail_starts: Ints  # (tails + 1,): each tail's range among all tails' classes
    tail_class: Ints  # (tails, last round's classes): the place in that range
    tail_constants: Floats  # (packs, tails, last round's classes, LANES)


@kernel
def expand(factored: Factored, paths: Ints, starts: Ints, lasts: Ints, table: Floats, slot: int) -> None:
    """Fill table[pack, entry, slot]. Path i has the entries starts[i]:starts[i + 1], ending in `lasts`."""
    integrals, lines, rounds, constants, present, tail, tail_starts, tail_class, tail_constants = factored
    packs, entries, slots, _ = table.shape
    groups, tails, last_classes = len(tail), len(tail_class), tail_class.shape[1]
    sums, used = np.empty(tail_starts[-1] * LANES), np.empty(tails, np.bool_)
    for pack in range(packs):
        for i in range(len(paths)):
            for t in range(tails):
                used[t] = False
            for group in range(groups):
                if not present[pack, group]:
                    continue
                factor, base = splat(1.0), (pack * groups + group) * constants.shape[2]
                for r in range(rounds.shape[1]):
                    factor = factor * load(constants, (base + rounds[paths[i], r]) * LANES)
                t = tail[group]
                shift = (pack * integrals.shape[1] + lines[paths[i], group] - tail_starts[t]) * LANES
                for at in range(tail_starts[t] * LANES, tail_starts[t + 1] * LANES, LANES):
                    before = load(sums, at) if used[t] else splat(0.0)
                    store(sums, at, fma(factor, load(integrals, shift + at), before))
                used[t] = True
            own, step, begun = lasts[starts[i] : starts[i + 1]], slots * LANES, False
            origin = ((pack * entries + starts[i]) * slots + slot) * LANES
            for t in range(tails):
                if used[t]:
                    base, classes = (pack * tails + t) * last_classes, tail_class[t]
                    for entry in range(len(own)):
                        factor = load(tail_constants, (base + own[entry]) * LANES)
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
