"""Numbers for things that recur, so that users' functions are called once for each distinct case."""

from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

import numpy as np

from infosurf.study.axes import Ints

Thing = TypeVar("Thing", bound=Hashable)


class Numbering(Generic[Thing]):
    """Numbers things in the order of their first appearance.

    >>> names = Numbering(["a"])
    >>> names.number("b"), names.number("a"), names.things
    (1, 0, ['a', 'b'])
    """

    def __init__(self, first: Sequence[Thing] = ()) -> None:
        self.things = list(first)
        self._numbers = {thing: number for number, thing in enumerate(first)}

    def number(self, thing: Thing) -> int:
        number = self._numbers.setdefault(thing, len(self.things))
        if number == len(self.things):
            self.things.append(thing)
        return number


def factorize(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct non-negative keys in rising order, and each key's place among them.

    >>> [part.tolist() for part in factorize(np.array([7, 2, 7]))]
    [[2, 7], [1, 0, 1]]
    """
    if keys.max(initial=0) > 16 * keys.size + 10_000:
        found, places = np.unique(keys, return_inverse=True)
        return found, places.reshape(keys.shape)
    present = np.bincount(keys.ravel()) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def combinations(columns: Sequence[Ints], spans: Sequence[int]) -> tuple[list[tuple[int, ...]], Ints]:
    """The distinct combinations of arrays of one shape, and each entry's. Column i lies below `spans[i]`.

    >>> found, places = combinations([np.array([1, 0, 1]), np.array([2, 2, 2])], [2, 3])
    >>> found, places.tolist()
    ([(0, 2), (1, 2)], [1, 0, 1])
    """
    keys, span = columns[0], spans[0]
    for column, width in zip(columns[1:], spans[1:], strict=True):
        if span * width >= 2**62:
            found, keys = factorize(keys)
            span = len(found)
        keys, span = keys * width + column, span * width
    found, places = factorize(keys)
    examples = np.empty(len(found), np.int64)
    examples[places.ravel()] = np.arange(places.size)
    return list(zip(*(column.flat[examples].tolist() for column in columns), strict=True)), places
