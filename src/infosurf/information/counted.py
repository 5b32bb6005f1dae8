"""The likelihood of a model that does not learn, at any parameter values, from counts of its cases."""

import math
import sys
from functools import cached_property, reduce
from operator import iadd
from typing import Any

import numpy as np

from infosurf.information.cases import Cases
from infosurf.information.likelihood import choices_made
from infosurf.study.axes import Floats, Ints, read_only
from infosurf.study.caller import Values
from infosurf.study.numbering import Numbering
from infosurf.study.posterior import LOG_ZERO, log_of
from infosurf.study.rules import NO_CHOICE
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_NUMBERS_AT_ONCE = 4_000_000
_CALL, _ROW, _COMPILED, _RECORDING, _COMPILING = 50_000, 50, 3, 300_000, 30_000_000
"""Nanoseconds: for a call, its row at a point, a compiled choice there, recording one, and compiling."""
_LOADING, _MOST_PROGRAMS = 300_000_000, 64


class Counted:
    """How often each owner, a session or else one of its people, took each action in each case.

    The model is compiled once plain calls have lost as much time as that takes.
    """

    def __init__(self, table: Table, cases: Cases, sessions: Sessions, by_person: bool) -> None:
        from scipy import sparse

        self._table, self._caller, self._examples, self._lost = table, table.caller, cases.examples, 0.0
        taken, owners, columns = Numbering([(-1, 0)]), [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]

        def column(round_: int, memory: object, choice: int) -> int:
            question, action = table.rules.choice(choice)
            return (
                0 if choice == NO_CHOICE else taken.number((cases.number(round_, memory, question), action))
            )

        for chosen in choices_made(table, sessions):
            columns.append(np.array([column(*case) for case in chosen.cases]).take(chosen.case_of).ravel())
            own = sessions.person(chosen.session, chosen.players) if by_person else chosen.session
            owners.append(np.broadcast_to(own, chosen.case_of.shape).ravel())
        shape = len(sessions) * (sessions.people if by_person else 1), len(taken.things)
        places = np.concatenate(owners), np.concatenate(columns)
        order = np.lexsort(np.array(taken.things).T[::-1])[1:]
        self._counts = sparse.csr_array((np.ones(len(places[0])), places), shape)[:, order]
        self._case, self._action = np.array(taken.things)[order].T

    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        """Σ log p, shape (owners, points). `values` broadcast to `shape`, which is (owners or 1, ...)."""
        counts, points = self._counts[owners], math.prod(shape[1:])
        cases = len(np.unique(self._case[counts.indices]))
        gain = cases * _CALL + (cases if shape[0] == 1 else counts.nnz) * points * _ROW
        gain -= counts.data.sum() * max(points, 16) * _COMPILED
        self._lost += max(gain, 0)
        price = _COMPILING + len(self._case) * _RECORDING + (0 if "numba" in sys.modules else _LOADING)
        if gain > 0 and self._lost > price and self._events:
            from infosurf.information.kernels.replay import replay, stacked

            logs = replay(self._events, owners, stacked(values, self._table.points, shape))
            if logs.max() < 1e-6:  # Otherwise it is NaN, or no probability, and a plain call will say where.
                return logs
        return self._plain(owners, values, shape)

    @cached_property
    def _events(self) -> Any:
        """None if the model cannot be recorded, or then gives other numbers."""
        from infosurf.information.kernels.replay import agree, replay, stacked
        from infosurf.information.recording.tape import Tape

        table, counts = self._table, self._counts
        times = counts.data.astype(np.int64)
        points = {name: own[None, :16] for name, own in table.points.items()}
        choices = [
            (*self._examples[case], action) for case, action in zip(self._case, self._action, strict=True)
        ]
        owners, shape = np.arange(min(counts.shape[0], 8)), (1, min(table.size, 16))
        try:
            with np.errstate(all="ignore"):
                events = Tape(self._caller, list(table.points), _MOST_PROGRAMS).events_of_choices(
                    choices, np.append(0, times.cumsum())[counts.indptr], counts.indices.repeat(times)
                )
            compiled = replay(events, owners, stacked(points, points, shape))
        except Exception:  # The plain call that follows reports any real fault of the model.
            return None
        return events if agree(compiled, self._plain(owners, points, shape)) else None

    def _plain(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        counts, points = self._counts[owners].tocsc(), math.prod(shape[1:])
        used = np.flatnonzero(np.diff(counts.indptr))
        by_case = np.split(used, np.flatnonzero(np.diff(self._case[used])) + 1) if len(used) else []
        if shape[0] == 1 and by_case:

            def product(some: list[Ints]) -> Floats:
                own = counts[:, np.concatenate(some)]
                logs = np.vstack([self._log_rows(columns, values, shape) for columns in some])
                return (own.toarray() if 12 * own.nnz > math.prod(own.shape) else own.tocsr()) @ logs

            step = max(1, _NUMBERS_AT_ONCE // points // 8)
            return reduce(iadd, (product(by_case[at : at + step]) for at in range(0, len(by_case), step)))
        sums = np.zeros((len(owners), points))
        for columns in by_case:
            entries = slice(counts.indptr[columns[0]], counts.indptr[columns[-1] + 1])
            users, user_of = np.unique(counts.indices[entries], return_inverse=True)
            times = np.zeros((len(users), len(columns)))
            times[user_of, np.repeat(np.arange(len(columns)), np.diff(counts.indptr)[columns])] = counts.data[
                entries
            ]
            own_values = {name: own[users] if len(own) > 1 else own for name, own in values.items()}
            logs = self._log_rows(columns, own_values, (len(users), *shape[1:])).reshape(
                len(columns), len(users), -1
            )
            sums[users] += np.einsum("uc,cup->up", times, logs)
        return sums

    def _log_rows(self, columns: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        """For some actions of one case."""
        given = {name: read_only(own) for name, own in values.items()}
        round_, memory, question = self._examples[self._case[columns[0]]]
        rows = self._caller.chances(round_, memory, question, given, shape)
        return log_of(rows[self._action[columns]]).clip(min=LOG_ZERO)
