"""Each model at a design as a finite automaton, and what several designs' automata have in common.

A player is in a state. Each outcome of its match emits a probability row and leads to the next state.
Memories that can never again lead to different rows are one state.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from infosurf.errors import InputError
from infosurf.information.kernels.keys import distinct
from infosurf.information.rows import CERTAIN, RowSet
from infosurf.study.axes import Floats
from infosurf.study.game import NO_CHOICE, Ints
from infosurf.study.table import Table

MAX_MEMORIES = 30_000
MAX_ROW_BYTES = 1 << 30
ROLES = (0, 1)


class TooLarge(InputError):
    """The exact method cannot do this job."""

    @classmethod
    def because(cls, reason: str) -> "TooLarge":
        return cls(
            f'the exact method is hopeless here: {reason}. Set method = "monte_carlo" in [information].'
        )

    @classmethod
    def over_limit(cls, reason: str, key: str) -> "TooLarge":
        return cls(
            f'this is too much for the exact method: {reason}. Set method = "monte_carlo" in [information]; '
            f"or, for a cluster, raise `{key}` in [limits]."
        )


@dataclass(frozen=True, eq=False)
class Automaton:
    """`emits[round][role]` and `leads[round][role]` have shape (states, outcomes); all start in state 0.

    `emits` holds places in `rows[round]`. The last round leads to state 0.
    """

    emits: list[list[Ints]]
    leads: list[list[Ints]]
    rows: list[list[Floats]]


def model_automaton(table: Table) -> Automaton:
    outcomes, rounds = table.game.outcomes, int(table.design["rounds"])
    memories: list[list[list]] = [[[table.start] for _ in ROLES]]
    leads: list[list[Ints]] = []
    for _ in range(rounds - 1):
        memories.append([])
        leads.append([])
        for role, held in enumerate(memories[-2]):
            reached, lead = table.advance(role, held, *np.indices((len(held), len(outcomes))))
            memories[-1].append(reached)
            leads[-1].append(lead)
        if sum(len(held) for both in memories for held in both) > MAX_MEMORIES:
            raise TooLarge.because(f"model {table.model.name} has over {MAX_MEMORIES:,} memories")
    leads.append([np.zeros((len(held), len(outcomes)), np.int64) for held in memories[-1]])

    emits: list[list[Ints]] = []
    rows: list[list[Floats]] = []
    for round_, both in enumerate(memories):
        found = RowSet(table.size)
        rows.append(found.rows)
        emits.append([])
        for role, held in enumerate(both):
            situations = range(len(outcomes.situations[role]))
            # The extra last situation is the one that NO_CHOICE indexes.
            numbers = np.full((len(held), len(situations) + 1, len(table.game.roles[role].actions)), CERTAIN)
            for m, memory in enumerate(held):
                for s in situations:
                    numbers[m, s] = [found.add(row) for row in table.rows(round_, role, memory, s)]
                if sum(map(len, rows)) * table.size * 8 > MAX_ROW_BYTES:
                    raise TooLarge.because(
                        f"model {table.model.name} has over 1 GB of distinct probabilities"
                    )
            emits[-1].append(numbers[:, outcomes.situation[role], outcomes.action[role]])
    if table.model.has_memory:
        _minimise(emits, leads)
    return Automaton(emits, leads, rows)


def _minimise(emits: list[list[Ints]], leads: list[list[Ints]]) -> None:
    """Merge states with equal futures, from the last round back."""
    for role in ROLES:
        merged_into = np.zeros(1, np.int64)
        for emit, lead in zip(emits[::-1], leads[::-1], strict=True):
            states, merged_into = distinct(np.hstack([emit[role], merged_into[lead[role]]]))
            emit[role], lead[role] = np.hsplit(states, 2)


def nature_automaton(table: Table) -> Automaton:
    """Nature as one more model, without parameters: the first role's line emits the world's chance."""
    world, chances = table.game.outcomes.world[None], table.game.chances(table.design)
    stay = np.zeros_like(world)
    emit = [world + 1 if len(chances) > 1 else stay + CERTAIN, stay + CERTAIN]
    rows = list(np.append(1.0, chances)[:, None]) if len(chances) > 1 else [np.ones(1)]
    rounds = int(table.design["rounds"])
    return Automaton([emit] * rounds, [[stay, stay]] * rounds, [rows] * rounds)


@dataclass(frozen=True, eq=False)
class Layout:
    """All that the counting of classes depends on. Designs with equal layouts are counted once.

    A model whose rows follow from another's adds no classes, and joins that leader's family.
    `emits[round][role]` has shape (families, joint states, outcomes), and `sizes[round][family]` is
    the number of rows, CERTAIN included. `family[m]` is each model's family, nature's last.
    `separable` says that the second role's choices depend on nothing that happens in the match.
    """

    emits: list[list[Ints]]
    leads: list[list[Ints]]
    sizes: Ints
    family: tuple[int, ...]
    partners: Ints
    separable: bool

    @property
    def outcomes(self) -> int:
        return self.leads[0][0].shape[1]

    @cached_property
    def signature(self) -> int:
        arrays = [
            *(a for both in self.emits + self.leads for a in both),
            self.partners,
            np.array(self.family),
        ]
        digest = hashlib.sha256(repr([a.tolist() for a in arrays]).encode()).digest()
        return int.from_bytes(digest[:7])


def lay_out(tables: Sequence[Table]) -> tuple[Layout, list[list[Floats]]]:
    """The layout of one design, and each model's rows (nature's last) in the order of its family's.

    A model's rows of all rounds stand in one list, round after round.
    """
    game = tables[0].game
    automata = [*map(model_automaton, tables), nature_automaton(tables[0])]
    emits, leads = _run_together(automata)
    leaders: list[int] = []
    family, rows = {}, {}
    for m in sorted(range(len(automata)), key=lambda m: -sum(map(len, automata[m].rows))):
        for leader in [*leaders, m]:
            if (maps := _follows(emits, leader, m)) is not None:
                break
        leaders += [m] * (leader == m)
        family[m] = leaders.index(leader)
        rows[m] = [own[at] for own, places in zip(automata[m].rows, maps or [], strict=True) for at in places]
    second = game.outcomes.situation[1]
    layout = Layout(
        emits=[[emit[leaders] for emit in both] for both in emits],
        leads=leads,
        sizes=np.array([[len(own) for own in automata[leader].rows] for leader in leaders]).T,
        family=tuple(family[m] for m in range(len(automata))),
        partners=game.partners(tables[0].design),
        separable=bool((second == second[0]).all() and second[0] != NO_CHOICE),
    )
    return layout, [rows[m] for m in range(len(automata))]


def _run_together(automata: Sequence[Automaton]) -> tuple[list[list[Ints]], list[list[Ints]]]:
    """The product automaton: emits of shape (models, joint states, outcomes), and its leads."""
    rounds = len(automata[0].emits)
    emits: list[list[Ints]] = [[] for _ in range(rounds)]
    leads: list[list[Ints]] = [[] for _ in range(rounds)]
    for role in ROLES:
        states = np.zeros((1, len(automata)), np.int64)
        for t in range(rounds):
            own = list(zip(automata, states.T, strict=True))
            emits[t].append(np.stack([automaton.emits[t][role][state] for automaton, state in own]))
            reached = np.stack([automaton.leads[t][role][state] for automaton, state in own], axis=-1)
            states, lead = distinct(reached.reshape(-1, len(automata)))
            leads[t].append(lead.reshape(reached.shape[:2]))
            if len(states) > MAX_MEMORIES:
                raise TooLarge.because(f"the models together have over {MAX_MEMORIES:,} memories")
    return emits, leads


def _follows(emits: list[list[Ints]], leader: int, follower: int) -> list[Ints] | None:
    """For each round, the follower's row for each of the leader's; None if there is no such map."""
    maps = []
    for both in emits:
        led, followed = (
            np.concatenate([[CERTAIN], *(e[m].ravel() for e in both)]) for m in (leader, follower)
        )
        places = np.zeros(led.max() + 1, np.int64)
        places[led] = followed
        if (places[led] != followed).any():
            return None
        maps.append(places)
    return maps
