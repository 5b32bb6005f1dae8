"""What designs of one size will cost on this machine, from the time that a sample of their work takes."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from numba.core import event

from infosurf.blocks.compute import sampling_of
from infosurf.information.exact import sums
from infosurf.information.exact.automaton import Shelf
from infosurf.information.exact.cost import Cost
from infosurf.information.exact.prepared import Prepared
from infosurf.information.pieces import Piece
from infosurf.information.sampled.estimators import estimate, tally
from infosurf.information.sampled.histogram import histogram
from infosurf.information.sampled.simulation import batch_size
from infosurf.job.job import Job
from infosurf.study.axes import Design

Result = TypeVar("Result")
_MOMENT = 0.03
_TELLING = 0.25
"""A piece of the classes must take this long to show what a class costs."""
_LONGEST_TRIAL = 4.0
_WORTH_CARE = 2000
"""Work of so many seconds is worth a trial of one."""
_LEAST_GROWTH = 0.5


class SampledCost(NamedTuple):
    """Core-seconds at a design: `setup` in each block, and `first_stage` for the job's `samples`.

    `samples` is the number that its target error is expected to take.
    """

    setup: float
    first_stage: float
    samples: float


class _Trial(NamedTuple):
    """What a piece of the classes took."""

    seconds: float
    classes: float

    @property
    def each(self) -> float:
        return self.seconds / max(self.classes, 1)

    def settles(self, before: "_Trial", classes: float, overhead: float) -> bool:
        """Whether it shows what all `classes` cost. In small pieces a class seems dearer than it is."""
        wanted = min(max(_TELLING, self.each * classes / _WORTH_CARE), _LONGEST_TRIAL / 2)
        is_steady = before.each < 1.6 * self.each or (before.seconds < 2 * overhead < self.seconds)
        return self.seconds > (
            wanted if is_steady and self.classes > 1.5 * before.classes else _LONGEST_TRIAL
        )


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """The CPU time of some work. If it had to load kernels or modules, it is done again."""
    for _ in range(2):
        with event.install_recorder("numba:compiler_lock") as compiling:
            modules, started = len(sys.modules), time.thread_time()
            result = work()
            seconds = time.thread_time() - started
        if not compiling.buffer and len(sys.modules) == modules:
            break
    return max(seconds, 1e-6), result


def exact_cost(job: Job, designs: Sequence[Design], guess: Cost, streams: bool) -> Cost:
    """`guess`, scaled to the time that ever larger pieces of a batch of neighbouring designs take."""
    shelf, setups, batch = Shelf(), list[float](), list[Prepared]()
    for design in designs:
        if sum(setups) < max(_TELLING, guess.divided(1)):  # Designs that are dear to prepare are few here.
            seconds, prepared = timed(partial(_prepared, job, shelf, design))
            setups.append(seconds)
            batch.append(prepared)
    expected = guess.divided(len(batch))

    def run(piece: Piece) -> float:
        if not streams:
            return len(sums.likelihoods(batch, piece)[0].nature)
        return sums.totals(batch, job.divergences, piece).classes[0]

    def trial(count: float, place: float = 0.39) -> _Trial:
        return _Trial(*timed(partial(run, Piece(int(place * count), max(1, int(count))))))

    count = min(guess.paths, expected / 4e-3) if expected > _TELLING else 1
    before, now = _Trial(0, 0), trial(count)
    least = now.seconds
    while count >= 2 and not now.settles(before, guess.classes, least):
        is_all_overhead = now.seconds < 1.5 * least and now.seconds < _TELLING
        count /= 8 if is_all_overhead else min(max(_TELLING / now.seconds, 2.5), 8)
        before, now = now, trial(count)
    if count < 2:
        seconds, least = now.seconds, 0
    elif now.each * guess.classes > _WORTH_CARE * _LONGEST_TRIAL / 2:  # Classes differ along the way.
        trials = [now, *(trial(count, place) for place in (0.14, 0.64, 0.89))]
        seconds = _Trial(*map(sum, zip(*trials, strict=True))).each * guess.classes
    else:
        margin = (now.seconds - before.seconds) / max(now.classes - before.classes, 1)
        seconds = min(max(margin, now.each / 2), now.each) * guess.classes
    return replace(guess.scaled(seconds / expected), setup=sum(setups) / len(setups), overhead=least)


def _prepared(job: Job, shelf: Shelf, design: Design) -> Prepared:
    return Prepared.of(job.compared(design), {}, shelf)


def sampled_cost(job: Job, design: Design, patience: float) -> SampledCost:
    """From trials of ever more samples, until one takes the share `patience` of the design's forecast.

    Within a batch, samples share the rows of probabilities that they need, so time grows as a power of
    their number: at most 1, and below that the more a model remembers.
    """
    settings, sampling = job.information, sampling_of(job)
    treatment = job.treatment(design)
    stage, full = range(settings.samples), min(settings.samples, batch_size(treatment))

    def run(count: int) -> float:
        """The standard error, if there is one."""
        compared, terms = job.compared(design), job.divergences
        if settings.method == "histogram":
            return histogram(compared, terms, count, 0).standard_error
        return estimate(terms, tally(compared, terms, sampling, stage, stage[full - count : full]), count)[1]

    count = min(full, max(2, 6000 // (treatment.schedule.matches * treatment.rules.turns.moves)))
    before, (seconds, error) = (0, 0.0), timed(partial(run, count))
    forecast = seconds * settings.samples / count
    while count < full:
        enough = seconds > min(max(_MOMENT, patience * forecast), _LONGEST_TRIAL)
        if before[0] and enough and (count >= 100 or not settings.target_error):
            break
        before, count = (count, seconds), min(full, 4 * count)
        seconds, error = timed(partial(run, count))
        growth = math.log(seconds / before[1]) / math.log(count / before[0])
        forecast = seconds * (full / count) ** min(max(growth, _LEAST_GROWTH), 1) * settings.samples / full
    a_sample = max(seconds - before[1], 0) / (count - before[0])
    setup = min(max(seconds - a_sample * count, 0), forecast / 2)
    needed = count * (error / sampling.target_error) ** 2 if error > 0 else 0
    return SampledCost(setup, forecast - setup, max(settings.samples, min(needed, sampling.most)))
