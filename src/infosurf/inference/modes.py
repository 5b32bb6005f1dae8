"""The modes of a posterior's normal scores, at each point of the prior's grid that matters.

Each point of the grid may have them elsewhere. A *place* is a flat index into the grid, and it is the
first coordinate here. The search spreads from the best places to their neighbours.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from infosurf.inference.climbing import Box, Summit, climb, distinct, far_apart, narrowed
from infosurf.inference.likelihood import Likelihood
from infosurf.information.integration import shared_scores
from infosurf.study.axes import Floats, Ints
from infosurf.study.parameters import STUDY
from infosurf.study.posterior import LOG_ZERO, log_of, with_infinities

_CANDIDATES, _STARTS, _FEW_PLACES = 512, 4, 32
_SLIGHT = 14.0
"""A mode that is so far below the highest is left out."""
_FARTHEST = 40.0


def values_at(likelihood: Likelihood, places: Ints, scores: Floats) -> dict[str, Floats]:
    """The study's parameters at some points. `scores` has shape (dimensions, points)."""
    grid = likelihood.prior.grid
    listed = {name: np.broadcast_to(own, grid.shape).flat[places] for name, own in grid.mesh().items()}
    return listed | likelihood.mesh.continuous(STUDY, list(scores), listed)


def weighted(
    likelihood: Likelihood, places: Ints, scores: Floats, together: bool, times: float = 1
) -> Floats:
    """log (the place's weight × the likelihood^times), shape (variants, points).

    Points whose differences matter must go `together`.
    """
    values = likelihood.flat(values_at(likelihood, places, scores))
    logs = np.concatenate(
        [*map(likelihood.total, [values] if together else likelihood.in_steps(values))], axis=-1
    )
    return times * logs.reshape(len(logs), -1) + log_of(likelihood.prior.weights.flat[places]).clip(
        min=LOG_ZERO
    )


def modes_of(likelihood: Likelihood) -> list[Summit]:
    def density(of: Likelihood, times: float, points: Floats, together: bool = True) -> Floats:
        logs = weighted(of, points[:, 0].astype(np.int64), points[:, 1:].T, together, times)[0]
        return with_infinities(logs) - np.square(points[:, 1:]).sum(axis=1) / 2

    weights, dimensions = likelihood.prior.weights, likelihood.mesh.dimensions(STUDY)
    is_place, far = np.arange(1 + dimensions) == 0, np.full(dimensions, _FARTHEST)
    box = Box(np.r_[0, -far], np.r_[weights.size, far], np.where(is_place, 1.0, 4), is_place & False)
    (sample, times), rng = likelihood.sample, np.random.default_rng(likelihood.seed)
    rough, exact = partial(density, sample, times), partial(density, likelihood, 1)
    places = np.resize(rng.permutation(np.flatnonzero(weights)), _CANDIDATES)
    candidates = np.c_[places, shared_scores(dimensions, _CANDIDATES, likelihood.seed)[0].T]
    starts = far_apart(candidates, rough(candidates, False), box, _STARTS * min(len({*places.tolist()}), 4))
    if sample is not likelihood:
        starts = np.array(narrowed(rough, times, box, starts, is_place))
    found: dict[int, list[Summit]] = defaultdict(list)
    while len(starts):
        reached = climb(exact, box, starts, is_place, 0.02, is_place)
        for summit in reached:
            found[int(summit.point[0])].append(summit)
        top = max(own.value for summits in found.values() for own in summits)
        following = {
            place: summit.point
            for summit in sorted(reached, key=lambda own: own.value)
            if summit.value > top - _SLIGHT
            for place in _neighbours(likelihood, int(summit.point[0]), summit.value == top)
            if place not in found and weights.flat[place]
        }
        starts = np.array([[place, *point[1:]] for place, point in following.items()])
    modes = [own for summits in found.values() for own in distinct(summits, box, _SLIGHT)]
    return [own for own in modes if own.value > top - _SLIGHT] or modes[:1]


def _neighbours(likelihood: Likelihood, place: int, is_best: bool) -> Iterator[int]:
    """The next along each axis; for the best place, all along them; and on a small grid, all."""
    grid, stride = likelihood.prior.grid, 1
    yield from range(len(grid)) if len(grid) <= _FEW_PLACES else ()
    for values in reversed(list(grid.axes.values())):
        at, ranks = place // stride % len(values), values.argsort().argsort()
        is_near = np.abs(ranks - ranks[at]) <= (_FEW_PLACES if is_best else 1)
        yield from (place + (np.flatnonzero(is_near) - at) * stride).tolist()
        stride *= len(values)
