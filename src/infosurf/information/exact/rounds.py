"""Step 3, for one round: every way in which the groups can play it, from given seatings.

A way's *key* is a few machine words. The first hold the round's class, as a count for each row. The others
hold the players' next states. Each player's match adds to the key, so equal keys merge as they grow.
"""

import numpy as np

from infosurf.information.exact.layout import Layout
from infosurf.information.exact.packing import Packing, as_lists
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.exact.shuffles import shuffles
from infosurf.information.kernels.counting import play_round
from infosurf.information.kernels.keys import distinct, in_order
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
        now, *later = layout.sittings[t:]
        self.seats, self.groups = now.players.shape
        self._now, self._next = now, later[0] if later else now
        # Who meets whom does not matter in a separable last round, and is forgotten before a new draw.
        matters = max(map(len, layout.leads[t])) > 1 and bool(later or not layout.separable)
        self._shuffles = shuffles(now, layout.symmetric) if now.shuffle and matters else None
        self._any_grouping = (layout.separable and len(later) == 1) or bool(
            later and later[0].shuffle == "groups"
        )
        self._any_order = _stay_together(layout, t + 1)

        reached = np.array([lead.max() + 1 for lead in layout.leads[t]])
        self._cohorts = [self._next.cohorts == cohort for cohort in np.unique(now.cohorts)]
        self._states = np.array([reached[now.cohorts == cohort].max() for cohort in np.unique(now.cohorts)])
        self._counts = Packing(_largest(self.sizes, [now.players.size] * len(self.sizes)))
        by_seat = Packing(np.repeat(self._states[self._next.cohorts], self.groups) - 1)
        by_state = Packing(_largest(self._states, [own.sum() * self.groups for own in self._cohorts]))
        self._counts_states = self._any_grouping and by_state.words <= max(2, by_seat.words)
        self._next_states = by_state if self._counts_states else by_seat
        self.steps = self._steps(t)

    def play(self, nodes: Nodes, words: int) -> tuple[Ints, Ints, Floats]:
        """`play_round` on as many paths as give about `words` of keys and ways, and at least one."""
        starts, seating, seats, ways = self._shuffled(*nodes)
        outcomes, size = self.layout.outcomes, self.steps.shape[-1] + 1
        room = min(ROOM_WORDS // size, 2 * int(starts[-1] - starts[0]) * outcomes**self.groups + 1)
        played = play_round(starts, seating, seats, ways, self.steps, words // size, room)
        if len(played[0]) < 2:
            raise TooLarge.because("one round can go in too many different ways")
        return played

    def counts(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct classes, still packed, and each key's."""
        return distinct(keys[:, : self._counts.words])

    def classes(self, packed: Ints, class_of: Ints) -> tuple[list[Ints], Ints]:
        """`counts` as each family's lists of rows, shape (classes, players), sorted; and each key's class."""
        lists: list[list[Ints]] = [[] for _ in self.sizes]
        for part in np.array_split(packed, 1 + len(packed) * int(self.sizes.sum()) // 2_000_000):
            by_family = np.hsplit(self._counts.unpack(part), self.sizes.cumsum()[:-1])
            for own, counts in zip(lists, by_family, strict=True):
                own.append(
                    as_lists(counts, self.seats * self.groups).astype(np.min_scalar_type(self.sizes.max()))
                )
        joint, class_of = in_order(np.hstack([np.vstack(own) for own in lists]), class_of)
        return np.hsplit(joint, len(self.sizes)), class_of

    def seatings(self, keys: Ints) -> tuple[Ints, Ints]:
        """The distinct seatings for the next round, shape (seatings, seats, groups), and each key's."""
        packed, seating = distinct(keys[:, self._counts.words :])
        fields = self._next_states.unpack(packed)
        if self._counts_states:
            seats = np.empty((len(packed), self.seats, self.groups), np.int64)
            for own, counts in zip(self._cohorts, np.hsplit(fields, self._states.cumsum()[:-1]), strict=True):
                seats[:, own] = as_lists(counts, own.sum() * self.groups).reshape(len(seats), -1, self.groups)
            return seats, seating
        seats = fields.reshape(-1, self.seats, self.groups)
        if self._any_grouping:
            for own in self._cohorts:
                seats[:, own] = np.sort(seats[:, own].reshape(len(seats), -1)).reshape(
                    len(seats), -1, self.groups
                )
        elif self._any_order:
            seats = self._in_order(seats, self._next.cohorts)
        seats, merged_into = _distinct_seatings(seats)
        return seats, merged_into[seating]

    def _steps(self, t: int) -> Ints:
        layout, now, counted = self.layout, self._now, self._counts.words
        states, words = max(map(len, layout.leads[t])), counted + self._next_states.words
        if max(now.players.size * states * layout.outcomes, self.sizes.sum()) * words > _MAX_STEP_WORDS:
            raise TooLarge.because("the models have too many distinct probabilities in one round")
        steps = np.zeros((self.seats, self.groups, states, layout.outcomes, words), np.int64)
        next_place = self._next.players.ravel().argsort()[now.players]
        for seat, (emit, lead) in enumerate(zip(layout.emits[t], layout.leads[t], strict=True)):
            own = steps[seat, :, : len(lead)]
            for rows, first in zip(emit, self.sizes.cumsum() - self.sizes, strict=True):
                own[..., :counted] += self._counts.units[first + rows]
            if self._counts_states:
                own[..., counted:] = self._next_states.units[self._states[: now.cohorts[seat]].sum() + lead]
            else:
                own[..., counted:] = self._next_states.units[next_place[seat], None, None] * lead[..., None]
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
        dealt = seats[used].reshape(len(used), -1)[:, self._shuffles].reshape(-1, self.seats, self.groups)
        seats, dealt_as = _distinct_seatings(self._in_order(dealt, self._now.cohorts))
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

    def _in_order(self, seats: Ints, cohorts: Ints) -> Ints:
        """One form for all seatings that differ only in the order of their groups, or of like seats."""
        for cohort in np.unique(cohorts) if self.layout.symmetric else ():
            seats[:, cohorts == cohort] = np.sort(seats[:, cohorts == cohort], axis=1)
        order = np.lexsort(seats.swapaxes(0, 1)[::-1])
        return np.take_along_axis(seats, order[:, None], axis=2)


def _largest(sizes: Ints, players: list[int]) -> list[int]:
    """How many players can have each row or state of some sets. Number 0 of a set is not counted."""
    return [
        most if number else 0 for size, most in zip(sizes, players, strict=True) for number in range(size)
    ]


def _stay_together(layout: Layout, t: int) -> bool:
    """Whether the groups of round t stay as they are for as long as it matters who meets whom."""
    later = layout.sittings[t : len(layout.sittings) - layout.separable]
    redrawn = next((at for at, own in enumerate(later) if at and own.shuffle == "groups"), len(later))
    return len({frozenset(map(tuple, own.players.tolist())) for own in later[:redrawn]}) < 2


def _distinct_seatings(seats: Ints) -> tuple[Ints, Ints]:
    found, places = distinct(seats.reshape(len(seats), -1))
    return found.reshape(-1, *seats.shape[1:]), places
