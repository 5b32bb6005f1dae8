"""Regions of parameter points within which a model has fewer distinct rows than it has overall.

A model that switches between cases has rows that coincide, or are constant, in each case. Within a
region, classes that differ only in such rows share one integral.
"""

from dataclasses import dataclass

import numpy as np

from infosurf.information.kernels.coincidence import constant_rows, first_equal_row
from infosurf.information.kernels.keys import distinct
from infosurf.information.points import Points
from infosurf.information.rows import CERTAIN
from infosurf.study.axes import Floats, Ints

_MAX_ROWS = 48
_MAX_REGIONS = 64

Form = tuple[tuple[int, ...], ...]
"""For each round and row, the first row that equals it; or CERTAIN, if it is constant."""


@dataclass(frozen=True, eq=False)
class Region:
    """At these points, row r of round t equals constants[t][r] × row form[t][r] of that round."""

    form: Form
    constants: list[Floats]
    points: Points


def whole(points: Points, sizes: Ints) -> list[Region]:
    """All points as one region, if there are any. `sizes` is the number of rows in each round."""
    form = tuple(tuple(range(size)) for size in sizes)
    return [Region(form, [np.ones(size) for size in sizes], points)] if points.count else []


def split(points: Points, sizes: Ints) -> list[Region]:
    """Regions by which rows coincide; `whole` where there would be too many to gain by it."""
    if not points.count or sizes.max() > _MAX_ROWS:
        return whole(points, sizes)
    cuts = sizes.cumsum()[:-1]
    rounds = np.split(points.rows[:, : points.count], cuts)
    patterns, pattern_of = distinct(np.hstack([first_equal_row(np.ascontiguousarray(r)) for r in rounds]))
    if len(patterns) > _MAX_REGIONS:
        return whole(points, sizes)
    regions = []
    for number, pattern in enumerate(patterns):
        members = np.flatnonzero(pattern_of == number)
        own = Points.padded(points.rows, points.weights[members], members)
        constant = constant_rows(own.rows).astype(bool)
        form = tuple(tuple(part.tolist()) for part in np.split(np.where(constant, CERTAIN, pattern), cuts))
        regions.append(Region(form, np.split(np.where(constant, own.rows[:, 0], 1.0), cuts), own))
    return regions
