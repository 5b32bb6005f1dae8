"""Exact values: those of a finished grid, and others computed as they are needed."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from infosurf.errors import InputError
from infosurf.execution.evaluation import evaluate
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.files.results import ResultsFolder, Where
from infosurf.job.job import JobLike
from infosurf.job.stored import stored_job
from infosurf.study.axes import Floats, Grid
from infosurf.surface.dataset import load_surface


class Truth:
    """Points are lines of values along the axes of the grid's job."""

    def __init__(self, folder: Where, job: JobLike | None) -> None:
        original = stored_job(ResultsFolder(folder, "grid"), job)
        self.surface = load_surface(folder)
        scored = json.loads(self.surface.attrs["resolved_job"])  # `reduce` may have scored it anew.
        self.job = original.with_information(scored["model_priors"], **scored["information"])
        self.values = self.surface["information"].values.ravel()
        if self.job.information.method != "exact" or not np.isfinite(self.values).all():
            raise InputError(
                f'{folder}: regret needs a finite surface made with method = "exact". Use such a grid.'
            )
        self._known: dict[tuple[float, ...], float] = {}
        self._learn(self.job.designs.points(), self.values)

    def extend(self, points: Floats, pool: Pool, folder: Path) -> None:
        """Make sure that the exact value at each point is known. New ones are kept in `folder`."""
        file = folder / "exact_values.h5"
        if kept := read_arrays(file):
            self._learn(kept["points"], kept["values"])
        if new := {
            key: point
            for key, point in zip(_keys(points), points.tolist(), strict=True)
            if key not in self._known
        }:
            axes = self.job.designs.axes
            designs = [self.job.complete(dict(zip(axes, point, strict=True))) for point in new.values()]
            values = evaluate(self.job, designs, pool, folder / "extra", "exact values off the grid")
            self._learn(np.array(list(new)), values.information)
            write_arrays(
                file, {"points": np.array(list(self._known)), "values": np.array([*self._known.values()])}
            )

    def at(self, points: Floats) -> Floats:
        return np.array([self._known[key] for key in _keys(points)])

    def best_among(self, candidates: Grid) -> float:
        """The best exact value known at any candidate."""
        return max(self._known.get(key, -np.inf) for key in _keys(candidates.points()))

    def _learn(self, points: Floats, values: Floats) -> None:
        self._known |= zip(_keys(points), values.tolist(), strict=True)


def _keys(points: Floats) -> Sequence[tuple[float, ...]]:
    """Rounding lets a finer axis share the points of a coarser one, however each was computed."""
    return [tuple(float(f"{value:.14g}") for value in point) for point in points.tolist()]
