"""The factors over what a session leaves open: matches with gaps, and the memories that follow them."""

import copy
from collections.abc import Hashable, Iterable

from infosurf.errors import InputError
from infosurf.fitting.elimination import Factor, log_total, schedule
from infosurf.study.axes import Floats
from infosurf.study.table import Table

MAX_MEMORIES = 2_000
MAX_HELD = 200_000_000
MAX_WORK = 20_000_000_000


class Network:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._factors: list[tuple[int, Factor]] = []
        self._sizes: dict[Hashable, int] = {}
        self._held = 0

    @property
    def is_empty(self) -> bool:
        return not self._factors

    def among(self, places: Iterable[int]) -> "Network":
        """With only the factors of some matches."""
        other, kept = copy.copy(self), set(places)
        other._factors = [(place, factor) for place, factor in self._factors if place in kept]
        return other

    def make_room(self, numbers: int, memories: int = 1) -> None:
        """Call this before building a factor of so many numbers."""
        self._held += numbers
        if self._held > MAX_HELD or memories > MAX_MEMORIES:
            raise self._too_many()

    def add(self, place: int, sizes: dict[Hashable, int], values: Floats) -> None:
        """A match's factor over variables of these sizes, and last over points. Size 1 is left out."""
        open_ = {variable: size for variable, size in sizes.items() if size > 1}
        self._sizes |= open_
        self._factors.append((place, Factor(tuple(open_), values.reshape(*open_.values(), -1))))

    def log_total(self) -> Floats:
        factors = [factor for _, factor in self._factors]
        steps = schedule([factor.scope for factor in factors], self._sizes)
        entries = [step.entries for step in steps]
        if sum(entries) * self.table.size > MAX_WORK or max(entries, default=0) > MAX_HELD // 8:
            raise self._too_many()
        return log_total(factors, steps, self.table.size)

    def _too_many(self) -> InputError:
        return InputError(
            "it has too many unrecorded worlds and choices to sum out exactly for model "
            f"{self.table.model.name}. Fill some in, fit fewer rounds, or use coarser parameter axes."
        )
