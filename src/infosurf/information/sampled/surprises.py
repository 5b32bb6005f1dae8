"""Datasets that samples would seldom meet, which show how much a Monte Carlo estimate may have missed.

Their log ratios never enter the estimate. They only keep its standard error honest.
"""

from dataclasses import replace

import numpy as np

from infosurf.information.sampled.simulation import simulate
from infosurf.information.sampled.streams import random_stream
from infosurf.study.outcomes import spread
from infosurf.study.population import Population
from infosurf.study.sessions import Sessions
from infosurf.study.treatment import Treatment

_FEWEST, _A_KIND, _SAMPLES_EACH = 64, 8, 16
_LIGHT_SESSIONS = 32


def altered(treatment: Treatment, sessions: Sessions, first: int, samples: int, seed: int) -> Sessions:
    """Copies of the earliest of all `samples`, each with another outcome in one match.

    `sessions` begin at sample number `first`. The copies take each outcome of a spread in every round in
    turn, so they meet the choices that the model seldom makes.
    """
    schedule, outcomes = treatment.schedule, spread(treatment.rules).choices
    kinds = schedule.rounds * outcomes.shape[1]
    count = max(_FEWEST, min(samples // _SAMPLES_EACH, _A_KIND * kinds))
    copies = sessions.between(0, count - first)
    if not len(copies):
        return copies
    rng, own = random_stream(seed, treatment.design, "altered"), slice(first, first + len(copies))
    outcome, round_ = np.divmod(np.resize(rng.permutation(kinds), count)[own], schedule.rounds)
    group, lengths = rng.integers(schedule.groups, size=count)[own], np.zeros(len(copies), np.int64)
    for played in copies.rounds:
        lengths[played.session] += 1
    rounds = [replace(played, choices=played.choices.copy()) for played in copies.rounds]
    for t, played in enumerate(rounds):
        now = np.flatnonzero(round_ % lengths == t)
        played.choices[:, np.searchsorted(played.session, now) + group[now]] = outcomes[:, outcome[now]]
    return replace(copies, rounds=rounds)


def from_light_points(population: Population, samples: int, seed: int) -> list[Sessions]:
    """Sessions, if any, at listed points far lighter than the average, which `samples` might yet draw."""
    weights = population.weights if population.is_plain else population.prior.weights.ravel()
    light = np.flatnonzero((16 * weights < 1 / len(weights)) & (weights * samples > 0.01))
    if not len(light):
        return []
    rng = random_stream(seed, population.treatment.design, "light points", population.name)
    points = np.resize(rng.permutation(light), _LIGHT_SESSIONS)
    return [simulate(population, population.draw_at(rng, points), rng)]
