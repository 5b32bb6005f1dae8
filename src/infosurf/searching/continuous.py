"""GP-UCB-PE over ranges. Each batch is chosen among fresh candidates: from anywhere, and near the leaders."""

import math
import time

import numpy as np

from infosurf.job.settings.search import SearchSettings
from infosurf.searching import proposals
from infosurf.searching.gpucbpe import Found, budget_of, gp_ucb_pe, next_batch, varying_axes
from infosurf.searching.stopping import stopping_rule
from infosurf.searching.surrogate import Surrogate
from infosurf.searching.trace import Objective, Trace
from infosurf.study.axes import Floats, Grid
from infosurf.study.space import Space

_ANYWHERE, _NEAR, _LEADERS = 256, 512, 4
_EXPLORING = 9
"""Information often has several narrow ridges. So bounds are twice as wide for so many evaluations an axis,
and after that in every other batch."""
_FINENESS = 101
"""The surrogate takes a range for a grid of so many points."""


def maximise(
    space: Space, objective: Objective, settings: SearchSettings, seed: int, exploring: int = _EXPLORING
) -> Found:
    """Search any space. A short turn of a longer search has no time for `exploring`."""
    if space.ranges:
        return _search_ranges(space, objective, settings, seed, exploring)
    return gp_ucb_pe(space, objective, settings, seed)


def unit_grid(space: Space) -> Grid:
    """That of a space's shares."""
    lengths = (_FINENESS if name in space.ranges else len(own) for name, own in space.axes.items())
    return Grid({name: np.linspace(0, 1, length) for name, length in zip(space.axes, lengths, strict=True)})


def surrogate_of(space: Space, trace: Trace) -> Surrogate:
    """It takes shares. Along many axes, a surface must be smoother along each for anything to be learnt."""
    smoothness = math.sqrt(max(varying_axes(space), 2) / 6)
    seen = space.shares(trace.points), trace.information, trace.standard_error
    return Surrogate(unit_grid(space), *seen, smoothness)


def _search_ranges(
    space: Space, objective: Objective, settings: SearchSettings, seed: int, exploring: int
) -> Found:
    """The recommendation is the evaluated design with the highest fitted mean."""
    budget, usual_start, parts = budget_of(space, settings), 4 * varying_axes(space), list[Trace]()
    start = min(budget, settings.initial or usual_start)
    wanted = proposals.scattered(space, start, np.random.default_rng(seed))
    while True:
        points, values = objective(wanted, len(parts))
        started, rng = time.thread_time(), np.random.default_rng([seed, len(parts)])
        seen = Trace.joined([*parts, Trace.of_batch(len(parts), points, values, points[0])])
        surrogate = surrogate_of(space, seen)
        leaders = seen.points[np.argsort(-surrogate.predict(space.shares(seen.points))[0], kind="stable")]
        is_wide = len(seen) < exploring * varying_axes(space) or len(parts) % 2 == 0
        width = math.sqrt(settings.beta) * surrogate.caution * (1 + is_wide)
        candidates, mean, deviation = _candidates(space, surrogate, leaders, width, rng)
        shares, reason = space.shares(candidates), ""
        is_open = ~proposals.are_among(candidates, seen.points[seen.standard_error == 0])
        too_few = 2 * usual_start
        if settings.stop == "confident" and _is_confident(
            settings, surrogate, shares, mean, deviation, too_few
        ):
            reason = "confident"
        elif len(seen) >= budget or not is_open.any():
            reason = "budget"
        else:
            size = min(settings.batch, budget - len(seen), int(is_open.sum()))
            wanted = candidates[next_batch(surrogate, shares, mean, width * deviation, is_open, size)]
        parts.append(Trace.of_batch(len(parts), points, values, leaders[0], time.thread_time() - started))
        if reason:
            rows = Space.of_rows([*map(space.design, proposals.distinct(seen.points))], space.quantities)
            return Found(Trace.joined(parts), rows, *surrogate.predict(space.shares(rows.points())), reason)


def _candidates(
    space: Space, surrogate: Surrogate, leaders: Floats, width: float, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """With the fit at each. The first is the leader, and the last were drawn around the highest bounds."""
    near = proposals.around(space, leaders[:_LEADERS], _NEAR, np.exp(rng.uniform(-4.5, -0.7, _NEAR)), rng)
    points = np.vstack([leaders[:1], near, proposals.scattered(space, _ANYWHERE, rng)])
    mean, deviation = surrogate.predict(space.shares(points))
    for reach in (0.2, 0.05):
        more = proposals.around(
            space, points[np.argsort(-mean - width * deviation)[:_LEADERS]], _NEAR // 2, reach, rng
        )
        if len(more):
            points = np.vstack([points, more])
            mean, deviation = np.hstack([(mean, deviation), surrogate.predict(space.shares(more))])
    kept = proposals.firsts(points)
    return points[kept], mean[kept], deviation[kept]


def _is_confident(
    settings: SearchSettings,
    surrogate: Surrogate,
    shares: Floats,
    mean: Floats,
    deviation: Floats,
    too_few: int,
) -> bool:
    """Candidates that have not been evaluated may lead, but only by a little."""
    is_near = mean.max() - mean[0] < settings.tolerance / 4 * abs(mean[0])
    return is_near and stopping_rule(settings, shares, too_few)(surrogate, mean, deviation)
