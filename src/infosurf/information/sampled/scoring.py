"""The exact likelihood of simulated sessions, averaged over a model's prior."""

from collections.abc import Sequence

import numpy as np

from infosurf.information.learning.replay import why_not_compiled
from infosurf.information.likelihood import ROW_BYTES, choices_made, point_log_likelihoods
from infosurf.information.points import Points
from infosurf.information.rows import CERTAIN, RowSet
from infosurf.information.sampled.simulation import batch_size, simulate
from infosurf.study.axes import Floats
from infosurf.study.posterior import LOG_ZERO, log_of, log_sum_exp
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_SHORT_ROUNDS, _SHORT_CHOICES = 6, 120
_TRUSTED = 1e-280
"""A sum of products above this has lost nothing that matters to underflow."""


def log_likelihoods(table: Table, sessions: Sessions) -> Floats:
    """log l(x) for each session, nature's common factor left out.

    Short games multiply probabilities, which is several times as fast as adding their logarithms.
    Whatever comes near underflow is done again in logarithms.
    """
    plain = _by_products(table, sessions)
    doubtful = np.flatnonzero(plain < _TRUSTED)
    logs, log_weights = log_of(plain), log_of(table.population.weights)
    for part, at_points in point_log_likelihoods(table, sessions.take(doubtful)):
        at_points += log_weights
        logs[doubtful[part]] = log_sum_exp(at_points)
    return np.where(logs < LOG_ZERO / 2, -np.inf, logs)


def not_compiled(tables: Sequence[Table]) -> dict[str, str]:
    """For each learning model that must run in plain NumPy, a clause that says why."""
    reasons, rng = {}, np.random.default_rng(0)
    for table in (table for table in tables if table.learns):
        sessions = simulate(table, table.population.draw(rng, min(20, batch_size(table.treatment))), rng)
        log_likelihoods(table, sessions)
        reasons[table.model.name] = why_not_compiled(table, sessions)
    return {name: reason for name, reason in reasons.items() if reason}


def _by_products(table: Table, sessions: Sessions) -> Floats:
    """l(x) for a short game; 0 if it is too long, too rich or of varying length, or the model learns."""
    schedule, count = table.treatment.schedule, len(sessions)
    choices = schedule.matches * table.rules.turns.is_choice.sum()
    if (
        schedule.rounds > _SHORT_ROUNDS
        or choices > _SHORT_CHOICES
        or schedule.continuation < 1
        or table.learns
    ):
        return np.zeros(count)
    found, lists = RowSet(table.size), []
    for chosen in choices_made(table, sessions):
        numbers = []
        for case in chosen.cases:
            numbers.append(found.add(table.row(*case)))
            if len(found.rows) * max(table.size, 256) * 8 > ROW_BYTES:
                return np.zeros(count)
        by_asker = np.array(numbers, np.int32).take(chosen.case_of)
        lists.append(np.hstack([own.reshape(count, -1) for own in by_asker]))
    lists += [np.full((count, 0), CERTAIN, np.int32)] * (3 - len(lists))
    parts = np.array_split(np.arange(len(lists)), 3)
    thirds = (np.sort(np.hstack([lists[at] for at in part])) for part in parts)
    return Points.merged(np.stack(found.rows), table.population.weights).integrate(*thirds)
