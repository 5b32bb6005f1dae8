"""Playing the game under a model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from infosurf.information.sampled.hall import Hall
from infosurf.information.sampled.players import natures_pick, players_of
from infosurf.information.sampled.streams import SomeSessions
from infosurf.study.axes import Ints
from infosurf.study.population import Population
from infosurf.study.prior import Luck
from infosurf.study.sessions import Drawn, Round, Sessions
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


def numbered_sessions(
    population: Population, seed: int, stage: range, share: range
) -> Iterator[tuple[int, Sessions]]:
    """The sessions numbered `share`, in batches, each with the number of its first.

    A session is the same in any share of its `stage`: the stream skips the numbers of the others.
    """
    treatment, start = population.treatment, stage.start
    draws = population.draws + _most_draws(treatment)
    for size in batches(treatment, len(stage)):
        wanted = range(max(start, share.start), min(start + size, share.stop))
        if wanted:
            skipped = wanted.start - start, start + size - wanted.stop
            luck = SomeSessions(seed, treatment.design, population.name, start * draws, *skipped)
            yield wanted.start, simulate(population, population.draw(luck, len(wanted)), luck)
        start += size


def simulate(population: Population, drawn: Drawn, rng: Luck) -> Sessions:
    """A session for each line of `drawn`. Supergames share only parameters, and are played side by side."""
    rules, schedule, count = population.rules, population.treatment.schedule, len(drawn.points)
    sessions = Sessions(count, schedule.players, schedule.supergames * schedule.players, [], drawn)
    hall, everyone = Hall(schedule, count, rng), players_of(population, drawn, sessions)

    def pick(round_: int, present: Ints, turn: Turn, questions: Ints) -> Ints:
        luck = np.concatenate([hall.luck(schedule.groups).ravel() for _ in turn.askers.seats])
        if turn.is_nature:
            return natures_pick(rules, questions.ravel(), luck).reshape(questions.shape)
        return everyone.pick(round_, present[turn.askers.seats].ravel(), questions.ravel(), luck).reshape(
            questions.shape
        )

    for round_ in range(hall.rounds):
        session, players = hall.seat(round_)
        present = session * sessions.players + players
        played = Round(rules, session, players, rules.play(len(session), partial(pick, round_, present)))
        sessions.rounds.append(played)
        if round_ + 1 < hall.rounds:
            everyone.learn(present.ravel(), partial(_views, played))
    return sessions


def _views(played: Round) -> Ints:
    return played.views.ravel()


def _most_draws(treatment: Treatment) -> int:
    """The random numbers that playing one session may take."""
    schedule = treatment.schedule
    shuffled = sum(bool(schedule.shuffle(t, schedule.supergames == 1)) for t in range(schedule.rounds))
    playing = schedule.rounds * schedule.groups * treatment.rules.turns.moves + shuffled * schedule.players
    return schedule.supergames * (playing + 1 if schedule.continuation < 1 else playing)
