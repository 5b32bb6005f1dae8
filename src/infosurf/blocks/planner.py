"""The first plan for some designs: their groups, cut as the job asks and as the workers need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from infosurf.blocks.cutting import MAX_BATCH, MAX_BLOCKS, Cutter, Workers
from infosurf.blocks.groups import Group, Grouper, Timings
from infosurf.blocks.parts import Parts, longest_first, new_parts
from infosurf.blocks.plan import Plan
from infosurf.errors import InputError, located
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.sampled.scoring import not_compiled
from infosurf.job.job import Job, JobLike, load_job
from infosurf.study.axes import Design, Floats

KEEP_BYTES = 256 << 20
_BLOCK_BYTES = 128 << 20
_PATIENCE, _PATIENCE_OF_A_RUN = 0.15, 0.02


def plan(job: JobLike, workers: int = 1) -> Plan:
    """The blocks of a job's grid, with their method and a forecast of time, memory and disk.

    Args:
        job: A `Job`, or the path of a job file.
        workers: How many workers to cut the blocks for.
    """
    if workers < 1:
        raise InputError(f"{workers} workers can do nothing. Ask for at least 1.")
    job = load_job(job)
    planned = Planner(job, Workers(workers), _PATIENCE).of_grid()
    if planned.method != "monte_carlo":
        return planned
    return replace(planned, slower=not_compiled(job.compared(job.design_at(len(job.designs) // 2))))


@dataclass(frozen=True)
class Planner:
    """`patience` is the share of the work that may go on timing it. `timings` are kept for later plans."""

    job: Job
    workers: Workers
    patience: float = _PATIENCE_OF_A_RUN
    timings: Timings = field(default_factory=dict)

    def of_grid(self) -> Plan:
        """A job that leaves its method open is exact within its limits, and else Monte Carlo."""
        job, count = self.job, len(self.job.designs)
        columns = dict(zip(job.designs.axes, job.designs.points().T, strict=True)) | job.fixed
        points = np.column_stack([np.broadcast_to(columns[name], count) for name in job.quantities])
        with located(job.source):
            job.designs.check_listed("a grid")
            job.check_criterion()
            try:
                return self._plan(points, job.blocks)
            except TooLarge as refusal:
                if not job.information.is_open:
                    raise
                sampled = replace(self, job=job.with_information(method="monte_carlo"))
                self.timings.clear()
                return replace(sampled._plan(points, job.blocks), why_sampled=refusal.reason)

    def of_designs(self, designs: Sequence[Design]) -> Plan:
        """Any complete designs, on the job's grid or off it."""
        names = self.job.quantities
        return self._plan(np.array([[design[name] for name in names] for design in designs]), {})

    def _plan(self, points: Floats, cuts: dict[str, int]) -> Plan:
        names, method = tuple(self.job.quantities), self.job.information.method
        grouper = Grouper(self.job, points, cuts, self.timings)
        if method == "exact":
            parameters = {name: n for name, n in cuts.items() if n > 1 and name not in (*names, "datasets")}
            groups, few = grouper.exact(KEEP_BYTES)
            keeps = few or bool(parameters)
        else:
            parameters, groups, keeps = {}, grouper.sampled(self.patience), False
        copies = math.prod(parameters.values())
        first_stage = float(np.mean([group.first_stage for group in groups]))
        cutter = Cutter(self.job, self.workers, copies, first_stage)
        cutter = replace(cutter, cuts_designs=not cuts.keys() & names, cuts_pieces="datasets" not in cuts)
        pieces = 1 if method == "histogram" else cuts.get("datasets", 1)
        _check_count(len(groups) * pieces * copies, parameters)
        firsts = np.cumsum([0, *(len(group.members) for group in groups)])
        asked = [_as_asked(*own, cutter, pieces, keeps) for own in zip(groups, firsts[:-1], strict=True)]
        parts = cutter.for_workers(longest_first(np.concatenate(asked)))
        _check_count(len(parts) * copies, parameters)
        return Plan(
            names=names,
            points=points,
            order=np.concatenate([group.members for group in groups]),
            parts=parts,
            parameters=parameters,
            keeps=keeps,
            kept_bytes=copies * sum(group.bytes for group in groups) if keeps else 0,
            classes=max(group.classes for group in groups),
            first_stage=first_stage,
            method=method,
        )


def _as_asked(group: Group, first: int, cutter: Cutter, pieces: int, keeps: bool) -> Parts:
    """A group in the job's number of pieces, or in more if its likelihoods would not fit in one file."""
    designs, held = len(group.members), group.bytes if keeps else 0
    size = min(designs, MAX_BATCH) if cutter.cuts_designs and held > _BLOCK_BYTES else designs
    pieces = max(pieces, math.ceil(held * size / designs / _BLOCK_BYTES))
    part = new_parts(1, first=first, last=first + designs, **group.fields)
    part["memory_each"] += 4 * held / designs / pieces
    return cutter.divide(part, size, pieces)


def _check_count(blocks: int, parameters: dict[str, int]) -> None:
    if blocks > MAX_BLOCKS:
        remedy = "Remove the cuts along parameters" if parameters else "Cut fewer pieces"
        raise InputError(f"[blocks]: {blocks:,} blocks are past the limit of {MAX_BLOCKS:,}. {remedy}.")
