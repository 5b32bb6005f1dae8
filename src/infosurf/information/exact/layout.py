"""Step 2: all models' automata run together, over one course of a session."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

import numpy as np

from infosurf.information.exact.automaton import (
    Automaton,
    RoundPlan,
    Shelf,
    nature_automaton,
    run_together,
)
from infosurf.information.exact.predictive import OwnDraws, predictive
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.rows import CERTAIN
from infosurf.study.axes import Floats, Ints
from infosurf.study.outcomes import every_outcome
from infosurf.study.population import Population
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment

MAX_OUTCOMES = 200_000
MAX_COURSES = 500


@dataclass(frozen=True, eq=False)
class Layout:
    """All that the counting of classes depends on. Designs with equal layouts are counted once.

    `emits[round][seat]` has shape (families, states, outcomes), and `leads[round][seat]` (states, outcomes).
    `sizes[round, family]` is the number of rows, CERTAIN included. `family[m]` is each model's family,
    nature's last. If `separable`, what a player does in a match depends on nobody else in it. If
    `symmetric`, the players of a cohort may change seats within their group. A player begins in the state
    starts[cohort, k] with the chance start_chances[k].
    """

    emits: list[list[Ints]]
    leads: list[list[Ints]]
    sizes: Ints
    family: tuple[int, ...]
    rounds: list[RoundPlan]
    separable: bool
    symmetric: bool
    starts: Ints
    start_chances: Floats

    @property
    def outcomes(self) -> int:
        return self.leads[0][0].shape[1]

    @property
    def groups(self) -> int:
        return self.rounds[0].players.shape[1]

    @cached_property
    def signature(self) -> int:
        """A digest, which blocks store. So that of two fixed roles must stay as it is in format 1."""
        partners = np.array([own.players[1:].ravel() - self.groups for own in self.rounds])
        arrays = [*(a for seats in self.emits + self.leads for a in seats), partners, np.array(self.family)]
        listed = [array.tolist() for array in arrays]
        if any(own.shuffle or own.cohorts.tolist() != [0, 1] for own in self.rounds):
            listed += [[(own.cohorts.tolist(), own.shuffle) for own in self.rounds], self.symmetric]
        if len(self.start_chances) > 1:
            listed += [self.starts.tolist(), self.start_chances.tolist()]
        return int.from_bytes(hashlib.sha256(repr(listed).encode()).digest()[:7])


def courses(treatment: Treatment) -> list[tuple[float, tuple[int, ...]]]:
    """The chance of each course, longest first, with the lengths of its supergames."""
    schedule = treatment.schedule
    if (
        schedule.supergames * schedule.rounds * schedule.groups * math.log10(outcomes_of(treatment).shape[1])
        > 200
    ):
        raise TooLarge.because("there are over 1e200 datasets")
    listed = list(islice(schedule.lengths(), MAX_COURSES + 1))
    if len(listed) > MAX_COURSES:
        raise TooLarge.because(f"the supergames can last in over {MAX_COURSES} different ways")
    return listed


def outcomes_of(treatment: Treatment) -> Ints:
    """Shape (moves, outcomes)."""
    outcomes = every_outcome(
        treatment.rules, min(MAX_OUTCOMES, 20 * MAX_OUTCOMES // treatment.rules.turns.moves)
    )
    if outcomes is None:
        raise TooLarge.because("one match can go in too many ways to list")
    return outcomes


def lay_out(
    populations: Sequence[Population], shelf: Shelf
) -> Iterator[tuple[float, Layout, list[list[Floats]]]]:
    """For each course of a design: its chance, its layout, and each model's rows (nature's last).

    A model's rows of all rounds stand in one list, round after round, in the order of its family's.
    """
    if continuous := [own.name for own in populations if own.clouds]:
        raise TooLarge.because(f"the prior of model {continuous[0]} is continuous")
    treatment = populations[0].treatment
    schedule, outcomes = treatment.schedule, outcomes_of(treatment)
    own_draws = {own: OwnDraws(own) for own in populations if own.players_differ}
    start_chances = max((own.chances for own in own_draws.values()), key=len, default=np.ones(1))

    @cache
    def supergame(table: Table | None, rounds: int) -> Automaton:
        return (
            shelf.automaton(table, outcomes, rounds)
            if table
            else nature_automaton(treatment.rules, outcomes, rounds)
        )

    def of_course(
        population: Population | None, lengths: Sequence[int], rounds: Sequence[RoundPlan]
    ) -> Automaton:
        tables = population.tables if population else [None]
        types = [Automaton.in_turn([supergame(table, length) for length in lengths]) for table in tables]
        return (
            predictive(population.name, own_draws[population], types, rounds)
            if population in own_draws
            else types[0]
        )

    for chance, lengths in courses(treatment):
        rounds = [
            RoundPlan(
                schedule.seating(round_), schedule.cohorts(round_), schedule.shuffle(round_, number == 0)
            )
            for number, length in enumerate(lengths)
            for round_ in range(length)
        ]
        automata = [of_course(own, lengths, rounds) for own in (*populations, None)]
        together = run_together(automata, rounds)
        emits, leads = together.emits, together.leads
        leaders, family, rows = _families(automata, emits)
        keeps_roles = treatment.protocol.swap != "random"
        layout = Layout(
            emits=[[emit[leaders] for emit in seats] for seats in emits],
            leads=leads,
            sizes=np.array([[len(own) for own in automata[leader].rows] for leader in leaders]).T,
            family=family,
            rounds=rounds,
            separable=keeps_roles and _is_separable(treatment, outcomes),
            symmetric=keeps_roles and not treatment.rules.has_tuples,
            starts=together.starts,
            start_chances=start_chances,
        )
        yield chance, layout, rows


def _families(
    automata: Sequence[Automaton], emits: list[list[Ints]]
) -> tuple[list[int], tuple[int, ...], list[list[Floats]]]:
    """The model that leads each family; and each model's family, and its rows in the leader's order."""
    leaders: list[int] = []
    family, rows = [0] * len(automata), [list[Floats]() for _ in automata]
    for m in sorted(range(len(automata)), key=lambda m: -sum(map(len, automata[m].rows))):
        leader, maps = next((own, maps) for own in [*leaders, m] if (maps := _follows(emits, own, m)))
        if leader == m:
            leaders.append(m)
        family[m] = leaders.index(leader)
        rows[m] = [own[at] for own, places in zip(automata[m].rows, maps, strict=True) for at in places]
    return leaders, tuple(family), rows


def _follows(emits: list[list[Ints]], leader: int, follower: int) -> list[Ints] | None:
    """For each round, the follower's row for each of the leader's; None if there is no such map."""
    maps = []
    for seats in emits:
        led, followed = (
            np.concatenate([[CERTAIN], *(e[m].ravel() for e in seats)]) for m in (leader, follower)
        )
        places = np.zeros(led.max() + 1, np.int64)
        places[led] = followed
        if (places[led] != followed).any():
            return None
        maps.append(places)
    return maps


def _is_separable(treatment: Treatment, outcomes: Ints) -> bool:
    """Whether every question is the same in all outcomes, from the first move of a second player on."""
    turns = treatment.rules.turns
    others = np.flatnonzero(turns.seat > 0)
    questions = treatment.rules.question_of(outcomes[others[0] if len(others) else turns.moves :])
    return bool((questions == questions[:, :1]).all())
