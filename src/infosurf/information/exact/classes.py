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
    def of(cls, chunk: Chunk, family: int) -> tuple["Classes", Ints, Ints]:
        """Also gives the family's path for each of the chunk's, and its last class for each column."""
        joint = [lists[family] for lists in (*chunk.frontier.classes, chunk.last)]
        return cls(joint, chunk.frontier.paths).merged()

    def merged(self, form: Form | None = None) -> tuple["Classes", Ints, Ints]:
        """Keep each class and path once, after renaming the rows by `form`."""
        lists = self.lists
        if form:
            lists = [np.sort(np.array(rows)[own]) for rows, own in zip(form, lists, strict=True)]
        found = [distinct(own) for own in lists]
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
