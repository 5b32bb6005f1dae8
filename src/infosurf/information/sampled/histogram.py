"""The paper's Parameter-Sampled estimator, which counts how often simulated datasets recur."""

import math
from collections.abc import Sequence

import numpy as np

from infosurf.information.kernels.keys import distinct
from infosurf.information.sampled.estimators import Estimate
from infosurf.information.sampled.simulation import batches, simulate
from infosurf.information.sampled.streams import random_stream
from infosurf.study.axes import Ints
from infosurf.study.criteria import Divergence
from infosurf.study.population import Population
from infosurf.study.sessions import Sessions

_UNSEEN = math.exp(-16)


def histogram(
    populations: Sequence[Population], terms: Sequence[Divergence], samples: int, seed: int
) -> Estimate:
    """The paper's estimator: (count + e⁻¹⁶) / samples stands for each likelihood. It has no error bar."""
    digests = []
    for own in populations:
        rng = random_stream(seed, own.treatment.design, own.name)
        for size in batches(own.treatment, samples):
            digests.append(_digests(simulate(own, own.draw(rng, size), rng)))
    seen, which = distinct(np.vstack(digests))
    counts = np.stack([np.bincount(own, minlength=len(seen)) for own in which.reshape(len(populations), -1)])
    likelihoods = (counts + _UNSEEN) / samples
    return Estimate(sum(term.weight * term.total(likelihoods) for term in terms), math.nan, samples)


def _digests(sessions: Sessions) -> Ints:
    """Shape (sessions, 2). Two words stand for a dataset, so that memory does not grow with the game."""
    digests = np.zeros((len(sessions), 2), np.int64)
    for t, played in enumerate(sessions.rounds):
        firsts = np.flatnonzero(np.diff(played.session, prepend=-1))
        matches = np.diff(firsts, append=len(played.session))
        place = np.arange(len(played.session)) - firsts.repeat(matches)
        values, rng = [*played.rules.places(played.choices), *played.players], np.random.default_rng(t)
        by_value, by_place = (
            rng.integers(2**63, size=(count, 2)) for count in (len(values) + 1, matches.max())
        )
        for word in range(2):
            mixed = (
                sum(map(np.multiply, values, by_value[1:, word]), by_value[0, word]) * by_place[place, word]
            )
            digests[played.session[firsts], word] += np.add.reduceat(mixed, firsts)
    return digests
