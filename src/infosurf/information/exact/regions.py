"""Regions of parameter points within which a model has fewer distinct rows than it has overall.

A model that switches between cases has rows that coincide, or are constant, in each case. Within a
region, classes that differ only in such rows share one integral.
"""

from dataclasses import dataclass

import numpy as np

from infosurf.information.kernels.coincidence import first_equal_row
from infosurf.information.kernels.keys import distinct
from infosurf.information.points import Points
from infosurf.information.rows import CERTAIN, same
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
    labels = np.zeros((points.count, len(points.rows) + -len(points.rows) % 8), np.int8)
    first_equal_row(points.rows, np.repeat(sizes.cumsum() - sizes, sizes), labels)
    patterns, pattern_of = distinct(labels.view(np.int64))
    if len(patterns) > _MAX_REGIONS:
        return whole(points, sizes)
    regions = []
    for number, pattern in enumerate(patterns.view(np.int8)[:, : len(points.rows)]):
        members = np.flatnonzero(pattern_of == number)
        rows = points.rows.take(members, axis=1)
        constant = same(rows[:, 0], rows.min(axis=1)) & same(rows[:, 0], rows.max(axis=1))
        form = tuple(tuple(part.tolist()) for part in np.split(np.where(constant, CERTAIN, pattern), cuts))
        constants = np.split(np.where(constant, rows[:, 0], 1.0), cuts)
        regions.append(Region(form, constants, Points.of(rows, points.weights[members])))
    return regions
