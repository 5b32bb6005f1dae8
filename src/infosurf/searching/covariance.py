"""The covariance of a surface between designs, and its fit to noisy values.

Designs lie in the unit box, and values are standardised. With r² = Σ_a ((x_a − x'_a) / length_a)²,

    k(x, x') = 2 + amplitude² · correlation(r) + nugget² · [x = x'].

The constant stands for the surface's unknown level. The nugget is the part of a design's value that its
neighbours do not share. Unlike noise, it is the same at every evaluation of that design.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from infosurf.study.axes import Floats

Correlation = Callable[[Floats], tuple[Floats, Floats]]
"""From r², the correlation c and its slope −2 dc/d(r²)."""

_LEVEL = 2.0
_JITTER = 1e-8
_SMOOTH_HANDICAP = 5.0
"""The log odds against a smooth surface. A few values often look smooth by chance."""


def matern(squares: Floats) -> tuple[Floats, Floats]:
    """Matérn 3/2, which allows ridges: (1 + √3 r) exp(−√3 r)."""
    distance = np.sqrt(3 * squares)
    decay = np.exp(-distance)
    return (1 + distance) * decay, 3 * decay


def gaussian(squares: Floats) -> tuple[Floats, Floats]:
    """The correlation of a perfectly smooth surface: exp(−r²/2)."""
    decay = np.exp(-squares / 2)
    return decay, decay


@dataclass(frozen=True, eq=False)
class Covariance:
    """`noise` is the deviation of an evaluation whose error is unknown. `lengths` has shape (axes,)."""

    correlation: Correlation
    amplitude: float
    nugget: float
    noise: float
    lengths: Floats

    @property
    def variance(self) -> float:
        return _LEVEL + self.amplitude**2 + self.nugget**2

    def squares(self, left: Floats, right: Floats) -> Floats:
        """r², of shape (n, m), between designs of shapes (n, axes) and (m, axes)."""
        return cdist(left / self.lengths, right / self.lengths, "sqeuclidean")

    def at(self, squares: Floats) -> Floats:
        """k, from r²."""
        covariance = _LEVEL + self.amplitude**2 * self.correlation(squares)[0]
        covariance[squares == 0] = self.variance
        return covariance

    def between(self, left: Floats, right: Floats) -> Floats:
        return self.at(self.squares(left, right))

    def factor(self, inputs: Floats, noise_variances: Floats) -> Floats:
        """The lower Cholesky factor of the covariance of noisy values at `inputs`."""
        return cholesky(self.between(inputs, inputs) + np.diag(noise_variances), lower=True)

    def noise_variances(self, errors: Floats) -> Floats:
        return np.where(np.isnan(errors), self.noise, errors) ** 2 + _JITTER

    def roughness(self, steps: Floats) -> float:
        """How far a design typically lies from the average of its two neighbours, `steps` (axes,) away.

        Var(f(x) − (f(x − h) + f(x + h))/2) = 3k(0)/2 − 2k(h) + k(2h)/2, averaged over the axes.
        """
        squares = np.square(steps / self.lengths)
        variances = 1.5 * self.variance - 2 * self.at(squares) + 0.5 * self.at(4 * squares)
        return float(np.sqrt(variances.mean()))


def fit_covariance(inputs: Floats, targets: Floats, errors: Floats, smoothness: float = 1.0) -> Covariance:
    """The most probable covariance, given n `targets` and their `errors` at `inputs` (n, axes). O(n³)."""
    axes = inputs.shape[1]
    usual_ridged = Covariance(
        matern, amplitude=1.0, nugget=0.04, noise=0.1, lengths=np.full(axes, 0.3 * smoothness)
    )
    usual_smooth = Covariance(
        gaussian, amplitude=1.2, nugget=0.02, noise=0.1, lengths=np.full(axes, 0.35 * smoothness)
    )
    ridged, ridged_cost = _fit(usual_ridged, inputs, targets, errors)
    smooth, smooth_cost = _fit(usual_smooth, inputs, targets, errors)
    return smooth if smooth_cost + _SMOOTH_HANDICAP < ridged_cost else ridged


def _fit(usual: Covariance, inputs: Floats, targets: Floats, errors: Floats) -> tuple[Covariance, float]:
    """The posterior mode and its −log density, under log-normal priors whose medians are `usual`."""
    axes = inputs.shape[1]
    medians = np.log([usual.amplitude, usual.nugget, usual.noise, *usual.lengths])
    widths = np.array([0.7, 1.0, 1.0] + [0.5] * axes)
    bounds = [(-2, 3), (-7, 1), (-7, 1)] + [(-3, 1.5)] * axes

    def covariance(logs: Floats) -> Covariance:
        amplitude, nugget, noise, *lengths = np.exp(logs)
        return Covariance(usual.correlation, amplitude, nugget, noise, np.array(lengths))

    def cost(logs: Floats) -> tuple[float, Floats]:
        value, gradient = misfit(covariance(logs), inputs, targets, errors)
        scores = (logs - medians) / widths
        return value + scores @ scores / 2, gradient + scores / widths

    found = minimize(cost, medians, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-4})
    return covariance(found.x), found.fun


def misfit(covariance: Covariance, inputs: Floats, targets: Floats, errors: Floats) -> tuple[float, Floats]:
    """−log likelihood up to a constant, and its gradient in the logs of amplitude, nugget, noise and lengths.

    With K the targets' covariance and w = K⁻¹y, these are (y·w + log det K)/2 and Σ (K⁻¹ − wwᵀ) ∘ dK/2.
    """
    squares = covariance.squares(inputs, inputs)
    factor = cholesky(covariance.at(squares) + np.diag(covariance.noise_variances(errors)), lower=True)
    lower_half = lapack.dpotri(factor, lower=True)[0]
    inverse = lower_half + np.tril(lower_half, -1).T
    weights = inverse @ targets
    excess = inverse - np.outer(weights, weights)
    correlation, slope = covariance.correlation(squares)
    gradient = [
        covariance.amplitude**2 * np.vdot(excess, correlation),
        covariance.nugget**2 * excess[squares == 0].sum(),
        covariance.noise**2 * excess.diagonal()[np.isnan(errors)].sum(),
    ]
    sloped = covariance.amplitude**2 / 2 * excess * slope
    gradient += [np.vdot(sloped, (axis[:, None] - axis) ** 2) for axis in (inputs / covariance.lengths).T]
    return targets @ weights / 2 + np.log(factor.diagonal()).sum(), np.array(gradient)
