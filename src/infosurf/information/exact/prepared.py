"""A design, ready to be summed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from infosurf.information.exact.automaton import Shelf
from infosurf.information.exact.integrals import ModelPoints
from infosurf.information.exact.layout import Layout, courses, lay_out, outcomes_of
from infosurf.information.exact.predictive import OwnDraws
from infosurf.information.exact.quadrature import fewer_points
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.points import Points
from infosurf.study.axes import Floats, Ints
from infosurf.study.parameters import PLAYER
from infosurf.study.population import Population

_MAX_KNOWN = 10_000
_FEW_DIGITS, _MANY_DIGITS = 3, 5
"""In the number of datasets."""


@dataclass(frozen=True, eq=False)
class Course:
    """One way in which a session's supergames can last, with its `chance`. Nature comes after the models."""

    chance: float
    layout: Layout
    models: list[ModelPoints]


@dataclass(frozen=True, eq=False)
class Prepared:
    """Stopping is independent of play, so information is the mean over the `courses`, longest first.

    Where the first model knows some of a session's parameters, a course comes once for each value.
    """

    courses: list[Course]

    @classmethod
    def of(
        cls,
        populations: Sequence[Population],
        cuts: Mapping[str, tuple[int, int]],
        shelf: Shelf | None = None,
    ) -> "Prepared":
        """`cuts` keep a piece of each prior. Classes come from the whole grid, so that pieces line up."""
        (first, *others), found = populations, []
        for chance, layout, rows in lay_out(populations, shelf or Shelf()):
            weights = [own.mesh.weights_on(_shared_shape(own), own.prior.piece(cuts)) for own in others]
            model, sizes = partial(_model_points, layout), layout.sizes[:, layout.family].T
            rest = [*map(model, rows[1:], [*weights, np.ones(1)], sizes[1:])]
            for odds, given in _given_known(first, cuts):
                found.append(Course(chance * odds, layout, [model(rows[0], given, sizes[0]), *rest]))
        return cls(found)

    @property
    def signature(self) -> int:
        """A digest of its classes."""
        return sum(course.layout.signature for course in self.courses) % 2**56

    @property
    def bytes(self) -> int:
        return sum(
            model.points.rows.nbytes for model in {own for course in self.courses for own in course.models}
        )


def _model_points(layout: Layout, rows: list[Floats], weights: Floats, sizes: Ints) -> ModelPoints:
    """`weights` have the shape of the model's grid. Only long sums repay a look for fewer points."""
    digits = layout.groups * len(layout.rounds) * np.log10(layout.outcomes)
    if digits < _FEW_DIGITS and weights.all():
        return ModelPoints(Points.of(rows, weights.ravel()), sizes)
    stacked = np.array(rows)
    if digits > _MANY_DIGITS:
        stacked, weights = fewer_points(stacked, weights, sizes, layout.rounds[0].players.size)
    return ModelPoints(Points.merged(stacked, weights.ravel()), sizes)


def dataset_count(populations: Sequence[Population]) -> float:
    """What the multiplicities of all courses add up to. Random groupings share a dataset's 1."""
    treatment, values = populations[0].treatment, sum(1 for _ in _given_known(populations[0], {}))
    in_a_round = float(outcomes_of(treatment).shape[1]) ** treatment.schedule.groups
    return values * sum(in_a_round ** sum(lengths) for _, lengths in courses(treatment))


def _shared_shape(population: Population) -> tuple[int, ...]:
    return OwnDraws(population).shared_shape if population.players_differ else population.shapes[0]


def _given_known(
    population: Population, cuts: Mapping[str, tuple[int, int]]
) -> Iterator[tuple[float, Floats]]:
    """Each combination of the known parameters that players share: its chance, and the weights given it."""
    mesh, shape, prior = population.mesh, _shared_shape(population), population.prior
    known = [
        mesh.listed[name] for level in mesh.levels[:PLAYER] for name in level.axes if name in population.known
    ]
    if not known:
        yield 1.0, mesh.weights_on(shape, prior.piece(cuts))
        return
    chances = mesh.weights_on(np.broadcast_shapes(*(own.shape for own in known)), prior)
    if np.count_nonzero(chances) * len(courses(population.treatment)) > _MAX_KNOWN:
        raise TooLarge.because("the parameters of `about` have too many combinations of values")
    joint = mesh.weights_on(np.broadcast_shapes(shape, chances.shape), prior.piece(cuts))
    unused = tuple(axis for axis, size in enumerate(shape) if size == 1)
    places = np.arange(chances.size).reshape(chances.shape)
    for at in np.flatnonzero(chances):
        yield chances.flat[at], np.where(places == at, joint, 0).sum(axis=unused) / chances.flat[at]
