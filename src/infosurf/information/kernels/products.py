"""Products of probability rows, and their sums over parameter points.

`rows` has shape (rows, points), with points a multiple of STRIDE. A list is a line of row numbers.
"""

import numpy as np

from infosurf.information.kernels import kernel
from infosurf.information.kernels.vectors import LANES, fma, load, splat, store, total
from infosurf.study.axes import Floats, Ints

STRIDE = 4 * LANES
_TILE = 8 * STRIDE


@kernel
def multiply(rows: Floats, lists: Ints, scale: Floats, start: int, out: Floats) -> None:
    """out[i] = scale × the product of the rows in list i, over as many points from `start` as fit."""
    width = out.shape[1]
    for i in range(len(lists)):
        for j in range(0, width, STRIDE):
            at = start + j
            a, b = load(scale, at), load(scale, at + LANES)
            c, d = load(scale, at + 2 * LANES), load(scale, at + 3 * LANES)
            for k in range(lists.shape[1]):
                place = lists[i, k] * rows.shape[1] + at
                a, b = a * load(rows, place), b * load(rows, place + LANES)
                c, d = c * load(rows, place + 2 * LANES), d * load(rows, place + 3 * LANES)
            place = i * width + j
            store(out, place, a)
            store(out, place + LANES, b)
            store(out, place + 2 * LANES, c)
            store(out, place + 3 * LANES, d)


@kernel
def integrate_triples(rows: Floats, weights: Floats, lists: tuple[Ints, Ints, Ints], triples: Ints) -> Floats:
    """For each (i, j, k): Σ weights × product of lists[0][i] × of lists[1][j] × of lists[2][k]."""
    out, ones = np.zeros(len(triples)), np.ones(len(weights))
    x, y, z = np.empty((len(lists[0]), 0)), np.empty((len(lists[1]), 0)), np.empty((len(lists[2]), 0))
    for start in range(0, len(weights), _TILE):
        width = min(_TILE, len(weights) - start)
        if width != x.shape[1]:
            x, y, z = np.empty((len(x), width)), np.empty((len(y), width)), np.empty((len(z), width))
        multiply(rows, lists[0], weights, start, x)
        multiply(rows, lists[1], ones, start, y)
        multiply(rows, lists[2], ones, start, z)
        for n in range(len(triples)):
            i, j, k = triples[n, 0] * width, triples[n, 1] * width, triples[n, 2] * width
            a = b = splat(0.0)
            for at in range(0, width, 2 * LANES):
                a = fma(load(x, i + at) * load(y, j + at), load(z, k + at), a)
                b = fma(load(x, i + at + LANES) * load(y, j + at + LANES), load(z, k + at + LANES), b)
            out[n] += total(a + b)
    return out
