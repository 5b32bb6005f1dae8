"""Which designs can share a block, and what each such group of them costs."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from infosurf.blocks import timing
from infosurf.blocks.compute import BATCH_BYTES
from infosurf.blocks.cutting import MAX_BATCH
from infosurf.information.exact.automaton import Shelf
from infosurf.information.exact.cost import Cost, estimate
from infosurf.information.exact.layout import lay_out
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.kernels.keys import distinct
from infosurf.information.kernels.vectors import LANES
from infosurf.job.job import Job
from infosurf.study.axes import Floats, Ints
from infosurf.study.protocol import SIZES

Timings = dict[tuple[float, ...], Any]
"""What has been timed so far, by size."""

_WORKER_BYTES, _SAMPLING_BYTES, _COUNTING_BYTES = 350 << 20, 500 << 20, 800 << 20
_A_BLOCK = 0.005
"""The core-seconds that a worker spends on taking a block and storing it."""
_GUESS_TOO_HIGH = 8
"""A guess that is over a limit by this factor is refused without timing anything."""
_MOST_LAID_OUT, _MOST_GUESSES = 2000, 16
_LINES_TRIED, _ON_A_LINE = 3, 4


class Group(NamedTuple):
    """`fields` are those of a part that holds all the `members`. Their likelihoods would take `bytes`."""

    members: Ints
    fields: dict[str, float]
    classes: float = 0
    bytes: float = 0
    first_stage: float = 1


@dataclass(frozen=True)
class Grouper:
    """`points` are complete designs, and `cuts` is a `[blocks]` table."""

    job: Job
    points: Floats
    cuts: dict[str, int]
    timings: Timings

    def sampled(self, patience: float) -> list[Group]:
        """`patience` is the share of the work that may go on timing it."""
        groups, samples = [], self.job.information.samples
        for members in self._by_size():
            if (size := self._size(members)) not in self.timings:
                design = self._design(_typical(members))
                self.timings[size] = timing.sampled_cost(self.job, design, patience * len(members))
            cost = self.timings[size]
            fields = {
                "each": cost.first_stage * cost.samples / samples,
                "setup": cost.setup,
                "overhead": _A_BLOCK,
                "finest": samples,
                "memory": _WORKER_BYTES + _SAMPLING_BYTES,
            }
            groups += [
                Group(tile, fields, first_stage=samples / cost.samples) for tile in self._tiles(members)
            ]
        return groups

    def exact(self, keep_bytes: float) -> tuple[list[Group], bool]:
        """The groups, and whether their likelihoods take no more than `keep_bytes`."""
        guesses = [(members, self._guess(members)) for members in self._by_size()]
        self._check_limits(guesses, _GUESS_TOO_HIGH)
        few = sum(self._bytes(*guess) for guess in guesses) <= keep_bytes
        costs = [cost for members, guess in guesses for cost in self._costs(members, guess, streams=not few)]
        self._check_limits(costs, 1)
        return [Group(own, _fields(cost), cost.classes, self._bytes(own, cost)) for own, cost in costs], few

    def _costs(self, members: Ints, guess: Cost, streams: bool) -> list[tuple[Ints, Cost]]:
        """Of the groups of one size. The typical design's is timed, and the others' are scaled from it."""
        tiles, typical = self._tiles(members), _typical(members)
        counting_matters = guess.counting > 20 * guess.setup
        if counting_matters and len(members) > 1 and len(tiles) == 1:
            tiles = self._by_layout(members)
        alike = next(tile for tile in tiles if typical in tile)
        if (size := self._size(members)) not in self.timings:
            count = min(8 if guess.divided(1) > 1 else 4, BATCH_BYTES // max(guess.bytes_a_design, 1))
            neighbours = alike[alike >= typical][: max(1, int(count))]
            self.timings[size] = timing.exact_cost(self.job, [*map(self._design, neighbours)], guess, streams)
        timed = self.timings[size]
        # A guess at rich memories, whose integrals outweigh the stream, takes seconds itself.
        if not counting_matters or len(tiles) > _MOST_GUESSES or guess.integrals > guess.streaming:
            return [(tile, timed) for tile in tiles]
        scale = timed.divided(LANES) / guess.divided(LANES)
        repeated = {"setup": timed.setup, "overhead": timed.overhead}
        return [
            (tile, timed if tile is alike else replace(self._guess(tile).scaled(scale), **repeated))
            for tile in tiles
        ]

    def _by_layout(self, members: Ints) -> list[Ints]:
        """Those that seem to have the same classes. A mistake only makes their block count them twice.

        An axis is taken not to matter unless it does between some designs that differ in it alone.
        """
        shelf, rng, points = Shelf(), np.random.default_rng(0), self.points[members]

        @cache
        def signature(at: int) -> int:
            return next(lay_out(self.job.compared(self._design(members[at])), shelf))[1].signature

        def matters(axis: int) -> bool:
            lines = _grouped(np.arange(len(points)), np.delete(points, axis, axis=1).copy().view(np.int64))
            tried = (lines[at] for at in rng.permutation(len(lines))[:_LINES_TRIED])
            spread = (line[np.linspace(0, len(line) - 1, _ON_A_LINE).astype(int)] for line in tried)
            is_grid = 2 * len(lines) <= len(points)
            return not is_grid or any(signature(at) != signature(own[0]) for own in spread for at in own)

        axes = [axis for axis in range(points.shape[1]) if np.ptp(points[:, axis]) and matters(axis)]
        alike = _grouped(np.arange(len(points)), np.ascontiguousarray(points[:, axes]).view(np.int64))
        if len(alike) > _MOST_LAID_OUT:  # Among so many, neighbours are alike enough.
            return [members]
        signatures = np.zeros((len(points), 1), np.int64)
        for own in alike:
            signatures[own] = signature(_typical(own))
        return _grouped(members, signatures)

    def _guess(self, members: Ints) -> Cost:
        compared = self.job.compared(self._design(_typical(members)))
        logarithms = len(compared) - 1 if self.job.information.criterion == "average" else 1
        return estimate(compared, logarithms, 3600 * self.job.limits.design_core_hours)

    def _check_limits(self, costs: list[tuple[Ints, Cost]], margin: float) -> None:
        a_design = max(cost.divided(LANES) / LANES for _, cost in costs)
        in_all = sum(len(own) * (cost.setup + cost.divided(MAX_BATCH) / MAX_BATCH) for own, cost in costs)
        for subject, seconds, key in (
            ("each design", a_design, "design_core_hours"),
            (f"{len(self.points):,} designs", in_all, "job_core_hours"),
        ):
            if (hours := seconds / 3600) > margin * getattr(self.job.limits, key):
                figure = f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}"
                raise TooLarge.because(f"{subject} would take about {figure} core-hours", key)

    def _bytes(self, members: Ints, cost: Cost) -> float:
        return float(8 * (len(self.job.models) + 2) * cost.classes * len(members))

    @cached_property
    def _sizes(self) -> Floats:
        """The entries of each design that decide how large its sessions are, and so its cost."""
        job = self.job
        shaping = {*SIZES, *(role.players for role in job.game.cast), *job.game.script.shaping}
        names = [
            name for name, own in job.quantities.items() if name in shaping and (own.whole or name in SIZES)
        ]
        return self.points[:, [list(job.quantities).index(name) for name in names]]

    def _by_size(self) -> list[Ints]:
        return _grouped(np.arange(len(self.points)), np.ascontiguousarray(self._sizes, float).view(np.int64))

    def _size(self, members: Ints) -> tuple[float, ...]:
        return tuple(self._sizes[members[0]])

    def _design(self, at: int) -> dict[str, float]:
        return dict(zip(self.job.quantities, self.points[at].tolist(), strict=True))

    def _tiles(self, members: Ints) -> list[Ints]:
        """The batches that `cuts` ask for; or all together, if they cut no design axis."""
        names = list(self.job.quantities)
        columns = [
            np.searchsorted(values, self.points[members, names.index(name)]) * self.cuts[name] // len(values)
            for name, values in self.job.designs.axes.items()
            if name in self.cuts
        ]
        return _grouped(members, np.column_stack(columns)) if columns else [members]


def _fields(cost: Cost) -> dict[str, float]:
    return {
        "shared": cost.counting + (LANES - 1) / 2 * cost.streaming,  # A vector of designs is seldom full.
        "each": cost.integrals + cost.streaming,
        "setup": cost.setup,
        "overhead": cost.overhead + _A_BLOCK,
        "finest": min(cost.paths, 1e15),
        "memory": _WORKER_BYTES + min(_COUNTING_BYTES, cost.classes * 50),
        "memory_each": min(cost.bytes_a_design, BATCH_BYTES / LANES),
    }


def _typical(members: Ints) -> int:
    """One from inside the grid. The very middle often lies on a border, or on a tie."""
    return int(members[int(len(members) * 0.5339)])


def _grouped(members: Ints, keys: Ints) -> list[Ints]:
    """The members, gathered by their rows of `keys`."""
    group_of = distinct(keys)[1]
    return np.split(members[np.argsort(group_of, kind="stable")], np.bincount(group_of).cumsum()[:-1])
