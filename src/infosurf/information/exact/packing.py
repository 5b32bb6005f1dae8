"""Small counters packed side by side in machine words, so that one addition updates them all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infosurf.study.axes import Ints


class Packing:
    """Fields that hold 0 to `largest[i]`.

    >>> packing = Packing([3, 10])
    >>> packing.unpack(2 * packing.units[:1] + 7 * packing.units[1:]).tolist()
    [[2, 7]]
    """

    def __init__(self, largest: Sequence[int]) -> None:
        bits = [int(value).bit_length() for value in largest]
        places, word, shift = [], 0, 0
        for width in bits:
            if shift + width > 63:
                word, shift = word + 1, 0
            places.append((word, shift))
            shift += width
        self.words = word + 1 if shift else word
        self._word, self._shift = np.array(places, np.int64).reshape(-1, 2).T
        self._mask = (1 << np.array(bits, np.int64)) - 1

    @cached_property
    def units(self) -> Ints:
        """Shape (fields, words): the key that holds 1 in one field. A field that holds only 0 gets 0."""
        in_word = (self._word[:, None] == np.arange(self.words)) & (self._mask[:, None] > 0)
        return np.where(in_word, 1 << self._shift[:, None], 0)

    def unpack(self, keys: Ints) -> Ints:
        """From shape (keys, words) to (keys, fields)."""
        if not self.words:
            return np.zeros((len(keys), len(self._mask)), np.int64)
        return (keys[:, self._word] >> self._shift) & self._mask


def as_lists(counts: Ints, length: int) -> Ints:
    """Spell each line of counts out as a sorted list of `length` places. Place 0 takes up the slack.

    >>> as_lists(np.array([[0, 2, 1]]), 4).tolist()
    [[0, 1, 1, 2]]
    """
    counts = np.column_stack([length - counts[:, 1:].sum(axis=1), counts[:, 1:]])
    return np.repeat(np.tile(np.arange(counts.shape[1]), len(counts)), counts.ravel()).reshape(-1, length)
