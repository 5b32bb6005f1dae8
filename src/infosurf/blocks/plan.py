"""A plan: which designs, classes of datasets and parameter points each block holds."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from infosurf.files.arrays import Arrays
from infosurf.study.axes import Floats, describe
from infosurf.study.game import Ints


@dataclass(frozen=True)
class Block:
    """Pieces are (k, of n). A block that `keeps` stores likelihoods; any other, sums over its classes."""

    index: int
    designs: tuple[dict[str, float], ...]
    datasets: tuple[int, int]
    parameters: dict[str, tuple[int, int]]
    keeps: bool

    def __str__(self) -> str:
        others = f" and {len(self.designs) - 1} more designs" * (len(self.designs) > 1)
        return f"block {self.index} ({describe(self.designs[0])}{others})"


@dataclass(frozen=True)
class Forecast:
    """Estimates: core-seconds in all and for the longest block, and bytes."""

    seconds: float
    longest: float
    memory: float
    disk: float
    classes: float = 0


@dataclass(frozen=True, eq=False)
class Plan:
    """Batch b holds the designs points[order[starts[b]:starts[b + 1]]], whose entries are `names`.

    Its blocks are every combination of its `pieces[b]` of the datasets with the `parameters` pieces.
    """

    names: tuple[str, ...]
    points: Floats
    order: Ints
    starts: Ints
    pieces: Ints
    parameters: dict[str, int]
    keeps: bool
    forecast: Forecast

    @property
    def cuts(self) -> int:
        """The number of pieces of the parameter grid."""
        return math.prod(self.parameters.values())

    @cached_property
    def _firsts(self) -> Ints:
        return np.append(0, self.pieces.cumsum()) * self.cuts

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def designs(self) -> Iterator[dict[str, float]]:
        return (dict(zip(self.names, point.tolist(), strict=True)) for point in self.points)

    def members(self, batch: int) -> Ints:
        return self.order[self.starts[batch] : self.starts[batch + 1]]

    def blocks_of(self, batch: int) -> Ints:
        """Shape (dataset pieces, parameter pieces)."""
        return np.arange(self._firsts[batch], self._firsts[batch + 1]).reshape(-1, self.cuts)

    def batch_of(self, index: int) -> int:
        return int(np.searchsorted(self._firsts, index, side="right")) - 1

    def __getitem__(self, index: int) -> Block:
        if not 0 <= index < len(self):
            raise IndexError(index)
        batch = self.batch_of(index)
        count = int(self.pieces[batch])
        piece, *cuts = map(
            int, np.unravel_index(index - self._firsts[batch], (count, *self.parameters.values()))
        )
        designs = tuple(
            dict(zip(self.names, p, strict=True)) for p in self.points[self.members(batch)].tolist()
        )
        parameters = {name: (k, n) for (name, n), k in zip(self.parameters.items(), cuts, strict=True)}
        return Block(index, designs, (piece, count), parameters, self.keeps)

    def wall_seconds(self, workers: int) -> float:
        """The time to compute all blocks once the workers are up, the last block running on alone."""
        busy = min(workers, len(self))
        return self.forecast.seconds / busy + self.forecast.longest * (1 - 1 / busy) / 2

    def to_arrays(self) -> Arrays:
        rest = {"names": self.names, "parameters": self.parameters, "keeps": self.keeps}
        text = json.dumps(rest | {"forecast": asdict(self.forecast)})
        arrays: dict[str, Any] = {
            name: getattr(self, name) for name in ("points", "order", "starts", "pieces")
        }
        return arrays | {"json": np.frombuffer(text.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Plan":
        rest = json.loads(arrays["json"].tobytes())
        rest |= {"names": tuple(rest["names"]), "forecast": Forecast(**rest["forecast"])}
        return cls(**rest | {name: array for name, array in arrays.items() if name != "json"})
