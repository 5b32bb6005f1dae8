"""A plan: which designs, pieces and parameter points each block holds."""

import json
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from infosurf.blocks.parts import NO_PARENT, Parts, designs_in, memory_of, new_parts, seconds_of
from infosurf.files.arrays import Arrays
from infosurf.information.pieces import Piece
from infosurf.study.axes import Floats, Ints, describe

FILE_BYTES = 8192


@dataclass(frozen=True)
class Block:
    """`parameters` has a piece (k, of n) of some axes. A block that `keeps` stores likelihoods, not sums.

    `piece` is of the classes of datasets, or of the samples of one `stage`. With no stage, a sampled
    block takes all the samples that it needs.
    """

    index: int
    key: int
    designs: tuple[dict[str, float], ...]
    piece: Piece
    stage: range
    parameters: dict[str, tuple[int, int]]
    keeps: bool

    def __str__(self) -> str:
        others = f" and {len(self.designs) - 1} more designs" if len(self.designs) > 1 else ""
        return f"block {self.index} ({describe(self.designs[0])}{others})"


class Forecast(NamedTuple):
    """Estimates: core-seconds in all and for the longest block, bytes, and classes of datasets a design."""

    seconds: float
    longest: float
    memory: float
    disk: float
    classes: float


class Standing(NamedTuple):
    """The parts that make up the whole job, as it is cut now: those that are finished, and the others."""

    finished: Ints
    missing: Ints


@dataclass(frozen=True, eq=False)
class Plan:
    """`points` holds the designs, whose entries are `names`. `parts` are slices of their `order`.

    A part has a block for each combination of the `parameters` pieces, and blocks are numbered part by
    part. Parts are only ever added: one that is cut again stays, and its children follow it.
    `first_stage` is the share of its samples that Monte Carlo is expected to take in its first stage.
    `why_sampled` says why a job that left its `method` open is not exact, and `slower` why a
    learning model is not compiled.
    """

    names: tuple[str, ...]
    points: Floats
    order: Ints
    parts: Parts
    parameters: dict[str, int]
    keeps: bool
    kept_bytes: float = 0
    classes: float = 0
    first_stage: float = 1
    method: str = ""
    why_sampled: str = ""
    slower: dict[str, str] = field(default_factory=dict)

    @property
    def copies(self) -> int:
        """The number of blocks in a part."""
        return math.prod(self.parameters.values())

    def __len__(self) -> int:
        return len(self.parts) * self.copies

    def design(self, at: int) -> dict[str, float]:
        return dict(zip(self.names, self.points[at].tolist(), strict=True))

    def designs(self) -> Iterator[dict[str, float]]:
        return map(self.design, range(len(self.points)))

    def members(self, part: int) -> Ints:
        return self.order[self.parts["first"][part] : self.parts["last"][part]]

    def blocks_of(self, parts: Ints) -> Ints:
        """Shape (parts, parameter pieces)."""
        return parts[:, None] * self.copies + np.arange(self.copies)

    def __getitem__(self, index: int) -> Block:
        if not 0 <= index < len(self):
            raise IndexError(index)
        number, copy = divmod(int(index), self.copies)
        part = dict(zip(self.parts.dtype.names or (), self.parts[number].item(), strict=True))
        cuts = map(int, np.unravel_index(copy, (1, *self.parameters.values()))[1:])
        return Block(
            index=int(index),
            key=part["key"],
            designs=tuple(map(self.design, self.members(number).tolist())),
            piece=Piece(part["k"], part["of"], (part["within_k"], part["within_of"])),
            stage=range(part["start"], part["stop"]),
            parameters={name: (k, n) for (name, n), k in zip(self.parameters.items(), cuts, strict=True)},
            keeps=self.keeps,
        )

    def extended(self, parts: Parts) -> "Plan":
        return replace(self, parts=np.concatenate([self.parts, parts]))

    def standing(self, blocks: Collection[int]) -> Standing:
        """Given the finished blocks. A part that was finished despite a cut counts, not its children."""
        counts = np.bincount(np.fromiter(blocks, int) // self.copies, minlength=len(self.parts))
        finished, parent = counts == self.copies, self.parts["parent"]
        needless, ancestor = np.zeros(len(parent), bool), parent
        while (has_one := ancestor != NO_PARENT).any():
            needless |= has_one & finished[ancestor]
            ancestor = np.where(has_one, parent[ancestor], NO_PARENT)
        is_cut = np.isin(np.arange(len(parent)), parent)
        return Standing(np.flatnonzero(finished & ~needless), np.flatnonzero(~(finished | needless | is_cut)))

    def seconds(self, parts: Ints) -> float:
        """The forecast for some parts, with the stages of sampling that are expected to follow them."""
        own = self.parts[parts]
        staged = own[(own["start"] == 0) & (own["stop"] > 0)]
        later = (designs_in(staged) * staged["each"]).sum() * (1 / self.first_stage - 1)
        return float(self.copies * seconds_of(own).sum() + later)

    @property
    def forecast(self) -> Forecast:
        parts = self.standing(()).missing
        own, disk = self.parts[parts], len(parts) * self.copies * FILE_BYTES + self.kept_bytes
        return Forecast(self.seconds(parts), seconds_of(own).max(), memory_of(own).max(), disk, self.classes)

    @property
    def starts(self) -> Ints:
        """Where each batch of designs begins in `order`, and where the last one ends."""
        return np.append(np.unique(self.parts["first"]), len(self.order))

    def wall_seconds(self, workers: int) -> float:
        """The time to compute all blocks once the workers are up, if the shortest come last."""
        last = np.sort(seconds_of(self.parts))[:workers].max()
        return max(self.forecast.seconds / workers + last * (1 - 1 / workers) / 2, self.forecast.longest)

    def to_arrays(self) -> Arrays:
        arrays = {"points": self.points, "order": self.order, "parts": self.parts}
        text = json.dumps({name: value for name, value in vars(self).items() if name not in arrays})
        return arrays | {"json": np.frombuffer(text.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Plan":
        rest = json.loads(arrays["json"].tobytes())
        forecast = rest.pop("forecast", None)
        parts = arrays["parts"] if "parts" in arrays else _parts_of_format_1(arrays, forecast, rest)
        return cls(
            **rest | {"names": tuple(rest["names"])},
            points=arrays["points"],
            order=arrays["order"],
            parts=parts,
        )


def _parts_of_format_1(arrays: Arrays, forecast: dict[str, float], rest: dict) -> Parts:
    """Format 1 lists each batch's start and number of pieces, with one forecast for all."""
    pieces, starts = arrays["pieces"], arrays["starts"]
    batch = np.repeat(np.arange(len(pieces)), pieces)
    designs = np.diff(starts)[batch]
    seconds = forecast["seconds"] / (len(batch) * math.prod(rest["parameters"].values()))
    setup = np.minimum(0.02, seconds / designs / 2)
    divided = seconds - designs * setup
    shared = divided / 4 if forecast["classes"] else 0
    return new_parts(
        len(batch),
        first=starts[batch],
        last=starts[batch + 1],
        within_k=np.arange(len(batch)) - (pieces.cumsum() - pieces)[batch],
        within_of=pieces[batch],
        finest=1000,
        key=arrays["key"][0],
        shared=shared,
        each=(divided - shared) / designs,
        setup=setup,
        memory=forecast["memory"],
    )
