"""A learning model's likelihood of sessions: by compiled programs, or else by batched NumPy."""

from weakref import WeakKeyDictionary

import numpy as np

from infosurf.errors import InputError
from infosurf.information.kernels.replay import replay
from infosurf.information.learning.symbols import Unrecordable
from infosurf.information.learning.tape import Tape
from infosurf.study.axes import Floats
from infosurf.study.caller import Caller
from infosurf.study.learners import Learners
from infosurf.study.posterior import LOG_ZERO, log_of
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_NUMBERS_AT_ONCE = 100_000
_CHECKED_POINTS = 64
_verdicts: WeakKeyDictionary[Table, str] = WeakKeyDictionary()
"""For each table that has been tried: why it cannot be compiled, or "" if it can."""


def learning_logs(table: Table, sessions: Sessions) -> Floats:
    """Σ log p over each session's choices, shape (sessions, points). log 0 is LOG_ZERO."""
    names, points = list(table.grid.axes), table.grid.points().T
    if not why_not_compiled(table, sessions):
        try:
            logs = _compiled(table.caller, names, points, sessions)
            if logs.max() < 1e-6:  # Otherwise it is NaN, or no probability, and a plain call will say where.
                return logs
        except Unrecordable as reason:
            _verdicts[table] = str(reason)
    return _plain(table.caller, names, points, sessions)


def why_not_compiled(table: Table, sessions: Sessions) -> str:
    """A clause; or "" if the first of some sessions gives the same compiled as by plain calls."""
    if table not in _verdicts:
        spread = np.random.default_rng(0).permutation(table.size)[:_CHECKED_POINTS]
        trial = table.caller, list(table.grid.axes), table.grid.points()[spread].T, sessions.between(0, 1)
        plain = _plain(*trial)
        try:
            # The least probabilities differ in where they round to 0.
            agree = np.isclose(_compiled(*trial), plain, rtol=1e-10, atol=1e-10) | (plain < -700)
            _verdicts[table] = "" if agree.all() else "its recorded arithmetic gives other numbers than NumPy"
        except Unrecordable as reason:
            _verdicts[table] = str(reason)
    return _verdicts[table]


def _compiled(caller: Caller, names: list[str], points: Floats, sessions: Sessions) -> Floats:
    """`points` has shape (names, points)."""
    try:
        with np.errstate(all="ignore"):
            events = Tape(caller, names).events_of(sessions)
    except (Unrecordable, InputError):
        raise
    except Exception as error:
        raise Unrecordable(f"recording it raised {error!r}") from error
    return replay(events, points[None])


def _plain(caller: Caller, names: list[str], points: Floats, sessions: Sessions) -> Floats:
    rules, count = caller.treatment.rules, points.shape[1]
    values = {name: own[None] for name, own in zip(names, points, strict=True)}
    logs, step = np.empty((len(sessions), count)), max(1, _NUMBERS_AT_ONCE // (count * sessions.players))
    for start in range(0, len(sessions), step):
        some = sessions.between(start, start + step)
        learners, sums = (
            Learners(caller, values, len(some) * some.players, count),
            np.zeros((len(some) * some.players, count)),
        )
        for round_, played in enumerate(some.rounds):
            present = played.session * some.players + played.players
            for move in rules.turns.choices:
                players, choices = present[rules.turns.seat[move]], played.counted(slice(move, move + 1))[0]
                taken = rules.places(choices)
                for places, rows in learners.chances(round_, players, rules.question_of(choices)):
                    sums[players[places]] += log_of(rows[taken[places], np.arange(len(places))])
            if round_ + 1 < len(some.rounds) and len(played.session):
                learners.learn(present.ravel(), played.views.ravel())
        logs[start : start + step] = sums.reshape(len(some), -1, count).sum(axis=1)
    return logs.clip(min=LOG_ZERO)
