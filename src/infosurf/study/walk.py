"""The memories that a player can reach, round by round."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.memories import advance
from infosurf.study.numbering import combinations
from infosurf.study.outcomes import spread
from infosurf.study.rules import NO_CHOICE
from infosurf.study.table import Table

_STEPS_A_ROUND, _QUESTIONS_A_ROUND, _LEARNT_A_ROUND = 60_000, 3_000, 100_000


class Step(NamedTuple):
    """Where one cohort's players may stand as a round begins, and the `seats` that they then fill.

    Each of `memories` has an entry for each table, all from the same history. `leads`, of shape (the last
    step's memories, its seats, outcomes), numbers the memory that follows. If `thinned`, some were left out.
    """

    round: int
    seats: Ints
    memories: list[tuple[Hashable, ...]]
    leads: Ints
    thinned: bool


def walk(tables: Sequence[Table], outcomes: Sequence[Ints], rounds: int, most: int) -> Iterator[Step]:
    """Follow each table's `outcomes` through a supergame, with a seeded `most` of each round's memories."""
    schedule = tables[0].treatment.schedule
    views = [_views(table, own, rounds) for table, own in zip(tables, outcomes, strict=True)]
    for cohort in np.unique(schedule.cohorts(0)).tolist():
        memories, leads, thinned = [tuple(table.start for table in tables)], np.zeros(0, np.int64), False
        for round_ in range(rounds):
            seats = np.flatnonzero(schedule.cohorts(round_) == cohort)
            yield Step(round_, seats, memories, leads, thinned)
            if round_ + 1 == rounds:
                break
            memories, leads = _following(tables, memories, [own[seats] for own in views])
            if thinned := len(memories) > most:
                order = np.random.default_rng(round_).random(len(memories)).argsort()
                memories = [memories[at] for at in order[:most]]


def survey(tables: Sequence[Table], rounds: int, most: int) -> Iterator[tuple[Step, Iterator[list[Floats]]]]:
    """A walk over a spread of the outcomes. With each step come the tables' rows for its questions.

    The tables may be of different designs, if their spreads have the same shape.
    """
    outcomes, schedule = [spread(table.rules).choices for table in tables], tables[0].treatment.schedule
    most = min(most, max(4, _STEPS_A_ROUND // (outcomes[0].shape[1] * schedule.seats)))
    if numbers := max(table.size if table.learns else 0 for table in tables):
        most = min(most, max(3, _LEARNT_A_ROUND // ((numbers + 2000) * outcomes[0].shape[1])))
    for step in walk(tables, outcomes, min(rounds, schedule.rounds), most):
        turns = tables[0].rules.turns
        moves = turns.is_choice & np.isin(turns.seat, step.seats)
        asked = [table.rules.question_of(own[moves]) for table, own in zip(tables, outcomes, strict=True)]
        questions = dict.fromkeys(zip(*(own.ravel().tolist() for own in asked), strict=True))
        cases = [(memories, own) for memories in step.memories for own in questions if NO_CHOICE not in own]
        every = -(-len(cases) // max(_QUESTIONS_A_ROUND, 4 * most)) or 1
        yield step._replace(thinned=step.thinned or every > 1), _rows(tables, step.round, cases[::every])


def _rows(
    tables: Sequence[Table], round_: int, cases: Sequence[tuple[tuple, tuple]]
) -> Iterator[list[Floats]]:
    for memories, questions in cases:
        yield [
            table.rows(round_, memory, table.rules.questions.things[question])
            for table, memory, question in zip(tables, memories, questions, strict=True)
        ]


def _views(table: Table, outcomes: Ints, rounds: int) -> Ints:
    if table.model.has_memory and rounds > 1:
        return table.rules.learnt(outcomes)
    return np.zeros((table.rules.turns.seats, outcomes.shape[1]), np.int64)


def _following(
    tables: Sequence[Table], memories: list[tuple[Hashable, ...]], views: Sequence[Ints]
) -> tuple[list[tuple[Hashable, ...]], Ints]:
    """The next round's memories, and its step's `leads`. Each table's views have shape (seats, outcomes)."""
    if not any(table.model.has_memory for table in tables):
        return memories, views[0][None]
    own_memories = zip(*memories, strict=True)
    reached, leads = zip(*map(advance, tables, own_memories, views), strict=True)
    together, lead = combinations(leads, [*map(len, reached)])
    return [tuple(own[at] for own, at in zip(reached, places, strict=True)) for places in together], lead
