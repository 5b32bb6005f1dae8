"""The shared store: a plan that only grows, and one immutable HDF5 file for each finished block."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from infosurf.blocks.parts import Parts
from infosurf.blocks.plan import Block, Plan
from infosurf.errors import InputError, RunError
from infosurf.files.arrays import Arrays, read_arrays, write_arrays
from infosurf.files.writing import create_folder_once

_PLAN = "plan.h5"


class Store:
    """Any number of processes may write at once: a block always holds the same, and appears whole.

    Parts that are added to the plan later stand in cut-0001/, cut-0002/ and so on. Of two drivers that
    add one at once, the first wins, and the other follows it.
    """

    def __init__(self, folder: Path, plan: Plan | None = None) -> None:
        """The store in `folder`. A `plan` is frozen there, unless another came first."""
        self.folder, self._cuts = folder.resolve(), 0
        if plan is not None:
            _freeze(folder, replace(plan, parts=_keyed(plan.parts)).to_arrays())
        self.plan = Plan.from_arrays(_frozen(folder))
        while self._next_cut.exists():
            self._follow()

    def extend(self, parts: Parts) -> None:
        """Add parts to the plan; or else those that another driver has added meanwhile."""
        _freeze(self._next_cut, {"parts": _keyed(parts), "after": self.plan.parts["key"][-1:]})
        self._follow()

    def path(self, index: int) -> Path:
        return path_of(self.folder, index)

    def find(self, index: int) -> Arrays | None:
        """A block, or None if it is unfinished or damaged."""
        return read_block(self.folder, index, self.plan.parts["key"][index // self.plan.copies])

    def read(self, index: int) -> Arrays:
        arrays = self.find(index)
        if arrays is None:
            raise RunError(f"{self.path(index)}: is missing or damaged. Run the same command again.")
        return arrays

    def finished(self) -> dict[int, float]:
        """The CPU seconds of each finished block. Every one is read and checked."""
        return {index: float(a["seconds"][0]) for index in self.present() if (a := self.find(index))}

    def present(self) -> Iterator[int]:
        """The blocks that have a file, sound or not."""
        numbers = (int(path.stem) for path in self.folder.glob("*.h5") if path.stem.isdecimal())
        return (index for index in sorted(numbers) if index < len(self.plan))

    @property
    def _next_cut(self) -> Path:
        return self.folder / f"cut-{self._cuts + 1:04d}"

    def _follow(self) -> None:
        arrays = _frozen(self._next_cut)
        if arrays["after"][0] != self.plan.parts["key"][-1]:
            raise InputError(f"{self._next_cut}: follows a cut that is gone. Delete it, and run again.")
        self.plan, self._cuts = self.plan.extended(arrays["parts"]), self._cuts + 1


def path_of(folder: Path, index: int) -> Path:
    return folder / f"{index:07d}.h5"


def read_block(folder: Path, index: int, key: int) -> Arrays | None:
    arrays = read_arrays(path_of(folder, index))
    return arrays if arrays and arrays["block"].tolist() == [key, index] else None


def write_block(folder: Path, block: Block, arrays: Arrays) -> None:
    write_arrays(path_of(folder, block.index), arrays | {"block": np.array([block.key, block.index])})


def _keyed(parts: Parts) -> Parts:
    parts = parts.copy()
    parts["key"] = uuid.uuid4().int >> 65
    return parts


def _freeze(folder: Path, arrays: Arrays) -> None:
    create_folder_once(folder, lambda aside: write_arrays(aside / _PLAN, arrays))


def _frozen(folder: Path) -> Arrays:
    arrays = read_arrays(folder / _PLAN)
    if arrays is None:
        raise InputError(f"{folder / _PLAN}: is missing or damaged. Delete its folder, and run again.")
    return arrays
