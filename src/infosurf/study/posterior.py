"""Bayes' rule on grids, in logarithms."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from infosurf.study.axes import Floats
from infosurf.study.prior import Prior

LOG_ZERO = -1e200
"""Stands for log 0 where -inf would give NaN, as in a matrix product."""


_LOG_FLOOR = -700.0
_FLOOR = float(np.exp(np.full(1, _LOG_FLOOR))[0])
_AT_ONCE = 65_536


def _below_top(logs: Floats) -> Floats:
    """exp of logarithms that are at most 0. The least count as 0, since subnormal numbers are very slow."""
    weights = np.exp(np.maximum(logs, _LOG_FLOOR))
    weights -= _FLOOR
    return weights


def log_sum_exp(logs: Floats) -> Floats:
    """log Σ exp along the last axis.

    >>> round(float(log_sum_exp(np.array([-1000.0, -1000.0]))), 3)
    -999.307
    """
    lines = logs.reshape(-1, logs.shape[-1])
    totals, step = np.empty(len(lines)), max(1, _AT_ONCE // lines.shape[1])
    for start in range(0, len(lines), step):  # A few lines at a time stay in cache.
        some = lines[start : start + step]
        top = some.max(axis=1).clip(min=LOG_ZERO)
        totals[start : start + step] = top + log_of(_below_top(some - top[:, None]).sum(axis=1))
    return totals.reshape(logs.shape[:-1])


def log_average(logs: Floats, weights: Floats, axes: Sequence[int]) -> Floats:
    """log Σ weights × exp(logs) along some axes, which are kept with length 1. The two broadcast."""
    summed = tuple(axis for axis in axes if logs.shape[axis] > 1)
    weights = weights.sum(axis=tuple(axis for axis in axes if axis not in summed), keepdims=True)
    if not summed:
        return logs  # A level's weights sum to 1.
    top = logs.max(axis=summed, keepdims=True).clip(min=LOG_ZERO)
    every, kept = list(range(logs.ndim)), [axis for axis in range(logs.ndim) if axis not in summed]
    operands: list[Any] = [_below_top(logs - top), every, weights, every, kept]
    is_product = math.prod(np.broadcast_shapes(logs.shape, weights.shape)) > 2 * max(logs.size, weights.size)
    sums = np.expand_dims(np.einsum(*operands, optimize=is_product), summed)
    if sums.min() > 1e-280 or not ((logs < top - 300) & (logs > LOG_ZERO / 2)).any():
        return (top + log_of(sums)).clip(min=LOG_ZERO)
    # The largest likelihood has little or no weight, and the others may have underflowed beside it.
    weighted = np.moveaxis(logs + log_of(weights), summed, range(-len(summed), 0))
    return np.expand_dims(log_sum_exp(weighted.reshape(*weighted.shape[: len(kept)], -1)), summed).clip(
        min=LOG_ZERO
    )


def normalise(log_weights: Floats) -> Floats:
    """Weights that sum to 1 along the last axis; NaN where all are 0."""
    with np.errstate(invalid="ignore"):
        weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Posterior(NamedTuple):
    """Flat `weights`, and their `logs` plus a constant, in which no point is ever lost to underflow."""

    logs: Floats
    weights: Floats
    log_evidence: float = 0.0

    def after(self, log_likelihood: Floats) -> "Posterior | None":
        """Bayes' rule; None if no point allows the data. The evidence is right if `logs` had no constant."""
        logs = self.logs + log_likelihood
        top = logs.item(logs.argmax())
        if top < LOG_ZERO / 2:
            return None
        logs -= top
        weights = _below_top(logs)
        total = float(np.add.reduce(weights))
        weights /= total
        return Posterior(logs, weights, top + math.log(total))


def with_infinities(logs: Floats) -> Floats:
    """With -inf wherever LOG_ZERO has stood in for it."""
    return np.where(logs < LOG_ZERO / 2, -np.inf, logs)


@np.errstate(divide="ignore")
def log_of(weights: Floats) -> Floats:
    return np.log(weights)


def update(prior: Prior, log_likelihood: Floats) -> tuple[float, Prior]:
    """The log evidence and the posterior. Data that the model rules out leave it with its prior."""
    weights = prior.weights.ravel()
    found = Posterior(log_of(weights), weights).after(log_likelihood.ravel())
    if found is None:
        return -math.inf, prior
    return found.log_evidence, replace(prior, weights=found.weights.reshape(prior.weights.shape))


def summary(prior: Prior, name: str) -> dict[str, float]:
    """One parameter's mean, deviation, most probable value, and central 95% interval."""
    order = np.argsort(prior.grid.axes[name])
    values, weights = prior.grid.axes[name][order], prior.marginal(name)[order]
    mean = weights @ values
    low, high = values[np.searchsorted(weights.cumsum(), [0.025, 0.975])]
    found = mean, np.sqrt(weights @ np.square(values - mean)), values[weights.argmax()], low, high
    return dict(zip(("mean", "sd", "mode", "low", "high"), map(float, found), strict=True))
