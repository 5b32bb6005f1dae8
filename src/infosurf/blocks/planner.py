"""Choosing blocks: big enough to share work, many enough to keep the workers busy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from infosurf.blocks.plan import Forecast, Plan
from infosurf.errors import InputError, located
from infosurf.information.exact import cost
from infosurf.information.exact.automaton import TooLarge, lay_out
from infosurf.information.kernels.keys import distinct
from infosurf.information.kernels.vectors import LANES
from infosurf.job.job import Job, JobLike, load_job
from infosurf.study.axes import Design, Floats
from infosurf.study.game import Ints

MAX_BATCH = 48
BATCH_BYTES = 400 << 20
KEEP_BYTES = 256 << 20
MAX_BLOCKS = 2_000_000
MAX_JOB_SECONDS = 365 * 24 * 3600
_BLOCK_BYTES = 128 << 20
_FILE_BYTES = 8192
_SHORTEST, _LONGEST = 0.3, 30.0
_BLOCKS_A_WORKER = 6
_WORKER_BYTES = 350 << 20


@dataclass(frozen=True)
class _Batch:
    members: Ints
    pieces: int
    seconds: float
    memory: float


def plan(job: JobLike, workers: int = 1) -> Plan:
    """The blocks of a job's grid for this many workers, with a forecast of time, memory and disk."""
    loaded = load_job(job)
    count = len(loaded.designs)
    columns = dict(zip(loaded.designs.axes, loaded.designs.points().T, strict=True)) | loaded.fixed
    points = np.column_stack([np.broadcast_to(columns[name], count) for name in loaded.game.quantities])
    with located(loaded.source):
        return _plan(loaded, points, workers, loaded.blocks)


def plan_designs(job: Job, designs: Sequence[Design], workers: int) -> Plan:
    """Blocks for any complete designs, on the job's grid or off it."""
    return _plan(
        job, np.array([[design[name] for name in job.game.quantities] for design in designs]), workers, {}
    )


def _plan(job: Job, points: Floats, workers: int, cuts: dict[str, int]) -> Plan:
    if workers < 1:
        raise InputError(f"{workers} workers can do nothing. Ask for at least 1.")
    names = tuple(job.game.quantities)
    exact = job.information.method == "exact"
    parameters = {k: n for k, n in cuts.items() if exact and n > 1 and k not in (*names, "datasets")}
    copies = math.prod(parameters.values())
    # `pairs` and `rounds` come last, and decide the cost.
    sizes, size_of = distinct(points[:, -2:].astype(np.int64))
    groups = [np.flatnonzero(size_of == size) for size in range(len(sizes))]
    kind = _Exact if exact else _Sampled
    planners = [kind(job, points, group) for group in groups]
    seconds = sum(planner.seconds for planner in planners)
    if exact and seconds > MAX_JOB_SECONDS:
        raise TooLarge.because(
            f"{len(points):,} designs would take {seconds / MAX_JOB_SECONDS:,.0f} core-years"
        )
    kept = sum(planner.kept_bytes for planner in planners) * copies
    keeps = bool(exact and (copies > 1 or kept <= KEEP_BYTES))
    target = min(_LONGEST, max(_SHORTEST, seconds / (_BLOCKS_A_WORKER * workers)))
    batches = [b for planner in planners for b in planner.batches(target, cuts, copies, keeps)]
    batches.sort(key=lambda batch: -batch.seconds / batch.pieces)
    blocks = copies * sum(batch.pieces for batch in batches)
    if blocks > MAX_BLOCKS:
        remedy = "Remove the cuts along parameters" if parameters else "Cut fewer pieces"
        raise InputError(f"[blocks]: {blocks:,} blocks are past the limit of {MAX_BLOCKS:,}. {remedy}.")
    forecast = Forecast(
        seconds=sum(batch.seconds for batch in batches),
        longest=batches[0].seconds / (batches[0].pieces * copies),
        memory=_WORKER_BYTES + max(batch.memory for batch in batches),
        disk=blocks * _FILE_BYTES + kept * keeps,
        classes=max(planner.classes for planner in planners),
    )
    order = np.concatenate([batch.members for batch in batches])
    starts = np.cumsum([0, *(len(batch.members) for batch in batches)])
    return Plan(
        names, points, order, starts, np.array([b.pieces for b in batches]), parameters, keeps, forecast
    )


class _Sampled:
    """Plans the designs of one size. Sampled blocks are cut along the designs alone."""

    kept_bytes = classes = 0.0

    def __init__(self, job: Job, points: Floats, members: Ints) -> None:
        self.job, self.points, self.members = job, points, members
        self.tables = job.tables(self.design(_typical(members)))
        self.each = self.measure()
        self.seconds = self.each * len(members)

    def design(self, index: int) -> dict[str, float]:
        return dict(zip(self.job.game.quantities, self.points[index].tolist(), strict=True))

    def measure(self) -> float:
        """Core-seconds a design."""
        design, settings = self.tables[0].design, self.job.information
        matches = design["pairs"] * design["rounds"]
        if settings.method == "histogram":
            return len(self.tables) * (0.003 + settings.samples * matches * 7e-8)
        per_point = 1.5e-10 if design["rounds"] <= 6 and matches <= 60 else 2e-10 * design["rounds"] + 3e-9
        sample = sum(matches * 1e-7 + table.size * per_point for table in self.tables)
        return len(self.job.divergences) * (0.01 + settings.samples * sample)

    def batches(self, target: float, cuts: dict[str, int], copies: int, keeps: bool) -> list[_Batch]:
        parts = self.tiles(cuts) or _even(self.members, target / self.each)
        return [_Batch(part, 1, self.each * len(part), 500 << 20) for part in parts]

    def tiles(self, cuts: dict[str, int]) -> list[Ints]:
        """The batches that `[blocks]` asks for, if it cuts any design axis."""
        columns = [
            np.searchsorted(values, self.points[self.members, list(self.job.game.quantities).index(name)])
            * cuts[name]
            // len(values)
            for name, values in self.job.designs.axes.items()
            if name in cuts
        ]
        return _grouped(self.members, distinct(np.column_stack(columns))[1]) if columns else []


class _Exact(_Sampled):
    def measure(self) -> float:
        self.cost = cost.estimate(self.tables)
        self.logarithms = 1 + (self.job.information.criterion == "average") * (len(self.tables) - 2)
        self.classes = self.cost.classes
        self.class_bytes = 8 * (len(self.tables) + 2) * self.classes
        self.kept_bytes = self.class_bytes * len(self.members)
        batch = min(MAX_BATCH, len(self.members))
        return self.cost.seconds(batch, 1, self.logarithms) / batch

    def batches(self, target: float, cuts: dict[str, int], copies: int, keeps: bool) -> list[_Batch]:
        own = self.cost
        heavy = own.counting > 20 * own.setup
        if heavy:
            target = max(target, 8 * LANES * own.setup)
        # Each block repeats its designs' setup, and each batch repeats the counting: balance the two.
        size = math.sqrt(own.counting * target / (own.summing(self.logarithms) * own.setup))
        size = max(size, target / self.each, LANES * heavy)
        size = min(size, MAX_BATCH, BATCH_BYTES / max(own.bytes_a_design, 1))
        tiles = self.tiles(cuts)
        groups = tiles or (self.by_layout() if heavy else [self.members])
        batches = []
        for members in groups:
            if heavy and 1 < len(groups) <= 16:
                own = cost.estimate(self.job.tables(self.design(_typical(members))))
            for part in [members] if tiles else _even(members, size):
                held = self.class_bytes * len(part) * keeps
                for_time = min(round(own.seconds(len(part), 0, self.logarithms) / target), int(own.paths))
                pieces = max(cuts.get("datasets", for_time * heavy), math.ceil(held / _BLOCK_BYTES), 1)
                memory = min(len(part), size) * own.bytes_a_design + 4 * held / pieces
                memory += min(800 << 20, own.classes * 50)
                seconds = copies * own.seconds(len(part), pieces, self.logarithms)
                batches.append(_Batch(part, pieces, seconds, memory))
        return batches

    def by_layout(self) -> list[Ints]:
        """Designs that can be counted together. Past a few thousand, neighbours are alike enough."""
        if not 1 < len(self.members) <= 2000:
            return [self.members]
        signatures = [lay_out(self.job.tables(self.design(index)))[0].signature for index in self.members]
        return _grouped(self.members, distinct(np.array(signatures)[:, None])[1])


def _typical(members: Ints) -> int:
    """One from inside the grid. The very middle often lies on a border, or on a tie."""
    return int(members[int(len(members) * 0.5339)])


def _grouped(members: Ints, group_of: Ints) -> list[Ints]:
    return np.split(members[np.argsort(group_of, kind="stable")], np.bincount(group_of).cumsum()[:-1])


def _even(members: Ints, size: float) -> list[Ints]:
    """Nearly equal parts of at most about `size`, in whole vectors of designs where they are that large."""
    unit = LANES if size >= LANES else 1
    units = -(-len(members) // unit)
    parts = -(-units // max(1, int(size / unit)))
    return np.split(members, np.arange(1, parts) * units // parts * unit)
