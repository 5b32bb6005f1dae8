"""What a study's own code returned at each design for which a folder keeps finished work."""

import math
import time
import uuid
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from infosurf.errors import InputError
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.files.results import ResultsFolder
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats, describe

_WORTH_WORKERS = 10.0
_TASK_SECONDS = 2.0
Point = tuple[float, ...]


class Ledger:
    """Opening it probes every recorded design again, and refuses a game or model that has changed.

    Designs are added before any work at them is stored. Built-in games and models need no record.
    """

    def __init__(self, job: Job, folder: ResultsFolder, pool: Pool) -> None:
        self.job, self.folder, self.pool = job, folder, pool
        self._names, self._files = sorted(job.quantities), folder.store / "probes"
        kept = [arrays for file in sorted(self._files.glob("*.h5")) if (arrays := read_arrays(file))]
        points = [tuple(point) for arrays in kept for point in arrays["designs"].tolist()]
        self._known = set(points)
        before = (probes for arrays in kept for probes in arrays["probes"])
        for point, old, new in zip(points, before, self._probes(points), strict=True):
            if changed := job.changed(old, new):
                design = dict(zip(self._names, point, strict=True))
                raise self.refusal(f"{changed} has changed, at {describe(design)}")

    def refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.folder.path}: holds the results of another job: {cause}. Undo the change to its code or "
            "to the data that it reads, or use another folder. A model must not draw random numbers."
        )

    def lacks(self, designs: Iterable[Design]) -> list[Point]:
        """The designs that have no record. Work that is stored at them comes from format 1."""
        if not self.job.fingerprints:
            return []
        points = dict.fromkeys(tuple(float(design[name]) for name in self._names) for design in designs)
        return [point for point in points if point not in self._known]

    def add(self, designs: Iterable[Design]) -> None:
        if points := self.lacks(designs):
            arrays = {"designs": np.array(points), "probes": np.array(self._probes(points))}
            self._files.mkdir(exist_ok=True)
            write_arrays(self._files / f"{uuid.uuid4().hex}.h5", arrays)
            self._known.update(points)

    def _probes(self, points: Sequence[Point]) -> list[Floats]:
        work, started = partial(_probe, self.job, self._names), time.thread_time()
        first = work(points[:3])
        each, rest = (time.thread_time() - started) / 3, points[3:]
        if each * len(rest) < _WORTH_WORKERS:
            return first + work(rest)
        size = math.ceil(_TASK_SECONDS / each)
        parts = [rest[start : start + size] for start in range(0, len(rest), size)]
        found = self.pool.map(work, parts, each * len(rest), "probes")
        return first + [probes for part in found for probes in part]


def _probe(job: Job, names: Sequence[str], points: Sequence[Point]) -> list[Floats]:
    return [job.probe(dict(zip(names, point, strict=True))) for point in points]
