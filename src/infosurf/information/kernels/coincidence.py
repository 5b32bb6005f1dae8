"""When two probabilities are the same one, reached by different arithmetic."""

import numpy as np
from numpy.typing import NDArray

from infosurf.information.kernels import inlined, kernel
from infosurf.information.rows import same as same_in_numpy
from infosurf.study.axes import Floats, Ints

same = inlined(same_in_numpy)


@kernel
def first_equal_row(rows: Floats, firsts: Ints, labels: NDArray[np.int8]) -> None:
    """labels[point, row] is the first row with the same value there, counted from firsts[row]."""
    for point in range(len(labels)):
        for row in range(len(rows)):
            earlier = firsts[row]
            while earlier < row and not (
                labels[point, earlier] == earlier - firsts[row]
                and same(rows[earlier, point], rows[row, point])
            ):
                earlier += 1
            labels[point, row] = earlier - firsts[row]
