"""The factors over what a session leaves open: matches with gaps, and the memories that follow them."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np

from infosurf.errors import InputError
from infosurf.inference.elimination import Factor, Step, log_total, schedule
from infosurf.study.axes import Floats
from infosurf.study.posterior import log_of
from infosurf.study.table import Table

MAX_MEMORIES = 2_000
MAX_HELD = 200_000_000
MAX_WORK = 20_000_000_000
Case = tuple[int, Hashable, tuple[int, ...]]
"""A round, a memory and a player's choices, for `Table.joint_row`."""


class Network:
    """A factor's entries are numbers, or cases whose probabilities a table gives at each of its points."""

    def __init__(self, model: str) -> None:
        self._model, self._factors = model, list[tuple[dict[Hashable, int], Floats | Sequence[Case]]]()
        self._numbers = self._cases = 0

    def make_room(self, numbers: int = 0, memories: int = 1, cases: int = 0, points: int = 0) -> None:
        """Call this before building a factor."""
        self._numbers, self._cases = self._numbers + numbers, self._cases + cases
        if self._numbers + self._cases * points > MAX_HELD or memories > MAX_MEMORIES:
            raise self._too_many()

    def add(self, sizes: dict[Hashable, int], entries: Floats | Sequence[Case]) -> None:
        """A factor over variables of these sizes. Size 1 is left out."""
        self._factors.append(({variable: size for variable, size in sizes.items() if size > 1}, entries))

    def log_total(self, table: Table) -> Floats:
        entries = [step.entries for step in self._steps]
        if sum(entries) * table.size > MAX_WORK or max(entries, default=0) > MAX_HELD // 8:
            raise self._too_many()
        self.make_room(points=table.size)
        factors = []
        for sizes, own in self._factors:
            values = (
                own if isinstance(own, np.ndarray) else np.array([table.joint_row(*case) for case in own])
            )
            factors.append(Factor(tuple(sizes), values.reshape(*sizes.values(), -1)))
        certain = (log_of(factor.values) for factor in factors if not factor.scope)
        return sum(certain, log_total(factors, self._steps, table.size))

    @cached_property
    def _steps(self) -> list[Step]:
        every = {variable: size for sizes, _ in self._factors for variable, size in sizes.items()}
        return schedule([tuple(sizes) for sizes, _ in self._factors], every)

    def _too_many(self) -> InputError:
        return InputError(
            "it has too many unrecorded worlds and choices to sum out exactly for model "
            f"{self._model}. Fill some in, fit fewer rounds, or use coarser parameter axes."
        )
