"""Simulated studies, each fitted as `fit` would fit it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.information.likelihood import point_log_likelihoods
from infosurf.information.sampled.scoring import log_likelihoods
from infosurf.information.sampled.simulation import batches, simulate
from infosurf.information.sampled.streams import random_stream
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats, Ints
from infosurf.study.posterior import log_of, log_sum_exp, normalise
from infosurf.study.sessions import Sessions
from infosurf.study.table import Table

_HELD = 2_000_000


@dataclass(frozen=True)
class Recovery:
    """Means over studies, with a line for each number of sessions.

    `picked[line, model]` is how often a model had the highest posterior. For each parameter of the
    true model, `hit` is how often its most probable value was the true one, and `squared_error` is
    that of its posterior mean.
    """

    picked: Floats
    hit: Floats
    squared_error: Floats


def recovery(
    job: Job, sessions: Sequence[int], studies: int, seed: int, task: tuple[Design, int]
) -> Recovery:
    """`task` is a design and the true model. A study of fewer sessions is the start of a longer one."""
    design, truth = task
    tables, rng = job.tables(design), random_stream(seed, design, "power", job.names[truth])
    prior, most = job.priors[truth], max(1, _HELD // max(table.size for table in tables))
    sums = np.zeros((len(sessions), len(tables))), *np.zeros((2, len(sessions), len(prior.grid.axes)))
    for size in (
        min(most, whole - done)
        for whole in batches(tables[0].treatment, studies)
        for done in range(0, whole, most)
    ):
        drawn = prior.draw(rng, size)
        points = tables[truth].population.draw_given(rng, drawn, max(sessions))
        running = [np.tile(log_of(own.weights).ravel(), (size, 1)) for own in job.priors]
        for count in range(1, max(sessions) + 1):
            tables[truth].rules.tidy()
            datasets = simulate(tables[truth], points[:, count - 1], rng)
            for m, table in enumerate(tables):
                if max(sessions) == 1 and m != truth:  # Its evidence alone is needed, which is far quicker.
                    running[m] = log_likelihoods(table, datasets)[:, None]
                else:
                    running[m] += _over_prior(table, datasets)
            if count in sessions:
                for total, found in zip(sums, _judge(job, truth, drawn, running), strict=True):
                    total[list(sessions).index(count)] += found
    return Recovery(*(total / studies for total in sums))


def _over_prior(table: Table, datasets: Sessions) -> Floats:
    logs = [
        table.population.log_over_prior(own).reshape(len(own), -1)
        for _, own in point_log_likelihoods(table, datasets)
    ]
    return np.concatenate(logs)


def _judge(job: Job, truth: int, drawn: Ints, running: list[Floats]) -> tuple[Floats, Floats, Floats]:
    """Sums over studies. Models that tie share the pick."""
    scores = np.column_stack([*map(log_sum_exp, running)]) + log_of(job.model_priors)
    leads = scores >= scores.max(axis=1, keepdims=True) - 1e-9
    grid, hits, errors = job.priors[truth].grid, [], []
    posterior = normalise(running[truth]).reshape((len(drawn), *grid.shape))
    for axis, values in enumerate(grid.axes.values(), 1):
        marginal = posterior.sum(axis=tuple(other for other in range(1, posterior.ndim) if other != axis))
        true = np.unravel_index(drawn, grid.shape)[axis - 1]
        hits.append((marginal.argmax(axis=1) == true).sum())
        errors.append(np.square(marginal @ values - values[true]).sum())
    return (leads / leads.sum(axis=1, keepdims=True)).sum(axis=0), np.array(hits), np.array(errors)
