"""`status`: how far a grid has come."""

from dataclasses import dataclass

import numpy as np

from infosurf.blocks.store import Store
from infosurf.execution.completion import measured_pace
from infosurf.execution.pace import seconds_left_in
from infosurf.files.results import ResultsFolder, Where


@dataclass(frozen=True)
class Status:
    """`missing` lists the unfinished blocks, `damaged` among them.

    `seconds_left` is CPU time, and `wall_seconds_left` what a running driver expects, if there is one.
    """

    blocks: int
    missing: list[int]
    damaged: list[int]
    designs: int
    unfinished_designs: int
    seconds_left: float
    wall_seconds_left: float | None = None

    def __str__(self) -> str:
        if not self.blocks:
            return "no block has been planned yet."
        text = f"{self.blocks - len(self.missing):,} of {self.blocks:,} blocks are finished."
        if self.missing:
            listed = ", ".join(map(str, self.missing[:8])) + (", ..." if len(self.missing) > 8 else "")
            text += (
                f" Missing: {listed}; they affect {self.unfinished_designs:,} of {self.designs:,} designs."
            )
        return text + (f" {len(self.damaged)} of them are on disk but damaged." if self.damaged else "")


def status(folder: Where) -> Status:
    """How far the run in a folder has come. Every finished block is checked."""
    results = ResultsFolder(folder, "grid")
    results.record()
    if not (results.store / "blocks").exists():
        return Status(0, [], [], 0, 0, 0.0)
    store = Store(results.store / "blocks")
    present = set(store.present())  # Listed first, so that a block which lands meanwhile is not "damaged".
    plan, finished = store.plan, store.finished()
    standing = plan.standing(finished)
    missing = [index for index in plan.blocks_of(standing.missing).ravel().tolist() if index not in finished]
    unfinished = np.zeros(len(plan.points), bool)
    for part in standing.missing:
        unfinished[plan.members(part)] = True
    return Status(
        blocks=plan.copies * (len(standing.finished) + len(standing.missing)),
        missing=missing,
        damaged=[index for index in missing if index in present],
        designs=len(plan.points),
        unfinished_designs=int(unfinished.sum()),
        seconds_left=measured_pace(plan, finished) * plan.seconds(standing.missing),
        wall_seconds_left=seconds_left_in(store.folder) if missing else None,
    )
