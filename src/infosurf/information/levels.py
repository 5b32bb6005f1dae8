"""The one likelihood, averaged level by level over what studies, sessions and players draw.

    p(data) = nature × Σ_study w  Π_sessions Σ_session w  Π_players Σ_player w  Π_choices p

Nature's factor, which is the same for every model, is left out. Arrays lie in the model's `Mesh`, with one
more axis after the first: the variants of `integration`, or length 1 where no integral has been taken.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from infosurf.information.integration import REPLICATES, Weighted, cloud_size, integrals, weighted_points
from infosurf.information.scorers import lines_of, scorers_of
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.mixture import SHARES, TYPE, Mixture
from infosurf.study.parameters import PLAYER, SESSION, STUDY
from infosurf.study.population import Population
from infosurf.study.posterior import LOG_ZERO, log_average, log_of, with_infinities
from infosurf.study.sessions import Sessions

_NUMBERS_AT_ONCE = 1_000_000


class Measure(NamedTuple):
    """A factor on the likelihood: a parameter minus its `origin`; for the type, whether it is that one."""

    name: str
    level: int
    origin: float


class Levels:
    """One population's likelihood of some sessions.

    `seed` sets the points of integrals, and the sessions have the numbers from `first` on in their sample.
    `studies` lists each study's sessions; by default each is a study. With `measures`, the variants are the
    likelihood and then its product with each, in the first session and person. The ratios are
    posterior means.
    """

    def __init__(
        self,
        population: Population,
        sessions: Sessions,
        seed: int,
        first: int = 0,
        studies: Ints | None = None,
        measures: Sequence[Measure] = (),
    ) -> None:
        self._population, self._mesh, self._sessions = population, population.mesh, sessions
        self._seed, self._measures = (seed, zlib.crc32(population.name.encode())), measures
        self._last = PLAYER if population.players_differ else SESSION
        studies = np.arange(len(sessions))[:, None] if studies is None else studies
        self._parts = [studies, np.arange(len(sessions) * sessions.people).reshape(len(sessions), -1)]
        """For each study its sessions, and for each session its people."""
        self._firsts = [first, first, first * sessions.people]
        self._dimensions = [self._mesh.dimensions(level, population.known) for level in range(3)]
        self._points = [population.points or cloud_size(own, population.clouds) for own in self._dimensions]

    def of_studies(self) -> Floats:
        """The log evidence, shape (variants, studies)."""
        logs = self._averaged(STUDY, np.arange(len(self._parts[STUDY])), self._mesh.listed)
        logs = logs.reshape(len(logs), -1).T
        return with_infinities(logs)

    def of_sessions(self, sessions: Ints | None = None, study: Values | None = None) -> Floats:
        """Logarithms in the mesh, given the `study`'s parameters. Its listed ones are by default its grid."""
        units = np.arange(len(self._sessions)) if sessions is None else sessions
        return self._averaged(SESSION, units, {**self._mesh.listed, **(study or {})})

    def _averaged(self, level: int, units: Ints, values: Values) -> Floats:
        """Over all that the `units` of a level draw. `values` with more than one line have one for each."""
        found = []
        for own_units, own_values in self._in_lots(level, units, values):
            if self._dimensions[level]:
                logs = integrals(self._weighted(level, own_units, own_values), not self._measures)
                found.append(logs.reshape(*logs.shape, *[1] * (self._mesh.ndim + 1 - logs.ndim)))
            else:
                found.append(self._summed(level, own_units, own_values))
        return np.concatenate(found)

    def _in_lots(self, level: int, units: Ints, values: Values) -> Iterator[tuple[Ints, Values]]:
        """As many units at a time as fit in memory."""
        step = max(1, _NUMBERS_AT_ONCE // self._numbers(level, values))
        for start in range(0, len(units), step):
            some = np.arange(start, min(start + step, len(units)))
            yield units[some], lines_of(values, some)

    def _weighted(self, level: int, units: Ints, values: Values) -> list[Weighted]:
        axis = self._mesh.levels[level].cloud_axis

        def integrand(some: Ints, scores: Floats) -> Floats:
            own = lines_of(values, some)
            spread = [self._mesh.along(s, [0, axis]) for s in scores.swapaxes(0, 1)]
            own |= self._mesh.continuous(level, spread, own, self._known(level, units[some]))
            logs = self._summed(level, units[some], own)
            logs = logs.reshape(logs.shape[: axis + 2])
            return np.broadcast_to(logs, (*logs.shape[:-1], scores.shape[-1]))

        numbers = units + self._firsts[level]
        return weighted_points(
            integrand, numbers, self._dimensions[level], self._points[level], [*self._seed, level]
        )

    def _summed(self, level: int, units: Ints, values: Values) -> Floats:
        """Over the level's listed parameters, and for players over their types."""
        known = self._known(level, units)
        axes, weights = self._mesh.levels[level].axes, self._mesh.weights(level, values, known)
        values = {**values, **{name: own for name, own in known.items() if name not in axes}}
        factors = self._log_factors(level, units, values)
        by_type = [
            log_average(sum(factors, logs), weights[:, None], [axis + 1 for axis in axes.values()])
            for logs in self._terms(level, units, values)
        ]
        return self._mixed(by_type, units, values) if len(by_type) > 1 else by_type[0]

    def _terms(self, level: int, units: Ints, values: Values) -> Iterator[Floats]:
        """What `_summed` sums: one array, or for players one for each type."""
        if level == self._last:
            yield from (self._of_type(kind, units, values) for kind in range(len(self._population.types)))
            return
        parts = self._parts[level][units]
        logs = self._averaged(level + 1, parts.ravel(), lines_of(values, np.indices(parts.shape)[0].ravel()))
        yield logs.reshape(*parts.shape, *logs.shape[1:]).sum(axis=1)

    def _shares(self, units: Ints, values: Values) -> list[Any]:
        """Each type's, with an axis for the variants."""
        assert isinstance(mixture := self._population.model, Mixture)
        if TYPE in self._population.known:
            return [self._true(PLAYER, units, TYPE)[:, None] == kind for kind in range(len(mixture.types))]
        if mixture.shares is None or mixture.share_names[0] in values:
            return [values[name][:, None] for name in mixture.share_names]
        return list(mixture.shares)

    def _mixed(self, by_type: Sequence[Floats], units: Ints, values: Values) -> Floats:
        shares = self._shares(units, values)
        for at, measure in enumerate(self._measures, 1):
            for kind in range(len(by_type)) if measure.name == TYPE else ():
                if kind != measure.origin:
                    by_type[kind][self._are_measured(PLAYER, units), at] = LOG_ZERO
        counted = [
            logs if np.all(share > 0) else np.where(share > 0, logs, LOG_ZERO)
            for share, logs in zip(shares, by_type, strict=True)
        ]
        top = np.maximum.reduce(np.broadcast_arrays(*counted)).clip(min=LOG_ZERO)
        total = sum(
            share * np.exp((logs - top).clip(min=-700)) for share, logs in zip(shares, counted, strict=True)
        )
        return top + log_of(np.asarray(total))

    def _log_factors(self, level: int, units: Ints, values: Values) -> list[Floats]:
        """One array of shape (units, variants, ...), if the level has any `measures`."""
        if not any(own.level == level for own in self._measures):
            return []
        measured = self._mesh.along(self._are_measured(level, units), [0])
        factors = [np.zeros(measured.shape)]
        for name, own_level, origin in self._measures:
            applies = own_level == level and name != TYPE
            factors.append(
                log_of(np.where(measured, (values[name] - origin).clip(1e-300), 1)) if applies else factors[0]
            )
        return [np.stack(np.broadcast_arrays(*factors), axis=1)]

    def _are_measured(self, level: int, units: Ints) -> np.ndarray:
        sessions = self._parts[STUDY][:, 0]
        return np.isin(units, [units, sessions, self._parts[SESSION][sessions, 0]][level])

    def _of_type(self, kind: int, units: Ints, values: Values) -> Floats:
        own = {name: values[name] for name in self._population.tables[kind].points}
        shape = np.broadcast_shapes((1,) * self._mesh.ndim, *(array.shape for array in own.values()))
        return (
            scorers_of(self._population, self._sessions)[kind]
            .logs(units, own, shape)
            .reshape(len(units), 1, *shape[1:])
        )

    def _known(self, level: int, units: Ints) -> dict[str, Floats]:
        """The true values of the level's parameters that the population knows."""
        own, known = self._mesh.levels[level], self._population.known
        names = [name for name in (*own.axes, *(each.name for each in own.continuous)) if name in known]
        if isinstance(mixture := self._population.model, Mixture) and own.has_shares and SHARES in known:
            names += mixture.share_names
        return {name: self._true(level, units, name) for name in names}

    def _true(self, level: int, units: Ints, name: str) -> Floats:
        """What a parameter was drawn as for some units of its level."""
        assert self._sessions.drawn is not None
        drawn = self._sessions.drawn.values[name]
        return self._mesh.along(drawn.ravel()[self._parts[STUDY][units, 0] if level == STUDY else units], [0])

    def _numbers(self, level: int, values: Values) -> int:
        """About how many numbers one unit needs at once, apart from those of the levels below it."""
        own = self._mesh.levels[level]
        shape = np.broadcast_shapes(own.weights.shape, *(array.shape for array in values.values()))
        cloud = 3 * self._points[level] if self._dimensions[level] else 1
        cloud *= 1 + len(self._measures)
        if level == self._last:  # A spread's axis meets the perceived values only in a matrix product.
            arrays = [array for name, array in values.items() if name != self._mesh.spread]
            spanned = np.broadcast_shapes((1,), *(array.shape for array in arrays))
            return (
                max(math.prod(spanned[1:]), math.prod(shape[1 : self._mesh.levels[STUDY].cloud_axis + 1]))
                * cloud
            )
        variants = 1 + REPLICATES if any(self._dimensions[level + 1 :]) else 1
        return math.prod(shape[1 : own.cloud_axis]) * cloud * variants * self._parts[level].shape[1]
