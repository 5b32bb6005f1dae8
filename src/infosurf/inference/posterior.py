"""The evidence and the posterior, over the prior's grid and weighted points for what is continuous."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from infosurf.inference.climbing import Box, Summit, climb, distinct, far_apart, narrowed
from infosurf.inference.likelihood import Likelihood
from infosurf.information.integration import (
    REPLICATES,
    Proposal,
    Weighted,
    bias_and_error,
    cloud_size,
    integrals,
    shared_scores,
    weighted_points,
)
from infosurf.study.axes import Floats, Ints
from infosurf.study.copula import Copula, quantiles_of
from infosurf.study.mesh import continuous_prior
from infosurf.study.parameters import STUDY
from infosurf.study.posterior import LOG_ZERO, log_of, log_sum_exp, normalise, summary, with_infinities
from infosurf.study.prior import Prior

_NANOSECONDS, _FEWEST_POINTS, _MOST_POINTS = 2e8, 512, 8192
"""The time that sets the number of points for all sessions together, and that number's bounds."""
_STARTS, _SLIGHT = 4, 10.0
"""A mode that is so far below the highest gets no points of its own."""
_FARTHEST, _CANDIDATES = 40.0, 512


@dataclass(frozen=True, eq=False)
class Posterior:
    """`logs` has shape (*the prior's grid, points), and `scores` (dimensions, points).

    Data that the model rules out leave it with its prior. `error` is the numerical one of `log_evidence`.
    """

    likelihood: Likelihood
    log_evidence: float
    error: float
    logs: Floats
    scores: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, variants: Floats, logs: Floats, scores: Floats) -> "Posterior":
        """From the `variants` of the log evidence."""
        if variants[0] < LOG_ZERO / 2:
            flat = np.broadcast_to(log_of(likelihood.prior.weights)[..., None], logs.shape)
            return cls(likelihood, -np.inf, 0.0, flat, scores)
        bias, error = bias_and_error(variants[1:] - variants[0]) if len(variants) > 1 else (0.0, 0.0)
        return cls(likelihood, float(variants[0] - bias), error, logs, scores)

    @cached_property
    def on_grid(self) -> Prior:
        """The prior, with the posterior's weights on its grid."""
        prior = self.likelihood.prior
        if not np.isfinite(self.log_evidence):
            return prior
        return replace(prior, weights=self._weights.sum(axis=-1).reshape(prior.weights.shape))

    @property
    def as_prior(self) -> Prior:
        """For the next experiment."""
        likelihood, (weights, points) = self.likelihood, self.points
        if not (len(self.scores) and np.isfinite(self.log_evidence)):
            return self.on_grid
        listed = {name: points[name] for name in likelihood.listed}
        scores = np.array(likelihood.mesh.learnt(self._kept(self.scores), listed))
        varied = {name: own for name, own in listed.items() if np.ptp(own)}
        copula = Copula.fitted(continuous_prior(likelihood.model, likelihood.prior), scores, varied, weights)
        return replace(self.on_grid, copula=copula)

    @cached_property
    def points(self) -> tuple[Floats, dict[str, Floats]]:
        """The weights of those that count, and each of the study's parameters there."""
        likelihood, weights = self.likelihood, self._weights.ravel()[self._places]
        listed = {name: self._kept(own)[0] for name, own in likelihood.listed.items()}
        return weights / weights.sum(), listed | likelihood.mesh.continuous(
            STUDY, self._kept(self.scores), listed
        )

    def draw(self, rng: np.random.Generator, count: int) -> dict[str, Floats]:
        """Points at even steps through the weights, in a random order."""
        weights, points = self.points
        order = np.argsort(next(iter(points.values()), weights), kind="stable")
        chosen = order[
            np.searchsorted(weights[order].cumsum()[:-1], (np.arange(count) + rng.random()) / count)
        ]
        chosen = rng.permutation(chosen)
        return {name: own[chosen] for name, own in points.items()}

    def summaries(self) -> Iterator[dict]:
        """Each parameter's mean, deviation, mode and central 95%. A continuous one's mode is the middle of
        the shortest interval that holds a fifth of its weight."""
        if not np.isfinite(self.log_evidence):
            return
        yield from ({"parameter": name, **summary(self.on_grid, name)} for name in self.likelihood.listed)
        weights, points = self.points if len(self.scores) else (np.ones(1), {})
        for name in (name for name in points if name not in self.likelihood.listed):
            marks, mean = quantiles_of(points[name], weights, np.linspace(0, 1, 41)), weights @ points[name]
            densest = (marks[8:] - marks[:-8]).argmin()
            found = (
                mean,
                np.sqrt(weights @ np.square(points[name] - mean)),
                marks[[densest, densest + 8]].mean(),
            )
            yield {
                "parameter": name,
                **dict(
                    zip(
                        ("mean", "sd", "mode", "low", "high"),
                        map(float, (*found, marks[1], marks[-2])),
                        strict=True,
                    )
                ),
            }

    @cached_property
    def _weights(self) -> Floats:
        return normalise(self.logs.ravel()).reshape(self.logs.shape)

    @cached_property
    def _places(self) -> Ints:
        return np.flatnonzero(self._weights > 1e-9 * self._weights.max())

    def _kept(self, arrays: Floats) -> list[Floats]:
        """Arrays that each broadcast against `logs`, at the points that count."""
        return [np.broadcast_to(own, self.logs.shape).flat[self._places] for own in arrays]


def pooled(likelihood: Likelihood) -> Posterior:
    """From all sessions. Each mode has its own points, and the scores that lie nearest to it."""
    if not (dimensions := likelihood.mesh.dimensions(STUDY)):
        return _on_grid(likelihood, likelihood.total())
    affordable = np.clip(
        _NANOSECONDS / likelihood.work / likelihood.prior.weights.size, _FEWEST_POINTS, _MOST_POINTS
    )
    points = likelihood.job.information.points or 2 ** int(np.log2(affordable))
    modes = _modes(likelihood, shared_scores(dimensions, min(points, _CANDIDATES), likelihood.seed)[0].T)
    centres = np.array([mode.point for mode in modes])[..., None]
    start = Proposal.around(centres, np.array([*map(_covariance, modes)]))

    def integrand(units: Ints, scores: Floats) -> Floats:
        nearest = np.square(scores[:, None] - centres).sum(axis=2).argmin(axis=1)
        logs = _weighted(likelihood, scores)
        return np.where(
            (nearest == units[:, None]).reshape(len(units), *[1] * (logs.ndim - 2), -1), logs, LOG_ZERO
        )

    parts = weighted_points(integrand, np.arange(len(modes)), dimensions, points, [likelihood.seed], start)
    variants = log_sum_exp(np.moveaxis(integrals(parts, True), 1, 0).reshape(1 + REPLICATES, -1))
    logs = np.concatenate([own[0] for part in parts for own in part.logs], axis=-1)
    return Posterior.of(likelihood, variants, logs, np.hstack([own for part in parts for own in part.scores]))


def of_each_session(likelihood: Likelihood) -> Iterator[Posterior]:
    """In their order, each as if it were the only one."""
    if not (dimensions := likelihood.mesh.dimensions(STUDY)):
        for some in likelihood.batches():
            yield from (_on_grid(likelihood, logs) for logs in likelihood.of_sessions(None, some))
        return
    points = likelihood.job.information.points or cloud_size(dimensions, likelihood.population.clouds)
    log_weights = log_of(likelihood.prior.weights)[..., None].clip(min=LOG_ZERO)
    for some in likelihood.batches(_values(likelihood, np.zeros((1, dimensions, 8 * points)))):

        def integrand(units: Ints, scores: Floats, some: Ints = some) -> Floats:
            return likelihood.of_sessions(_values(likelihood, scores), some[units]) + log_weights

        parts = weighted_points(integrand, some, dimensions, points, [likelihood.seed])
        variants = integrals(parts, True)
        variants = log_sum_exp(variants.reshape(*variants.shape[:2], -1))
        found = {unit: own for part in parts for unit, *own in _units(part)}
        yield from (Posterior.of(likelihood, variants[unit], *found[unit]) for unit in range(len(some)))


def _modes(likelihood: Likelihood, candidates: Floats) -> list[Summit]:
    """Of the scores' posterior, from the best of some `candidates`, of shape (points, dimensions)."""

    def density(of: Likelihood, times: float, scores: Floats, together: bool = True) -> Floats:
        logs = _weighted(of, scores.T[None], times, together)[0, 0].reshape(-1, len(scores))
        return with_infinities(log_sum_exp(logs.T)) - np.square(scores).sum(axis=1) / 2

    ones, none = np.ones(candidates.shape[1]), np.zeros(candidates.shape[1], bool)
    box, (sample, times) = Box(-_FARTHEST * ones, _FARTHEST * ones, 4 * ones, none), likelihood.sample
    rough = partial(density, sample, times)
    starts = far_apart(candidates, rough(candidates, False), box, _STARTS)
    if sample is not likelihood:
        starts = np.array(narrowed(rough, times, box, starts, none))
    return distinct(climb(partial(density, likelihood, 1), box, starts, none, 0.02, none), box, _SLIGHT)


def _weighted(likelihood: Likelihood, scores: Floats, times: float = 1, together: bool = False) -> Floats:
    """With the grid's weights: from shape (units, dimensions, points) to (units, variants, *grid, points).

    Points whose differences matter must go `together`.
    """
    values = _values(likelihood, np.hstack(list(scores))[None])
    steps = [values] if together else likelihood.in_steps(values)
    logs = times * np.concatenate([*map(likelihood.total, steps)], axis=-1)
    logs = logs + log_of(likelihood.prior.weights)[..., None].clip(min=LOG_ZERO)
    return np.stack(np.split(logs, len(scores), axis=-1))


def _units(part: Weighted) -> Iterator[tuple[int, Floats, Floats]]:
    return zip(part.units.tolist(), part.logs[:, 0], part.scores, strict=True)


def _on_grid(likelihood: Likelihood, logs: Floats) -> Posterior:
    logs = logs + log_of(likelihood.prior.weights)[..., None]
    return Posterior.of(likelihood, log_sum_exp(logs.reshape(len(logs), -1)), logs[0], np.zeros((0, 1)))


def _values(likelihood: Likelihood, scores: Floats) -> dict[str, Floats]:
    """From shape (sessions or 1, dimensions, points)."""
    spread = [own.reshape(len(own), *[1] * len(likelihood.listed), -1) for own in scores.swapaxes(0, 1)]
    return likelihood.mesh.continuous(STUDY, spread, likelihood.listed)


def _covariance(mode: Summit) -> Floats:
    """Laplace's, but little wider than the prior."""
    values, vectors = np.linalg.eigh(mode.curvature)
    return vectors / values.clip(min=0.5) @ vectors.T
