"""One model at one design, as rows of probabilities over its parameter points.

Exact sums, simulation, Monte Carlo and fitting all read a `Table`, and none of them calls a model.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from infosurf.errors import ModelError, located
from infosurf.study.axes import Floats, describe, read_only
from infosurf.study.model import Model
from infosurf.study.population import Population
from infosurf.study.prior import Prior
from infosurf.study.probabilities import answer_of, as_rows
from infosurf.study.rules import NO_CHOICE
from infosurf.study.script import Question
from infosurf.study.treatment import Treatment

CACHE_BYTES = 96 << 20
_ENTRY_BYTES = 500  # What Python spends on a cache entry beside its numbers.


class Table:
    """Action probabilities, built on demand and kept in a bounded cache. Rows are flat over `grid`."""

    def __init__(self, treatment: Treatment, model: Model, prior: Prior) -> None:
        self.treatment, self.rules, self.model = treatment, treatment.rules, model
        self.population = Population(prior, treatment.game.perception, model.choose.names, treatment.design)
        self.grid = self.population.grid
        self.size = len(self.grid)
        self.sees_round = "round" in model.choose.names
        self._given = model.offered(treatment.given, treatment.design)
        self._requested = [*model.offered(dict.fromkeys(["stage", "actions"]), ())]
        self._arguments = self._given | {name: read_only(axis) for name, axis in self.grid.mesh().items()}
        self._cache: LRUCache[Hashable, Floats] = LRUCache(
            CACHE_BYTES, lambda rows: min(rows.nbytes + _ENTRY_BYTES, CACHE_BYTES)
        )

    @property
    def start(self) -> Hashable:
        return self.model.start if self.model.has_memory else None

    def rows(self, round_: int, memory: Hashable, question: Question) -> Floats:
        """Read-only probabilities, shape (actions, points). Rounds count from 0 here."""
        key = (round_ if self.sees_round else 0, memory, question)
        rows = self._cache.get(key)
        if rows is None:
            rows = self._cache[key] = read_only(self._build(round_, memory, question))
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
        role, match = self.rules.views.things[view]
        try:
            remembered = self.model.remember({**self._given, "role": role, "memory": memory, "match": match})
            hash(remembered)
        except Exception as error:
            raise ModelError(
                f"{self._place}: `remember` raised {error!r} for {role} with memory {memory!r} and {match}. "
                "It must return a hashable value, such as a tuple."
            ) from error
        return remembered

    def _build(self, round_: int, memory: Hashable, question: Question) -> Floats:
        context: dict[str, Any] = {"role": question.role, "situation": question.situation}
        context |= {"round": round_ + 1, "memory": memory}
        asked = {name: getattr(question, name) for name in self._requested}
        try:
            answer = answer_of(self.model.choose, asked | context | self._arguments, self.grid)
            return as_rows(answer, question.actions, self.grid.shape, self._point)
        except ModelError:
            stage = {} if question.stage == question.role else {"stage": question.stage}
            with located(f"{self._place}, for {stage | context}"):
                raise

    def _point(self, point: int) -> str:
        return describe(self.grid[point]) or "its only point"

    @property
    def _place(self) -> str:
        return f"model {self.model.name} at {describe(self.treatment.design)}"
