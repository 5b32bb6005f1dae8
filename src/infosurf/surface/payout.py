"""What a session is expected to pay its players."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from infosurf.execution.pool import Pool
from infosurf.information.sampled.simulation import batches, simulate
from infosurf.information.sampled.streams import random_stream
from infosurf.job.job import Job
from infosurf.job.settings.money import MoneySettings
from infosurf.study.axes import Design, Floats
from infosurf.study.outcomes import spread
from infosurf.study.sessions import Sessions
from infosurf.surface.dataset import add, existing

_MATCHES = 100_000


def add_payouts(job: Job, money: MoneySettings, surface: xr.Dataset, pool: Pool) -> None:
    """Add the expected payout under the priors of models and parameters, and information for that money.

    Players' histories are entangled, so the expectation comes from seeded simulation.
    """
    designs = [job.design_at(at) for at in range(len(job.designs))]
    parts = [designs[start : start + 16] for start in range(0, len(designs), 16)]
    work = partial(payouts, job, money)
    payout, error = np.concatenate(pool.map(work, parts, 0.012 * len(job.models) * len(designs), "payouts")).T
    per_cost = surface["information"].values.ravel()[existing(surface["information"])] / np.where(
        payout > 0, payout, np.nan
    )
    add(surface, "payout", payout, "expected payout", money.currency, job.designs.places)
    add(surface, "payout_error", error, "standard error of the payout", money.currency, job.designs.places)
    unit = f"{job.information.unit} per {money.currency}"
    add(surface, "information_per_cost", per_cost, "information for the money", unit, job.designs.places)
    surface.attrs |= {"budget": money.budget} if money.budget else {}


def payouts(job: Job, money: MoneySettings, designs: Sequence[Design]) -> Floats:
    """Shape (designs, 2): the payout and its error, which allows for four jackpots that were never drawn."""
    found = []
    for design in designs:
        populations = job.populations(design)
        treatment, mean, variance = populations[0].treatment, 0.0, 0.0
        sessions = max(200, _MATCHES // treatment.schedule.matches)
        jackpot = np.ptp(treatment.rules.payoffs(spread(treatment.rules).choices).sum(axis=0))
        for own, weight in zip(populations, job.model_priors, strict=True):
            rng = random_stream(job.information.seed, design, "payout", own.name)
            played = (simulate(own, own.draw(rng, n), rng) for n in batches(treatment, sessions))
            points = np.concatenate([*map(_points, played)])
            mean += weight * points.mean()
            variance += weight**2 * max(points.var(ddof=1) / sessions, (2 * jackpot / sessions) ** 2)
        fees = treatment.schedule.players * money.show_up_fee
        found.append((fees + money.exchange_rate * mean, money.exchange_rate * math.sqrt(variance)))
    return np.array(found)


def _points(sessions: Sessions) -> Floats:
    """What all the players of each session earn."""
    return sessions.totals([own.rules.payoffs(own.choices).sum(axis=0) for own in sessions.rounds])
