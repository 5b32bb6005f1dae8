"""A model's distinct cases, for when it must be called at many sets of parameter values."""

import hashlib
from collections.abc import Hashable

from infosurf.information.recording.programs import chances_of, program_of
from infosurf.information.recording.symbols import Symbol
from infosurf.study.numbering import Numbering
from infosurf.study.script import Question
from infosurf.study.table import Table

Case = tuple[int, Hashable, Question]
"""A round, a memory and a question."""
_SMOOTH = {
    "load",
    "constant",
    "store",
    "add",
    "subtract",
    "multiply",
    "divide",
    "negative",
    "exp",
    "log",
    "sqrt",
}


class Cases:
    """Cases whose probabilities are one function of the parameters have one number, and one `example`.

    That shows at the table's points, if they are all that there are, or if the function has no steps or
    kinks that could lie between them.
    """

    def __init__(self, table: Table, has_all_points: bool) -> None:
        self._table, self._has_all_points = table, has_all_points
        self._kinds, self._numbers = Numbering[Hashable](), dict[Case, int]()
        self._smooth: dict[bytes, bool] = {}
        self.examples: list[Case] = []

    @classmethod
    def of(cls, table: Table, has_all_points: bool) -> "Cases":
        """The table's own, for as long as its rules keep their numbering."""
        kept = table.rules.kept
        if (cls, table) not in kept or len(kept[cls, table]._numbers) > 1_000_000:
            kept[cls, table] = cls(table, has_all_points)
        return kept[cls, table]

    def number(self, round_: int, memory: Hashable, question: Question) -> int:
        case = round_ if self._table.sees_round else 0, memory, question
        if (number := self._numbers.get(case)) is None:
            digest = hashlib.sha256(self._table.rows(*case).tobytes()).digest()
            if digest not in self._smooth:
                self._smooth[digest] = self._has_all_points or self._is_smooth(case)
            number = self._numbers[case] = self._kinds.number(digest if self._smooth[digest] else case)
            if number == len(self.examples):
                self.examples.append(case)
        return number

    def _is_smooth(self, case: Case) -> bool:
        caller, symbols = self._table.caller, {name: Symbol("load", -1) for name in self._table.points}
        try:
            chances = chances_of(caller, case[0], case[1], case[2], symbols)
            return {name for name, *_ in program_of(dict(enumerate(chances)))[0]} <= _SMOOTH
        except Exception:  # Whatever cannot be recorded may have steps.
            return False
