"""Hash tables over rows of integers."""

import numpy as np
from numpy.typing import NDArray

from infosurf.information.kernels import inlined, kernel
from infosurf.study.axes import Floats, Ints


@kernel
def empty_slots(count: int) -> tuple[NDArray[np.int32], int]:
    """A table with room for `count` keys, and the shift that turns a hash into a slot."""
    bits = 2
    while 1 << bits < 2 * count:
        bits += 1
    slots = np.empty(1 << bits, np.int32)
    for slot in range(len(slots)):
        slots[slot] = -1
    return slots, 64 - bits


@inlined
def _mix(digest: np.uint64, word: int) -> np.uint64:
    return (digest ^ (digest >> np.uint64(29)) ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)


@inlined
def find_slot(slots: NDArray[np.int32], shift: int, keys: Ints, at: int) -> int:
    """The slot that points to a key equal to `keys[at]`, or else the free slot where it belongs."""
    mixed = np.uint64(0)
    for word in range(keys.shape[1]):
        mixed = _mix(mixed, keys[at, word])
    slot = np.int64(mixed >> np.uint64(shift))
    while slots[slot] >= 0:
        different = 0
        for word in range(keys.shape[1]):
            different |= keys[slots[slot], word] ^ keys[at, word]
        if not different:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def merge(keys: Ints, ways: Floats, start: int, stop: int) -> int:
    """Add up the ways of equal keys in a range, in place. Returns the range's new end."""
    slots, shift = empty_slots(stop - start)
    end = start
    for at in range(start, stop):
        slot = find_slot(slots, shift, keys, at)
        if slots[slot] >= 0:
            ways[slots[slot]] += ways[at]
        else:
            slots[slot] = end
            for word in range(keys.shape[1]):
                keys[end, word] = keys[at, word]
            ways[end] = ways[at]
            end += 1
    return end


@kernel
def _number(keys: Ints) -> tuple[Ints, Ints]:
    numbers, firsts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    slots, shift = empty_slots(min(len(keys), 1 << 14))
    count = 0
    for at in range(len(keys)):
        slot = find_slot(slots, shift, keys, at)
        if slots[slot] >= 0:
            numbers[at] = numbers[slots[slot]]
            continue
        slots[slot], numbers[at], firsts[count] = at, count, at
        count += 1
        if 2 * count > len(slots):  # Few distinct keys keep the table in cache; many make it grow.
            slots, shift = empty_slots(4 * count)
            for known in range(count):
                slots[find_slot(slots, shift, keys, firsts[known])] = firsts[known]
    return firsts[:count], numbers


def distinct(keys: Ints, *, ordered: bool = False) -> tuple[Ints, Ints]:
    """The distinct rows, in order of first appearance or else `ordered`, and each row's place among them.

    >>> distinct(np.array([[5, 1], [2, 2], [5, 1]]))[1].tolist()
    [0, 1, 0]
    """
    keys = np.ascontiguousarray(keys, np.int64)
    firsts, numbers = _number(keys)
    found = keys[firsts]
    return in_order(found, numbers) if ordered else (found, numbers)


def in_order(rows: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """Sort distinct rows lexicographically, and renumber references to them."""
    if not rows.shape[1]:
        return rows, numbers
    order = np.lexsort(rows.T[::-1])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rows[order], rank[numbers]


def equal_columns(rows: Floats) -> tuple[Ints, Ints]:
    """The first of each set of columns that are equal bit for bit, and each column's set."""
    words = np.ascontiguousarray(rows).view(np.int64)
    digests = np.zeros(words.shape[1], np.uint64)
    _digest_columns(words, digests)
    firsts, numbers = _number(digests.view(np.int64).reshape(-1, 1))
    return (firsts, numbers) if _columns_equal(words, firsts[numbers]) else _number(words.T.copy())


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
