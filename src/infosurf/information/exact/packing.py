"""Small counters packed side by side in machine words, so that one addition updates them all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infosurf.information.kernels.counting import list_counts
from infosurf.information.kernels.keys import Numbers, number_rows
from infosurf.study.axes import Ints


class Packing:
    """Fields that hold 0 to `largest[i]`. A key has shape (words,).

    >>> packing = Packing([3, 10])
    >>> packing.unpack(2 * packing.units[:1] + 7 * packing.units[1:]).tolist()
    [[2, 7]]
    """

    def __init__(self, largest: Sequence[int] | Ints) -> None:
        bits = [int(value).bit_length() for value in largest]
        places, word, shift = [], 0, 0
        for width in bits:
            if shift + width > 63:
                word, shift = word + 1, 0
            places.append((word, shift))
            shift += width
        self.words = word + 1 if shift else word
        self._word, self._shift = np.array(places, np.int64).reshape(-1, 2).T.copy()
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


class Counts(Packing):
    """Several bags, each of `lengths[bag]` numbers below `sizes[bag]`, as a count for each number but 0.

    >>> counts = Counts([3], [4])
    >>> counts.lists(2 * counts.units[[1]] + counts.units[[2]]).tolist()
    [[0, 1, 1, 2]]
    """

    def __init__(self, sizes: Sequence[int] | Ints, lengths: Sequence[int] | Ints) -> None:
        self.starts, self._ends = np.cumsum(sizes) - sizes, np.cumsum(lengths)
        """The field of each bag's number 0."""
        self._bag = np.repeat(np.arange(len(sizes)), sizes)
        self._number = np.arange(len(self._bag)) - self.starts[self._bag]
        super().__init__(np.where(self._number > 0, np.array(lengths)[self._bag], 0).tolist())

    def lists(self, keys: Ints) -> Ints:
        """Shape (keys, all lengths): each bag's numbers in rising order, one bag after another."""
        word_starts = np.searchsorted(self._word, np.arange(self.words + 1))
        fields = self._shift, self._mask, self._bag, self._number
        lists = np.zeros((len(keys), self._ends[-1]), np.int32)
        list_counts(np.ascontiguousarray(keys), word_starts, fields, self._ends, lists)
        return lists

    def distinct_lists(self, keys: Ints, bag: int, numbers: Numbers) -> Ints:
        """One bag's distinct lists. `numbers` gets each key's place among them. Keys may have more words."""
        mask, own = np.zeros(self.words, np.int64), (self._bag == bag) & (self._mask > 0)
        np.add.at(mask, self._word[own], (self._mask << self._shift)[own])
        found = number_rows(keys, np.trim_zeros(mask, "b"), numbers)
        return np.hsplit(self.lists(found), self._ends)[bag]
