"""What gives one type's Σ log p of sessions or people, at any parameter values."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from infosurf.study.axes import Floats, Ints
from infosurf.study.caller import Values
from infosurf.study.population import Population
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table


class Scorer(Protocol):
    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        """Shape (owners, points), for owners in rising order.

        `values` broadcast to `shape`, which is (owners or 1, ...).
        """


def scorer_of(table: Table, sessions: Sessions, by_person: bool, has_all_points: bool) -> Scorer:
    """`has_all_points` promises that no values will come but those of the table."""
    if table.learns:
        from infosurf.information.recording.replay import Replay  # Only this needs the compiler.

        return Replay(table, sessions, by_person)
    from infosurf.information.cases import Cases
    from infosurf.information.counted import Counted

    return Counted(table, Cases.of(table, has_all_points), sessions, by_person)


def scorers_of(population: Population, sessions: Sessions) -> list[Scorer]:
    """For each type. Their owners are the people if those differ, and else the sessions, which keep them."""
    for table in (table for table in population.tables if table not in sessions.kept):
        sessions.kept[table] = scorer_of(table, sessions, population.players_differ, not population.clouds)
    return [sessions.kept[table] for table in population.tables]


class Sum:
    """Of scorers that each know some of the owners, which are listed in its order."""

    def __init__(self, scorers: Sequence[tuple[Ints, Scorer]]) -> None:
        self._scorers = scorers

    def logs(self, owners: Ints, values: Values, shape: tuple[int, ...]) -> Floats:
        sums = np.zeros((len(owners), math.prod(shape[1:])))
        for known, scorer in self._scorers:
            place = np.searchsorted(known, owners).clip(max=len(known) - 1)
            if len(here := np.flatnonzero(known[place] == owners)):
                logs = scorer.logs(
                    place[here], lines_of(values, here), (min(shape[0], len(here)), *shape[1:])
                )
                sums[here if len(here) < len(owners) else ...] += logs
        return sums


def lines_of(values: Values, some: Ints) -> dict[str, Floats]:
    """Some lines of the arrays that have a line for each owner."""
    return {name: own[some] if len(own) > 1 else own for name, own in values.items()}
