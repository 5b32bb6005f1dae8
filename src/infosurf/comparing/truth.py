"""Exact values: those of a finished grid, and others computed as they are needed."""

import json
from collections.abc import Sequence

import numpy as np

from infosurf.blocks.store import Store
from infosurf.errors import InputError
from infosurf.execution.evaluation import evaluate_and_keep, recheck
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.files.results import ResultsFolder, Where
from infosurf.job.job import JobLike
from infosurf.job.stored import stored_job
from infosurf.study.axes import Floats
from infosurf.study.space import Space
from infosurf.surface.dataset import existing, load_surface
from infosurf.surface.ranking import ranking


class Truth:
    """Points are lines of values along the axes of the grid's job."""

    def __init__(self, folder: Where, job: JobLike | None, pool: Pool) -> None:
        results = ResultsFolder(folder, "grid")
        original = stored_job(results, job)
        self.surface = load_surface(folder)
        scored = json.loads(self.surface.attrs["resolved_job"])  # `reduce` may have scored it anew.
        self.job = original.with_information(scored["model_priors"], **scored["information"])
        self.values = self.surface["information"].values.ravel()[
            places := existing(self.surface["information"])
        ]
        if self.job.information.method != "exact" or not np.isfinite(self.values).all():
            raise InputError(
                f'{folder}: regret needs a finite surface made with method = "exact". Use such a grid.'
            )
        ledger = Ledger(original, results, pool)
        if (results.store / "blocks").exists():
            recheck(original, Store(results.store / "blocks"), ledger)
        self.best = int(np.searchsorted(places, ranking(self.surface["information"])[0]))
        self._known: dict[tuple[float, ...], float] = {}
        self._learn(self.job.designs.points(), self.values)

    def extend(self, points: Floats, ledger: Ledger) -> None:
        """Make sure that the exact value at each point is known. The ledger's folder keeps the new ones."""
        file, on_grid = ledger.folder.store / "exact_values.h5", set(self._known)
        if kept := read_arrays(file):
            vouched = [not ledger.lacks([self.job.design_of(point)]) for point in kept["points"]]
            self._learn(kept["points"][vouched], kept["values"][vouched])
        if new := [key for key in dict.fromkeys(_keys(points)) if key not in self._known]:
            wanted = dict(zip(_keys(points), points, strict=True))
            designs = [self.job.design_of(wanted[key]) for key in new]
            values = evaluate_and_keep(self.job, designs, ledger, "exact values off the grid")
            self._learn(np.array(new), values.information)
            off_grid = {key: value for key, value in self._known.items() if key not in on_grid}
            ledger.add(map(self.job.design_of, np.array(list(off_grid))))
            write_arrays(file, {"points": np.array(list(off_grid)), "values": np.array([*off_grid.values()])})

    def at(self, points: Floats) -> Floats:
        return np.array([self._known[key] for key in _keys(points)])

    def best_among(self, candidates: Space) -> float:
        """The best exact value known at any candidate."""
        if not candidates.ranges:
            return max(self._known.get(key, -np.inf) for key in _keys(candidates.points()))
        points, values = np.array(list(self._known)), np.array([*self._known.values()])
        low, high = np.array([(own[0], own[-1]) for own in candidates.axes.values()]).T
        return float(values[((points >= low) & (points <= high)).all(axis=1)].max())

    def _learn(self, points: Floats, values: Floats) -> None:
        self._known |= zip(_keys(points), values.tolist(), strict=True)


def _keys(points: Floats) -> Sequence[tuple[float, ...]]:
    """Rounding lets a finer axis share the points of a coarser one, however each was computed."""
    return [tuple(float(f"{value:.14g}") for value in point) for point in points.tolist()]
