"""Step 4: one model's likelihoods for the classes of a chunk, at several designs at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infosurf.information.exact import regions
from infosurf.information.exact.by_region import by_region
from infosurf.information.exact.classes import Classes
from infosurf.information.exact.regions import Region
from infosurf.information.kernels.expansion import ByRegion, expand
from infosurf.information.kernels.vectors import LANES
from infosurf.information.points import Points
from infosurf.study.axes import Floats, Ints

DIRECT_COST = 5
"""How many multiply-adds of a matrix product take as long as one of a class integrated alone."""
_WORTH_SPLITTING = 1e8
_STORING_COST = 500  # Of one integral, in multiply-adds.


@dataclass(eq=False)
class ModelPoints:
    """One model at one design: its rows of all rounds, and how many belong to each."""

    points: Points
    sizes: Ints

    @cached_property
    def split(self) -> list[Region]:
        return regions.split(self.points, self.sizes)


class Integrals:
    """Chooses between matrix products over regions of points and integrating each class alone.

    Matrix products cover every path with every last class. That wins when most such pairs occur, and
    loses for rich memories, where each path has last classes of its own. `needed` bounds how many occur.
    """

    def __init__(self, designs: Sequence[ModelPoints], classes: Classes, needed: int) -> None:
        self.designs, self.classes, self.sizes = designs, classes, designs[0].sizes
        points = max(design.points.count for design in designs)
        is_split = classes.size * (points + _STORING_COST) > _WORTH_SPLITTING
        self.regions = [d.split if is_split else regions.whole(d.points, d.sizes) for d in designs]
        forms = dict.fromkeys(region.form for own in self.regions for region in own)
        self.merged = {form: classes.merged(form) for form in forms}
        work = max(
            sum(self.merged[region.form][0].size * region.points.count for region in own)
            for own in self.regions
        )
        self.direct = work > DIRECT_COST * points * needed or not forms

    @property
    def bytes(self) -> int:
        lanes = -(-len(self.designs) // LANES) * min(len(self.designs), LANES)
        numbers = sum(own.size * lanes + len(path_of) for own, path_of, _ in self.merged.values())
        return 0 if self.direct else 8 * numbers

    def fill(self, vector: int, paths: Ints, starts: Ints, lasts: Ints, table: Floats) -> None:
        """Fill one slot of a `Slab`'s table for one vector of the designs, which come in turn.

        Path i has the entries starts[i]:starts[i + 1], and `lasts` is the last round's class of each entry.
        """
        designs = self.designs[vector * LANES :][:LANES]
        if vector and designs == self.designs[(vector - 1) * LANES :][: len(designs)]:
            return  # The table has them already.
        if not self.direct:
            expand(self._by_region, vector, paths, starts, lasts, table)
            return
        earlier, places, last = self._stacked
        history = np.repeat(earlier[places[paths]].reshape(len(paths), -1), np.diff(starts), axis=0)
        halves = np.array_split(last[lasts], 2, axis=1)
        table[:] = 0
        for lane, design in enumerate(designs):
            table[: len(lasts), lane] = design.points.integrate(history, *halves)

    @cached_property
    def _stacked(self) -> tuple[Ints, Ints, Ints]:
        return self.classes.stacked(self.sizes)

    @cached_property
    def _by_region(self) -> ByRegion:
        return by_region(self.regions, self.classes, self.merged, self.sizes)
