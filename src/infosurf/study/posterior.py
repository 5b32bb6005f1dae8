"""Bayes' rule on grids, in logarithms."""

import numpy as np

from infosurf.study.axes import Floats
from infosurf.study.prior import Prior

LOG_ZERO = -1e200
"""Stands for log 0 where -inf would give NaN, as in a matrix product."""


def normalise(log_weights: Floats) -> tuple[Floats, Floats]:
    """log Σ exp along the last axis, and the weights scaled to sum to 1 (NaN where all are 0).

    >>> total, weights = normalise(np.array([-1000.0, -1000.0]))
    >>> round(float(total), 3), weights.tolist()
    (-999.307, [0.5, 0.5])
    """
    top = log_weights.max(axis=-1, keepdims=True)
    weights = np.exp(log_weights - np.where(np.isfinite(top), top, 0))
    total = weights.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (top + np.log(total))[..., 0], weights / total


@np.errstate(divide="ignore")
def log_of(weights: Floats) -> Floats:
    return np.log(weights)


def update(prior: Prior, log_likelihood: Floats) -> tuple[float, Prior]:
    """The log evidence and the posterior. Data that the model rules out leave it with its prior."""
    evidence, weights = normalise((log_of(prior.weights) + log_likelihood).ravel())
    if not np.isfinite(evidence):
        return float(evidence), prior
    return float(evidence), Prior(prior.grid, weights.reshape(prior.weights.shape))


def summary(prior: Prior, name: str) -> dict[str, float]:
    """One parameter's mean, deviation, most probable value, and central 95% interval."""
    order = np.argsort(prior.grid.axes[name])
    values, weights = prior.grid.axes[name][order], prior.marginal(name)[order]
    mean = weights @ values
    low, high = values[np.searchsorted(weights.cumsum(), [0.025, 0.975])]
    found = mean, np.sqrt(weights @ np.square(values - mean)), values[weights.argmax()], low, high
    return dict(zip(("mean", "sd", "mode", "low", "high"), map(float, found), strict=True))
