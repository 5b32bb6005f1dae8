"""A learning model's likelihood of sessions: by compiled programs, or else by batched NumPy."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from infosurf.errors import InputError
from infosurf.information.kernels.replay import Events, agree, replay, stacked
from infosurf.information.recording.symbols import Unrecordable
from infosurf.information.recording.tape import Tape
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.learners import Learners
from infosurf.study.posterior import LOG_ZERO, log_of
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_NUMBERS_AT_ONCE = 100_000
_CHECKED_POINTS = 64
_verdicts: WeakKeyDictionary[Table, str] = WeakKeyDictionary()
"""For each table whose programs have been checked: why they cannot be used, or "" if they can."""


class Replay:
    """Its owners are the sessions, or else their people. If it is not compiled, `why_plain` says why."""

    def __init__(self, table: Table, sessions: Sessions, by_person: bool = False) -> None:
        self._table, self._sessions, self._owners_each = table, sessions, sessions.people if by_person else 1
        self._events: Events | None = None
        self.why_plain = _verdicts.get(table, "")
        try:
            self._events = None if self.why_plain else self._recorded()
            if table not in _verdicts:
                self._check()
        except Unrecordable as reason:
            self._events, self.why_plain = None, str(reason)
        _verdicts[table] = self.why_plain

    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        """Σ log p, shape (owners, points). `values` broadcast to `shape`, which is (owners or 1, ...)."""
        parameters = stacked(values, self._table.points, shape)
        if self._events is not None:
            logs = replay(self._events, owners, parameters)
            if logs.max() < 1e-6:  # Otherwise it is NaN, or no probability, and a plain call will say where.
                return logs
        step = max(
            1, _NUMBERS_AT_ONCE // (math.prod(shape[1:]) * self._sessions.players // self._owners_each)
        )
        parts = [slice(start, start + step) for start in range(0, len(owners), step)]
        return np.vstack(
            [self._plain(owners[some], parameters[some if shape[0] > 1 else ...]) for some in parts]
        )

    def _recorded(self) -> Events:
        try:
            with np.errstate(all="ignore"):
                return Tape(self._table.caller, list(self._table.points)).events_of(
                    self._sessions, self._owners_each
                )
        except (Unrecordable, InputError):
            raise
        except Exception as error:
            raise Unrecordable(f"recording it raised {error!r}") from error

    def _check(self) -> None:
        """The first session must give the same compiled as by plain calls."""
        assert self._events is not None
        spread = np.random.default_rng(0).permutation(self._table.size)[:_CHECKED_POINTS]
        owners = np.arange(self._owners_each)
        parameters = np.array([*self._table.points.values()])[None, :, spread]
        plain, compiled = self._plain(owners, parameters), replay(self._events, owners, parameters)
        if not agree(compiled, plain):
            raise Unrecordable("its recorded arithmetic gives other numbers than NumPy")

    def _plain(self, owners: Ints, parameters: Floats) -> Floats:
        """For owners in rising order. `parameters` has shape (owners or 1, parameters, points)."""
        rules, each = self._table.rules, self._owners_each
        chosen, session_of = np.unique(owners // each, return_inverse=True)
        sessions, lines = self._sessions.take(chosen), np.full((len(chosen), each), -1)
        lines[session_of, owners % each] = np.arange(len(owners))
        line_of = lines[:, np.arange(sessions.players) % each].ravel()
        (wanted,) = np.nonzero(line_of >= 0)
        number = np.where(line_of >= 0, np.cumsum(line_of >= 0) - 1, -1)
        own = parameters[line_of[wanted]] if len(parameters) > 1 else parameters
        values = dict(zip(self._table.points, own.swapaxes(0, 1), strict=True))
        learners = Learners(self._table.caller, values, len(wanted), own.shape[2])
        sums = np.zeros((len(wanted), own.shape[2]))
        for round_, played in enumerate(sessions.rounds):
            present = number[played.session * sessions.players + played.players]
            for turn in (turn for turn in rules.turns.all if not turn.is_nature):
                players = present[turn.askers.seats]
                players, choices = players[players >= 0], played.counted(turn.moves)[players >= 0]
                taken = rules.places(choices)
                for places, rows in learners.chances(round_, players, rules.question_of(choices)):
                    _add_to(sums, players[places], log_of(rows[taken[places], np.arange(len(places))]))
            if round_ + 1 < len(sessions.rounds) and (present >= 0).any():
                learners.learn(present[present >= 0], played.views[present >= 0])
        logs = np.zeros((len(owners), own.shape[2]))
        _add_to(logs, line_of[wanted], sums)
        return logs.clip(min=LOG_ZERO)


def _add_to(sums: Floats, lines: Ints, values: Floats) -> None:
    if len(np.unique(lines)) == len(lines):
        sums[lines] += values
    else:
        np.add.at(sums, lines, values)
