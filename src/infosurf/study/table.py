"""One model at one design, as rows of probabilities over its parameter grid.

Exact sums, simulation, Monte Carlo and fitting all read a `Table`, and none of them calls a model.
"""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache

from infosurf.errors import ModelError
from infosurf.study.axes import Design, Floats, Grid, describe
from infosurf.study.game import SIZES, Game, Ints, Match
from infosurf.study.model import Model
from infosurf.study.posterior import LOG_ZERO, log_of, normalise
from infosurf.study.prior import Luck, Prior, check_size
from infosurf.study.probabilities import as_rows

CACHE_BYTES = 96 << 20
_ENTRY_BYTES = 500  # What Python spends on a cache entry beside its numbers.


class Table:
    """Action probabilities, built on demand and kept in a bounded cache.

    `grid` spans the parameters that the model names. A perceived design value is its last axis, and
    replaces the spread that governs it. Rows and `weights` are flat over `grid`.
    """

    def __init__(self, game: Game, model: Model, prior: Prior, design: Design) -> None:
        self.game, self.model, self.prior = game, model, prior
        self.design = {name: int(value) if name in SIZES else value for name, value in design.items()}
        axes = dict(prior.grid.axes)
        self._given_spread: Floats | None = None
        if (perception := game.perception) and perception.name in model.choose.names:
            axes[perception.name], self._given_spread = perception.points(design, axes[perception.spread])
            self._spread_axis = list(axes).index(perception.spread)
            self._keeps_spread = perception.spread in model.choose.names
            if not self._keeps_spread:
                del axes[perception.spread]
        self.grid = Grid(axes)
        check_size(list(self.grid.shape))
        self.size = len(self.grid)
        self._arguments = {**self.design, **{k: read_only(v) for k, v in self.grid.mesh().items()}}
        self._cache: LRUCache[Hashable, Floats] = LRUCache(
            CACHE_BYTES, lambda rows: min(rows.nbytes + _ENTRY_BYTES, CACHE_BYTES)
        )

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
        return np.moveaxis(normalise(by_spread + log_of(given))[0], -1, spread_axis)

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

    @cached_property
    def matches(self) -> tuple[list[Match], list[Match]]:
        return self.game.matches(self.design)

    @property
    def start(self) -> Hashable:
        return self.model.start if self.model.has_memory else None

    def after(self, role: int, memory: Hashable, outcome: int) -> Hashable:
        """What a player remembers once a match has ended in `outcome`."""
        if not self.model.has_memory:
            return None
        name, match = self.game.roles[role].name, self.matches[role][outcome]
        try:
            remembered = self.model.remember({**self.design, "role": name, "memory": memory, "match": match})
            hash(remembered)
        except Exception as error:
            raise ModelError(
                f"{self._place}: `remember` raised {error!r} for {name} with memory {memory!r} and {match}. "
                "It must return a hashable value, such as a tuple."
            ) from error
        return remembered

    def advance(
        self, role: int, memories: Sequence[Hashable], held: Ints, outcomes: Ints
    ) -> tuple[list[Hashable], Ints]:
        """`after` for many players: `held` indexes `memories`, and so does the result's second part."""
        if not self.model.has_memory:
            return list(memories), held
        count = len(self.game.outcomes)
        steps, step_of = factorize(held * count + outcomes)
        found: dict[Hashable, int] = {}
        reached = [
            found.setdefault(self.after(role, memories[step // count], step % count), len(found))
            for step in steps.tolist()
        ]
        return list(found), np.array(reached)[step_of]

    def rows(self, round_: int, role: int, memory: Hashable, situation: int) -> Floats:
        """Read-only probabilities, shape (actions, points). Rounds count from 0 here."""
        key = (round_ if "round" in self.model.choose.names else 0, role, memory, situation)
        rows = self._cache.get(key)
        if rows is None:
            rows = self._cache[key] = read_only(self._build(round_, role, memory, situation))
        return rows

    def _build(self, round_: int, role: int, memory: Hashable, situation: int) -> Floats:
        side = self.game.roles[role]
        seen = self.game.outcomes.situations[role][situation]
        context = {"role": side.name, "situation": seen, "round": round_ + 1, "memory": memory}
        try:
            with np.errstate(all="ignore"):  # NaN is reported below, with the point that gave it.
                answer = self.model.choose(self._arguments | context)
        except Exception as error:
            spans = "".join(f", {k} from {v.min():g} to {v.max():g}" for k, v in self.grid.axes.items())
            raise ModelError(
                f"{self._place}{spans}: it raised {error!r} for {context}. "
                "Parameters arrive as NumPy arrays, so test them with np.where, not `if`."
            ) from error
        try:
            return as_rows(answer, side.actions, self.grid.shape, self._point)
        except ModelError as error:
            raise ModelError(f"{self._place}, for {context}: {error}") from error

    def _point(self, point: int) -> str:
        return describe(self.grid[point]) or "its only point"

    @property
    def _place(self) -> str:
        return f"model {self.model.name} at {describe(self.design)}"


def factorize(keys: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, in linear time for small non-negative keys."""
    present = np.bincount(keys.ravel()) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def read_only(array: Floats) -> Floats:
    """A view that cannot be written through."""
    view = array.view()
    view.flags.writeable = False
    return view
