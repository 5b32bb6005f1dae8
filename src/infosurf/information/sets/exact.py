"""Sets of designs whose datasets can be listed: exactly, by factors or one by one, or else sampled."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from infosurf.information.exact.refusal import TooLarge
from infosurf.information.sampled.estimators import Tally, plain_tally
from infosurf.information.sets.factors import Entangled, Points
from infosurf.information.sets.listing import every_session
from infosurf.information.sets.sampled import log_likelihoods
from infosurf.study.axes import Floats
from infosurf.study.criteria import Divergence
from infosurf.study.population import Population

_MOST_DATASETS, _FEW_DATASETS, _AT_ONCE, _HELD = 1_000_000, 256, 20_000, 5_000_000
Compared = Sequence[Sequence[Population]]
"""Each model, at each of some designs."""


def information(compared: Compared, terms: Sequence[Divergence], same_players: bool) -> float:
    """That of all the designs together, in nats. It may raise `TooLarge`."""
    return of_sets(compared, [range(len(compared))], terms, same_players).item()


def of_sets(
    compared: Compared, sets: Sequence[Sequence[int]], terms: Sequence[Divergence], same_players: bool
) -> Floats:
    """The same for many sets of the designs, given by their places."""
    try:
        points = Points(compared[0], terms, same_players)
        return points.of_sets([*map(points.factor, compared)], sets)
    except Entangled:
        if compared[0][0].known or any(own.clouds for own in compared[0]):
            raise
    return np.array([_one_by_one([compared[at] for at in own], terms, same_players) for own in sets])


def tally(
    compared: Compared, terms: Sequence[Divergence], same_players: bool, count: int, seed: Sequence[int]
) -> Tally:
    """Monte Carlo that draws among each design's listed datasets, if those are few. Else `TooLarge`."""
    points, rng, tallies = Points(compared[0], terms, same_players), np.random.default_rng(seed), []
    if points.count * count > _HELD:
        raise TooLarge.because("the models have too many parameter points")
    made = {id(own): own for own in compared}
    factors = {key: points.factor(own, _FEW_DATASETS) for key, own in made.items()}
    for term in terms:
        logs = points.drawn([factors[id(own)] for own in compared], term.model, count, rng)
        tallies.append(np.vstack(plain_tally(terms, term, dict(enumerate(logs[:, None])), "")))
    return Tally.of(np.hstack(tallies))


def _one_by_one(compared: Compared, terms: Sequence[Divergence], same_players: bool) -> float:
    listed = [list(every_session(own[0].treatment, _MOST_DATASETS)) for own in compared]
    if math.prod(sum(len(sessions) for sessions, _ in own) for own in listed) > _MOST_DATASETS:
        raise TooLarge.because("the set has too many datasets")
    total = 0.0
    for course in product(*listed):
        every = np.indices([len(sessions) for sessions, _ in course]).reshape(len(course), -1)
        for places in np.array_split(every, 1 + every.shape[1] // _AT_ONCE, axis=1):
            sessions = [own.take(at) for (own, _), at in zip(course, places, strict=True)]
            others = sum(logs[at] for (_, logs), at in zip(course, places, strict=True))
            logs = np.vstack(
                [log_likelihoods(own, sessions, same_players, 0, 0) for own in zip(*compared, strict=True)]
            )
            total += sum(term.weight * term.total(np.exp(logs + others)) for term in terms)
    return total
