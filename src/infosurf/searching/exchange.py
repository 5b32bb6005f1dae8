"""Greedy selection of a set of designs, and then coordinate exchange (Overstall and Woods 2017)."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from infosurf.blocks.reduction import Values
from infosurf.errors import InputError
from infosurf.execution.ledger import Ledger
from infosurf.execution.progress import Progress
from infosurf.job.job import Job
from infosurf.job.settings.treatments import MAX_TREATMENTS
from infosurf.searching import proposals
from infosurf.searching.continuous import maximise
from infosurf.searching.judge import Judge
from infosurf.searching.measuring import kept_map
from infosurf.searching.objective import check_finite
from infosurf.searching.purse import Purse
from infosurf.study.axes import Floats

Point = tuple[float, ...]
Chosen = dict[int, Point]
"""By their slots."""


class Effort(NamedTuple):
    """Candidates from `anywhere` and at each reach `near` the best; those in `a_task`; exchange `passes`."""

    anywhere: int
    near: int
    a_task: int
    passes: int


_LISTING, _SIMULATING = Effort(192, 14, 400, 3), Effort(20, 6, 2, 1)
_ALL_LISTED, _RESTARTS, _WORTH_A_CHANGE = 2_000, 8, 2e-4
_REACHES = (0.15, 0.04)


class Exchange:
    """For a job with `[treatments]`. The designs that it keeps come on top of the chosen ones."""

    def __init__(self, job: Job, ledger: Ledger, progress: Progress) -> None:
        assert job.treatments
        self._job, self._space, self._ledger, self._progress = job, job.designs, ledger, progress
        self._most, self._budget = job.treatments.size(job.money), job.money and job.money.budget
        self._repeats = job.treatments.repeats or bool(self._space.ranges)
        self._kept: list[Point] = [tuple(own.values()) for own in job.kept]
        self._rng, self.evaluations = np.random.default_rng(job.information.seed), 0
        points = self._space.points()
        trials = [*map(job.design_of, [*self._kept, *points[[0, len(points) // 2, -1]]])]
        self._judge, self.purse = Judge(job, trials), Purse(ledger) if job.money else None
        self._effort = _LISTING if self._judge.lists else _SIMULATING
        is_small = self._judge.lists and not self._space.ranges and len(points) <= _ALL_LISTED
        wide = _ALL_LISTED if is_small else max(self._effort.anywhere, 2 * (job.treatments.count or 0))
        self._pool = _points(proposals.scattered(self._space, wide, self._rng))
        self._has_all = not self._space.ranges and len(self._pool) == len(points)
        self._rationed = job.search.budget
        self._kind = ["search", job.information.seed, job.information.samples, job.same_players, trials]
        self._runners_up: dict[int, list[Point]] = {}
        ledger.add([*trials, *map(job.design_of, self._pool[: _SIMULATING.anywhere])])

    def best_set(self) -> list[Point]:
        """The kept designs, and then the chosen ones, each of which adds most to those before it."""
        self._check()
        starts = [self._grown({}, False)]
        if self._rationed:
            return [*self._kept, *self._exchanged(starts[0]).values()]
        if self._budget:
            starts.append(self._grown({}, True))
        if self._judge.lists and self._has_all and len(self._pool) * len(starts[0]) <= 400:
            starts += self._random_sets()
        best = max(map(self._exchanged, starts), key=self._value)
        left, ordered = [*(best if self._judge.lists else self._polished(best)).values()], dict[int, Point]()
        while left:
            ordered[len(ordered)] = left.pop(int(self._values(ordered, len(ordered), left).argmax()))
        return [*self._kept, *ordered.values()]

    def _check(self) -> None:
        free = [own for own in self._pool if self._repeats or own not in self._kept]
        if not self._repeats and len(free) < (1 if self._budget else self._most):
            raise InputError(
                f"[treatments]: only {len(free)} designs are left to choose from. Lower `count`, or set "
                "`repeats = true`."
            )
        if self._rationed and self._rationed < 2 * self._most:
            raise InputError(
                f"[search]: {self._rationed} evaluations cannot choose {self._most} designs. Give a `count`, "
                "and at least two evaluations for each."
            )
        if self.purse and self._budget:
            self.purse.prices([*map(self._job.design_of, free)])
            what = "the cheapest design" + (", with the fixed ones," if self._kept else "")
            self.purse.check(min(self._cost([own]) for own in free), what)

    def _grown(self, chosen: Chosen, for_the_money: bool) -> Chosen:
        """With the best design added, or the best for its price, until nothing more fits."""
        value = 0.0
        while len(chosen) < self._most and (candidates := self._fitting(self._pool, chosen)):
            slot, turns = len(chosen), self._most - len(chosen) + (self._most > 1) * self._most / 2
            candidates, values = self._looked_at(chosen, slot, candidates, turns)
            if for_the_money:
                totals = np.array([self._cost([*chosen.values(), own]) for own in candidates])
                at = int(((values - value) / (totals - self._cost(chosen.values())).clip(1e-9)).argmax())
                point, value = candidates[at], values[at]
            else:
                point, value = self._refined(chosen, slot, candidates, values)
            chosen = chosen | {slot: point}
        return chosen

    def _exchanged(self, chosen: Chosen) -> Chosen:
        """With each design in turn replaced by the best, given the others."""
        for _ in range(self._effort.passes if len(chosen) + len(self._kept) > 1 or self._budget else 0):
            before = dict(chosen)
            for slot, own in before.items():
                if self._rationed and self._rationed - self.evaluations < 2:
                    return chosen
                others = _without(chosen, slot)
                candidates = [*dict.fromkeys([own, *self._fitting(self._pool, others)])]
                candidates, values = self._looked_at(others, slot, candidates, len(chosen) - slot)
                point, value = self._refined(others, slot, candidates, values)
                chosen[slot] = point if value > values[0] * (1 + _WORTH_A_CHANGE) else own
            if (chosen := self._grown(chosen, False)) == before:
                break
        return chosen

    def _looked_at(
        self, others: Chosen, slot: int, candidates: list[Point], turns: float
    ) -> tuple[list[Point], Floats]:
        """The candidates with their values. If evaluations are rationed, those that GP-UCB-PE picks instead.

        It has one of so many `turns` at what is left, and starts from the first candidate and the others.
        """
        share = int(((self._rationed or 0) - self.evaluations) / turns)
        if not self._rationed or (self._has_all and len(candidates) <= share):
            return candidates, self._values(others, slot, candidates)
        seen: dict[Point, float] = {}
        starts = [*dict.fromkeys([candidates[0], *self._fitting([], others)[:2]])][: max(1, share - 1)]

        def objective(points: Floats, batch: int) -> tuple[Floats, Values]:
            wanted = (
                _points(points) if batch else [*dict.fromkeys([*starts, *_points(points)])][: len(points)]
            )
            fitting = [own for own in wanted if self._fits(own, others)]
            seen.update(zip(fitting, self._values(others, slot, fitting), strict=True))
            values = np.array([seen.get(own, min(seen.values())) for own in wanted])
            return np.array(wanted), Values(values, 0 * values, 0 * values)

        settings = self._job.search.model_copy(update={"budget": max(share, 1), "stop": "budget"})
        maximise(self._space, objective, settings, int(self._rng.integers(2**32)), exploring=0)
        return [*seen], np.array([*seen.values()])

    def _refined(
        self, others: Chosen, slot: int, candidates: list[Point], values: Floats
    ) -> tuple[Point, float]:
        """The best of the candidates, or of the designs around it."""
        self._runners_up[slot] = [candidates[at] for at in np.argsort(-values, kind="stable")[:3]]
        point, value = candidates[values.argmax()], values.max()
        for reach in () if self._has_all or self._rationed else _REACHES:
            near = _points(
                proposals.around(self._space, np.array([point]), self._effort.near, reach, self._rng)
            )
            values = self._values(others, slot, near := [own for own in near if own != point])
            better = (at for at in np.argsort(-values, kind="stable") if values[at] > value)
            if (at := next((at for at in better if self._fits(near[at], others)), None)) is not None:
                point, value = near[at], values[at]
        return point, value

    def _polished(self, chosen: Chosen) -> Chosen:
        """Simulated values flatter the winner. So each meets its runners-up again, on many new samples."""
        lots = range(1, 1 + int(np.clip(24 // len(chosen), 2, 8)))
        for slot, own in list(chosen.items()):
            others = _without(chosen, slot)
            rivals = [*self._runners_up.get(slot, []), *list(others.values())[:1]]
            candidates = [*dict.fromkeys([own, *(each for each in rivals if self._fits(each, others))])]
            chosen[slot] = candidates[self._values(others, slot, candidates, lots).argmax()]
        return chosen

    def _random_sets(self) -> Iterator[Chosen]:
        for _ in range(_RESTARTS):
            chosen: Chosen = {}
            for own in (self._pool[at] for at in self._rng.permutation(len(self._pool))):
                if len(chosen) < self._most and self._fits(own, chosen):
                    chosen[len(chosen)] = own
            yield chosen

    def _value(self, chosen: Chosen) -> float:
        return self._values(_without(chosen, 0), 0, [chosen[0]])[0]

    def _values(
        self, others: Chosen, slot: int, candidates: Sequence[Point], lots: range = range(1)
    ) -> Floats:
        """Of the set with each candidate in a slot. The kept designs fill slots of their own."""
        design_of, size = self._job.design_of, max(1, self._effort.a_task // len(lots))
        slots = [
            (at, design_of(own)) for at, own in (*enumerate(self._kept, MAX_TREATMENTS), *others.items())
        ]
        designs = [*map(design_of, candidates)]
        tasks = [(slots, slot, designs[at : at + size], [*lots]) for at in range(0, len(designs), size)]
        seconds = self._seconds * min(size, len(designs)) * len(lots) * (1 + len(slots))
        values = np.concatenate([[], *kept_map(self._ledger, self._judge, tasks, self._kind, seconds)])
        check_finite(self._job, designs, values)
        self.evaluations += len(designs)
        self._progress.update(len(designs))
        return values

    @cached_property
    def _seconds(self) -> float:
        """What one design of a set takes."""
        if self._judge.lists:
            return 1e-4
        started = time.thread_time()
        self._judge(([], 0, [self._job.design_of(self._pool[-1])], [0]))
        return time.thread_time() - started

    def _fitting(self, candidates: Iterable[Point], others: Chosen) -> list[Point]:
        """Those that may join the others, who may also be repeated."""
        return [own for own in dict.fromkeys([*candidates, *others.values()]) if self._fits(own, others)]

    def _fits(self, point: Point, others: Chosen) -> bool:
        is_free = self._repeats or point not in (*self._kept, *others.values())
        return is_free and (not self._budget or self._cost([*others.values(), point]) <= self._budget)

    def _cost(self, chosen: Iterable[Point]) -> float:
        assert self.purse
        return self.purse.cost([*map(self._job.design_of, (*self._kept, *chosen))])[0]


def _without(chosen: Chosen, slot: int) -> Chosen:
    return {at: own for at, own in chosen.items() if at != slot}


def _points(points: Floats) -> list[Point]:
    return [*map(tuple, points.tolist())]
