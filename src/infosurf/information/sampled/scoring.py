"""The exact likelihood of simulated sessions, averaged over a model's prior."""

from collections.abc import Sequence

import numpy as np

from infosurf.information.levels import Levels
from infosurf.information.likelihood import ROW_BYTES, choices_made, point_log_likelihoods
from infosurf.information.points import Points
from infosurf.information.rows import CERTAIN, RowSet
from infosurf.information.sampled.simulation import batch_size, simulate
from infosurf.study.axes import Floats
from infosurf.study.population import Population
from infosurf.study.posterior import log_of, log_sum_exp, with_infinities
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_SHORT_ROUNDS, _SHORT_CHOICES = 6, 120
_TRUSTED = 1e-280
"""A sum of products above this has lost nothing that matters to underflow."""


def log_likelihoods(population: Population, sessions: Sessions, seed: int = 0, first: int = 0) -> Floats:
    """log l(x), nature's common factor left out: shape (1 or the variants of `integration`, sessions).

    `seed` and the number of the `first` session set the points of any integrals.
    """
    if population.is_plain:
        return _at_one_point(population, sessions)[None]
    return Levels(population, sessions, seed, first).of_studies()


def _at_one_point(population: Population, sessions: Sessions) -> Floats:
    """Short games multiply probabilities, which is several times as fast as adding their logarithms.

    Whatever comes near underflow is done again in logarithms.
    """
    (table,), weights = population.tables, population.weights
    plain = _by_products(table, weights, sessions)
    doubtful = np.flatnonzero(plain < _TRUSTED)
    logs, log_weights = log_of(plain), log_of(weights)
    for part, at_points in point_log_likelihoods(table, sessions.take(doubtful)):
        at_points += log_weights
        logs[doubtful[part]] = log_sum_exp(at_points)
    return with_infinities(logs)


def not_compiled(populations: Sequence[Population]) -> dict[str, str]:
    """For each learning model that must run in plain NumPy, a clause that says why."""
    reasons, rng = dict[str, str](), np.random.default_rng(0)
    for population in (own for own in populations if any(table.learns for table in own.tables)):
        from infosurf.information.recording.replay import Replay  # Only learners need the compiler.

        sessions = simulate(population, population.draw(rng, min(20, batch_size(population.treatment))), rng)
        reasons |= {
            own.model.name: Replay(own, sessions).why_plain for own in population.tables if own.learns
        }
    return {name: reason for name, reason in reasons.items() if reason}


def _by_products(table: Table, weights: Floats, sessions: Sessions) -> Floats:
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
    return Points.merged(np.stack(found.rows), weights).integrate(*thirds)
