"""What a session is expected to pay its players."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from infosurf.execution.pool import Pool
from infosurf.information.sampled.simulation import batches, random_stream, simulate
from infosurf.job.job import Job
from infosurf.job.settings.money import MoneySettings
from infosurf.study.axes import Design, Floats
from infosurf.surface.dataset import add

_MATCHES = 100_000


def add_payouts(job: Job, money: MoneySettings, surface: xr.Dataset, pool: Pool) -> None:
    """Add the expected payout under the priors of models and parameters, and information for that money.

    Players' histories are entangled, so the expectation comes from seeded simulation.
    """
    designs = [job.design_at(at) for at in range(len(job.designs))]
    parts = [designs[start : start + 16] for start in range(0, len(designs), 16)]
    work = partial(payouts, job, money)
    payout, error = np.concatenate(pool.map(work, parts, 0.012 * len(job.models) * len(designs), "payouts")).T
    per_cost = surface["information"].values.ravel() / np.where(payout > 0, payout, np.nan)
    add(surface, "payout", payout, "expected payout", money.currency)
    add(surface, "payout_error", error, "standard error of the payout", money.currency)
    unit = f"{job.information.unit} per {money.currency}"
    add(surface, "information_per_cost", per_cost, "information for the money", unit)
    surface.attrs |= {"budget": money.budget} if money.budget else {}


def payouts(job: Job, money: MoneySettings, designs: Sequence[Design]) -> Floats:
    """Shape (designs, 2): the payout and its error, which allows for four jackpots that were never drawn."""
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
            variance += weight**2 * max(points.var(ddof=1) / sessions, (2 * np.ptp(both) / sessions) ** 2)
        fees = 2 * design["pairs"] * money.show_up_fee
        found.append((fees + money.exchange_rate * mean, money.exchange_rate * math.sqrt(variance)))
    return np.array(found)
