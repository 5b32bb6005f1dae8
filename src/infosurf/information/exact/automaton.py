"""Step 1: a model at a design as a finite automaton.

A player is in a state. Each outcome of its match emits a row, the probability of all its own moves, and
leads to its next state. Memories that can never again lead to different rows are one state.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from infosurf.information.exact.refusal import TooLarge
from infosurf.information.kernels.keys import distinct
from infosurf.information.rows import CERTAIN, RowSet
from infosurf.study.axes import Floats, Ints
from infosurf.study.numbering import Numbering
from infosurf.study.rules import NO_CHOICE, Rules
from infosurf.study.table import Table
from infosurf.study.walk import Step, walk

MAX_MEMORIES = 30_000
MAX_ROW_BYTES = 1 << 30
_MAX_TRANSITIONS, _SHELF_BYTES = 4_000_000, 16 << 20


class RoundPlan(NamedTuple):
    """One round of a `Schedule`: its `seating`, `cohorts` and `shuffle`."""

    players: Ints
    cohorts: Ints
    shuffle: str


@dataclass(frozen=True, eq=False)
class Automaton:
    """`emits[round][seat]` and `leads[round][seat]` have shape (states, outcomes).

    `emits` holds places in `rows[round]`. Each cohort of players numbers its own states in each round, and
    the last round leads to state 0. `starts`, of shape (cohorts or 1, starts), has its first states.
    """

    emits: list[list[Ints]]
    leads: list[list[Ints]]
    rows: list[list[Floats]]
    starts: Ints = field(default_factory=lambda: np.zeros((1, 1), np.int64))

    @classmethod
    def in_turn(cls, parts: Sequence["Automaton"]) -> "Automaton":
        """One after another."""
        emits, leads, rows = (
            [each for own in parts for each in getattr(own, name)] for name in ("emits", "leads", "rows")
        )
        return cls(emits, leads, rows)


class Shelf:
    """Recent automata. A model often sees just the same at many designs, and is then asked only once."""

    def __init__(self) -> None:
        self._kept: LRUCache[Hashable, Automaton] = LRUCache(_SHELF_BYTES, _bytes_of)

    def automaton(self, table: Table, outcomes: Ints, rounds: int) -> Automaton:
        """`model_automaton`."""
        rules, model, schedule = table.rules, table.model, table.treatment.schedule
        choices, named = outcomes[rules.turns.is_choice], {*model.choose.names, *model.remember.names}
        views = rules.learnt(outcomes) if model.has_memory and rounds > 1 else np.zeros(0, np.int64)
        arrays = [
            choices,
            rules.places(choices),
            views,
            rules.turns.seat,
            *map(schedule.cohorts, range(rounds)),
            *table.values.values(),
        ]
        key = (
            model,
            *((own.shape, own.tobytes()) for own in arrays),
            *(own for own in table.treatment.given.items() if own[0] in named),
            *(rules.questions.things[at] for at in np.unique(rules.question_of(choices))),
            *(rules.views.things[at] for at in np.unique(views)),
        )
        if (found := self._kept.get(key)) is None:
            found = self._kept[key] = model_automaton(table, outcomes, rounds)
        return found


def _bytes_of(automaton: Automaton) -> int:
    arrays = (
        own for lists in (automaton.emits, automaton.leads, automaton.rows) for each in lists for own in each
    )
    return min(sum(own.nbytes for own in arrays), _SHELF_BYTES)


def model_automaton(table: Table, outcomes: Ints, rounds: int) -> Automaton:
    """Of one supergame. `outcomes` has shape (moves, outcomes)."""
    turns, steps = table.rules.turns, _steps(table, outcomes, rounds)
    own_moves = [_distinct_moves(outcomes[turns.is_choice & (turns.seat == s)]) for s in range(turns.seats)]
    emits, leads = ([[np.zeros(0, np.int64)] * turns.seats for _ in range(rounds)] for _ in range(2))
    found = [RowSet(table.size) for _ in range(rounds)]

    @cache
    def number(round_: int, memory: Hashable, choices: tuple[int, ...]) -> int:
        """Of the row of a player's moves."""
        if sum(len(own.rows) for own in found) * table.size * 8 > MAX_ROW_BYTES:
            raise TooLarge.because(f"model {table.model.name} has over 1 GB of distinct probabilities")
        return found[round_].add(table.joint_row(round_, memory, choices)) if choices else CERTAIN

    for at, step in enumerate(steps):
        for place, seat in enumerate(step.seats.tolist()):
            distinct_moves, moves_of = own_moves[seat]
            numbers = [
                [number(step.round, memory, own) for own in distinct_moves] for (memory,) in step.memories
            ]
            emits[step.round][seat] = emit = np.array(numbers)[:, moves_of]
            is_last = step.round + 1 == rounds
            leads[step.round][seat] = np.zeros_like(emit) if is_last else steps[at + 1].leads[:, place]
    if table.model.has_memory:
        merge_equal_futures(emits, leads, [*map(table.treatment.schedule.cohorts, range(rounds))])
    return Automaton(emits, leads, [own.rows for own in found])


def nature_automaton(rules: Rules, outcomes: Ints, rounds: int) -> Automaton:
    """Nature as one more model, without parameters. The first seat emits the chance of all its draws."""
    draws, draw_of = _distinct_moves(outcomes[~rules.turns.is_choice])
    stay, rows = np.zeros((1, outcomes.shape[1]), np.int64), [np.ones(1)]
    emits = [stay + CERTAIN] * rules.turns.seats
    if len(draws) > 1:
        emits[0] = draw_of[None] + 1
        rows += [rules.chances(np.array(own, np.int64)).prod(keepdims=True) for own in draws]
    return Automaton([emits] * rounds, [[stay] * rules.turns.seats] * rounds, [rows] * rounds)


def _steps(table: Table, outcomes: Ints, rounds: int) -> list[Step]:
    """The whole walk, cohort by cohort and round by round."""
    steps, memories = [], 0
    for step in walk([table], [outcomes], rounds, MAX_MEMORIES):
        steps.append(step)
        memories += len(step.memories)
        if step.thinned or memories > MAX_MEMORIES:
            raise TooLarge.because(f"model {table.model.name} has over {MAX_MEMORIES:,} memories")
        if table.learns and step.round + 1 < rounds:
            arrays = max(len(getattr(memory, "arrays", ())) for (memory,) in step.memories) or 1
            if len(step.memories) * outcomes.shape[1] * arrays * table.size * 8 > MAX_ROW_BYTES:
                raise TooLarge.because(f"model {table.model.name} has over 1 GB of memories")
            if len(step.memories) * outcomes.shape[1] > 4 * MAX_MEMORIES:
                raise TooLarge.because(f"model {table.model.name} has over {MAX_MEMORIES:,} memories")
        if len(step.memories) * len(step.seats) * outcomes.shape[1] > _MAX_TRANSITIONS:
            raise TooLarge.because(f"model {table.model.name} has too many memories for so many outcomes")
    return steps


def _distinct_moves(choices: Ints) -> tuple[list[tuple[int, ...]], Ints]:
    """From shape (moves, outcomes): the distinct sequences of choices that are made, and each outcome's."""
    found = Numbering[tuple[int, ...]]()
    made = (tuple(choice for choice in own if choice != NO_CHOICE) for own in choices.T.tolist())
    places = np.array([*map(found.number, made)])
    return found.things, places


def merge_equal_futures(emits: list[list[Ints]], leads: list[list[Ints]], cohorts: Sequence[Ints]) -> Ints:
    """From the last round back, states are one if they emit the same rows and lead to the same states.

    `cohorts` has each round's, by seat. Returns what each cohort's first states have become.
    """
    starts = []
    for cohort in np.unique(cohorts[0]):
        merged_into = np.zeros(1, np.int64)
        for emit, lead, own in zip(emits[::-1], leads[::-1], cohorts[::-1], strict=True):
            seats = np.flatnonzero(own == cohort).tolist()
            futures = [*(emit[seat] for seat in seats), *(merged_into[lead[seat]] for seat in seats)]
            states, merged_into = distinct(np.hstack(futures))
            parts = np.hsplit(states, len(futures))
            for place, seat in enumerate(seats):
                emit[seat], lead[seat] = parts[place], parts[len(seats) + place]
        starts.append(merged_into)
    return np.array(starts)


def run_together(automata: Sequence[Automaton], rounds: Sequence[RoundPlan]) -> Automaton:
    """The product automaton. Its `emits` have shape (models, states, outcomes), and it has no rows."""
    emits, leads = ([list(seats) for seats in automata[0].emits] for _ in range(2))
    cohorts, starts = np.unique(rounds[0].cohorts), []
    first_states = np.stack(
        np.broadcast_arrays(cohorts[:, None], *(own.starts for own in automata))[1:], axis=-1
    )
    for cohort in cohorts:
        states, start = distinct(first_states[cohort])
        starts.append(start)
        for t, plan in enumerate(rounds):
            own, seats = list(zip(automata, states.T, strict=True)), np.flatnonzero(plan.cohorts == cohort)
            reached = np.stack(
                [[model.leads[t][seat][state] for seat in seats] for model, state in own], axis=-1
            )
            states, lead = distinct(reached.reshape(-1, len(automata)))
            for seat, own_lead in zip(seats, lead.reshape(reached.shape[:-1]), strict=True):
                emits[t][seat] = np.stack([model.emits[t][seat][state] for model, state in own])
                leads[t][seat] = own_lead
            if len(states) > MAX_MEMORIES or len(states) * reached[:, 0].size > 10 * _MAX_TRANSITIONS:
                raise TooLarge.because("the models together have too many memories")
    return Automaton(emits, leads, [], np.array(starts))
