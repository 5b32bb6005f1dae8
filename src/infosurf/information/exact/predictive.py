"""Players who draw their own type and parameters, as the automaton of an ordinary model.

Its memory is the player's history, and its probabilities are the posterior predictive ones. They are still
rows over the points that a session's players share.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from infosurf.information.exact.automaton import (
    MAX_MEMORIES,
    MAX_ROW_BYTES,
    Automaton,
    RoundPlan,
    merge_equal_futures,
    run_together,
)
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.kernels.keys import distinct
from infosurf.information.rows import CERTAIN, RowSet
from infosurf.study.axes import Floats
from infosurf.study.mixture import TYPE, Mixture
from infosurf.study.numbering import Numbering
from infosurf.study.parameters import PLAYER
from infosurf.study.population import Population


class OwnDraws:
    """A player's points: those of each type in turn. `shared_shape` is where the session's lie in the mesh.

    A player may start out knowing some of its own parameters. `chances` has the chance of each combination
    of their values, and `weights`, of shape (combinations, own points), the weights given that.
    """

    def __init__(self, population: Population) -> None:
        mesh, level = population.mesh, population.mesh.levels[PLAYER]
        first = level.cloud_axis - len(level.axes)
        known = [axis for name, axis in level.axes.items() if name in population.known]
        outer = np.broadcast_shapes(*(shape[:first] for shape in population.shapes))
        self.shared_shape = (*outer, *[1] * (mesh.ndim - first))
        inner = [
            [level.weights.shape[axis] if axis in known else shape[axis] for axis in range(first, mesh.ndim)]
            for shape in population.shapes
        ]
        self._shapes = [(shape, (*outer, *own)) for shape, own in zip(population.shapes, inner, strict=True)]

        shares = population.model.shares if isinstance(population.model, Mixture) else np.ones(1)
        weights, labels = [], []
        for kind, (own, share) in enumerate(zip(inner, np.asarray(shares), strict=True)):
            unused = tuple(axis for axis, size in enumerate(own, first) if size == 1)
            weights.append(share * level.weights.sum(axis=unused).ravel())
            places = np.indices(own).reshape(len(own), -1)[[axis - first for axis in known]]
            labels.append(
                np.vstack([np.full(len(weights[-1]), kind if TYPE in population.known else 0), places]).T
            )
        label_of = distinct(np.vstack(labels))[1]
        joint = np.where(label_of == np.arange(label_of.max() + 1)[:, None], np.concatenate(weights), 0)
        joint = joint[joint.any(axis=1)]
        self.chances = joint.sum(axis=1)
        self.weights = joint / self.chances[:, None]

    def joined(self, rows: Sequence[Floats]) -> Floats:
        """Shape (shared points, own points), from a row of each type's table."""
        spread = (
            np.broadcast_to(row.reshape(own), full)
            for row, (own, full) in zip(rows, self._shapes, strict=True)
        )
        return np.hstack([own.reshape(math.prod(self.shared_shape), -1) for own in spread])


class _State(NamedTuple):
    """`types` is the state of the types' automata, and `history` what the player began as and has emitted."""

    types: int
    history: tuple[int, ...]


def predictive(
    name: str, draws: OwnDraws, types: Sequence[Automaton], rounds: Sequence[RoundPlan]
) -> Automaton:
    """Over a whole course, from each type's automaton of it. It has a start for each of `draws.chances`."""
    together, shared = run_together(types, rounds), math.prod(draws.shared_shape)
    joint, found = RowSet(shared * draws.weights.shape[1]), [RowSet(shared) for _ in rounds]
    emits, leads = ([list(seats) for seats in together.leads] for _ in range(2))
    memories = 0
    for cohort in np.unique(rounds[0].cohorts):
        states = [_State(0, (-1 - start,)) for start in range(len(draws.weights))]
        beliefs = {state.history: own[None] for state, own in zip(states, draws.weights, strict=True)}
        for t, plan in enumerate(rounds):
            reached, later = Numbering[_State](), dict[tuple[int, ...], Floats]()
            for seat in np.flatnonzero(plan.cohorts == cohort):
                emitted = together.emits[t][seat]
                combined, combination_of = distinct(emitted.reshape(len(types), -1).T)
                rows = (
                    [own.rows[t][at] for own, at in zip(types, places, strict=True)] for places in combined
                )
                numbers = np.array([joint.add(draws.joined(own).ravel()) for own in rows])
                steps = np.stack(
                    [numbers[combination_of].reshape(emitted.shape[1:]), together.leads[t][seat]], axis=-1
                )
                emit, lead = np.zeros((2, len(states), steps.shape[1]), np.int64)
                for at, state in enumerate(states):
                    ways, way_of = distinct(steps[state.types])
                    results = []
                    for row, following in ways.tolist():
                        chance, belief = _updated(beliefs[state.history], joint.rows[row].reshape(shared, -1))
                        history = state.history if row == CERTAIN else tuple(sorted((*state.history, row)))
                        number = 0
                        if t + 1 < len(rounds):
                            later.setdefault(history, belief)
                            number = reached.number(_State(following, history))
                        results.append((CERTAIN if row == CERTAIN else found[t].add(chance), number))
                    emit[at], lead[at] = np.array(results)[way_of].T
                    held = (len(later) + len(joint.rows)) * len(joint.rows[0]) + len(found[t].rows) * shared
                    if memories + len(reached.things) > MAX_MEMORIES or 8 * held > MAX_ROW_BYTES:
                        raise TooLarge.because(f"the players of model {name} can have too many histories")
                emits[t][seat], leads[t][seat] = emit, lead
            states, beliefs, memories = reached.things, later, memories + len(reached.things)
    starts = merge_equal_futures(emits, leads, [plan.cohorts for plan in rounds])
    return Automaton(emits, leads, [own.rows for own in found], starts)


def _updated(belief: Floats, row: Floats) -> tuple[Floats, Floats]:
    """The predictive probability at each shared point, and the next belief, if the row can occur."""
    joint = belief * row
    chance = joint.sum(axis=1, keepdims=True)
    return chance[:, 0], np.where(chance > 0, joint / np.where(chance > 0, chance, 1), belief)
