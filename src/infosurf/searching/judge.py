"""Quick values of sets that differ in one design, on common random numbers, for steering a search."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from cachetools import LRUCache

from infosurf.information.exact.refusal import TooLarge
from infosurf.information.sampled.estimators import estimate
from infosurf.information.sampled.simulation import batch_size
from infosurf.information.sets import sampled
from infosurf.information.sets.factors import Points, product
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats

Slots = Sequence[tuple[int, Design]]
"""Designs, each with the number of the slot that it fills."""
_ROWS, _CLASSES, _POINTS, _SAMPLES = 2048, 256, 2_000, 1_000
_BYTES, _TABLE_BYTES = 400 << 20, 10 << 20
_kept: LRUCache[Any, tuple[Any, int]] = LRUCache(_BYTES, lambda entry: min(entry[1], _BYTES))
"""What this process has worked out for any judge, with its size."""


class Judge:
    """Where every design's datasets are few, it `lists` them, and samples only among those of many designs.

    Elsewhere it simulates. Values are in nats.
    """

    def __init__(self, job: Job, trials: Sequence[Design]) -> None:
        """The `trials` show which way will do, so they should hold the largest designs."""
        self._job, self._token = job, uuid.uuid4().hex
        self._samples = min(
            job.information.samples, _SAMPLES, *(batch_size(job.treatment(own)) for own in trials)
        )
        try:
            self._points: Points | None = Points(
                job.compared(trials[0]), job.divergences, job.same_players, True
            )
            self.lists = self._points.count <= _POINTS and all(
                len(self._factor(own)) <= _CLASSES for own in trials
            )
        except TooLarge:
            self._points, self.lists = None, False

    def __call__(self, task: tuple[Slots, int, Sequence[Design], Sequence[int]]) -> Floats:
        """For the other designs, a slot, its candidates, and lots of samples: the set's value with each."""
        others, slot, candidates, lots = task
        if not (self.lists and self._points):
            values = [[self._simulated([*others, (slot, own)], lot) for own in candidates] for lot in lots]
            return np.mean(values, axis=0)
        rest = self._rest(tuple(tuple(own.items()) for _, own in others))
        return np.array([self._points.of_product(rest, self._factor(own)) for own in candidates])

    def _cached(self, key: Any, make: Callable[[], Any], size: Callable[[Any], int]) -> Any:
        if (entry := _kept.get((self._token, key))) is None:
            value = make()
            entry = _kept[self._token, key] = value, size(value) + 1000
        return entry[0]

    def _factor(self, design: Design) -> Floats:
        def make() -> Floats:
            assert self._points
            return self._points.thinned(self._points.factor(self._job.compared(design)), _CLASSES + 1, 0.5)

        return self._cached(tuple(design.items()), make, lambda own: own.nbytes)

    def _rest(self, designs: tuple[Any, ...]) -> Floats:
        """The product of some designs' factors."""
        assert (points := self._points)
        luck = np.random.default_rng(self._job.information.seed).random

        def times(rest: Floats, design: Any) -> Floats:
            factor = self._factor(dict(design))
            return product(points.thinned(rest, 2 * _ROWS // max(2, len(factor) // 2), luck()), factor)

        def make() -> Floats:
            return points.thinned(reduce(times, designs, np.ones((1, points.count))), _ROWS, luck())

        return self._cached(("rest", designs), make, lambda own: own.nbytes)

    def _simulated(self, slots: Slots, lot: int) -> float:
        job, seed = self._job, self._job.information.seed

        def play(slot: int, design: Design) -> Any:
            compared = job.compared(design)
            truths = (compared[term.model] for term in job.divergences)
            luck = self._samples, [seed, lot], slot
            return compared, [sampled.play(own, job.same_players, *luck) for own in truths]

        def size(own: Any) -> int:
            rounds = (each for sessions in own[1] for each in sessions.rounds)
            return _TABLE_BYTES + sum(6 * each.choices.nbytes for each in rounds)

        parts = [
            self._cached((lot, slot, *own.items()), partial(play, slot, own), size) for slot, own in slots
        ]
        compared, played = zip(*parts, strict=True)
        tally = sampled.tally(compared, played, job.divergences, job.same_players, seed, lot * self._samples)
        return estimate(job.divergences, tally, self._samples).information
