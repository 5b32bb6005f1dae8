"""A model at one design, with all the ways in which its studies, sessions and players can differ."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.mesh import Mesh
from infosurf.study.mixture import TYPE, Mixture, types_of
from infosurf.study.model import Model
from infosurf.study.parameters import PLAYER, SESSION, STUDY
from infosurf.study.prior import Luck, Prior, check_size
from infosurf.study.sessions import Drawn
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment

_TRIAL_POINTS = {0: 1, 1: 64, 2: 12, 3: 6}
"""The size of each cloud on which a model is tried, by the number of clouds."""


class Population:
    """`tables` has one for each type. Continuous parameters have only a few trial points there.

    If it `is_plain`, all of a session's players stand at one point of one table. Likelihoods are given the
    true values of the parameters that are `known`. `points` scales the clouds that integrate the others.
    """

    def __init__(
        self, treatment: Treatment, model: Model | Mixture, prior: Prior, points: int | None = None
    ) -> None:
        self.treatment, self.rules, self.model, self.prior = treatment, treatment.rules, model, prior
        self.name, self.types, self.points = model.name, types_of(model), points
        self.mesh = mesh = Mesh(model, prior, treatment.game.perception, treatment.design)
        self.known: Sequence[str] = ()
        self.clouds = sum(mesh.dimensions(level) > 0 for level in range(3))
        player = mesh.levels[PLAYER]
        self.players_differ = isinstance(model, Mixture) or bool(player.axes or player.continuous)
        self.is_plain = not (self.clouds or self.players_differ)

        values, rng = dict(mesh.listed), np.random.default_rng(0) if self.clouds else None
        for level in (level for level in range(3) if rng and mesh.dimensions(level)):
            scores = 1.2 * rng.standard_normal((mesh.dimensions(level), _TRIAL_POINTS[self.clouds]))  # type: ignore[union-attr]
            values |= mesh.continuous(
                level, [mesh.along(own, [mesh.levels[level].cloud_axis]) for own in scores], values
            )
        own_values = [{name: values[name] for name in values if name in kind.names} for kind in self.types]
        self.shapes = [
            np.broadcast_shapes((1,) * mesh.ndim, *(v.shape for v in own.values())) for own in own_values
        ]
        """Where each table's points lie in the mesh."""
        self.tables = [*map(self._table, self.types, own_values, self.shapes)]

    def knowing(self, names: Sequence[str]) -> "Population":
        other = copy.copy(self)
        other.known, other.is_plain = names, False
        return other

    @cached_property
    def weights(self) -> Floats:
        """For a plain one: the prior weight of each point of its table."""
        return self.tables[0].weights()

    @property
    def draws(self) -> int:
        """How many random numbers `draw` takes for a study of one session."""
        each = [len(level.axes) + self.mesh.dimensions(at) for at, level in enumerate(self.mesh.levels)]
        a_player = each[PLAYER] + 1 if isinstance(self.model, Mixture) else each[PLAYER]
        return 1 + self.mesh.dimensions(STUDY) + each[SESSION] + a_player * self.treatment.schedule.players

    def draw(self, rng: Luck, studies: int, sessions: int = 1) -> Drawn:
        """The parameters of each study's sessions, study by study."""
        return self.draw_with([rng] * 3, self.prior.draw(rng, studies), sessions)

    def draw_at(self, rng: Luck, points: Ints) -> Drawn:
        """Sessions at these points of a plain population's table, or else of the prior's grid."""
        if not self.is_plain:
            return self.draw_with([rng] * 3, points, 1)
        return Drawn({name: own[points, None] for name, own in self.tables[0].points.items()}, points)

    def draw_with(self, lucks: Sequence[Luck], points: Ints, sessions: int) -> Drawn:
        """At these points of the prior's grid, with a source of luck for each level."""
        mesh, studies, flat = self.mesh, len(points), points[:, None, None]
        places: dict[int, Ints] = {}
        for axis in reversed(mesh.levels[STUDY].axes.values()):
            # Plain arithmetic, because NumPy 2.4's unravel_index is wrong for columns of over 8,192 indices.
            flat, places[axis] = np.divmod(flat, mesh.levels[STUDY].weights.shape[axis])
        sizes = [
            (studies, 1, 1),
            (studies, sessions, 1),
            (studies, sessions, self.treatment.schedule.players),
        ]
        values: dict[str, Floats] = {}
        for at, (level, size, rng) in enumerate(zip(mesh.levels, sizes, lucks, strict=True)):
            for name, axis in level.axes.items():
                if at != STUDY:
                    places[axis] = _pick(_given(level.weights, places, axis), rng.random(size))
                values[name] = mesh.listed[name].ravel()[places[axis]]
            values |= mesh.continuous(at, [_normal(rng, size) for _ in range(mesh.dimensions(at))], values)
        if isinstance(mixture := self.model, Mixture):
            unknown = mixture.shares is None
            shares = (
                np.stack([values[n] for n in mixture.share_names], -1)
                if unknown
                else np.asarray(mixture.shares)
            )
            values[TYPE] = _pick(shares, lucks[PLAYER].random(sizes[PLAYER])).astype(float)
        points = np.zeros((studies, sessions, 1), np.int64)
        for axis, length in enumerate(self.shapes[0]) if self.is_plain else ():
            points = points * length + places[axis] if length > 1 else points
        by_session = {
            name: np.broadcast_to(own, (studies, sessions, own.shape[2])) for name, own in values.items()
        }
        return Drawn(
            {name: own.reshape(studies * sessions, -1) for name, own in by_session.items()}, points.ravel()
        )

    def _table(self, model: Model, values: dict[str, Floats], shape: tuple[int, ...]) -> Table:
        check_size(list(shape))
        own = [self.mesh.axis_of.get(name) for name in values]
        unused = tuple(axis for axis, size in enumerate(shape) if size == 1 and axis not in own)
        arrays = {name: array.squeeze(unused) for name, array in values.items()}
        mesh, prior = self.mesh, self.prior  # A table that held `self` would wait for the garbage collector.
        return Table(self.treatment, model, arrays, lambda: mesh.weights_on(shape, prior).ravel())


def _given(weights: Floats, places: dict[int, Ints], axis: int) -> Floats:
    """A level's weights along one axis, last, given the `places` on the axes that are already drawn."""
    later = tuple(at for at in range(weights.ndim) if at > axis)
    weights = weights.sum(axis=later)
    return weights[tuple(places[at] if size > 1 else 0 for at, size in enumerate(weights.shape[:-1]))]


def _pick(weights: Floats, luck: Floats) -> Ints:
    bounds = weights.cumsum(axis=-1)
    return (luck[..., None] * bounds[..., -1:] >= bounds).sum(axis=-1)


def _normal(rng: Luck, size: tuple[int, ...]) -> Floats:
    from scipy.special import ndtri

    return ndtri(rng.random(size).clip(min=math.ulp(1) / 4))
