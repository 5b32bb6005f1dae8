"""Playing the game under a model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from infosurf.information.sampled.hall import Hall
from infosurf.information.sampled.players import LearningPlayers, TabledPlayers, natures_pick
from infosurf.information.sampled.streams import SomeSessions
from infosurf.study.axes import Ints
from infosurf.study.prior import Luck
from infosurf.study.sessions import Round, Sessions
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment
from infosurf.study.turns import Turn

_ROOM = 6_000_000
_SAMPLES_AT_ONCE = 20_000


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
    hall = Hall(schedule, len(points), rng)
    crowd = (LearningPlayers if table.learns else TabledPlayers)(table, points, sessions.players)

    def pick(round_: int, session: Ints, players: Ints, turn: Turn, questions: Ints) -> Ints:
        luck = np.stack([hall.luck(schedule.groups).ravel() for _ in turn.askers.seats])
        if turn.is_nature:
            return natures_pick(table.rules, questions, luck)
        return crowd.pick(round_, session, players[turn.askers.seats], questions, luck)

    for round_ in range(hall.rounds):
        session, players = hall.seat(round_)
        choices = table.rules.play(len(session), partial(pick, round_, session, players))
        sessions.rounds.append(Round(table.rules, session, players, choices))
        if round_ + 1 < hall.rounds:
            crowd.learn(sessions.rounds[-1])
    return sessions


def _most_draws(treatment: Treatment) -> int:
    """The random numbers that playing one session may take."""
    schedule = treatment.schedule
    shuffled = sum(bool(schedule.shuffle(t, schedule.supergames == 1)) for t in range(schedule.rounds))
    playing = schedule.rounds * schedule.groups * treatment.rules.turns.moves + shuffled * schedule.players
    return schedule.supergames * (playing + 1 if schedule.continuation < 1 else playing)
