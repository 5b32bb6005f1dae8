"""A model's parameter points at one design: drawing them, and averaging likelihoods over them."""

import math
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.study.axes import Design, Floats, Grid, Ints
from infosurf.study.posterior import LOG_ZERO, log_of, log_sum_exp
from infosurf.study.prior import Luck, Perception, Prior, check_size


class Population:
    """A study draws a point of the `prior`. Given that, each session may draw a perceived value.

    `grid` spans the parameters that the model names. A perceived value is its last axis, and replaces the
    spread that governs it. `weights` are flat over `grid`.
    """

    def __init__(
        self, prior: Prior, perception: Perception | None, named: Collection[str], design: Design
    ) -> None:
        self.prior, axes = prior, dict(prior.grid.axes)
        self._given_spread: Floats | None = None
        if perception and perception.name in named:
            axes[perception.name], self._given_spread = perception.points(design, axes[perception.spread])
            self._spread_axis = list(axes).index(perception.spread)
            self._keeps_spread = perception.spread in named
            if not self._keeps_spread:
                del axes[perception.spread]
        self.grid = Grid(axes)
        check_size(list(self.grid.shape))

    @cached_property
    def weights(self) -> Floats:
        """The prior weight of each point of `grid`."""
        return self.weights_of(self.prior)

    def weights_of(self, prior: Prior) -> Floats:
        """The weights on `grid` that follow from another prior on the same axes."""
        if self._given_spread is None:
            return prior.weights.ravel()
        shared = list(range(prior.weights.ndim))
        kept = [axis for axis in shared if self._keeps_spread or axis != self._spread_axis]
        given, on_grid = [self._spread_axis, len(shared)], [*kept, len(shared)]
        operands: list[Any] = [prior.weights, shared, self._given_spread, given, on_grid]
        return np.einsum(*operands).ravel()

    def log_over_prior(self, logs: Floats) -> Floats:
        """Average likelihoods over a session's own draw: from logs of shape (..., points) to the prior's."""
        lead, given = logs.shape[:-1], self._given_spread
        logs = logs.reshape((*lead, *self.grid.shape))
        if given is None:
            return logs
        spread_axis = len(lead) + self._spread_axis
        top = logs.max(axis=-1, keepdims=True).clip(min=LOG_ZERO)
        underflows = (logs < top - 600) & (logs > LOG_ZERO / 2)
        if not self._keeps_spread and not underflows.any():
            return np.moveaxis(log_of(np.exp(logs - top) @ given.T) + top, -1, spread_axis)
        by_spread = np.moveaxis(logs, spread_axis, -2) if self._keeps_spread else logs[..., None, :]
        return np.moveaxis(log_sum_exp(by_spread + log_of(given)), -1, spread_axis)

    @property
    def draws(self) -> int:
        """How many random numbers `draw` takes for each session."""
        return 1 if self._given_spread is None else 2

    def draw(self, rng: Luck, sessions: int) -> Ints:
        """A point of `grid` from the prior, for each of some unrelated sessions."""
        return self.draw_given(rng, self.prior.draw(rng, sessions), 1)[:, 0]

    def draw_given(self, rng: Luck, shared: Ints, sessions: int) -> Ints:
        """Points of `grid`, shape (studies, sessions), for studies at the prior's points `shared`."""
        if self._given_spread is None:
            return shared[:, None].repeat(sessions, axis=1)
        # Plain arithmetic, because NumPy 2.4's unravel_index is wrong for columns of over 8,192 indices.
        inner = math.prod(self.prior.weights.shape[self._spread_axis + 1 :])
        outer, spreads = np.divmod(shared // inner, len(self._given_spread))
        bounds = self._given_spread.cumsum(axis=1)[spreads, None]
        perceived = (rng.random((len(shared), sessions, 1)) * bounds[..., -1:] >= bounds).sum(axis=-1)
        others = shared if self._keeps_spread else outer * inner + shared % inner
        return others[:, None] * bounds.shape[-1] + perceived
