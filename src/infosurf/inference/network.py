"""The factors over what a session leaves open: matches with gaps, and the memories that follow them."""

from collections.abc import Hashable

from infosurf.errors import InputError
from infosurf.inference.elimination import Factor, log_total, schedule
from infosurf.study.axes import Floats
from infosurf.study.posterior import log_of
from infosurf.study.table import Table

MAX_MEMORIES = 2_000
MAX_HELD = 200_000_000
MAX_WORK = 20_000_000_000


class Network:
    def __init__(self, table: Table) -> None:
        self.table = table
        self._factors: list[Factor] = []
        self._sizes: dict[Hashable, int] = {}
        self._held = 0

    def make_room(self, numbers: int, memories: int = 1) -> None:
        """Call this before building a factor of so many numbers."""
        self._held += numbers
        if self._held > MAX_HELD or memories > MAX_MEMORIES:
            raise self._too_many()

    def add(self, sizes: dict[Hashable, int], values: Floats) -> None:
        """A factor over variables of these sizes, and last over points. Size 1 is left out."""
        open_ = {variable: size for variable, size in sizes.items() if size > 1}
        self._sizes |= open_
        self._factors.append(Factor(tuple(open_), values.reshape(*open_.values(), -1)))

    def log_total(self) -> Floats:
        factors = [factor for factor in self._factors if factor.scope]
        steps = schedule([factor.scope for factor in factors], self._sizes)
        entries = [step.entries for step in steps]
        if sum(entries) * self.table.size > MAX_WORK or max(entries, default=0) > MAX_HELD // 8:
            raise self._too_many()
        certain = (log_of(factor.values) for factor in self._factors if not factor.scope)
        return sum(certain, log_total(factors, steps, self.table.size))

    def _too_many(self) -> InputError:
        return InputError(
            "it has too many unrecorded worlds and choices to sum out exactly for model "
            f"{self.table.model.name}. Fill some in, fit fewer rounds, or use coarser parameter axes."
        )
