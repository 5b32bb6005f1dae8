"""GP-UCB-PE (Contal, Buffoni, Robicquet and Vayatis 2013) over a grid of candidates."""

import math
import time
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from infosurf.job.settings.search import SearchSettings
from infosurf.searching.proposals import are_among
from infosurf.searching.stopping import stopping_rule
from infosurf.searching.surrogate import Surrogate
from infosurf.searching.trace import Objective, Trace
from infosurf.study.axes import Floats, Grid, Ints
from infosurf.study.space import Space

_PROMISING = 0.6


@dataclass(frozen=True, eq=False)
class Found:
    """The search, its last fit at each of some `designs`, and why it ended."""

    trace: Trace
    designs: Space
    mean: Floats
    deviation: Floats
    reason: str


def varying_axes(candidates: Grid) -> int:
    return sum(length > 1 for length in candidates.shape)


def budget_of(candidates: Grid, settings: SearchSettings) -> int:
    return settings.budget or 40 * varying_axes(candidates)


def gp_ucb_pe(candidates: Space, objective: Objective, settings: SearchSettings, seed: int) -> Found:
    """The recommendation is always the candidate with the highest fitted mean, not the luckiest draw."""
    points, budget = candidates.points(), budget_of(candidates, settings)
    usual_start = 4 * varying_axes(candidates)
    stop = stopping_rule(settings, points, too_few=usual_start)
    wanted = sobol_start(candidates, min(budget, settings.initial or usual_start), seed)
    settled = np.zeros(len(points), bool)  # Exact values gain nothing from a second look.
    parts: list[Trace] = []
    while True:
        chosen, values = objective(points[wanted], len(parts))
        started = time.thread_time()
        settled |= are_among(points, chosen[values.standard_error == 0])
        seen = Trace.joined([*parts, Trace.of_batch(len(parts), chosen, values, points[0])])
        surrogate = Surrogate(candidates, seen.points, seen.information, seen.standard_error)
        mean, deviation = surrogate.predict(points)
        reason = ""
        if stop(surrogate, mean, deviation):
            reason = settings.stop
        elif len(seen) >= budget:
            reason = "budget"
        elif settled.all():
            reason = "exhausted"
        else:
            size = min(settings.batch, budget - len(seen))
            margin = math.sqrt(settings.beta) * surrogate.caution * deviation
            wanted = next_batch(surrogate, points, mean, margin, ~settled, size)
        best, thinking = points[mean.argmax()], time.thread_time() - started
        parts.append(Trace.of_batch(len(parts), chosen, values, best, thinking))
        if reason:
            return Found(Trace.joined(parts), candidates, mean, deviation, reason)


def next_batch(
    surrogate: Surrogate, points: Floats, mean: Floats, margin: Floats, open_: np.ndarray, size: int
) -> Ints:
    """The highest upper bound, then the most uncertain of the candidates that could still be best.

    Of those, only the promising ones are explored: their upper bound exceeds the best mean by at least 60%
    as much as the highest does. If they are too few to fill the batch, the next highest join them.
    """
    upper = np.where(open_, mean + margin, -np.inf)
    chosen = [int(upper.argmax())]
    promising = mean.max() + _PROMISING * (upper.max() - mean.max())
    fills_batch = np.sort(upper)[-size:][0]
    relevant = np.flatnonzero(upper >= max((mean - margin).max(), min(promising, fills_batch)))
    while len(chosen) < size and len(relevant := relevant[relevant != chosen[-1]]):
        chosen.append(int(relevant[surrogate.predict(points[relevant], points[chosen])[1].argmax()]))
    return np.array(chosen)


def sobol_start(candidates: Space, count: int, seed: int) -> Ints:
    """The distinct candidates in whose cells the first scrambled Sobol points fall."""
    unit = qmc.Sobol(len(candidates.axes), rng=seed).random_base2(math.ceil(math.log2(count)))[:count]
    if candidates.is_whole:
        cells = np.ravel_multi_index(tuple((unit * candidates.shape).astype(int).T), candidates.shape)
    else:
        cells = candidates.nearest(unit)
    return np.array(list(dict.fromkeys(cells.tolist())))
