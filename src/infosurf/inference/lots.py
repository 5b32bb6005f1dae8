"""Pieces of about one size, scored together as simulated sessions are, however many designs they span."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from infosurf.data.records import NO_PLAYER
from infosurf.data.session import SCORED
from infosurf.files.tabular import cases
from infosurf.inference.gaps import Gaps
from infosurf.inference.pieces import Piece
from infosurf.inference.settings import Matches, Settings
from infosurf.information.likelihood import point_log_likelihoods
from infosurf.information.scorers import Scorer, Sum, scorer_of
from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.numbering import places_of
from infosurf.study.posterior import LOG_ZERO
from infosurf.study.sessions import Round, Sessions
from infosurf.study.table import Table


class Lot:
    """For model number m. `people` has each piece's players, in the order in which the lot numbers them."""

    def __init__(self, settings: Settings, m: int, pieces: Sequence[Piece]) -> None:
        self.population = settings.of(pieces[0].matches.designs[0]).population(m)
        self.people = [np.setdiff1d(piece.matches.players, NO_PLAYER) for piece in pieces]
        self.size = max(1, *map(len, self.people))
        starts = np.cumsum([0, *(len(piece.matches.people) for piece in pieces)])
        person = np.zeros(starts[-1], np.int64)
        for start, own in zip(starts, self.people, strict=False):
            person[start + own] = np.arange(len(own))
        self._parts = []
        for matches in settings.matches(
            [piece.matches for piece in pieces], [piece.ways for piece in pieces]
        ):
            named = np.where(matches.players == NO_PLAYER, matches.players.max(axis=0), matches.players)
            self._parts.append(_Part(matches, person[starts[matches.session] + named], self.size, m, pieces))
        self.sessions = cache(self._sessions)

    def _sessions(self, on_grid: bool) -> Sessions:
        """They stand for the pieces, and keep each type's scorer. `on_grid` is for the prior's own points."""
        shell = Sessions(len(self.people), self.size, self.size, [])
        each = self.size if self.population.players_differ else 1
        owners = [np.add.outer(each * part.pieces, np.arange(each)).ravel() for part in self._parts]
        for kind, table in enumerate(self.population.tables):
            shell.kept[table] = Sum(
                [*zip(owners, (part.scorer(kind, on_grid) for part in self._parts), strict=True)]
            )
        return shell


class _Part:
    """The matches at one design, of the lot's `pieces` that have any."""

    def __init__(self, matches: Matches, person: Ints, people: int, m: int, pieces: Sequence[Piece]) -> None:
        self._matches, self._person, self._people = matches, person, people
        self._population = matches.setting.population(m)
        self.pieces, self._session = np.unique(matches.session, return_inverse=True)
        self._gaps = [pieces[at].gaps.get(matches.setting) for at in self.pieces.tolist()]

    def scorer(self, kind: int, on_grid: bool) -> Scorer:
        population, table = self._population, self._population.tables[kind]
        if on_grid := on_grid and population.is_plain:
            certain: Scorer = _OnGrid(table, self._sessions)
        else:
            certain = scorer_of(table, self._sessions, population.players_differ, False)
        return _WithGaps(certain, table, self._gaps, on_grid) if any(self._gaps) else certain

    @cached_property
    def _sessions(self) -> Sessions:
        matches, rules, tables = self._matches, self._population.rules, self._population.tables
        players, round_ = self._person, matches.round
        if any(table.model.has_memory for table in tables):
            players = players + self._people * self._runs()
        elif not any(table.sees_round for table in tables):
            round_ = np.zeros_like(round_)
        scored = (matches.unscored == SCORED)[rules.turns.seat]
        rounds = [
            Round(rules, self._session[now], players[:, now], matches.choices[:, now], scored[:, now])
            for now in places_of(round_)
        ]
        return Sessions(
            len(self.pieces), self._people, self._people * int(players.max() // self._people + 1), rounds
        )

    def _runs(self) -> Ints:
        """Which of its person's memories each seat has. An unnamed partner's counts as the player's."""
        session = np.broadcast_to(self._session, self._person.shape).ravel()
        memories = cases(session, self._matches.holders.ravel())
        owner = (session * self._people + self._person.ravel())[memories.values]
        order, runs = owner.argsort(kind="stable"), np.empty_like(owner)
        runs[order] = np.arange(len(owner)) - np.searchsorted(owner[order], owner[order])
        return runs[memories.codes].reshape(self._person.shape)


class _OnGrid:
    """At the table's own points, where it keeps its rows."""

    def __init__(self, table: Table, sessions: Sessions) -> None:
        self._table, self._sessions = table, sessions

    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        return np.vstack(
            [logs for _, logs in point_log_likelihoods(self._table, self._sessions.take(owners))]
        )


class _WithGaps:
    """Its owners are sessions, some of which have `gaps`."""

    def __init__(self, certain: Scorer, table: Table, gaps: Sequence[Gaps | None], on_grid: bool) -> None:
        self._certain, self._table, self._gaps, self._on_grid = certain, table, gaps, on_grid

    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        logs, table = self._certain.logs(owners, values, shape), self._table
        for line, owner in enumerate(owners.tolist()):
            if not self._on_grid and (shape[0] > 1 or line == 0):
                own = {
                    name: np.broadcast_to(array, shape)[min(line, shape[0] - 1)]
                    for name, array in values.items()
                }
                table = Table(table.treatment, table.model, own, table.weights)
            if gaps := self._gaps[owner]:
                logs[line] += gaps.log_total(table).clip(min=LOG_ZERO)
        return logs
