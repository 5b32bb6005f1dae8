"""How simulated players, and nature, answer their questions."""

from collections.abc import Callable, Sequence

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.learners import Learners
from infosurf.study.memories import Memories
from infosurf.study.numbering import combinations
from infosurf.study.rules import Rules
from infosurf.study.sessions import Round
from infosurf.study.table import Table

_ROW_BYTES = 32 << 20


class TabledPlayers:
    """`players` in each session, who read their probabilities from the table, at their session's point."""

    def __init__(self, table: Table, points: Ints, players: int) -> None:
        self._table, self._points, self._memories = table, points, Memories(table, len(points), players)

    def pick(self, round_: int, session: Ints, players: Ints, questions: Ints, luck: Floats) -> Ints:
        """The places of their actions. All but `session` have shape (askers, matches)."""
        table, memories, known = self._table, self._memories.all, self._table.rules.questions.things
        cases, case_of = combinations(
            [self._memories.of(session, players), questions], [len(memories), len(known)]
        )

        def chances(case: int) -> Floats:
            memory, question = memories[cases[case][0]], known[cases[case][1]]
            return np.ones((1, 1)) if question.chances else table.rows(round_, memory, question)

        actions = [len(known[question].actions) for _, question in cases]
        return _pick(chances, actions, table.size, case_of, self._points[session], luck)

    def learn(self, played: Round) -> None:
        self._memories.learn(played)


class LearningPlayers:
    """The same for a model that learns, which is called with each player's own parameters."""

    def __init__(self, table: Table, points: Ints, players: int) -> None:
        values = table.grid.points()[points.repeat(players)].T[..., None]
        own = dict(zip(table.grid.axes, values, strict=True))
        self._players, self._learners = players, Learners(table.caller, own, len(points) * players, 1)

    def pick(self, round_: int, session: Ints, players: Ints, questions: Ints, luck: Floats) -> Ints:
        picked, present = np.zeros(questions.size, np.int64), session * self._players + players
        for places, rows in self._learners.chances(round_, present.ravel(), questions.ravel()):
            picked[places] = np.count_nonzero(luck.take(places) >= rows[:-1, :, 0].cumsum(axis=0), axis=0)
        return picked.reshape(questions.shape)

    def learn(self, played: Round) -> None:
        self._learners.learn((played.session * self._players + played.players).ravel(), played.views.ravel())


def natures_pick(rules: Rules, questions: Ints, luck: Floats) -> Ints:
    known = rules.questions.things
    cases, case_of = combinations([questions], [len(known)])
    chances = [np.array(known[question].chances)[:, None] for (question,) in cases]
    return _pick(chances.__getitem__, [*map(len, chances)], 1, case_of, 0, luck)


def _pick(
    chances: Callable[[int], Floats],
    actions: Sequence[int],
    size: int,
    case_of: Ints,
    points: Ints | int,
    luck: Floats,
) -> Ints:
    """Each case has so many `actions`, and `chances` of shape (actions, size)."""
    picked, lines = np.zeros_like(case_of), 2 ** (max(actions) - 1).bit_length() - 1
    places, most = case_of * size + points, max(1, _ROW_BYTES // (8 * (lines + 1) * size))
    for start in range(0, len(actions) if lines else 0, most):
        some = range(start, min(start + most, len(actions)))
        bounds = np.full((lines, len(some), size), np.inf)
        for case in some:
            bounds[: actions[case] - 1, case - start] = chances(case)[:-1]
        here = ... if len(some) == len(actions) else (case_of >= start) & (case_of < some.stop)
        columns = places[here] - start * size if start else places[here]
        picked[here] = _count_below(bounds.reshape(lines, -1), columns, luck[here])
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
