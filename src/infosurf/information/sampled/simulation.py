"""Playing the game under a model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from infosurf.information.sampled.streams import SomeSessions
from infosurf.study.axes import Floats, Ints
from infosurf.study.memories import Memories
from infosurf.study.numbering import combinations
from infosurf.study.prior import Luck
from infosurf.study.schedule import Schedule
from infosurf.study.sessions import Round, Sessions
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment
from infosurf.study.turns import Turn

_ROOM = 6_000_000
_SAMPLES_AT_ONCE = 20_000
_ROW_BYTES = 32 << 20


def batch_size(treatment: Treatment) -> int:
    """How many sessions to simulate at once. For two roles that must not change, or seeded numbers would."""
    turns = treatment.rules.turns
    room = max(3, 2 * turns.moves - 3)
    if treatment.rules.has_tuples:  # These are Python objects.
        room *= 4 + turns.seats // 8
    return max(1, min(_SAMPLES_AT_ONCE, _ROOM // (room * treatment.schedule.matches)))


def batches(treatment: Treatment, samples: int) -> Iterator[int]:
    """Sizes that add up to `samples`. Sessions of one batch must not be used once the next has begun."""
    most = batch_size(treatment)
    for done in range(0, samples, most):
        treatment.rules.tidy()
        yield min(most, samples - done)


def numbered_sessions(table: Table, seed: int, stage: range, share: range) -> Iterator[tuple[int, Sessions]]:
    """The sessions numbered `share`, in batches, each with the number of its first.

    A session is the same in any share of its `stage`: the stream skips the numbers of the others.
    """
    start, draws = stage.start, table.population.draws + _most_draws(table.treatment)
    for size in batches(table.treatment, len(stage)):
        wanted = range(max(start, share.start), min(start + size, share.stop))
        if wanted:
            skipped = wanted.start - start, start + size - wanted.stop
            luck = SomeSessions(seed, table.treatment.design, table.model.name, start * draws, *skipped)
            yield wanted.start, simulate(table, table.population.draw(luck, len(wanted)), luck)
        start += size


def simulate(table: Table, points: Ints, rng: Luck) -> Sessions:
    """One session at each of the table's parameter `points`.

    Supergames share only their parameters, so they are all played side by side.
    """
    schedule = table.treatment.schedule
    sessions = Sessions(len(points), schedule.supergames * schedule.players, [])
    memories, hall = Memories(table, len(points), sessions.players), _Hall(schedule, len(points), rng)
    for round_ in range(hall.rounds):
        session, players = hall.seat(round_)
        pick = partial(
            _pick, round_, memories.all, memories.of(session, players), points[session], table, hall
        )
        sessions.rounds.append(Round(table.rules, session, players, table.rules.play(len(session), pick)))
        if round_ + 1 < hall.rounds:
            memories.learn(sessions.rounds[-1])
    return sessions


def _most_draws(treatment: Treatment) -> int:
    """The random numbers that playing one session may take."""
    schedule = treatment.schedule
    shuffled = sum(bool(schedule.shuffle(t, schedule.supergames == 1)) for t in range(schedule.rounds))
    playing = schedule.rounds * schedule.groups * treatment.rules.turns.moves + shuffled * schedule.players
    return schedule.supergames * (playing + 1 if schedule.continuation < 1 else playing)


class _Hall:
    """Which supergames of some sessions are still going on, and who sits where in them."""

    def __init__(self, schedule: Schedule, sessions: int, rng: Luck) -> None:
        self._schedule, self._rng, self._shape = schedule, rng, (sessions, schedule.supergames)
        self._lengths = np.full(sessions * schedule.supergames, schedule.rounds)
        if schedule.continuation < 1:
            reaches = schedule.continuation ** np.arange(schedule.rounds)
            self._lengths = np.searchsorted(-reaches, -rng.random(self._shape).ravel())
        self.rounds = int(self._lengths.max())
        self._going = np.arange(len(self._lengths))
        self._shuffled: Ints | None = None
        """Shape (all supergames, players): who stands in for each player of the schedule."""

    def seat(self, round_: int) -> tuple[Ints, Ints]:
        """Each match's session, and its players, of shape (seats, matches)."""
        schedule, self._going = self._schedule, np.flatnonzero(self._lengths > round_)
        session, supergame = np.divmod(self._going, schedule.supergames)
        if how := schedule.shuffle(round_, schedule.supergames == 1):
            self._shuffle(round_, how, stays=(supergame == 0) & (round_ == 0))
        seating = schedule.seating(round_)
        players = (
            seating[:, None]
            if self._shuffled is None
            else self._shuffled[self._going][:, seating].swapaxes(0, 1)
        )
        players = players + supergame[:, None] * schedule.players
        return session.repeat(schedule.groups), players.reshape(schedule.seats, -1)

    def luck(self, each: int) -> Floats:
        """So many uniform numbers for each supergame that is going on."""
        numbers = self._rng.random((*self._shape, each)).reshape(-1, each)
        return numbers if len(self._going) == len(numbers) else numbers[self._going]

    def _shuffle(self, round_: int, how: str, stays: np.ndarray) -> None:
        schedule = self._schedule
        if self._shuffled is None:
            self._shuffled = np.tile(np.arange(schedule.players), (len(self._lengths), 1))
        pools = np.empty(schedule.players, np.int64)
        pools[schedule.seating(round_)] = (
            schedule.cohorts(round_)[:, None] if how == "groups" else np.arange(schedule.groups)
        )
        drawn = (self.luck(schedule.players) + pools).argsort(axis=1)[~stays]
        moving = self._going[~stays, None]
        self._shuffled[moving, pools.argsort(kind="stable")] = self._shuffled[moving, drawn]


def _pick(
    round_: int,
    memories: list,
    held: Ints,
    points: Ints,
    table: Table,
    hall: _Hall,
    turn: Turn,
    questions: Ints,
) -> Ints:
    """The places of the actions that a turn's askers take, shape (askers, matches)."""
    groups, known = table.treatment.schedule.groups, table.rules.questions.things
    luck = np.stack([hall.luck(groups).ravel() for _ in turn.askers.seats])
    held = np.zeros_like(questions) if turn.is_nature else held[turn.askers.seats]
    cases, case_of = combinations([held, questions], [len(memories), len(known)])
    actions, size = (
        max(len(known[question].actions) for _, question in cases),
        1 if turn.is_nature else table.size,
    )
    places = case_of if turn.is_nature else case_of * size + points
    picked, most = np.zeros_like(questions), max(1, _ROW_BYTES // (8 * actions * size))
    for start in range(0, len(cases) if actions > 1 else 0, most):
        some = cases[start : start + most]
        bounds = np.full((2 ** (actions - 1).bit_length() - 1, len(some), size), np.inf)
        for at, (memory, number) in enumerate(some):
            question = known[number]
            chances = question.chances or table.rows(round_, memories[memory], question)
            bounds[: len(chances) - 1, at] = np.reshape(
                chances[:-1], (-1, size if question.chances is None else 1)
            )
        here = ... if len(some) == len(cases) else (case_of >= start) & (case_of < start + most)
        columns = places[here] - start * size if start else places[here]
        picked[here] = _count_below(bounds.reshape(len(bounds), -1), columns, luck[here])
    return picked


def _count_below(chances: Floats, columns: Ints, luck: Floats) -> Ints:
    """How many running sums of each column its luck reaches, by bisection. There are 2ⁿ - 1 lines."""
    for line in range(1, len(chances)):
        chances[line] += chances[line - 1]
    stride = (len(chances) + 1) // 2
    count = (luck >= chances[stride - 1].take(columns)).astype(np.int64)
    while stride := stride // 2:  # Each step settles the next binary digit of the count.
        count *= 2
        count += luck >= chances.take((count * stride + (stride - 1)) * chances.shape[1] + columns)
    return count
