"""A design, ready to be summed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.information.exact.integrals import ModelPoints
from infosurf.information.exact.layout import Layout, courses, lay_out, outcomes_of
from infosurf.information.points import Points
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment


@dataclass(frozen=True, eq=False)
class Course:
    """One way in which a session's supergames can last, with its `chance`. Nature comes after the models."""

    chance: float
    layout: Layout
    models: list[ModelPoints]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Stopping is independent of play, so information is the mean over the `courses`, longest first."""

    courses: list[Course]

    @classmethod
    def of(cls, tables: Sequence[Table], cuts: Mapping[str, tuple[int, int]]) -> "Prepared":
        """`cuts` keep a piece of each prior. Classes come from the whole grid, so that pieces line up."""
        populations = [table.population for table in tables]
        weights = [*(own.weights_of(own.prior.piece(cuts)) for own in populations), np.ones(1)]
        found = []
        for chance, layout, rows in lay_out(tables):
            points = map(Points.merged, map(np.stack, rows), weights)
            models = [
                ModelPoints(own, layout.sizes[:, f]) for own, f in zip(points, layout.family, strict=True)
            ]
            found.append(Course(chance, layout, models))
        return cls(found)

    @property
    def signature(self) -> int:
        """A digest of its classes."""
        return sum(course.layout.signature for course in self.courses) % 2**56

    @property
    def bytes(self) -> int:
        return sum(model.points.rows.nbytes for course in self.courses for model in course.models)


def dataset_count(treatment: Treatment) -> float:
    """What the multiplicities of all courses add up to. Random groupings share each dataset's 1."""
    in_a_round = float(outcomes_of(treatment).shape[1]) ** treatment.schedule.groups
    return sum(in_a_round ** sum(lengths) for _, lengths in courses(treatment))
