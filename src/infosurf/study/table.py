"""One model at one design, as rows of probabilities over its parameter points."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from infosurf.errors import InputError
from infosurf.study.axes import Floats, read_only
from infosurf.study.caller import Caller, Values
from infosurf.study.model import Model
from infosurf.study.rules import NO_CHOICE
from infosurf.study.script import Question
from infosurf.study.skeleton import Learnt, join, split
from infosurf.study.treatment import Treatment

CACHE_BYTES = 96 << 20
_ENTRY_BYTES = 500  # What Python spends on a cache entry beside its numbers.


class Table:
    """Action probabilities, built on demand and kept in a bounded cache.

    `values` has an array for each parameter, and rows are flat over the points to which those broadcast.
    `weights` gives those points' weights. The model `learns` if its memory depends on parameters, and a
    memory is then a `Learnt`.
    """

    def __init__(
        self, treatment: Treatment, model: Model, values: Values, weights: Callable[[], Floats]
    ) -> None:
        self.treatment, self.rules, self.model = treatment, treatment.rules, model
        self.caller, self.weights, self.values = Caller(treatment, model), weights, values
        self._shape = np.broadcast_shapes(*(own.shape for own in values.values()))
        self.size, self.sees_round = math.prod(self._shape), self.caller.sees_round
        self.learns = model.has_memory and any(name in values for name in model.remember.names)
        self.start: Hashable = model.start if model.has_memory else None
        if self.learns:
            values, self._shape = self.points, (self.size,)
            self.start = Learnt(split(model.start, 0)[0], np.empty((0, self.size)))
        elif not isinstance(self.start, Hashable):
            raise InputError(
                f"model {model.name}: the first memory, {model.start!r}, must be hashable. Use a tuple."
            )
        self.values = {name: read_only(own) for name, own in values.items()}
        self._cache: LRUCache[Hashable, Floats] = LRUCache(
            CACHE_BYTES, lambda rows: min(rows.nbytes + _ENTRY_BYTES, CACHE_BYTES)
        )

    @cached_property
    def points(self) -> dict[str, Floats]:
        """Each parameter's value at each point."""
        return {name: np.broadcast_to(own, self._shape).ravel() for name, own in self.values.items()}

    def rows(self, round_: int, memory: Hashable, question: Question) -> Floats:
        """Read-only probabilities, shape (actions, points). Rounds count from 0 here."""
        key = (round_ if self.sees_round else 0, memory, question)
        rows = self._cache.get(key)
        if rows is None:
            own = join(memory.skeleton, list(memory.arrays.copy())) if isinstance(memory, Learnt) else memory
            rows = read_only(self.caller.chances(round_, own, question, self.values, self._shape))
            self._cache[key] = rows
        return rows

    def row(self, round_: int, memory: Hashable, choice: int) -> Floats:
        """The probability of one choice of the rules, shape (points,)."""
        if choice == NO_CHOICE:
            return np.ones(self.size)
        question, action = self.rules.choice(choice)
        return self.rows(round_, memory, question)[action]

    def joint_row(self, round_: int, memory: Hashable, choices: Sequence[int]) -> Floats:
        """The probability of all of one player's choices in a match."""
        first, *others = (self.row(round_, memory, choice) for choice in choices)
        return math.prod(others, start=first)

    def after(self, memory: Hashable, view: int) -> Hashable:
        """What a player remembers once it has learnt a view of the rules."""
        if isinstance(memory, Learnt):
            return Learnt(*self.caller.learn(memory.skeleton, memory.arrays.copy(), view, self.values))
        return self.caller.after(memory, view)
