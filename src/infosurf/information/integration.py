"""Integrals over standard normal scores, for many units at once, however narrow each one's integrand.

All units first share Sobol points from the prior. Where few of those carry the weight, a unit gets points
of its own around its posterior, which is found by tempered importance sampling. Points come in REPLICATES
independent sets, and each integral is also given without each set, so that a jackknife can find its error.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.posterior import LOG_ZERO, log_of, log_sum_exp

REPLICATES = 4
_VARIANTS = np.vstack([np.ones(REPLICATES), (1 - np.eye(REPLICATES)) * REPLICATES / (REPLICATES - 1)])
"""Each set's factor in the whole integral, and then in each of those that leave one set out."""
_SHARED_ENOUGH, _OWN_ENOUGH = 1 / 12, 1 / 3
"""The shares of the shared and the own points that must effectively count."""
_CLOUD_SIZES = (0, 128, 256, 256, 512, 512, 1024, 2048)
"""By the number of dimensions."""
_SMALLER = (1, 1, 4, 8)
"""By the number of clouds."""
_MOST_STEPS, _FAR = 25, 200
_SPREAD = 1.1 * math.sqrt(3) / math.pi
"""Logistic scores times this are a tenth wider than standard normal ones."""

Integrand = Callable[[Ints, Floats], Floats]
"""From some units' places and scores, of shape (units or 1, dimensions, points), to logarithms of shape
(units, variants or 1, ..., points)."""


class Weighted(NamedTuple):
    """The logarithms of some `units`' terms, shape (units, variants or 1, ..., points).

    `shared` and `own` are the scores of their two kinds of points, of which they may lack the second.
    """

    units: Ints
    logs: Floats
    shared: Floats
    own: Floats | None = None

    @property
    def scores(self) -> Floats:
        """Shape (units, dimensions, points)."""
        scores = self.shared if self.own is None else _interleaved(self.shared, self.own)
        return np.broadcast_to(scores, (len(self.units), *scores.shape[1:]))


class Proposal(NamedTuple):
    """Scores are `centre` + `root` @ independent logistic numbers. The first axis runs over units."""

    centre: Floats
    root: Floats

    @classmethod
    def around(cls, centre: Floats, covariance: Floats) -> "Proposal":
        """A little wider than normal distributions. `centre` has shape (units, dimensions, 1)."""
        return cls(centre, _SPREAD * np.linalg.cholesky(covariance))

    def log_ratio(self, scores: Floats, uniform: Floats | None = None) -> Floats:
        """log (its density / the prior's), shape (units, points). The scores' `uniform`s save time."""
        if uniform is None:
            odds = np.exp(-np.abs(np.linalg.inv(self.root) @ (scores - self.centre)).clip(max=_FAR))
            densities = odds / np.square(1 + odds)
        else:
            densities = uniform * (1 - uniform)
        own = log_of(densities.prod(axis=1)) - np.linalg.slogdet(self.root)[1][:, None]
        return own + (np.einsum("udp,udp->up", scores, scores) + scores.shape[1] * math.log(2 * math.pi)) / 2


def weighted_points(
    integrand: Integrand,
    numbers: Ints,
    dimensions: int,
    points: int,
    seed: Sequence[int],
    start: Proposal | None = None,
) -> list[Weighted]:
    """Parts that cover each unit once. A unit's exp(logs) add up to its integral.

    It has 2 × `points` shared points, and perhaps `points` of its own, which its entry of `numbers` shifts.
    Given a `start` for those, every unit has them, and there are only a few shared ones.
    """
    common = max(points // 8, 4 * REPLICATES) if start else 2 * points
    units, shared = np.arange(len(numbers)), shared_scores(dimensions, common, *seed)
    logs = integrand(units, shared)
    guide = _guide(logs)
    is_narrow = (_effective(guide) < _SHARED_ENOUGH * common) & (guide.max(axis=1) > LOG_ZERO / 2) | bool(
        start
    )
    parts = [Weighted(units[~is_narrow], logs[~is_narrow] - math.log(common), shared)]
    waiting, scores, guide, settled = (
        units[is_narrow],
        shared,
        guide[is_narrow],
        np.zeros(is_narrow.sum(), int),
    )
    for step in range(_MOST_STEPS if len(waiting) else 0):
        proposal, untempered = (start, True) if start and not step else _fitted(scores, guide)
        settled = np.where(untempered, settled + 1, 0)
        uniform = _shifted(dimensions, points, seed, numbers[waiting], step)
        scores = proposal.centre + proposal.root @ np.log(uniform / (1 - uniform))
        own, ratio = integrand(waiting, scores), proposal.log_ratio(scores, uniform)
        guide = _guide(own) - ratio
        done = (_effective(guide) >= _OWN_ENOUGH * points) | (settled >= 3) | (step + 1 == _MOST_STEPS)
        if done.any():
            # Both kinds of points count, as draws from their mixture. So a second mode is not lost.
            finished = Proposal(*(array[done] for array in proposal))
            ratios = _interleaved(finished.log_ratio(shared), ratio[done])
            weights = -np.log(common + points * np.exp(ratios.clip(-_FAR, 690)))
            both = _interleaved(logs[waiting[done]], own[done])
            both += weights.reshape(len(weights), *[1] * (both.ndim - 2), -1)
            parts.append(Weighted(waiting[done], both, shared, scores[done]))
        waiting, scores, guide, settled = waiting[~done], scores[~done], guide[~done], settled[~done]
        if not len(waiting):
            break
    return [part for part in parts if len(part.units)]


def integrals(parts: Sequence[Weighted], jackknife: bool) -> Floats:
    """The logarithms, shape (units, variants, ...).

    For a `jackknife` the variants are the integral with all points, and then without each set.
    """
    found = []
    for part in parts:
        by_set = log_sum_exp(part.logs.reshape(*part.logs.shape[:-1], REPLICATES, -1))
        top = by_set.max(axis=-1, keepdims=True).clip(min=LOG_ZERO)
        factors = _VARIANTS.reshape(len(_VARIANTS), *[1] * (by_set.ndim - 3), REPLICATES)
        sums = (np.exp(by_set - top) * (factors if jackknife else 1)).sum(axis=-1)
        found.append(np.log(sums.clip(min=1e-3)) + top[..., 0])  # One set may hold nearly everything.
    shape = np.broadcast_shapes(*(own.shape[1:] for own in found))
    whole = np.empty((sum(map(len, found)), *shape))
    for part, own in zip(parts, found, strict=True):
        whole[part.units] = own
    return whole


def bias_and_error(shifts: Floats) -> tuple[float, float]:
    """Of a figure that moves by `shifts` without each set of points. Half of the bias counts as error."""
    bias = (REPLICATES - 1) * float(shifts.mean())
    return bias, math.hypot(math.sqrt(REPLICATES - 1) * shifts.std(), bias / 2)


def cloud_size(dimensions: int, clouds: int) -> int:
    """The usual `points`. Clouds inside each other multiply, so each is smaller."""
    return max(32, _CLOUD_SIZES[min(dimensions, len(_CLOUD_SIZES) - 1)] // _SMALLER[clouds])


@lru_cache(maxsize=16)
def shared_scores(dimensions: int, points: int, *seed: int) -> Floats:
    """Shape (1, dimensions, points)."""
    from scipy.special import ndtri

    return ndtri(_sobol(dimensions, points, *seed))[None]


@lru_cache(maxsize=16)
def _sobol(dimensions: int, points: int, *seed: int) -> Floats:
    """Shape (dimensions, points): one scrambled set after another."""
    from scipy.stats.qmc import Sobol

    rng = np.random.default_rng(seed)
    sets = [Sobol(dimensions, seed=rng).random(points // REPLICATES) for _ in range(REPLICATES)]
    return np.vstack(sets).T + 2.0**-31


def _shifted(dimensions: int, points: int, seed: Sequence[int], numbers: Ints, step: int) -> Floats:
    """Shape (units, dimensions, points). Each unit's sets are shifted apart, so that errors average out."""
    strides = np.random.default_rng([*seed, step]).random((2, dimensions, REPLICATES, 1))
    shifts = strides[0] + numbers[:, None, None, None] * strides[1] % 1
    uniform = _sobol(dimensions, points, *seed).reshape(dimensions, REPLICATES, -1) + shifts
    return (uniform - np.floor(uniform)).clip(1e-12, 1 - 1e-12).reshape(len(numbers), dimensions, points)


def _guide(logs: Floats) -> Floats:
    """Shape (units, points): the integrand summed over its other axes, which the points must follow."""
    lines = logs[:, 0].reshape(len(logs), -1, logs.shape[-1])
    return (lines[:, 0] if lines.shape[1] == 1 else log_sum_exp(lines.swapaxes(1, 2))).clip(min=LOG_ZERO)


def _weights(logs: Floats) -> Floats:
    weights = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(min=-100))
    return weights / weights.sum(axis=1, keepdims=True)


def _effective(logs: Floats) -> Floats:
    """How many equal weights would vary as much as each line's do."""
    weights = _weights(logs)
    return 1 / np.einsum("ij,ij->i", weights, weights)


def _fitted(scores: Floats, logs: Floats) -> tuple[Proposal, np.ndarray]:
    """A proposal with the moments of weighted points, and whether there were enough of those.

    If not, the weights are taken to a power that leaves about so many to count.
    """
    dimensions = scores.shape[1]
    wanted = min(6 * dimensions + 6, logs.shape[1] // 4)
    gaps = logs.max(axis=1) - np.partition(logs, -wanted, axis=1)[:, -wanted]
    power = np.minimum(1, (1 + dimensions / 2) / gaps.clip(1e-9, 1e12))
    weights = _weights(power[:, None] * logs)[..., None]
    centre = scores @ weights
    offsets = scores - centre
    covariance = offsets @ (weights * offsets.swapaxes(1, 2))
    covariance += np.eye(dimensions) * (1e-3 * covariance + 1e-24)
    return Proposal.around(centre, covariance), power == 1


def _interleaved(first: Floats, second: Floats) -> Floats:
    """Two lots of points along the last axis, set by set."""
    lead = np.broadcast_shapes(first.shape[:-1], second.shape[:-1])
    sets = [
        np.broadcast_to(own, (*lead, own.shape[-1])).reshape(*lead, REPLICATES, -1) for own in (first, second)
    ]
    return np.concatenate(sets, axis=-1).reshape(*lead, -1)
