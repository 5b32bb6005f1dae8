"""A model's distinct cases, for when it must be called at many sets of parameter values."""

import hashlib
from collections.abc import Hashable

from infosurf.information.recording.programs import chances_of, program_of
from infosurf.information.recording.symbols import Shared, identity_of
from infosurf.study.numbering import Numbering
from infosurf.study.script import Question
from infosurf.study.table import Table

Case = tuple[int, Hashable, Question]
"""A round, a memory and a question."""


class Cases:
    """Cases whose probabilities are one function of the parameters have one number, and one `example`.

    That shows at the table's points, if they are all that there are, and else in the recorded arithmetic.
    """

    def __init__(self, table: Table, has_all_points: bool) -> None:
        self._table, self._has_all_points = table, has_all_points
        self._kinds, self._numbers = Numbering[Hashable](), dict[Case, int]()
        self._symbols = {name: Shared("load", -at) for at, name in enumerate(table.points, 1)}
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
            number = self._numbers[case] = self._kinds.number(self._function(case))
            if number == len(self.examples):
                self.examples.append(case)
        return number

    def _function(self, case: Case) -> Hashable:
        if self._has_all_points:
            return hashlib.sha256(self._table.rows(*case).tobytes()).digest()
        try:
            chances = chances_of(self._table.caller, *case, self._symbols)
            if None not in (identities := tuple(map(identity_of, chances))):
                return identities
            program, constants = program_of(dict(enumerate(chances)))
        except Exception:  # It stays apart, and the plain call reports any real fault.
            return case
        return program, tuple(constants)
