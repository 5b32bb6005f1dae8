"""Sums of log probabilities for a model whose many memories are numbers, or tuples of numbers."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from infosurf.information.kernels.machine import FIRST_FREE, LOG, Program, address_of
from infosurf.information.kernels.row_sums import Rows, add_log_rows
from infosurf.information.recording.programs import chances_of, checked, program_of
from infosurf.information.recording.symbols import Given, Symbol, Unrecordable, apply
from infosurf.study.axes import Floats, Ints
from infosurf.study.numbering import factorize, places_of
from infosurf.study.posterior import LOG_ZERO
from infosurf.study.rules import NO_CHOICE
from infosurf.study.table import Table

Case = tuple[int, Hashable, int]
_MOST_CHOICES = 64
"""In a turn with more than these, too few memories share each record."""


class _Turn(NamedTuple):
    """Its `cases`, each with a program and a line of constants; and how often each session has each."""

    cases: Sequence[Case]
    addresses: Ints
    constants: Floats
    starts: Ints
    case: Ints
    times: Floats


class RichSums:
    """Gathers turns, and then adds them all up in one pass over the points."""

    def __init__(self, table: Table, sessions: int) -> None:
        self._table, self._sessions, self._turns = table, sessions, list[_Turn]()
        self._parameters = {name: Symbol("load", at) for at, name in enumerate(table.points, FIRST_FREE)}
        self._records: dict[tuple[int, Any, int], tuple[Program, list[Any]]] = {}
        self._fails = False

    def take(self, cases: Sequence[Case], case_of: Ints, session: Ints) -> bool:
        """Take a turn on, as in `likelihood.Chosen`, if it can be recorded."""
        if self._fails:
            return False
        try:
            addresses, constants = self._compiled(cases)
        except Exception:  # The plain call that follows reports any real fault of the model.
            self._fails = True
            return False
        # A choice often depends on just a part of the memory, so many cases are the same.
        lines = np.column_stack([addresses, constants.view(np.int64)])
        _, kept, same = np.unique(lines, axis=0, return_index=True, return_inverse=True)
        cases, addresses, constants = [cases[at] for at in kept], addresses[kept], constants[kept]
        found, place = factorize(session * len(kept) + same.ravel()[case_of], self._sessions * len(kept))
        owner, case = np.divmod(found, len(kept))
        starts, times = np.searchsorted(owner, np.arange(self._sessions + 1)), np.bincount(place.ravel())
        self._turns.append(_Turn(cases, addresses, constants, starts, case, times.astype(float)))
        return True

    def add_to(self, sums: Floats) -> bool:
        """`sums` has shape (sessions, points). False means that they are spoilt: make plain calls."""
        if not self._turns:
            return True
        points = np.array([*self._table.points.values()]).reshape(-1, self._table.size)
        return self._agrees(points) and add_log_rows(_rows(self._turns), points, sums)

    def _agrees(self, points: Floats) -> bool:
        """Whether some turns' middle cases give what a plain call gives, which also checks the model."""
        for turn in self._turns[:: -(-len(self._turns) // 8)]:
            at, one, sums = len(turn.cases) // 2, np.ones(1), np.zeros((1, points.shape[1]))
            alone = _Turn(
                (), turn.addresses[[at]], turn.constants[[at]], np.arange(2), np.zeros(1, np.int64), one
            )
            add_log_rows(_rows([alone]), points, sums)
            if not np.allclose(np.exp(sums[0]), self._table.row(*turn.cases[at]), rtol=1e-10, atol=1e-300):
                return False
        return True

    def _compiled(self, cases: Sequence[Case]) -> tuple[Ints, Floats]:
        rounds, memories, choices = zip(*cases, strict=True)
        numbers, (distinct, choice_of) = np.array(memories), factorize(np.array(choices))
        if numbers.dtype.kind not in "if" or numbers.ndim > 2 or len(distinct) > _MOST_CHOICES:
            raise Unrecordable("its memories are not plain numbers")
        form: Any = (type(memories[0]), numbers.shape[1]) if numbers.ndim == 2 else None
        keys = [(rounds[0], form, choice) for choice in distinct.tolist()]
        self._records |= {key: self._recorded(*key) for key in keys if key not in self._records}
        records = [self._records[key] for key in keys]
        constants = np.zeros((len(cases), 1 + max(len(own) for _, own in records)))
        for places, (_, own) in zip(places_of(choice_of), records, strict=True):
            for at, value in enumerate(own):
                is_given = isinstance(value, Given)
                constants[places, at] = (
                    numbers.reshape(len(cases), -1)[places, value.place] if is_given else value
                )
        return np.array([address_of(program) for program, _ in records])[choice_of], constants

    def _recorded(self, round_: int, form: tuple[Any, int] | None, choice: int) -> tuple[Program, list[Any]]:
        """`form` is the type and length of a memory that is a tuple."""
        if choice == NO_CHOICE:
            return program_of({LOG: 0.0})
        memory: Any = Given(0)
        if form:
            memory = getattr(form[0], "_make", form[0])(map(Given, range(form[1])))
        question, action = self._table.rules.choice(choice)
        with np.errstate(all="ignore"):
            chance = checked(chances_of(self._table.caller, round_, memory, question, self._parameters))[
                action
            ]
            return program_of({LOG: apply("maximum", apply("log", chance), LOG_ZERO)})


def _rows(turns: Sequence[_Turn]) -> Rows:
    widths = np.concatenate([np.full(len(turn.addresses), turn.constants.shape[1]) for turn in turns])
    firsts = np.cumsum([0, *(len(turn.case) for turn in turns)])
    return Rows(
        turn_starts=np.cumsum([0, *(len(turn.addresses) for turn in turns)]),
        address=np.concatenate([turn.addresses for turn in turns]),
        first_constant=widths.cumsum() - widths,
        constants=np.concatenate([turn.constants.ravel() for turn in turns]),
        starts=np.array([turn.starts for turn in turns]) + firsts[:-1, None],
        row=np.concatenate([turn.case for turn in turns]).astype(np.int32),
        times=np.concatenate([turn.times for turn in turns]),
    )
