"""What a session is expected to pay its players."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from infosurf.execution.pool import Pool
from infosurf.information.sampled.simulation import batches, random_stream, simulate
from infosurf.job.job import Job
from infosurf.job.settings.money import MoneySettings
from infosurf.study.axes import Design, Floats

_MATCHES = 100_000


def payouts(job: Job, money: MoneySettings, designs: Sequence[Design], pool: Pool) -> Floats:
    """Shape (designs, 2): the expected payout under the priors of models and parameters, and its error.

    Players' histories are entangled, so the expectation comes from seeded simulation.
    """
    parts = [designs[start : start + 16] for start in range(0, len(designs), 16)]
    found = pool.map(partial(_payouts, job, money), parts, 0.012 * len(job.models) * len(designs), "payouts")
    return np.concatenate(found)


def _payouts(job: Job, money: MoneySettings, designs: Sequence[Design]) -> Floats:
    found = []
    for design in designs:
        sessions = max(200, _MATCHES // int(design["pairs"] * design["rounds"]))
        mean = variance = 0.0
        for table, weight in zip(job.tables(design), job.model_priors, strict=True):
            rng = random_stream(job.information.seed, design, "payout", table.model.name)
            both = np.array([match.payoff + match.partner_payoff for match in table.matches[0]])
            played = (simulate(table, table.draw(rng, size), rng) for size in batches(design, sessions))
            points = np.concatenate([both[outcomes].sum(axis=(1, 2)) for outcomes in played])
            mean += weight * points.mean()
            variance += weight**2 * points.var(ddof=1) / sessions
        fees = 2 * design["pairs"] * money.show_up_fee
        found.append((fees + money.exchange_rate * mean, money.exchange_rate * math.sqrt(variance)))
    return np.array(found)
