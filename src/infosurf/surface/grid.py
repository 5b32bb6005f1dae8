"""`grid`, `reduce` and `status`: the whole surface, through the store."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from infosurf.blocks import planner
from infosurf.blocks.plan import Plan
from infosurf.blocks.reduction import reduce_blocks
from infosurf.blocks.store import Store
from infosurf.errors import InputError
from infosurf.execution.evaluation import fill_store
from infosurf.execution.pool import Pool, open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import write_atomically
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.stored import identity, recorded, stored_job

if TYPE_CHECKING:
    import xarray as xr

OUTPUTS = ("surface.h5", "surface.csv", "surface.png")


def grid(
    job: JobLike,
    out: Where,
    *,
    backend: str = "local",
    workers: int | None = None,
    site: Where | None = None,
    progress: bool = False,
) -> "xr.Dataset | None":
    """Compute the job's surface, leave it in the folder `out`, and return it. Run again, it resumes.

    `backend` is "local", "slurm" (with a `site` file) or "mpi". Under MPI every rank calls this, and
    all but rank 0 get None.
    """
    with open_pool(out, backend, workers, site, progress) as pool:
        if pool is None:
            return None
        job, folder = load_job(job), ResultsFolder(out, "grid")
        folder.check(identity(job), OUTPUTS)
        blocks = folder.store / "blocks"
        fresh = None if blocks.exists() else _affordable(planner.plan(job, pool.workers), job, folder.path)
        folder.claim(identity(job), OUTPUTS, **recorded(job, folder))
        store, plan = Store.open(blocks, fresh)
        fill_store(job, store, plan, pool, "blocks")
        return _publish(job, folder, store, plan, pool)


def reduce(
    folder: Where,
    *,
    criterion: str | None = None,
    reference: str | None = None,
    model_priors: Sequence[float] | None = None,
    unit: str | None = None,
    job: JobLike | None = None,
    progress: bool = False,
) -> "xr.Dataset":
    """Make the surface from a finished store. Where it keeps likelihoods, they can be scored anew.

    `job` is needed only if its games or models are no longer where the run found them.
    """
    state, results = status(folder), ResultsFolder(folder, "grid")
    if state.missing or not state.blocks:
        raise InputError(f"{folder}: is unfinished: {state} Run `infosurf grid` again to finish it.")
    original = stored_job(results, job)
    changes = {"criterion": criterion, "reference": reference, "unit": unit}
    wanted = original.with_information(model_priors, **{k: v for k, v in changes.items() if v is not None})
    store, plan = Store.open(results.store / "blocks")
    if wanted.divergences != original.divergences and not plan.keeps:
        raise InputError(
            f"{folder}: holds sums for its own criterion and model priors, not likelihoods, which only small "
            "exact jobs keep. Change the job, and run `infosurf grid` into another folder."
        )
    with open_pool(folder, progress=progress) as pool:
        assert pool is not None
        return _publish(wanted, results, store, plan, pool)


@dataclass(frozen=True)
class Status:
    """`missing` lists the unfinished blocks, `damaged` among them. Times are core-seconds."""

    blocks: int
    missing: list[int]
    damaged: list[int]
    designs: int
    unfinished_designs: int
    seconds_left: float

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
    store, plan = Store.open(results.store / "blocks")
    missing = store.missing(plan)
    damaged = [index for index in missing if store.path(index).exists()]
    unfinished = sum(len(plan.members(batch)) for batch in {plan.batch_of(index) for index in missing})
    left = plan.forecast.seconds * len(missing) / len(plan)
    return Status(len(plan), missing, damaged, len(plan.points), unfinished, left)


def _affordable(plan: Plan, job: Job, out: Path) -> Plan:
    free = shutil.disk_usage(next(folder for folder in (out, *out.resolve().parents) if folder.exists())).free
    if plan.forecast.disk > free:
        remedy = "Remove the cuts along parameters from [blocks]" if plan.parameters else "Free some space"
        raise InputError(
            f"{job.source}: its blocks need {plan.forecast.disk / 1e9:,.3g} GB, "
            f"but {out} has {free / 1e9:,.3g} GB free. "
            f"{remedy}, or use another disk."
        )
    return plan


def _publish(job: Job, folder: ResultsFolder, store: Store, plan: Plan, pool: Pool) -> Any:
    # Workers import this module's neighbours but never need these, which take a second to load.
    from infosurf.reporting.figures import png
    from infosurf.surface import dataset
    from infosurf.surface.knife_edge import knife_edge
    from infosurf.surface.payout import payouts
    from infosurf.surface.picture import plot_surface

    values = reduce_blocks(job, plan, store.read)
    surface = dataset.labelled(job, job.designs, values.information, values.standard_error)
    surface.attrs["core_seconds"] = values.seconds.sum()
    if money := job.money:
        payout, error = payouts(job, money, [job.design_at(at) for at in range(len(job.designs))], pool).T
        per_cost = values.information / np.where(payout > 0, payout, np.nan)
        dataset.add(surface, "payout", payout, "expected payout", money.currency)
        dataset.add(surface, "payout_error", error, "standard error of the payout", money.currency)
        unit = f"{job.information.unit} per {money.currency}"
        dataset.add(surface, "information_per_cost", per_cost, "information for the money", unit)
        surface.attrs |= {"budget": money.budget} if money.budget else {}
    dataset.note(surface, "knife_edge", knife_edge(job, surface, pool, folder.store / "extra"))
    write_atomically(folder.path / "surface.png", png(plot_surface(surface), dpi=200))
    dataset.save(surface, folder.path)
    return surface
