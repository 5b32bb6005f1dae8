"""A Gaussian process over designs."""

import math

import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from infosurf.searching.covariance import fit_covariance
from infosurf.study.axes import Floats, Grid

_AT_ONCE = 1000
"""Designs predicted at a time: few enough for their covariances to stay in the cache."""
_ROUGH = 0.03
"""The roughness, as a share of the largest value, from which a surface counts as rough."""
_MOST_CAUTION = 1.3


class Surrogate:
    """The latent surface, given noisy values at `points`. Inputs are scaled to the box of `candidates`.

    Known standard errors are the noise. Where they are NaN, a noise level is learnt from the values.
    `smoothness` scales the lengths that are expected along the axes.

    Information jumps where players change their minds, so the best design of a rough surface lies further
    from its neighbours than a Gaussian process expects. The deviation of each design not yet evaluated
    therefore includes an allowance of R · min(√ruggedness, 2). R is the fitted roughness between neighbouring
    candidates, and the ruggedness is R / (0.03 max|value|), which is below 1 on a smooth surface. Where it
    is above, surprises also have heavier tails than normal, and bounds should be `caution` times as wide.
    """

    def __init__(
        self, candidates: Grid, points: Floats, values: Floats, errors: Floats, smoothness: float = 1.0
    ) -> None:
        low, high = np.array([(axis.min(), axis.max()) for axis in candidates.axes.values()]).T
        self._varies, self._low, self._span = high > low, low, np.where(high > low, high - low, 1)
        known = np.nan_to_num(errors)
        largest = max(np.abs(values).max(), known.max()) or 1.0  # Squares of tiny values would underflow.
        spread = max((values / largest).std(), (known / largest).mean()) or 1.0
        self._centre, self._scale = values.mean(), largest * spread
        self._inputs, self._targets = self._unit(points), (values - self._centre) / self._scale
        self._covariance = fit_covariance(self._inputs, self._targets, errors / self._scale, smoothness)
        self._noise = self._covariance.noise_variances(errors / self._scale)
        roughness = self._covariance.roughness(1 / (np.array(candidates.shape)[self._varies] - 1))
        ruggedness = roughness * spread / _ROUGH
        self._allowance = roughness * min(math.sqrt(ruggedness), 2)
        self.caution = float(np.clip(ruggedness, 1, _MOST_CAUTION))

    def __len__(self) -> int:
        return len(self._inputs)

    def predict(self, points: Floats, pending: Floats | None = None) -> tuple[Floats, Floats]:
        """The latent mean and deviation. With points `pending`, only the deviation has a meaning.

        With LLᵀ the covariance of the n values y, and v = L⁻¹k(inputs, x), the mean at x is v·L⁻¹y and the
        variance is k(x, x) − v·v. Each of the points costs O(n²).
        """
        covariance = self._covariance
        inputs = self._inputs if pending is None else np.vstack([self._inputs, self._unit(pending)])
        extra = len(inputs) - len(self._inputs)
        noise = np.append(self._noise, np.full(extra, np.median(self._noise)))
        factor = covariance.factor(inputs, noise)
        whitened = solve_triangular(factor, np.append(self._targets, np.zeros(extra)), lower=True)
        means, variances = [], []
        for part in self._parts(points):
            squares = covariance.squares(part, inputs)
            shared = solve_triangular(factor, covariance.at(squares).T, lower=True, check_finite=False)
            variance = np.maximum(covariance.variance - np.square(shared).sum(axis=0), 0)
            means.append(whitened @ shared)
            variances.append(np.where(squares.min(axis=1) > 0, variance + self._allowance**2, variance))
        mean, deviation = np.concatenate(means), np.sqrt(np.concatenate(variances))
        return self._centre + self._scale * mean, self._scale * deviation

    def shared_error(self, points: Floats, other: Floats) -> Floats:
        """Given the values, the covariance of each point with the point `other`, over the latter's variance.

        It says how much of the error in the mean at `other` each point shares.
        """
        covariance, target = self._covariance, self._unit(other[None])
        factor = covariance.factor(self._inputs, self._noise)
        weights = cho_solve((factor, True), covariance.between(self._inputs, target))

        def given_values(part: Floats) -> Floats:
            return (covariance.between(part, target) - covariance.between(part, self._inputs) @ weights)[:, 0]

        return np.concatenate([given_values(part) for part in self._parts(points)]) / given_values(target)

    def _parts(self, points: Floats) -> list[Floats]:
        return np.array_split(self._unit(points), 1 + len(points) // _AT_ONCE)

    def _unit(self, points: Floats) -> Floats:
        return ((points - self._low) / self._span)[:, self._varies]
