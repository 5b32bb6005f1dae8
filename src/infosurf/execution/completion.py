"""Running a plan to its end: what is unfinished is cut for the workers at hand, and cut again if too big."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.blocks.compute import compute
from infosurf.blocks.cutting import Cutter, Workers
from infosurf.blocks.parts import Parts, memory_of, seconds_of
from infosurf.blocks.plan import Block, Plan
from infosurf.blocks.reduction import Values, reduce_blocks
from infosurf.blocks.store import Store, read_block, write_block
from infosurf.errors import RunError
from infosurf.execution.pace import Countdown, pace_of
from infosurf.execution.pool import Pool
from infosurf.files.arrays import Arrays
from infosurf.files.writing import sweep
from infosurf.job.job import Job
from infosurf.study.axes import Ints

_TOO_MANY_TOO_BIG = 3


class InMemory:
    """Stands in for a `Store` where blocks need not outlast the run. Workers send them to the driver."""

    folder = None

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.blocks: dict[int, Arrays] = {}
        self.read = self.blocks.__getitem__

    def extend(self, parts: Parts) -> None:
        self.plan = self.plan.extended(parts)

    def finished(self) -> dict[int, float]:
        return {}


def workers_of(pool: Pool) -> Workers:
    return Workers(pool.workers, pool.longest, pool.memory)


def measured_pace(plan: Plan, finished: dict[int, float]) -> float:
    parts = plan.parts[np.fromiter(finished, int) // plan.copies]
    return pace_of(sum(finished.values()), seconds_of(parts).sum())


def complete(job: Job, store: Store | InMemory, pool: Pool, label: str | None, is_fresh: bool) -> Values:
    """Compute what the store lacks, and reduce it. A plan that `is_fresh` was just made for this pool."""
    if store.folder:
        sweep(store.folder)
    run = _Run(job, store, pool, label)
    while True:
        if not is_fresh:
            run.cut_for_workers()
        if len(store.plan.standing(run.finished).missing):
            try:
                run.compute_missing()
            except RunError as error:
                raise RunError(f"{error} (Models: {', '.join(job.names)}.)") from error
            is_fresh = True
            continue
        values, further = reduce_blocks(
            job, store.plan, store.plan.standing(run.finished).finished, store.read
        )
        if not len(further):
            return values
        store.extend(further)
        is_fresh = False


class _AllTooBig(Exception):
    """Blocks fail more often than they finish, so the others need not be tried at this size."""


class _Run:
    def __init__(self, job: Job, store: Store | InMemory, pool: Pool, label: str | None) -> None:
        self.job, self.store, self.pool, self.label = job, store, pool, label
        self.finished = store.finished()

    def cut_for_workers(self) -> None:
        plan = self.store.plan
        if len(untouched := self._untouched()):
            parts = self._cutter().for_workers(_as_parents(plan, untouched))
            children = np.bincount(parts["parent"])[parts["parent"]]
            if len(new := parts[(children > 1) | (parts["stop"] != plan.parts["stop"][parts["parent"]])]):
                self.store.extend(new)

    def compute_missing(self) -> None:
        """One pass over the missing blocks, longest first. Those that prove too big are cut for the next."""
        plan, cutter, before = self.store.plan, self._cutter(), len(self.finished)
        missing = plan.standing(self.finished).missing
        missing = missing[np.argsort(-seconds_of(plan.parts[missing]), kind="stable")]
        indices = [index for index in plan.blocks_of(missing).ravel().tolist() if index not in self.finished]
        too_big: set[int] = set()

        def set_aside(place: int, reason: str) -> None:
            too_big.add(part := indices[place] // plan.copies)
            if cutter.smaller(plan.parts[[part]]) is None:
                raise RunError(f"{reason} Finished work is kept.")
            if len(too_big) >= max(_TOO_MANY_TOO_BIG, len(self.finished) - before):
                raise _AllTooBig

        with contextlib.suppress(_AllTooBig):
            self._compute(indices, missing, set_aside)
        left = np.union1d(self._untouched(), list(too_big)).astype(int)
        smaller = [
            parts for part in _as_parents(plan, left)[:, None] if (parts := cutter.smaller(part)) is not None
        ]
        if smaller:
            self.store.extend(np.concatenate(smaller))

    def _compute(self, indices: list[int], missing: Ints, set_aside: Callable[[int, str], None]) -> None:
        plan, folder, pace = self.store.plan, self.store.folder, measured_pace(self.store.plan, self.finished)
        forecasts, done = seconds_of(plan.parts), len(self.finished)
        seconds, memory = plan.seconds(missing), memory_of(plan.parts[missing]).max()
        countdown = Countdown(self.label, done + len(indices), done, seconds, pace, self.pool, folder)
        work, blocks = partial(_finish, self.job, folder), _Blocks(plan, indices)
        landing = self.pool.run(work, blocks, pace * seconds, countdown, memory=memory, set_aside=set_aside)
        for place, (wall_seconds, arrays) in landing:
            self.finished[indices[place]] = float(arrays["seconds"][0])
            countdown.landed(forecasts[indices[place] // plan.copies], wall_seconds)
            if isinstance(self.store, InMemory):
                self.store.blocks[indices[place]] = arrays

    def _untouched(self) -> Ints:
        """The missing parts with no finished block. Any other keeps its cut, which its blocks must share."""
        plan = self.store.plan
        return np.setdiff1d(
            plan.standing(self.finished).missing, np.fromiter(self.finished, int) // plan.copies
        )

    def _cutter(self) -> Cutter:
        plan = self.store.plan
        cutter = Cutter(self.job, workers_of(self.pool), plan.copies, plan.first_stage)
        return replace(cutter, pace=measured_pace(plan, self.finished))


def _as_parents(plan: Plan, numbers: Ints) -> Parts:
    """Copies of some parts, whose children will name them as their parents."""
    parts = plan.parts[numbers]
    parts["parent"] = numbers
    return parts


def _finish(job: Job, folder: Path | None, block: Block) -> tuple[float, Arrays]:
    """The wall time, and the block. Of one that is stored, only its CPU time goes back to the driver."""
    started = time.monotonic()
    # Its first worker may have died just after writing it.
    arrays = read_block(folder, block.index, block.key) if folder else None
    if arrays is None:
        arrays = compute(job, block)
        if folder:
            write_block(folder, block, arrays)
    return time.monotonic() - started, {"seconds": arrays["seconds"]} if folder else arrays


class _Blocks(Sequence[Block]):
    """Some of a plan's blocks, each made only when it is asked for."""

    def __init__(self, plan: Plan, indices: Sequence[int]) -> None:
        self._plan, self._indices = plan, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, place: Any) -> Any:
        return self._plan[self._indices[place]]
