"""A chunk's classes as one family, or one region of its points, tells them apart."""

from dataclasses import dataclass

import numpy as np

from infosurf.information.exact.counting import Chunk
from infosurf.information.exact.regions import Form
from infosurf.information.kernels.keys import distinct
from infosurf.study.axes import Ints


@dataclass(frozen=True, eq=False)
class Classes:
    """A chunk as one family sees it: its classes of each round, and its paths through all but the last.

    `lists[round]` has shape (classes, players), and holds rows. `paths` has shape (paths, rounds - 1).
    """

    lists: list[Ints]
    paths: Ints

    @classmethod
    def of(cls, chunk: Chunk, family: int) -> tuple["Classes", Ints]:
        """Also gives the family's path for each of the chunk's."""
        paths, path_of = distinct(chunk.frontier.paths[..., family])
        return cls([lists[family] for lists in (*chunk.frontier.classes, chunk.last)], paths), path_of

    def merged(self, form: Form) -> tuple["Classes", Ints, Ints]:
        """Each class and path once, with rows renamed by `form`; and what paths and last classes became."""
        found = [*map(_renamed, self.lists, map(np.array, form))]
        paths = np.empty_like(self.paths)
        for t, (_, number) in enumerate(found[:-1]):
            paths[:, t] = number[self.paths[:, t]]
        paths, path_of = distinct(paths)
        return Classes([own for own, _ in found], paths), path_of, found[-1][1]

    @property
    def size(self) -> int:
        """How many integrals there are, if every path can end in every way."""
        return len(self.paths) * len(self.lists[-1])

    def stacked(self, sizes: Ints) -> tuple[Ints, Ints, Ints]:
        """(earlier rounds' lists, paths into them, the last round's lists), in all rounds' row numbers."""
        lists = [own + start for own, start in zip(self.lists, sizes.cumsum() - sizes, strict=True)]
        starts = np.cumsum([0, *map(len, lists[:-1])])
        return np.vstack(lists)[: starts[-1]], self.paths + starts[:-1], lists[-1]


def _renamed(lists: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """`distinct` for lists with other names for their rows."""
    if (rows == np.arange(len(rows))).all():
        return lists, np.arange(len(lists))
    return distinct(np.sort(rows[lists]))
