"""When two probabilities are the same one, reached by different arithmetic."""

import numpy as np

from infosurf.information.kernels import inlined, kernel
from infosurf.information.rows import same as same_in_numpy
from infosurf.study.axes import Floats, Ints

same = inlined(same_in_numpy)


@kernel
def first_equal_row(rows: Floats) -> Ints:
    """At each point, for each row, the first row that has the same value: shape (points, rows)."""
    labels = np.empty((rows.shape[1], len(rows)), np.int64)
    for point in range(rows.shape[1]):
        for row in range(len(rows)):
            labels[point, row] = row
            for earlier in range(row):
                if labels[point, earlier] == earlier and same(rows[earlier, point], rows[row, point]):
                    labels[point, row] = earlier
                    break
    return labels


@kernel
def constant_rows(rows: Floats) -> Ints:
    """1 for each row that is the same at every point, else 0."""
    constant = np.ones(len(rows), np.int64)
    for row in range(len(rows)):
        for value in rows[row]:
            if not same(rows[row, 0], value):
                constant[row] = 0
                break
    return constant
