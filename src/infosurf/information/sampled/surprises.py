"""Datasets that samples would seldom meet, which show how much a Monte Carlo estimate may have missed.

Their log ratios never enter the estimate. They only keep its standard error honest.
"""

import numpy as np

from infosurf.information.sampled.simulation import random_stream, simulate
from infosurf.study.game import Ints
from infosurf.study.table import Table

_FEWEST, _A_KIND, _SAMPLES_EACH = 64, 8, 16
_LIGHT_SESSIONS = 32


def altered(table: Table, datasets: Ints, first: int, samples: int, seed: int) -> Ints:
    """Copies of the earliest of all `samples`, each with another outcome in one match.

    `datasets`, of shape (datasets, rounds, pairs), begin at sample number `first`. The copies take
    every outcome in every round in turn, so they meet the choices that the model seldom makes.
    """
    _, rounds, pairs = datasets.shape
    kinds = rounds * len(table.game.outcomes)
    count = max(_FEWEST, min(samples // _SAMPLES_EACH, _A_KIND * kinds))
    copies = datasets[: max(0, count - first)].copy()
    if len(copies):
        rng, own = random_stream(seed, table.design, "altered"), slice(first, first + len(copies))
        outcome, round_ = np.divmod(np.resize(rng.permutation(kinds), count)[own], rounds)
        copies[np.arange(len(copies)), round_, rng.integers(pairs, size=count)[own]] = outcome
    return copies


def from_light_points(table: Table, samples: int, seed: int) -> list[Ints]:
    """Sessions, if any, at parameter points far lighter than the average, which `samples` might yet draw."""
    light = np.flatnonzero((16 * table.weights < 1 / table.size) & (table.weights * samples > 0.01))
    if not len(light):
        return []
    rng = random_stream(seed, table.design, "light points", table.model.name)
    return [simulate(table, np.resize(rng.permutation(light), _LIGHT_SESSIONS), rng)]
