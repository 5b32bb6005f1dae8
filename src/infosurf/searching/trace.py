"""The record of a search, whatever its algorithm."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from infosurf.blocks.reduction import Values
from infosurf.files.arrays import Arrays
from infosurf.study.axes import Floats, Ints

Objective = Callable[[Floats, int], tuple[Floats, Values]]
"""Evaluates points as batch number n, on fresh samples. It returns which ones it evaluated, since a resumed
search answers with the batch that it had stored."""


@dataclass(frozen=True, eq=False)
class Trace:
    """One entry an evaluation. `recommended` is the design that stood as best once its batch was in."""

    batch: Ints
    points: Floats
    information: Floats
    standard_error: Floats
    seconds: Floats
    recommended: Floats

    def __len__(self) -> int:
        return len(self.batch)

    @classmethod
    def of_batch(
        cls, number: int, points: Floats, values: Values, best: Floats, thinking: float = 0
    ) -> "Trace":
        """`thinking` is the CPU time that the algorithm itself took."""
        count = len(points)
        measured = values.information, values.standard_error, values.seconds + thinking / count
        return cls(np.full(count, number), points, *measured, np.tile(best, (count, 1)))

    @classmethod
    def joined(cls, parts: Sequence["Trace"]) -> "Trace":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def arrays(self) -> Arrays:
        return dict(vars(self))
