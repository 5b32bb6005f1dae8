"""A share of the work at one design: of its classes of datasets, or of its samples."""

from typing import NamedTuple


class Piece(NamedTuple):
    """The share from k/of to (k + 1)/of. So piece k of n is made up of the pieces km to km + m - 1 of nm.

    A block of format 1 was cut another way. `within` is that block's (k, of), of which this is a share.
    """

    k: int
    of: int
    within: tuple[int, int] = (0, 1)

    def of_samples(self, stage: range) -> range:
        """
        >>> Piece(1, 3).of_samples(range(100, 110))
        range(103, 106)
        """
        return stage[len(stage) * self.k // self.of : len(stage) * (self.k + 1) // self.of]


WHOLE = Piece(0, 1)
