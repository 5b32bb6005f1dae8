"""What a game or model returns at a design, boiled down to three numbers that show any change.

A probe is (Σ u x, Σ u log(x / 1e-6) over the x below 1e-6, a tag), for all the n numbers x returned and
seeded factors u of size about 1/√n. The second sum tells 1e-9 from 1e-12, which the first cannot.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from infosurf.study.axes import Floats
from infosurf.study.outcomes import spread
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment
from infosurf.study.walk import survey

_MEMORIES = 1000
_SMALL = 1e-6
_TOLERANCES = np.array([1e-10, 1e-4, 0])
"""Another processor may round exp and log otherwise. These are far wider than that."""


def probe_game(treatment: Treatment, code_digest: str) -> Floats:
    """The probe of a game's axes, outcomes, chances, payoffs, feedback and matching.

    Where it has too many outcomes to ask about them all, the tag holds the digest of its code.
    """
    rules, schedule = treatment.rules, treatment.schedule
    outcomes, is_whole = spread(rules)
    axes = [treatment.design[name] for name in treatment.game.quantities]
    parts: list[ArrayLike] = [np.arcsinh(rules.payoffs(outcomes)), np.arcsinh(axes)]
    parts += [rules.chances(outcomes), rules.places(outcomes), _pattern(rules.question_of(outcomes))]
    parts += [_pattern(rules.learnt(outcomes)), *map(schedule.seating, range(schedule.rounds))]
    return np.array([*sums(parts), 0 if is_whole else _tag(code_digest)])


def probe_model(table: Table, code_digest: str) -> Floats:
    """The probe of a model's weights, memories and probabilities in every round.

    Where it has too many memories to ask about them all, the tag holds the digest of its code.
    """
    rounds = table.treatment.schedule.rounds
    steps = list(survey([table], rounds, max(4, _MEMORIES // rounds)))

    def answers() -> Iterable[ArrayLike]:
        yield table.weights()
        for step, rows in steps:
            yield step.leads
            yield from (own for (own,) in rows)

    is_whole = spread(table.rules).is_whole and not any(step.thinned for step, _ in steps)
    return np.array([*sums(answers()), 0 if is_whole else _tag(code_digest)])


def _tag(code_digest: str) -> int:
    return int(code_digest[:12], 16)


def _pattern(numbers: np.ndarray) -> np.ndarray:
    """Where each number first occurs. That shows which are equal, whatever was numbered before them."""
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return np.arcsinh(firsts[places])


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
