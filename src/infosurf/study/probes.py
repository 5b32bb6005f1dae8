"""What a game or model returns at a design, boiled down to three numbers that show any change.

A probe is (Σ u x, Σ u log(x / 1e-6) over the x below 1e-6, a tag), for all the n numbers x returned and
seeded factors u of size about 1/√n. The second sum tells 1e-9 from 1e-12, which the first cannot.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from infosurf.study.axes import Design, Floats
from infosurf.study.game import Game
from infosurf.study.table import Table
from infosurf.study.walk import walk

_MEMORIES = 1000
_SMALL = 1e-6
_TOLERANCES = np.array([1e-10, 1e-4, 0])
"""Another processor may round exp and log otherwise. These are far wider than that."""


def probe_game(game: Game, design: Design) -> Floats:
    """The probe of a game's axes, outcomes, chances, payoffs and matching."""
    payoffs = np.array([[match.payoff for match in own] for own in game.matches(design)])
    values = np.array([design[name] for name in game.quantities])
    outcomes = game.outcomes
    parts = [np.arcsinh(payoffs), np.arcsinh(values), game.chances(design), game.partners(design)]
    return np.array([*sums([*parts, outcomes.world, outcomes.action, outcomes.situation]), 0])


def probe_model(table: Table, code_digest: str) -> Floats:
    """The probe of a model's weights, memories and probabilities in every round.

    Where it has too many memories to ask about them all, the tag holds the digest of its code.
    """
    rounds = int(table.design["rounds"])
    steps = list(walk([table], rounds, max(4, _MEMORIES // rounds)))

    def answers() -> Iterable[ArrayLike]:
        yield table.weights
        for step in steps:
            yield step.leads
            yield from (rows for (rows,) in step.rows([table]))

    tag = int(code_digest[:12], 16) if any(step.thinned for step in steps) else 0
    return np.array([*sums(answers()), tag])


def sums(parts: Iterable[ArrayLike]) -> tuple[float, float]:
    """A probe's two sums over some arrays."""
    linear, logarithmic, count = 0.0, 0.0, 0
    for number, part in enumerate(parts):
        values = np.asarray(part, float).ravel()
        factors, scale = _factors(len(values)), 1 + math.sin(number) / 2
        linear += scale * float(values @ factors)
        if values.min(initial=1) < _SMALL:
            logarithmic += scale * float(np.log(np.abs(values).clip(1e-300, _SMALL) / _SMALL) @ factors)
        count += len(values)
    return linear / math.sqrt(count), logarithmic / math.sqrt(count)


def differ(old: Floats, new: Floats) -> np.ndarray:
    """Whether probes, which lie along the last axis, are further apart than rounding can bring them."""
    return np.asarray((np.abs(old - new) > _TOLERANCES[: old.shape[-1]]).any(axis=-1))


@lru_cache(maxsize=32)
def _factors(count: int) -> Floats:
    """Seeded numbers from ±0.5 to ±1.5. They come from the raw bits, which NumPy promises never to change."""
    uniform = np.random.PCG64(count).random_raw(count) / 2.0**63 - 1
    return uniform + np.copysign(0.5, uniform)
