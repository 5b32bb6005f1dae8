"""A job as the noisy function that a search maximises."""

from pathlib import Path

import numpy as np

from infosurf.blocks.reduction import Values
from infosurf.errors import InputError
from infosurf.execution.evaluation import evaluate
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.job.job import Job
from infosurf.searching.gpucbpe import varying_axes
from infosurf.study.axes import describe
from infosurf.study.game import Ints

REMEASURE = 1_000_000
"""The batch number of the last measurement, which no search reaches."""


def search_job(job: Job, seed: int | None = None) -> Job:
    """The job with the search's candidates as its designs, and with the search's method and seed."""
    method = job.search.method
    if method == "default":
        method = "monte_carlo" if job.information.method == "exact" else job.information.method
    searched = job.with_information(method=method, seed=job.information.seed if seed is None else seed)
    searched = searched.with_designs(job.candidates)
    if not varying_axes(searched.designs):
        raise InputError(f"{job.source}: there is one design, so nothing to search. Widen a [design] axis.")
    return searched


class JobObjective:
    """Each batch has a seed of its own. With a folder, finished batches are kept there and found again."""

    def __init__(self, job: Job, pool: Pool, folder: Path | None = None) -> None:
        self.job, self.pool, self.folder = job, pool, folder

    def __call__(self, candidates: Ints, batch: int) -> tuple[Ints, Values]:
        file = self.folder and self.folder / f"batch-{batch:04d}.h5"
        if file and (kept := read_arrays(file)):
            return kept.pop("candidates"), Values(**kept)
        values = self.measure(candidates, batch)
        if file:
            write_arrays(file, {"candidates": candidates, **vars(values)})
        return candidates, values

    def measure(self, candidates: Ints, batch: int) -> Values:
        seed = np.random.SeedSequence([self.job.information.seed, batch]).generate_state(1, np.uint64)
        job = self.job.with_information(seed=int(seed[0]))
        values = evaluate(job, [job.design_at(at) for at in candidates.tolist()], self.pool)
        if len(infinite := candidates[np.isinf(values.information)]):
            raise InputError(
                f"{job.source}: information is infinite at {describe(job.designs[infinite[0]])}, where the "
                "rivals rule out data that a model can produce. Let them tremble, "
                'or use criterion = "mutual".'
            )
        return values
