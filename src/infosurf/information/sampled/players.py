"""How simulated players, and nature, answer their questions. Arrays here are flat, with an entry for each."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from infosurf.study.axes import Floats, Ints, read_only
from infosurf.study.learners import Learners
from infosurf.study.memories import Memories
from infosurf.study.mixture import TYPE
from infosurf.study.numbering import combinations, places_of
from infosurf.study.population import Population
from infosurf.study.rules import Rules
from infosurf.study.sessions import Drawn, Sessions
from infosurf.study.table import Table

_ROW_BYTES = 32 << 20


class Players(Protocol):
    """Those of all sessions, numbered session by session."""

    def pick(self, round_: int, players: Ints, questions: Ints, luck: Floats) -> Ints:
        """The places of their actions."""

    def learn(self, players: Ints, views: Callable[[], Ints]) -> None:
        """`views` is called only if the model has a memory."""


def players_of(population: Population, drawn: Drawn, sessions: Sessions) -> Players:
    tables, count = population.tables, len(sessions) * sessions.players
    if population.is_plain and not tables[0].learns:
        return _AtPoints(tables[0], drawn.points.repeat(sessions.players))
    own = {
        name: each[:, np.arange(sessions.players) % each.shape[1]].ravel()
        for name, each in drawn.values.items()
    }
    types: list[Players] = [
        _Learning(table, own, count) if table.learns else _Called(table, own, count, not population.clouds)
        for table in tables
    ]
    return _Mixed(types, own[TYPE].astype(np.int64)) if len(types) > 1 else types[0]


class _Remembering:
    def __init__(self, table: Table, count: int) -> None:
        self._table, self._memories = table, Memories(table, count)

    def learn(self, players: Ints, views: Callable[[], Ints]) -> None:
        if self._table.model.has_memory:
            self._memories.learn(players, views())

    def _cases(self, players: Ints, questions: Ints) -> tuple[list[tuple], Ints]:
        """The distinct pairs of a memory and a question, and each player's."""
        memories, known = self._memories.all, self._table.rules.questions.things
        cases, case_of = combinations([self._memories.of(players), questions], [len(memories), len(known)])
        return [(memories[memory], known[question]) for memory, question in cases], case_of


class _AtPoints(_Remembering):
    """They read their probabilities from the table, each at its point."""

    def __init__(self, table: Table, points: Ints) -> None:
        super().__init__(table, len(points))
        self._points = points

    def pick(self, round_: int, players: Ints, questions: Ints, luck: Floats) -> Ints:
        cases, case_of = self._cases(players, questions)

        def chances(case: int) -> Floats:
            return np.ones((1, 1)) if cases[case][1].chances else self._table.rows(round_, *cases[case])

        actions = [len(question.actions) for _, question in cases]
        return _pick(chances, actions, self._table.size, case_of, self._points.take(players), luck)


class _Called(_Remembering):
    """The model is called with their own `values`."""

    def __init__(self, table: Table, values: dict[str, Floats], count: int, has_all_points: bool) -> None:
        from infosurf.information.cases import Cases

        super().__init__(table, count)
        self._values = {name: values[name] for name in table.points}
        self._alike = Cases.of(table, has_all_points)

    def pick(self, round_: int, players: Ints, questions: Ints, luck: Floats) -> Ints:
        cases, case_of = self._cases(players, questions)
        kinds = np.array([0 if case[1].chances else 1 + self._alike.number(round_, *case) for case in cases])
        distinct, kind_of = np.unique(kinds, return_inverse=True)
        picked = np.zeros_like(questions)
        for kind, places in zip(distinct.tolist(), places_of(kind_of.take(case_of)), strict=True):
            if kind:
                values = {name: read_only(own.take(players[places])) for name, own in self._values.items()}
                seen, memory, question = self._alike.examples[kind - 1]
                rows = self._table.caller.chances(seen, memory, question, values, places.shape)
                picked[places] = _reached(rows, luck[places])
        return picked


class _Learning:
    """The same, for a model whose memory depends on those values."""

    def __init__(self, table: Table, values: dict[str, Floats], count: int) -> None:
        self._learners = Learners(
            table.caller, {name: values[name][:, None] for name in table.points}, count, 1
        )

    def pick(self, round_: int, players: Ints, questions: Ints, luck: Floats) -> Ints:
        picked = np.zeros_like(questions)
        for places, rows in self._learners.chances(round_, players, questions):
            picked[places] = _reached(rows[..., 0], luck[places])
        return picked

    def learn(self, players: Ints, views: Callable[[], Ints]) -> None:
        self._learners.learn(players, views())


class _Mixed:
    """Each is of one of the `types`."""

    def __init__(self, types: Sequence[Players], type_of: Ints) -> None:
        self._types, self._type_of = types, type_of

    def pick(self, round_: int, players: Ints, questions: Ints, luck: Floats) -> Ints:
        picked = np.zeros_like(questions)
        for kind, own in self._by_type(players):
            picked[own] = kind.pick(round_, players[own], questions[own], luck[own])
        return picked

    def learn(self, players: Ints, views: Callable[[], Ints]) -> None:
        for kind, own in self._by_type(players):
            kind.learn(players[own], lambda own=own: views()[own])  # type: ignore[misc]

    def _by_type(self, players: Ints) -> list[tuple[Players, Ints]]:
        places = places_of(self._type_of.take(players))
        return [(kind, own) for kind, own in zip(self._types, places, strict=False) if len(own)]


def _reached(chances: Floats, luck: Floats) -> Ints:
    """From a column of `chances` for each player."""
    return np.count_nonzero(luck >= chances[:-1].cumsum(axis=0), axis=0)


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
