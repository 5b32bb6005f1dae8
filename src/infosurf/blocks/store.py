"""The shared store: a frozen plan, and one immutable HDF5 file for each finished block."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from infosurf.blocks.plan import Plan
from infosurf.errors import InputError, RunError
from infosurf.files.arrays import Arrays, read_arrays, write_arrays
from infosurf.files.writing import create_folder_once

_PLAN = "plan.h5"


@dataclass(frozen=True)
class Store:
    """Any number of processes may write at once: a block always holds the same, and appears whole.

    `key` belongs to the plan and is stamped on its blocks, so that no other plan's can pass for them.
    """

    folder: Path
    key: int

    @classmethod
    def open(cls, folder: Path, plan: Plan | None = None) -> tuple["Store", Plan]:
        """The store in `folder` and its plan. A `plan` is frozen there, unless another came first."""
        if plan is not None:
            fresh = plan.to_arrays() | {"key": np.array([uuid.uuid4().int >> 65])}
            create_folder_once(folder, lambda aside: write_arrays(aside / _PLAN, fresh))
        arrays = read_arrays(folder / _PLAN)
        if arrays is None:
            raise InputError(f"{folder / _PLAN}: is missing or damaged. Delete its folder, and run again.")
        return cls(folder.resolve(), int(arrays.pop("key")[0])), Plan.from_arrays(arrays)

    def path(self, index: int) -> Path:
        return self.folder / f"{index:07d}.h5"

    def write(self, index: int, arrays: Arrays) -> None:
        write_arrays(self.path(index), arrays | {"block": np.array([self.key, index])})

    def find(self, index: int) -> Arrays | None:
        """A block, or None if it is unfinished or damaged."""
        arrays = read_arrays(self.path(index))
        return arrays if arrays and arrays["block"].tolist() == [self.key, index] else None

    def read(self, index: int) -> Arrays:
        arrays = self.find(index)
        if arrays is None:
            raise RunError(f"{self.path(index)}: is missing or damaged. Run the same command again.")
        return arrays

    def missing(self, plan: Plan) -> list[int]:
        """The blocks that are still to be computed. Every finished one is read and checked."""
        present = {path.name for path in self.folder.iterdir()}
        return [i for i in range(len(plan)) if self.path(i).name not in present or self.find(i) is None]
