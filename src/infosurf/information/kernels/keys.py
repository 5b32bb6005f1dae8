"""Hash tables over rows of integers."""

import numpy as np
from numpy.typing import NDArray

from infosurf.information.kernels import inlined, kernel
from infosurf.study.axes import Floats, Ints

Numbers = NDArray[np.uint32]

_SPARSE, _FIRST_SLOTS = 4, 1 << 15
"""A table has at least so many slots for each key: a collision costs a mispredicted branch."""


@inlined
def _mix(digest: np.uint64, word: int) -> np.uint64:
    return (digest ^ (digest >> np.uint64(29)) ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _number(
    keys: Ints, mask: Ints, slots: Numbers, found: Ints, count: int, numbers: Numbers
) -> tuple[int, int]:
    """Give each key its place in found[:count], which new ones join. `slots` hold places + 1, or 0.

    It stops once the slots are crowded, and returns how many keys are done, and the new `count`.
    """
    one, size = np.uint64(1), np.uint64(len(slots))
    for at in range(len(keys)):
        if _SPARSE * count > len(slots):
            return at, count
        digest, new = np.uint64(0), np.uint64(count)
        for word in range(len(mask)):
            found[new, word] = keys[at, word] & mask[word]
            digest = _mix(digest, found[new, word])
        slot = (digest >> np.uint64(32)) * size >> np.uint64(32)
        while slots[slot]:
            different = 0
            for word in range(len(mask)):
                different |= found[slots[slot] - one, word] ^ found[new, word]
            if not different:
                break
            slot = slot + one if slot + one < size else np.uint64(0)
        if not slots[slot]:
            count += 1
            slots[slot] = count
        numbers[at] = slots[slot] - one
    return len(keys), count


@kernel
def merge(keys: Ints, ways: Floats, start: int, stop: int, all_bits: Ints) -> int:
    """Add up the ways of equal keys in a range, in place. Returns the range's new end."""
    size, own = stop - start, keys[start:stop]
    scratch = np.empty((_SPARSE + 1) * size, np.uint32)
    for slot in range(size, len(scratch)):
        scratch[np.uint64(slot)] = 0
    _, count = _number(own, all_bits, scratch[size:], own, np.int64(0), scratch)
    for at in range(size):
        moved, ways[start + at] = ways[start + at], 0
        ways[start + scratch[at]] += moved
    return start + count


def number_rows(keys: Ints, mask: Ints, numbers: Numbers) -> Ints:
    """The distinct rows, with only the words and bits of `mask`. `numbers` gets each row's place in them.

    >>> numbers = np.empty(3, np.uint32)
    >>> number_rows(np.array([[5, 1], [2, 2], [7, 3]]), np.array([1]), numbers).tolist(), numbers.tolist()
    ([[1], [0]], [0, 1, 0])
    """
    # Large arrays come from NumPy, which asks for huge pages. numba's take ten times as long to fill.
    found, done, count = np.empty((len(keys), len(mask)), np.int64), 0, 0
    while done < len(keys):
        slots = np.zeros(min(max(_FIRST_SLOTS, 4 * _SPARSE * count), _SPARSE * len(keys)), np.uint32)
        if count:
            _number(found[:count], mask, slots, found, 0, np.empty(count, np.uint32))
        more, count = _number(keys[done:], mask, slots, found, count, numbers[done:])
        done += more
    return found[:count].copy()


def distinct(keys: NDArray[np.integer], *, ordered: bool = False) -> tuple[Ints, Ints]:
    """The distinct rows, in order of first appearance or else `ordered`, and each row's place among them.

    >>> distinct(np.array([[5, 1], [2, 2], [5, 1]]))[1].tolist()
    [0, 1, 0]
    """
    numbers = np.empty(len(keys), np.uint32)
    found = number_rows(np.ascontiguousarray(keys, np.int64), np.full(keys.shape[1], -1), numbers)
    return in_order(found, numbers.astype(np.int64)) if ordered else (found, numbers.astype(np.int64))


def in_order(rows: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """Sort distinct rows lexicographically, and renumber references to them."""
    if not rows.shape[1]:
        return rows, numbers
    order = np.lexsort(rows.T[::-1])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rows[order], rank.take(numbers)


def equal_columns(rows: Floats) -> tuple[Ints, Ints]:
    """One of each set of columns that are equal bit for bit, and each column's set."""
    words = np.ascontiguousarray(rows).view(np.int64)
    digests = np.zeros(words.shape[1], np.uint64)
    _digest_columns(words, digests)
    numbers = distinct(digests.view(np.int64)[:, None])[1]
    if not _columns_equal(words, _one_of_each(numbers)[numbers]):
        numbers = distinct(words.T)[1]
    return _one_of_each(numbers), numbers


def _one_of_each(numbers: Ints) -> Ints:
    places = np.empty(numbers.max(initial=-1) + 1, np.int64)
    places[numbers] = np.arange(len(numbers))
    return places


@kernel
def _digest_columns(words: Ints, digests: NDArray[np.uint64]) -> None:
    for row in words:
        for column in range(len(row)):
            digests[column] = _mix(digests[column], row[column])


@kernel
def _columns_equal(words: Ints, others: Ints) -> bool:
    different = 0
    for row in words:
        for column in range(len(row)):
            different |= row[column] ^ row[np.uint64(others[column])]
    return different == 0
