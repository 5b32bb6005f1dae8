"""Cutting parts finer: few enough that little work is repeated, many enough that no worker waits."""

import math
from dataclasses import dataclass, replace

import numpy as np

from infosurf.blocks.parts import Parts, designs_in, longest_first, memory_of, seconds_of
from infosurf.errors import InputError
from infosurf.information.kernels.vectors import LANES
from infosurf.job.job import Job
from infosurf.study.axes import Ints

MAX_BATCH = 96
MAX_BLOCKS = 2_000_000
_PLENTY_OF_BLOCKS = 200_000
_SHORTEST, _LONGEST = 0.3, 30.0
_SHORTEST_SAMPLING = 1.0
_WORTH_PIECES = 5.0
"""Exact work of fewer seconds in all is parted only by design, since pieces repeat each other's integrals."""
_BLOCKS_A_WORKER = 6
_SURPRISE = 2.0
"""Blocks take up to this many times their forecast."""


@dataclass(frozen=True)
class Workers:
    """How many there are, and the seconds and bytes that each has for one block."""

    count: int
    longest: float = math.inf
    memory: float = math.inf


@dataclass(frozen=True)
class Cutter:
    """Cuts one plan's parts. `copies` and `first_stage` are the plan's.

    `pace` is the time that blocks really take, as a multiple of their forecast.
    """

    job: Job
    workers: Workers
    copies: int = 1
    first_stage: float = 1
    pace: float = 1
    cuts_designs: bool = True
    cuts_pieces: bool = True

    def for_workers(self, parts: Parts) -> Parts:
        """The parts, longest first, each replaced by finer ones where the run then ends sooner.

        A block should last no longer than a usual one, nor than the others need for the work after it.
        So the last blocks are the shortest, and the workers end together.
        """
        count, total = self.workers.count, self.copies * seconds_of(parts).sum()
        usual = np.clip(total / (_BLOCKS_A_WORKER * count), _SHORTEST / self.pace, _LONGEST / self.pace)
        usual = min(max(usual, total / _PLENTY_OF_BLOCKS), self.workers.longest / self.pace / _SURPRISE**2)
        if total / usual > MAX_BLOCKS:
            raise InputError(
                f"it would take {total / usual:,.0f} blocks, and the limit is {MAX_BLOCKS:,}. "
                "Give the workers more walltime, or use fewer designs."
            )
        ending, cutter = min(total / count, _SURPRISE * usual), self
        is_short = total * self.pace < min(_WORTH_PIECES, self.workers.longest / _SURPRISE**2)
        if is_short and self.job.information.method == "exact":
            cutter = replace(self, cuts_pieces=False)
        parts = cutter._within(parts, np.full(len(parts), usual), ending)
        if count == 1:
            return parts
        seconds = self.copies * seconds_of(parts)
        after = (seconds.sum() - seconds.cumsum()) / count
        return cutter._within(parts, np.clip(after / _SURPRISE, _SHORTEST / self.pace / 2, usual), ending)

    def smaller(self, part: Parts) -> Parts | None:
        """A part that was too big for a worker, in up to four; None if that could not help."""
        designs = int(designs_in(part)[0])
        pieces = min(4, self._most_pieces(part, 1))
        if designs > 1:
            return self.divide(part, math.ceil(designs / 4), 1)
        return self.divide(part, 1, pieces) if pieces > 1 else None

    def divide(self, part: Parts, size: int, pieces: int) -> Parts:
        """One part as nearly equal batches of at most `size` designs, each in so many pieces."""
        bounds = part["first"] + _bounds(int(designs_in(part)[0]), size)
        children = np.repeat(part, (len(bounds) - 1) * pieces)
        children["first"], children["last"] = np.repeat(bounds[:-1], pieces), np.repeat(bounds[1:], pieces)
        children["k"] = children["k"] * pieces + np.arange(len(children)) % pieces
        children["of"] *= pieces
        children["shared"] /= pieces
        children["each"] /= pieces
        return self._staged(children) if pieces > 1 and self._takes_all_stages(part) else children

    def _staged(self, parts: Parts) -> Parts:
        """Only the first stage of sampling can be cut now. The others follow once its error is known."""
        parts["stop"] = self.job.information.samples
        parts["each"] *= self.first_stage
        return parts

    def _within(self, parts: Parts, allowed: np.ndarray, ending: float) -> Parts:
        fits = (seconds_of(parts) <= allowed) & (memory_of(parts) <= self.workers.memory)
        fits &= designs_in(parts) <= self._most_designs
        cut = [self._best(parts[at : at + 1], allowed[at], ending) for at in np.flatnonzero(~fits)]
        return longest_first(np.concatenate([parts[fits], *cut]))

    def _best(self, part: Parts, allowed: float, ending: float) -> Parts:
        """The cut that costs least: its repeated work as a share of `ending`, and its blocks' excess time."""
        (own,), designs = part, int(designs_in(part)[0])
        options = []
        for size in self._sizes(part):
            batches = len(_bounds(designs, size)) - 1 if designs < 1000 else math.ceil(designs / size)
            divided = own["shared"] + designs / batches * own["each"]
            repeated = own["overhead"] + designs / batches * own["setup"]
            enough = math.ceil(divided / max(allowed - repeated, repeated / 4))
            counts = np.unique(
                np.geomspace(1, max(1, min(enough, self._most_pieces(part, size))), 24).round()
            )
            seconds = divided / counts + repeated
            costs = batches * counts * seconds / seconds_of(own) * ending
            costs += _SURPRISE * np.maximum(seconds - allowed, 0)
            options.append((costs.min(), -size, int(counts[costs.argmin()])))
        _, size, pieces = min(options)
        if pieces > 1 and self._takes_all_stages(part):
            staged = self._staged(self.divide(part, -size, 1))
            return self._within(staged, np.full(len(staged), allowed), ending)
        return self.divide(part, -size, pieces)

    def _sizes(self, part: Parts) -> list[int]:
        """The numbers of designs a block that are worth trying."""
        (own,), designs = part, int(designs_in(part)[0])
        if not self.cuts_designs:
            return [designs]
        most = min(designs, self._most_designs)
        if own["memory"] < self.workers.memory < memory_of(own):
            most = min(most, max(1, int((self.workers.memory - own["memory"]) / max(own["memory_each"], 1))))
        sizes = {*np.geomspace(1, most, 24).round().astype(int).tolist()}
        return sorted({size if size < LANES or size == most else size // LANES * LANES for size in sizes})

    def _most_pieces(self, part: Parts, size: int) -> int:
        (own,), method = part, self.job.information.method
        if method == "histogram" or not self.cuts_pieces:
            return 1
        if method != "exact" and size > 1 and self.cuts_designs:
            return 1  # Samples share work and designs share none, so designs are parted first.
        shortest = _SHORTEST / 2 if method == "exact" else _SHORTEST_SAMPLING
        worthwhile = self.pace * (own["shared"] + size * own["each"]) / shortest
        return max(1, int(min(own["finest"] // own["of"], worthwhile)))

    def _takes_all_stages(self, part: Parts) -> bool:
        return self.job.information.method == "monte_carlo" and not part["stop"][0]

    @property
    def _most_designs(self) -> float:
        return MAX_BATCH if self.job.information.method == "exact" and self.cuts_designs else math.inf


def _bounds(designs: int, size: int) -> Ints:
    """The ends of nearly equal batches of at most `size`, in whole vectors of designs where they can be."""
    unit = LANES if LANES <= size < designs else 1
    units = math.ceil(designs / unit)
    batches = math.ceil(units / (size // unit))
    return np.minimum(np.arange(batches + 1) * units // batches * unit, designs)
