"""A plan for some designs: which of them can share work, what they cost, and how they are first cut."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from infosurf.blocks import timing
from infosurf.blocks.compute import BATCH_BYTES
from infosurf.blocks.cutting import MAX_BATCH, MAX_BLOCKS, Cutter, Workers
from infosurf.blocks.parts import Parts, designs_in, longest_first, new_parts
from infosurf.blocks.plan import Plan
from infosurf.errors import InputError, located
from infosurf.information.exact import cost
from infosurf.information.exact.automaton import TooLarge, lay_out
from infosurf.information.kernels.keys import distinct
from infosurf.information.kernels.vectors import LANES
from infosurf.job.job import Job, JobLike, load_job
from infosurf.study.axes import Design, Floats
from infosurf.study.game import Ints

KEEP_BYTES = 256 << 20
_BLOCK_BYTES = 128 << 20
_WORKER_BYTES = 350 << 20
_SAMPLING_BYTES = 500 << 20
_A_BLOCK = 0.005
"""The core-seconds that a worker spends on taking a block and storing it."""
_GUESS_TOO_HIGH = 8
"""A guess that is over a limit by this factor is refused without timing anything."""
_PATIENCE, _PATIENCE_OF_A_RUN = 0.15, 0.02


def plan(job: JobLike, workers: int = 1) -> Plan:
    """The blocks of a job's grid for this many workers, with a forecast of time, memory and disk."""
    return Planner(load_job(job), Workers(workers), _PATIENCE).of_grid()


class _Group(NamedTuple):
    """Designs that can share a block, with the fields of a part that holds them all."""

    members: Ints
    fields: dict[str, float]
    classes: float = 0
    first_stage: float = 1


@dataclass(frozen=True)
class Planner:
    """`patience` is the share of the work that may go on timing it. `timings` are kept for later plans."""

    job: Job
    workers: Workers
    patience: float = _PATIENCE_OF_A_RUN
    timings: dict[tuple[float, ...], Any] = field(default_factory=dict)

    def of_grid(self) -> Plan:
        job = self.job
        columns = dict(zip(job.designs.axes, job.designs.points().T, strict=True)) | job.fixed
        points = np.column_stack(
            [np.broadcast_to(columns[name], len(job.designs)) for name in job.game.quantities]
        )
        with located(job.source):
            return self._plan(points, job.blocks)

    def of_designs(self, designs: Sequence[Design]) -> Plan:
        """Any complete designs, on the job's grid or off it."""
        return self._plan(
            np.array([[design[name] for name in self.job.game.quantities] for design in designs]), {}
        )

    def _plan(self, points: Floats, cuts: dict[str, int]) -> Plan:
        if self.workers.count < 1:
            raise InputError(f"{self.workers.count} workers can do nothing. Ask for at least 1.")
        names, method = tuple(self.job.game.quantities), self.job.information.method
        parameters = {
            k: n for k, n in cuts.items() if method == "exact" and n > 1 and k not in (*names, "datasets")
        }
        copies = math.prod(parameters.values())
        # `pairs` and `rounds` come last, and decide the cost.
        by_size = _grouped(np.arange(len(points)), points[:, -2:].astype(np.int64))
        if method == "exact":
            groups, keeps = self._exact_groups(points, by_size, cuts, copies)
        else:
            groups, keeps = [g for own in by_size for g in self._sampled_groups(points, own, cuts)], False
        class_bytes = [self._class_bytes(group.classes, group.members) if keeps else 0 for group in groups]
        ends = np.cumsum([0, *(len(group.members) for group in groups)])
        fields = {name: [group.fields[name] for group in groups] for name in groups[0].fields}
        first_stage = float(np.mean([group.first_stage for group in groups]))
        pieces = 1 if method == "histogram" else cuts.get("datasets", 1)
        cutter = Cutter(self.job, self.workers, copies, first_stage)
        cutter = replace(cutter, cuts_designs=not cuts.keys() & names, cuts_pieces="datasets" not in cuts)
        _check_count(len(groups) * pieces * copies, parameters)
        whole = new_parts(len(groups), first=ends[:-1], last=ends[1:], **fields)
        parts = np.concatenate(
            [self._storable(cutter, whole[g : g + 1], pieces, held) for g, held in enumerate(class_bytes)]
        )
        parts = cutter.for_workers(longest_first(parts))
        _check_count(len(parts) * copies, parameters)
        order = np.concatenate([group.members for group in groups])
        classes = max(group.classes for group in groups)
        return Plan(
            names, points, order, parts, parameters, keeps, copies * sum(class_bytes), classes, first_stage
        )

    def _storable(self, cutter: Cutter, part: Parts, pieces: int, held: float) -> Parts:
        """A group in the pieces that the job asks for, or in more if its likelihoods would not fit a file."""
        designs = int(designs_in(part)[0])
        size = min(designs, MAX_BATCH) if cutter.cuts_designs and held > _BLOCK_BYTES else designs
        pieces = max(pieces, math.ceil(held * size / designs / _BLOCK_BYTES))
        part["memory_each"] += 4 * held / designs / pieces
        return cutter.divide(part, size, pieces)

    def _sampled_groups(self, points: Floats, members: Ints, cuts: dict[str, int]) -> list[_Group]:
        design, samples = self._design(points[_typical(members)]), self.job.information.samples
        if (size := tuple(points[members[0], -2:])) not in self.timings:
            self.timings[size] = timing.sampled_cost(self.job, design, self.patience * len(members))
        own = self.timings[size]
        fields = {"each": own.first_stage * own.samples / samples, "setup": own.setup, "overhead": _A_BLOCK}
        fields |= {"finest": samples, "memory": _WORKER_BYTES + _SAMPLING_BYTES}
        return [_Group(tile, fields, 0, samples / own.samples) for tile in self._tiles(points, members, cuts)]

    def _exact_groups(
        self, points: Floats, by_size: list[Ints], cuts: dict[str, int], copies: int
    ) -> tuple[list[_Group], bool]:
        """The groups, and whether their blocks keep likelihoods."""
        guesses = [self._guess(points, members) for members in by_size]
        self._check_limits(list(zip(by_size, guesses, strict=True)), _GUESS_TOO_HIGH)
        kept = sum(self._class_bytes(g.classes, members) for g, members in zip(guesses, by_size, strict=True))
        keeps, costs = bool(copies > 1 or kept <= KEEP_BYTES), []
        for members, guess in zip(by_size, guesses, strict=True):
            tiles = self._tiles(points, members, cuts)
            # Past a few thousand designs, neighbours are alike enough.
            if (
                guess.counting > 20 * guess.setup
                and 1 < len(members) <= 2000
                and not cuts.keys() & self.job.game.quantities
            ):
                tiles = self._by_layout(points, members)
            alike = next(tile for tile in tiles if _typical(members) in tile)
            measured = self._measured(
                points, alike[np.searchsorted(alike, _typical(members)) :], guess, keeps and copies == 1
            )
            scale = measured.divided(LANES) / guess.divided(LANES)
            for tile in tiles:
                is_other = tile is not alike and guess.counting > 20 * guess.setup and len(tiles) <= 16
                own = self._guess(points, tile).scaled(scale) if is_other else measured
                costs.append((tile, replace(own, setup=measured.setup, overhead=measured.overhead)))
        self._check_limits(costs, 1)
        return [_Group(members, _exact_fields(own), own.classes) for members, own in costs], keeps

    def _guess(self, points: Floats, members: Ints) -> cost.Cost:
        tables, most = (
            self.job.tables(self._design(points[_typical(members)])),
            self.job.limits.design_core_hours,
        )
        logarithms = len(tables) - 1 if self.job.information.criterion == "average" else 1
        return cost.estimate(tables, logarithms, 3600 * most)

    def _measured(self, points: Floats, neighbours: Ints, guess: cost.Cost, keeps: bool) -> cost.Cost:
        count = min(
            2 * LANES if guess.divided(1) > 1 else LANES,
            max(1, int(BATCH_BYTES / max(guess.bytes_a_design, 1))),
        )
        if (size := tuple(points[neighbours[0], -2:])) not in self.timings:
            designs = [self._design(point) for point in points[neighbours[:count]]]
            self.timings[size] = timing.exact_cost(self.job, designs, guess, keeps)
        return self.timings[size]

    def _check_limits(self, costs: list[tuple[Ints, cost.Cost]], margin: float) -> None:
        limits = self.job.limits
        a_design = max(own.divided(LANES) / LANES for _, own in costs) / 3600
        if a_design > margin * limits.design_core_hours:
            raise TooLarge.over_limit(
                f"each design would take about {a_design:,.3g} core-hours", "design_core_hours"
            )
        total = sum(len(m) * (own.setup + own.divided(MAX_BATCH) / MAX_BATCH) for m, own in costs) / 3600
        if total > margin * limits.job_core_hours:
            count = sum(len(members) for members, _ in costs)
            raise TooLarge.over_limit(
                f"{count:,} designs would take about {total:,.3g} core-hours", "job_core_hours"
            )

    def _class_bytes(self, classes: float, members: Ints) -> float:
        return float(8 * (len(self.job.models) + 2) * classes * len(members))

    def _design(self, point: Floats) -> dict[str, float]:
        return dict(zip(self.job.game.quantities, point.tolist(), strict=True))

    def _tiles(self, points: Floats, members: Ints, cuts: dict[str, int]) -> list[Ints]:
        """The batches that `[blocks]` asks for; or all together, if it cuts no design axis."""
        names = list(self.job.game.quantities)
        columns = [
            np.searchsorted(values, points[members, names.index(name)]) * cuts[name] // len(values)
            for name, values in self.job.designs.axes.items()
            if name in cuts
        ]
        return _grouped(members, np.column_stack(columns)) if columns else [members]

    def _by_layout(self, points: Floats, members: Ints) -> list[Ints]:
        """Designs whose classes can be counted together."""
        signatures = [lay_out(self.job.tables(self._design(point)))[0].signature for point in points[members]]
        return _grouped(members, np.array(signatures)[:, None])


def _exact_fields(own: cost.Cost) -> dict[str, float]:
    return {
        "shared": own.counting + (LANES - 1) / 2 * own.streaming,  # A vector of designs is seldom full.
        "each": own.integrals + own.streaming,
        "setup": own.setup,
        "overhead": own.overhead + _A_BLOCK,
        "finest": min(own.paths, 1e15),
        "memory": _WORKER_BYTES + min(800 << 20, own.classes * 50),
        "memory_each": min(own.bytes_a_design, BATCH_BYTES / LANES),
    }


def _check_count(blocks: int, parameters: dict[str, int]) -> None:
    if blocks > MAX_BLOCKS:
        remedy = "Remove the cuts along parameters" if parameters else "Cut fewer pieces"
        raise InputError(f"[blocks]: {blocks:,} blocks are past the limit of {MAX_BLOCKS:,}. {remedy}.")


def _typical(members: Ints) -> int:
    """One from inside the grid. The very middle often lies on a border, or on a tie."""
    return int(members[int(len(members) * 0.5339)])


def _grouped(members: Ints, keys: Ints) -> list[Ints]:
    """The members, gathered by their rows of `keys`."""
    group_of = distinct(keys)[1]
    return np.split(members[np.argsort(group_of, kind="stable")], np.bincount(group_of).cumsum()[:-1])
