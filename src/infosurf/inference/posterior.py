"""The evidence and the posterior, over the prior's grid and weighted points for what is continuous."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from infosurf.inference.climbing import Summit
from infosurf.inference.likelihood import Likelihood
from infosurf.inference.modes import modes_of, values_at, weighted
from infosurf.information.integration import (
    Proposal,
    Weighted,
    bias_and_error,
    cloud_size,
    integrals,
    weighted_points,
)
from infosurf.study.axes import Floats, Ints
from infosurf.study.copula import Copula, quantiles_of
from infosurf.study.mesh import continuous_prior
from infosurf.study.numbering import places_by
from infosurf.study.parameters import STUDY
from infosurf.study.posterior import LOG_ZERO, log_of, log_sum_exp, normalise, summary
from infosurf.study.prior import Prior

_NANOSECONDS, _FEWEST_POINTS, _MOST_POINTS = 2e8, 512, 8192
"""The time that sets the number of points for all sessions together, and that number's bounds."""
_FEWEST_FOR_A_MODE = 64
_KEPT_ALIVE = 1e-12
"""Of its prior weight: what a point of the grid keeps, though the search for modes passes it by."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Weighted points, with their flat places in the prior's grid, and `scores` (dimensions, points).

    Data that the model rules out leave it with its prior. `error` is the numerical one of `log_evidence`.
    """

    likelihood: Likelihood
    log_evidence: float
    error: float
    logs: Floats
    places: Ints
    scores: Floats

    @classmethod
    def of(
        cls, likelihood: Likelihood, variants: Floats, logs: Floats, places: Ints, scores: Floats
    ) -> "Posterior":
        """From the `variants` of the log evidence."""
        if variants[0] < LOG_ZERO / 2:
            return cls(
                likelihood, -np.inf, 0.0, log_of(likelihood.prior.weights.flat[places]), places, scores
            )
        bias, error = bias_and_error(variants[1:] - variants[0]) if len(variants) > 1 else (0.0, 0.0)
        if len(scores):  # One heavy point is a sign of others that were missed.
            error = math.hypot(error, 2 * math.exp(logs.max() - variants[0]))
        return cls(likelihood, float(variants[0] - bias), error, logs, places, scores)

    @cached_property
    def on_grid(self) -> Prior:
        """The prior, with the posterior's weights on its grid."""
        prior = self.likelihood.prior
        if not np.isfinite(self.log_evidence):
            return prior
        weights = (
            np.bincount(self.places, self._weights, prior.weights.size)
            .astype(float)
            .reshape(prior.weights.shape)
        )
        return replace(
            prior, weights=np.maximum(weights, _KEPT_ALIVE * prior.weights) if len(self.scores) else weights
        )

    @property
    def as_prior(self) -> Prior:
        """For the next experiment."""
        likelihood, (weights, points) = self.likelihood, self.points
        if not (len(self.scores) and np.isfinite(self.log_evidence)):
            return self.on_grid
        listed = {name: points[name] for name in likelihood.listed}
        scores = np.array(likelihood.mesh.learnt(list(self.scores[:, self._counting]), listed))
        varied = {name: own for name, own in listed.items() if np.ptp(own)}
        copula = Copula.fitted(continuous_prior(likelihood.model, likelihood.prior), scores, varied, weights)
        return replace(self.on_grid, copula=copula)

    @cached_property
    def points(self) -> tuple[Floats, dict[str, Floats]]:
        """The weights of those that count, and each of the study's parameters there."""
        kept, weights = self._counting, self._weights[self._counting]
        return weights / weights.sum(), values_at(self.likelihood, self.places[kept], self.scores[:, kept])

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
        return normalise(self.logs)

    @cached_property
    def _counting(self) -> Ints:
        return np.flatnonzero(self._weights > 1e-9 * self._weights.max())


def pooled(likelihood: Likelihood) -> Posterior:
    """From all sessions. Each mode has its own points, and at its place the scores that lie nearest to it."""
    if not (dimensions := likelihood.mesh.dimensions(STUDY)):
        return _on_grid(likelihood, likelihood.total())
    modes = modes_of(likelihood)
    places = np.array([int(own.point[0]) for own in modes])
    centres = np.array([own.point[1:, None] for own in modes])
    rivals = places_by(places)

    def integrand(units: Ints, scores: Floats) -> Floats:
        scores = np.broadcast_to(scores, (len(units), *scores.shape[1:]))
        logs = weighted(likelihood, places[units].repeat(scores.shape[2]), np.hstack(list(scores)), False)
        logs = logs.reshape(len(logs), len(units), -1).swapaxes(0, 1)
        for unit, own, at in zip(units, logs, scores, strict=True):
            alike = rivals[places[unit]]
            own[:, alike[np.square(at - centres[alike]).sum(axis=1).argmin(axis=0)] != unit] = LOG_ZERO
        return logs

    heights = normalise(np.array([own.value for own in modes]).clip(min=LOG_ZERO))
    share = 2 ** int(-np.log2(heights @ heights) + 1e-9)
    points = _points(likelihood, 1, _FEWEST_POINTS, _MOST_POINTS)
    points = max(points // share, min(points, _FEWEST_FOR_A_MODE))
    start = Proposal.around(centres, np.array([*map(_covariance, modes)]))
    parts = weighted_points(integrand, np.arange(len(modes)), dimensions, points, [likelihood.seed], start)
    return _joined(likelihood, integrals(parts, True), [(places[unit], *own) for unit, *own in _units(parts)])


def of_each_session(likelihood: Likelihood) -> Iterator[Posterior]:
    """In their order, each as if it were the only one."""
    if not (dimensions := likelihood.mesh.dimensions(STUDY)):
        for some in likelihood.batches():
            yield from (_on_grid(likelihood, logs) for logs in likelihood.of_sessions(None, some))
        return
    weights = likelihood.prior.weights
    points = _points(
        likelihood, weights.size, cloud_size(dimensions, likelihood.population.clouds), _MOST_POINTS // 4
    )
    for some in likelihood.batches(likelihood.listed | likelihood.flat({"": np.zeros(8 * points)})):
        integrand = partial(_of_sessions, likelihood, some)
        parts = weighted_points(
            integrand, np.arange(len(some) * weights.size), dimensions, points, [likelihood.seed]
        )
        units = sorted(_units(parts), key=lambda own: own[0])
        for at, variants in enumerate(integrals(parts, True).reshape(len(some), weights.size, -1)):
            own = units[at * weights.size : (at + 1) * weights.size]
            yield _joined(likelihood, variants, [(unit % weights.size, *rest) for unit, *rest in own])


def _of_sessions(likelihood: Likelihood, sessions: Ints, units: Ints, scores: Floats) -> Floats:
    """An integrand whose units are each of the `sessions` at each place of the grid."""
    weights, (dimensions, points) = likelihood.prior.weights, scores.shape[1:]
    (wanted, line), place = np.unique(units // weights.size, return_inverse=True), units % weights.size
    spread = scores.swapaxes(0, 1).reshape(dimensions, -1, *[1] * weights.ndim, points)
    if len(scores) > 1:
        spread = np.zeros((dimensions, len(wanted), *weights.shape, points))
        spread.reshape(dimensions, len(wanted), -1, points)[:, line, place] = scores.swapaxes(0, 1)
    values = likelihood.mesh.continuous(STUDY, list(spread), likelihood.listed)
    logs = likelihood.of_sessions(values, sessions[wanted]) + log_of(weights)[..., None].clip(min=LOG_ZERO)
    return logs.reshape(*logs.shape[:2], -1, points)[line, :, place]


def _points(likelihood: Likelihood, places: int, fewest: int, most: int) -> int:
    affordable = _NANOSECONDS * most / _MOST_POINTS / likelihood.work / places
    return likelihood.job.information.points or 2 ** int(np.log2(np.clip(affordable, fewest, most)))


def _units(parts: Sequence[Weighted]) -> Iterator[tuple[int, Floats, Floats]]:
    for part in parts:
        yield from zip(part.units.tolist(), part.logs[:, 0], part.scores, strict=True)


def _joined(likelihood: Likelihood, variants: Floats, units: Sequence[tuple]) -> Posterior:
    """From `variants` of shape (units, variants), and each unit's place, logarithms and scores."""
    places, logs, scores = zip(*units, strict=True)
    each = np.repeat(places, [*map(len, logs)])
    return Posterior.of(likelihood, log_sum_exp(variants.T), np.hstack(logs), each, np.hstack(scores))


def _on_grid(likelihood: Likelihood, logs: Floats) -> Posterior:
    logs = logs.reshape(len(logs), -1) + log_of(likelihood.prior.weights).ravel()
    return Posterior.of(
        likelihood, log_sum_exp(logs), logs[0], np.arange(logs.shape[1]), np.zeros((0, logs.shape[1]))
    )


def _covariance(mode: Summit) -> Floats:
    """Laplace's, but little wider than the prior."""
    values, vectors = np.linalg.eigh(mode.curvature[1:, 1:])
    return vectors / values.clip(min=0.5) @ vectors.T
