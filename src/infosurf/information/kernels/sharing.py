"""The stream's shortcut for designs at which the rivals have the very same likelihoods."""

import numpy as np

from infosurf.information.kernels import kernel
from infosurf.information.kernels.keys import Numbers
from infosurf.information.kernels.logarithm import log2
from infosurf.information.kernels.vectors import LANES, fma, load, splat, store
from infosurf.study.axes import Floats

_AT_ONCE, _COPIES = 512, 4


@kernel
def logs_by_entry(parts: Floats, entries: Numbers, multiplicity: Floats, family: int) -> Floats:
    """For each entry of one family: Σ multiplicity, and Σ multiplicity × log2 Σ_f parts[f, entries[:, f]]."""
    # Neighbouring classes mostly share an entry. Each adds to its own copy, and need not wait for the last.
    sums, logs = np.zeros((parts.shape[1], _COPIES, 2)), np.empty(_AT_ONCE)
    for start in range(0, len(entries), _AT_ONCE):
        some, many = entries[start : start + _AT_ONCE], multiplicity[start : start + _AT_ONCE]
        count = np.uint64(len(some))
        for j in range(count):
            logs[j] = parts[0, some[j, 0]] + parts[1, some[j, 1]]
        for f in range(np.uint64(2), np.uint64(len(parts))):
            for j in range(count):
                logs[j] += parts[f, some[j, f]]
        for at in range(0, len(some), LANES):
            store(logs, at, log2(load(logs, at)) * load(many, at))
        for j in range(count):
            entry, copy = some[j, np.uint64(family)], j % np.uint64(_COPIES)
            sums[entry, copy, 0] += many[j]
            sums[entry, copy, 1] += logs[j]
    out = np.zeros((len(sums), 2))
    for entry in range(len(sums)):
        for each in range(_COPIES):
            out[entry, 0] += sums[entry, each, 0]
            out[entry, 1] += sums[entry, each, 1]
    return out


@kernel
def sum_entries(table: Floats, sums: Floats, nature: int, model: int, mass: int) -> Floats:
    """Σ nature × l × (sums[:, 0] × log2 l - sums[:, 1]) over entries. The slot `mass` gets nature × l."""
    out, summed, entries = np.empty(LANES), splat(0.0), table.shape[1]
    for entry in range(entries):
        own = load(table, (model * entries + entry) * LANES)
        product = own * load(table, (nature * entries + entry) * LANES)
        store(table, (mass * entries + entry) * LANES, product)
        summed = fma(product, fma(splat(sums[entry, 0]), log2(own), splat(-sums[entry, 1])), summed)
    store(out, 0, summed)
    return out
