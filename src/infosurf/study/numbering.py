"""Numbers for things that recur, so that users' functions are called once for each distinct case."""

from collections.abc import Callable, Hashable, Sequence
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
        self._numbers = dict(zip(first, range(len(first)), strict=True))

    def number(self, thing: Thing) -> int:
        number = self._numbers.setdefault(thing, len(self.things))
        if number == len(self.things):
            self.things.append(thing)
        return number


def factorize(keys: Ints, span: int | None = None) -> tuple[Ints, Ints]:
    """The distinct keys in rising order, and each key's place among them. Keys run from 0 to below `span`.

    >>> [part.tolist() for part in factorize(np.array([7, 2, 7]))]
    [[2, 7], [1, 0, 1]]
    """
    span = int(keys.max(initial=0)) + 1 if span is None else span
    if span > 16 * keys.size + 10_000:
        found, places = np.unique(keys, return_inverse=True)
        return found, places.reshape(keys.shape)
    present, place_of = np.zeros(span, bool), np.empty(span, np.int64)
    present[keys] = True
    (found,) = present.nonzero()
    place_of[found] = np.arange(len(found))
    return found, place_of.take(keys)


def combinations(columns: Sequence[Ints], spans: Sequence[int]) -> tuple[list[tuple[int, ...]], Ints]:
    """The distinct combinations of arrays of one shape, and each entry's. Column i lies below `spans[i]`.

    >>> found, places = combinations([np.array([1, 0, 1]), np.array([2, 2, 2])], [2, 3])
    >>> found, places.tolist()
    ([(0, 2), (1, 2)], [1, 0, 1])
    """
    count = 1  # As many columns as fit in one word are read as the digits of a number.
    keys, span = columns[0], spans[0]
    while count < len(columns) and span * spans[count] < 2**62:
        keys = columns[count] if span == 1 else keys * spans[count] + columns[count]
        span, count = span * spans[count], count + 1
    found, places = factorize(keys, span)
    digits = []
    for width in spans[count - 1 : 0 : -1]:
        found, digit = np.divmod(found, width)
        digits.append(digit.tolist())
    firsts = list(zip(found.tolist(), *digits[::-1], strict=True))
    if count == len(columns):
        return firsts, places
    rest, places = combinations([places, *columns[count:]], [len(firsts), *spans[count:]])
    return [firsts[own[0]] + own[1:] for own in rest], places


class PairTable:
    """A function from two numbers to a number, for arrays. While pairs are few, it is called once for each.

    >>> PairTable(lambda a, b: 10 * a + b)(np.array([1, 0, 1]), np.array([2, 2, 2]), (2, 3)).tolist()
    [12, 2, 12]
    """

    def __init__(self, function: Callable[[int, int], int]) -> None:
        self._function = function
        self._known: Ints = np.full((0, 0), -1)

    def __call__(self, first: Ints, second: Ints, spans: tuple[int, int]) -> Ints:
        if spans[0] * spans[1] > 16 * first.size + 10_000:
            pairs, pair_of = combinations([first, second], spans)
            return np.array([self._function(*pair) for pair in pairs]).take(pair_of)
        if spans[0] > len(self._known) or spans[1] > self._known.shape[1]:
            known, self._known = self._known, np.full(np.maximum(spans, self._known.shape), -1)
            self._known[: len(known), : known.shape[1]] = known
        width = self._known.shape[1]
        keys = second if spans[0] == 1 else first * width + second
        values = self._known.take(keys)
        if values.min(initial=0) < 0:
            new = factorize(keys[values < 0], self._known.size)[0]
            self._known.flat[new] = [self._function(*divmod(key, width)) for key in new.tolist()]
            values = self._known.take(keys)
        return values


def places_of(numbers: Ints) -> list[Ints]:
    """For each number from 0 to the largest, the places at which it stands.

    >>> [own.tolist() for own in places_of(np.array([2, 0, 2]))]
    [[1], [], [0, 2]]
    """
    counts = np.bincount(numbers)
    short = numbers.astype(np.min_scalar_type(len(counts)))  # Those sort by radix.
    return np.split(short.argsort(kind="stable"), counts.cumsum()[:-1])


def places_by(numbers: Ints) -> dict[int, Ints]:
    """The same for the numbers that occur, which must not be negative.

    >>> {number: own.tolist() for number, own in places_by(np.array([9, 0, 9])).items()}
    {0: [1], 9: [0, 2]}
    """
    distinct, place = factorize(numbers)
    return dict(zip(distinct.tolist(), places_of(place), strict=False))
