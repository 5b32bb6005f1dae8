"""A job as the noisy function that a search maximises."""

from collections.abc import Sequence

import numpy as np

from infosurf.blocks.groups import Timings
from infosurf.blocks.reduction import Values
from infosurf.errors import InputError, located
from infosurf.execution.evaluation import agree, evaluate
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.job.job import Job
from infosurf.searching.gpucbpe import varying_axes
from infosurf.study.axes import Design, Floats, describe

REMEASURE = 1_000_000
"""The batch number of the last measurement, which no search reaches."""


def search_job(job: Job, seed: int | None = None, alone: bool = False) -> Job:
    """The job with the search's candidates as its designs, and with the search's method and seed.

    A search for one design `alone` pays no heed to `[treatments]`.
    """
    seed, method = job.information.seed if seed is None else seed, job.search.method
    if job.treatments and not alone:  # A set has its own quick judge, and is measured as the job says.
        changes = {} if method == "default" else {"method": method}
        return job.with_information(seed=seed, **changes).with_designs(job.candidates)
    if method == "default":
        method = "monte_carlo" if job.information.method == "exact" else job.information.method
    target_error = None if method == "histogram" else job.information.target_error
    searched = job.with_information(method=method, seed=seed, target_error=target_error)
    searched = searched.with_designs(job.candidates)
    if not varying_axes(searched.designs):
        raise InputError(f"{job.source}: there is one design, so nothing to search. Widen a [design] axis.")
    return searched


class JobObjective:
    """Each batch has a seed of its own. With a ledger, its folder keeps finished batches for the next run."""

    def __init__(self, job: Job, pool: Pool, ledger: Ledger | None = None) -> None:
        self.job, self.pool, self.ledger = job, pool, ledger
        self.timings: Timings = {}

    def __call__(self, points: Floats, batch: int) -> tuple[Floats, Values]:
        if self.ledger is None:
            return points, self.measure(points, batch)
        file = self.ledger.folder.store / f"batch-{batch:04d}.h5"
        if kept := read_arrays(file):
            points, values = kept.pop("candidates"), Values(**kept)
            # A search of format 1 kept places, and no probes. So its first batch is measured again.
            points = points if points.ndim > 1 else self.job.designs.points()[points.astype(int)]
            unvouched = batch == 0 and self.ledger.lacks(self._designs(points))
            if unvouched and not agree(values.information, self.measure(points, batch).information):
                raise self.ledger.refusal(f"its evaluations are not what {self.job.own_code} gives now")
        self.ledger.add(self._designs(points))
        if not kept:
            values = self.measure(points, batch)
            write_arrays(file, {"candidates": points, **vars(values)})
        return points, values

    def _designs(self, points: Floats) -> list[dict[str, float]]:
        return [*map(self.job.design_of, points)]

    def measure(self, points: Floats, batch: int) -> Values:
        seed = np.random.SeedSequence([self.job.information.seed, batch]).generate_state(1, np.uint64)
        job = self.job.with_information(seed=int(seed[0]))
        values = evaluate(job, self._designs(points), self.pool, self.timings)
        with located(job.source):
            check_finite(job, self._designs(points), values.information)
        return values


def check_finite(job: Job, designs: Sequence[Design], values: Floats) -> None:
    for at in np.flatnonzero(np.isinf(values))[:1]:
        raise InputError(
            f"information is infinite at {describe(job.shown(designs[at]))}, where the rivals rule out "
            'data that a model can produce. Let them tremble, or use criterion = "mutual".'
        )
