"""A job as the noisy function that a search maximises."""

import numpy as np

from infosurf.blocks.groups import Timings
from infosurf.blocks.reduction import Values
from infosurf.errors import InputError
from infosurf.execution.evaluation import agree, evaluate
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.job.job import Job
from infosurf.searching.gpucbpe import varying_axes
from infosurf.study.axes import Ints, describe

REMEASURE = 1_000_000
"""The batch number of the last measurement, which no search reaches."""


def search_job(job: Job, seed: int | None = None) -> Job:
    """The job with the search's candidates as its designs, and with the search's method and seed."""
    method = job.search.method
    if method == "default":
        method = "monte_carlo" if job.information.method == "exact" else job.information.method
    target_error = None if method == "histogram" else job.information.target_error
    seed = job.information.seed if seed is None else seed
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

    def __call__(self, candidates: Ints, batch: int) -> tuple[Ints, Values]:
        if self.ledger is None:
            return candidates, self.measure(candidates, batch)
        file = self.ledger.folder.store / f"batch-{batch:04d}.h5"
        if kept := read_arrays(file):
            candidates, values = kept.pop("candidates"), Values(**kept)
            # A search of format 1 has no probes, so its first batch is measured again.
            unvouched = batch == 0 and self.ledger.lacks(self._designs(candidates))
            if unvouched and not agree(values.information, self.measure(candidates, batch).information):
                raise self.ledger.refusal(f"its evaluations are not what {self.job.own_code} gives now")
        self.ledger.add(self._designs(candidates))
        if not kept:
            values = self.measure(candidates, batch)
            write_arrays(file, {"candidates": candidates, **vars(values)})
        return candidates, values

    def _designs(self, candidates: Ints) -> list[dict[str, float]]:
        return [self.job.design_at(at) for at in candidates.tolist()]

    def measure(self, candidates: Ints, batch: int) -> Values:
        seed = np.random.SeedSequence([self.job.information.seed, batch]).generate_state(1, np.uint64)
        job = self.job.with_information(seed=int(seed[0]))
        values = evaluate(job, self._designs(candidates), self.pool, self.timings)
        if len(infinite := candidates[np.isinf(values.information)]):
            raise InputError(
                f"{job.source}: information is infinite at {describe(job.designs[infinite[0]])}, where the "
                "rivals rule out data that a model can produce. Let them tremble, "
                'or use criterion = "mutual".'
            )
        return values
