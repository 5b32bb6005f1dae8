"""The likelihood of sessions at every parameter point, for Monte Carlo, `fit` and `power` alike.

Nature's factor, which is the same for every model, is left out.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from infosurf.information.levels import Levels
from infosurf.information.rows import RowSet
from infosurf.study.axes import Floats, Ints
from infosurf.study.memories import Memories
from infosurf.study.numbering import combinations
from infosurf.study.parameters import SESSION
from infosurf.study.population import Population
from infosurf.study.posterior import LOG_ZERO, log_average, with_infinities
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

ROW_BYTES = 128 << 20
_SUM_BYTES = 256 << 20
_MANY_POINTS, _MANY_CASES, _MANY_PLAYERS = 200, 60, 2_000


class Chosen(NamedTuple):
    """One turn of one round. `cases` are its distinct (round, memory, choice), for `Table.row`.

    `case_of` and `players` have shape (askers, matches), and `session` (matches,).
    """

    cases: list[tuple[int, Hashable, int]]
    case_of: Ints
    session: Ints
    players: Ints


def choices_made(table: Table, sessions: Sessions) -> Iterator[Chosen]:
    """Every player's choices, with what it remembered as it made them."""
    memories = Memories(table, len(sessions) * sessions.players)
    for round_, played in enumerate(sessions.rounds):
        present = sessions.present(played) if table.model.has_memory else played.players
        known, held = memories.all, memories.of(present)
        seen = round_ if table.sees_round else 0
        for turn in (turn for turn in table.rules.turns.all if not turn.is_nature and len(played.session)):
            columns = [held[turn.askers.seats], played.counted(turn.moves)]
            found, case_of = combinations(columns, [len(known), table.rules.choice_count])
            cases = [(seen, known[memory], choice) for memory, choice in found]
            yield Chosen(cases, case_of, played.session, played.players[turn.askers.seats])
        if round_ + 1 < len(sessions.rounds) and len(played.session) and table.model.has_memory:
            memories.learn(present, played.views)


def point_log_likelihoods(table: Table, sessions: Sessions) -> Iterator[tuple[slice, Floats]]:
    """Ranges of the sessions, with Σ log p over their choices: shape (sessions, points).

    What a point rules out lies below LOG_ZERO / 2.
    """
    step = max(1, _SUM_BYTES // (8 * table.size))
    for start in range(0, len(sessions), step):
        some = sessions.between(start, start + step)
        yield slice(start, start + step), (_learning_logs if table.learns else _row_logs)(table, some)


def session_logs(population: Population, sessions: Sessions, seed: int) -> Iterator[tuple[slice, Floats]]:
    """Ranges of the sessions, with log likelihoods of shape (sessions, *the prior's grid). log 0 is -inf.

    The study must have no continuous parameters.
    """
    level, shape = population.mesh.levels[SESSION], population.prior.weights.shape

    def on_grid(logs: Floats) -> Floats:
        return with_infinities(
            np.broadcast_to(logs.reshape(logs.shape[: 1 + len(shape)]), (len(logs), *shape))
        )

    if not population.is_plain:
        step = max(1, _SUM_BYTES // 8 // population.prior.weights.size)
        for start in range(0, len(sessions), step):
            levels = Levels(population, sessions.between(start, start + step), seed, start)
            yield slice(start, start + step), on_grid(levels.of_sessions()[:, 0])
        return
    for part, sums in point_log_likelihoods(population.tables[0], sessions):
        sums = sums.reshape(-1, *population.shapes[0][1:])
        yield part, on_grid(log_average(sums, level.weights, [*level.axes.values()]))


def _learning_logs(table: Table, sessions: Sessions) -> Floats:
    from infosurf.information.recording.replay import Replay  # Only this needs the compiler.

    values = {name: own[None] for name, own in table.points.items()}
    return Replay(table, sessions).logs(np.arange(len(sessions)), values, (1, table.size))


def _row_logs(table: Table, sessions: Sessions, may_compile: bool = True) -> Floats:
    """Turns with many cases are compiled, where they can be."""
    sums, rich = _LogSums(table, len(sessions)), None
    for chosen in choices_made(table, sessions):
        if may_compile and table.size >= _MANY_POINTS and len(chosen.cases) > _MANY_CASES:
            if rich is None and len(sessions) * sessions.players >= _MANY_PLAYERS:
                from infosurf.information.recording.rich import RichSums

                rich = RichSums(table, len(sessions))
            if rich and rich.take(chosen.cases, chosen.case_of, chosen.session):
                continue
        sums.add(chosen)
    found = sums.finished()
    return found if rich is None or rich.add_to(found) else _row_logs(table, sessions, may_compile=False)


class _LogSums:
    """Choices share few distinct rows. So the sums are a matrix of counts times those rows' logarithms."""

    def __init__(self, table: Table, sessions: int) -> None:
        self._table, self._sums = table, np.zeros((sessions, table.size))
        self._most = max(2, ROW_BYTES // 2 // (8 * table.size + 200))
        self._begin()

    def add(self, chosen: Chosen) -> None:
        for start in range(0, len(chosen.cases), self._most):
            cases = chosen.cases[start : start + self._most]
            for case in (case for case in cases if case not in self._numbers):
                self._numbers[case] = self._found.add(self._table.row(*case))
            numbers = np.array([self._numbers[case] for case in cases], np.int32)
            case_of, session = chosen.case_of, np.broadcast_to(chosen.session, chosen.case_of.shape)
            if len(cases) < len(chosen.cases):
                here = (case_of >= start) & (case_of < start + len(cases))
                case_of, session = case_of[here] - start, session[here]
            self._uses.append((session.astype(np.int32).ravel(), numbers.take(case_of).ravel()))
            if len(self._found.rows) > self._most:
                self.finished()

    def finished(self) -> Floats:
        """The sums, with all that has been added so far."""
        if self._uses:
            logs = np.stack(self._found.rows)
            with np.errstate(divide="ignore"):
                np.maximum(np.log(logs, out=logs), LOG_ZERO, out=logs)
            sessions, rows = map(np.concatenate, zip(*self._uses, strict=True))
            counts = _counts(sessions, rows, (len(self._sums), len(logs)))
            step = max(128, 2**21 // logs.shape[1])
            for start in range(0, len(self._sums), step):
                self._sums[start : start + step] += counts[start : start + step] @ logs
        self._begin()
        return self._sums

    def _begin(self) -> None:
        self._found = RowSet(self._table.size)
        self._numbers: dict[Hashable, int] = {}
        self._uses: list[tuple[np.ndarray, np.ndarray]] = []


def _counts(sessions: Ints, rows: Ints, shape: tuple[int, int]) -> Floats:
    """How often each session has each row; as a sparse matrix, if that is large and mostly empty."""
    size = shape[0] * shape[1]
    if size <= 4 * len(rows) + 10_000:
        counts = np.bincount(sessions * np.int64(shape[1]) + rows, minlength=size).reshape(shape)
        if size <= 12 * np.count_nonzero(counts) + 10_000:
            return counts.astype(float)
    from scipy import sparse

    return sparse.csr_array((np.ones(len(rows)), (sessions, rows)), shape)
