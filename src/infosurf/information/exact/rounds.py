"""Step 3, for one round: every way in which the groups can play it, from given seatings.

A way's *key* is a few machine words. The first hold the round's class, as a count for each row. The others
hold the players' next states. Each player's match adds to the key, so equal keys merge as they grow.
"""

import numpy as np

from infosurf.information.exact.automaton import RoundPlan
from infosurf.information.exact.layout import Layout
from infosurf.information.exact.packing import Counts, Packing
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.exact.shuffles import shuffles
from infosurf.information.kernels.counting import play_round
from infosurf.information.kernels.keys import Numbers, distinct
from infosurf.study.axes import Floats, Ints
from infosurf.study.numbering import factorize

ROOM_WORDS = 36_000_000
_MAX_STEP_WORDS = 100_000_000
Nodes = tuple[Ints, Ints, Ints, Floats]
"""(starts, seating, seats, ways), as in a `Frontier`."""


class Round:
    """`steps` has shape (seats, groups, states, outcomes, words): what one player's match adds to the key."""

    def __init__(self, layout: Layout, t: int) -> None:
        self.layout, self.sizes = layout, layout.sizes[t]
        now, *later = layout.rounds[t:]
        self.seats, self.groups = now.players.shape
        self._now, self._next = now, later[0] if later else now
        # Who meets whom does not matter in a separable last round, and is forgotten before a new draw.
        matters = max(map(len, layout.leads[t])) > 1 and bool(later or not layout.separable)
        self._shuffles = shuffles(now, layout.symmetric) if now.shuffle and matters else None
        any_grouping = (layout.separable and len(later) == 1) or self._next.shuffle == "groups"
        self._any_order = not any_grouping and _stay_together(layout, t + 1)
        self._pools = _pools(self._next, any_grouping, self._any_order and layout.symmetric)

        of_cohort = np.zeros(self.seats, np.int64)
        np.maximum.at(of_cohort, now.cohorts, [lead.max() + 1 for lead in layout.leads[t]])
        states = np.repeat(of_cohort[self._next.cohorts], self.groups)
        self._rows = Counts(self.sizes, [now.players.size] * len(self.sizes))
        self._states = Packing(states - 1)
        if any_grouping or max(map(len, self._pools)) > 1:
            counted = Counts([states[pool[0]] for pool in self._pools], [*map(len, self._pools)])
            self._states = counted if counted.words <= max(2, self._states.words) else self._states
        self.steps = self._steps(t)

    def play(self, nodes: Nodes, words: int) -> tuple[Ints, Ints, Floats]:
        """`play_round` on as many paths as give about `words` of keys and ways, and at least one."""
        starts, seating, seats, ways = self._shuffled(*nodes)
        outcomes, size = self.layout.outcomes, self.steps.shape[-1] + 1
        room = min(ROOM_WORDS // size, 2 * int(starts[-1] - starts[0]) * outcomes**self.groups + 1)
        keys, ways_to = np.empty((room, size - 1), np.int64), np.empty(room)
        ends = play_round(starts, seating, seats, ways, self.steps, words // size, keys, ways_to)
        if len(ends) < 2:
            raise TooLarge.because("one round can go in too many different ways")
        return ends, keys[: ends[-1]], ways_to[: ends[-1]]

    def classes(self, keys: Ints) -> tuple[list[Ints], Numbers]:
        """Each family's classes, as lists of rows; and each key's, of shape (families, keys)."""
        class_of = np.empty((len(self.sizes), len(keys)), np.uint32)
        return [self._rows.distinct_lists(keys, *own) for own in enumerate(class_of)], class_of

    def seatings(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct seatings for the next round, shape (seatings, seats, groups), and each key's."""
        packed, seating = distinct(keys[:, self._rows.words :])
        if isinstance(self._states, Counts):
            seats = self._states.lists(packed)[:, np.concatenate(self._pools).argsort()].astype(np.int64)
        else:
            seats = _sorted_within(self._states.unpack(packed), self._pools)
        seats = seats.reshape(-1, self.seats, self.groups)
        seats, merged_into = _distinct_seatings(_groups_in_order(seats) if self._any_order else seats)
        return seats, merged_into[seating]

    def _steps(self, t: int) -> Ints:
        layout, now, counted = self.layout, self._now, self._rows.words
        states, words = max(map(len, layout.leads[t])), counted + self._states.words
        if max(now.players.size * states * layout.outcomes, self.sizes.sum()) * words > _MAX_STEP_WORDS:
            raise TooLarge.because("the models have too many distinct probabilities in one round")
        steps = np.zeros((self.seats, self.groups, states, layout.outcomes, words), np.int64)
        next_place = self._next.players.ravel().argsort()[now.players]
        pool_of = np.repeat(np.arange(len(self._pools)), [*map(len, self._pools)])[
            np.concatenate(self._pools).argsort()
        ]
        for seat, (emit, lead) in enumerate(zip(layout.emits[t], layout.leads[t], strict=True)):
            own, places = steps[seat, :, : len(lead)], next_place[seat, :, None, None]
            for rows, first in zip(emit, self._rows.starts, strict=True):
                own[..., :counted] += self._rows.units[first + rows]
            if isinstance(self._states, Counts):
                own[..., counted:] = self._states.units[self._states.starts[pool_of[places]] + lead]
            else:
                own[..., counted:] = self._states.units[places] * lead[..., None]
        return steps

    def _shuffled(self, starts: Ints, seating: Ints, seats: Ints, ways: Floats) -> Nodes:
        """The first paths, as many as fit in memory, with each node's ways shared among its shuffles."""
        if self._shuffles is None:
            return starts, seating, seats, ways
        most = starts[0] + ROOM_WORDS // 4 // self._shuffles.size
        starts = starts[: max(2, int(np.searchsorted(starts, most, side="right")))]
        nodes = slice(starts[0], starts[-1])
        used, own = factorize(seating[nodes])
        if max(len(used) * self._shuffles.size, len(own) * len(self._shuffles)) > ROOM_WORDS:
            raise TooLarge.because("the players can be matched in too many different ways")
        dealt = seats[used].reshape(len(used), -1)[:, self._shuffles].reshape(-1, self.seats * self.groups)
        dealt = _sorted_within(dealt, _pools(self._now, False, self.layout.symmetric))
        seats, dealt_as = _distinct_seatings(_groups_in_order(dealt.reshape(-1, self.seats, self.groups)))
        path = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        codes, node_of = factorize(path[:, None] * len(seats) + dealt_as.reshape(len(used), -1)[own])
        shares = np.repeat(ways[nodes] / len(self._shuffles), len(self._shuffles))
        path, seating = np.divmod(codes, len(seats))
        return (
            np.searchsorted(path, np.arange(len(starts))),
            seating,
            seats,
            np.bincount(node_of.ravel(), shares).astype(float),
        )


def _pools(plan: RoundPlan, across_groups: bool, within_groups: bool) -> list[Ints]:
    """The sets of places, seat × groups + group, among which it is no matter who sits where."""
    places = np.arange(plan.players.size).reshape(plan.players.shape)
    cohorts = [places[plan.cohorts == cohort] for cohort in np.unique(plan.cohorts)]
    if across_groups:
        return [own.ravel() for own in cohorts]
    return [pool for own in cohorts for pool in own.T] if within_groups else list(places.reshape(-1, 1))


def _sorted_within(states: Ints, pools: list[Ints]) -> Ints:
    """`states` has shape (seatings, places), and is sorted in place."""
    for pool in (pool for pool in pools if len(pool) > 1):
        states[:, pool] = np.sort(states[:, pool])
    return states


def _groups_in_order(seats: Ints) -> Ints:
    """One form for all seatings that differ only in the order of their groups."""
    return np.take_along_axis(seats, np.lexsort(seats.swapaxes(0, 1)[::-1])[:, None], axis=2)


def _stay_together(layout: Layout, t: int) -> bool:
    """Whether the groups of round t stay as they are for as long as it matters who meets whom."""
    later = layout.rounds[t : len(layout.rounds) - layout.separable]
    redrawn = next((at for at, own in enumerate(later) if at and own.shuffle == "groups"), len(later))
    return len({frozenset(map(tuple, own.players.tolist())) for own in later[:redrawn]}) < 2


def _distinct_seatings(seats: Ints) -> tuple[Ints, Ints]:
    found, places = distinct(seats.reshape(len(seats), -1))
    return found.reshape(-1, *seats.shape[1:]), places
