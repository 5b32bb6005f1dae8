"""`grid`, `reduce` and `status`: the whole surface, through the store."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infosurf.blocks import planner
from infosurf.blocks.plan import Plan
from infosurf.blocks.reduction import reduce_blocks
from infosurf.blocks.store import Store
from infosurf.errors import InputError
from infosurf.execution.evaluation import fill_store, recheck
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import check_writable, write_atomically
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.stored import identity, recorded, stored_job
from infosurf.surface.names import check_axis_names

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
        folder.check(identity(job, folder), OUTPUTS)
        check_axis_names(job)
        ledger, blocks, fresh = Ledger(job, folder, pool), folder.store / "blocks", None
        if blocks.exists():
            recheck(job, *Store.open(blocks), ledger)
        else:
            fresh = _affordable(planner.plan(job, pool.workers), job, folder.path)
        folder.claim(identity(job, folder), OUTPUTS, **recorded(job, folder))
        store, plan = Store.open(blocks, fresh)
        ledger.add(plan.designs())
        fill_store(job, store, plan, pool, "blocks")
        return _publish(job, store, plan, ledger)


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
        check_writable(results.path)
        ledger = Ledger(original, results, pool)
        recheck(original, store, plan, ledger)
        ledger.add(plan.designs())
        return _publish(wanted, store, plan, ledger)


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


def _publish(job: Job, store: Store, plan: Plan, ledger: Ledger) -> Any:
    """The values are saved first, and again with whatever each later step adds."""
    # Workers import this module's neighbours but never need these, which take a second to load.
    from infosurf.reporting.figures import png
    from infosurf.surface import dataset
    from infosurf.surface.knife_edge import note_knife_edge
    from infosurf.surface.payout import add_payouts
    from infosurf.surface.picture import plot_surface

    values = reduce_blocks(job, plan, store.read)
    surface = dataset.labelled(job, job.designs, values.information, values.standard_error)
    surface.attrs["core_seconds"] = values.seconds.sum()
    out = ledger.folder.path
    (out / "surface.png").unlink(missing_ok=True)
    dataset.save(surface, out)
    if job.money:
        add_payouts(job, job.money, surface, ledger.pool)
        dataset.save(surface, out)
    note_knife_edge(job, surface, ledger)
    if surface.attrs.keys() & {"knife_edge", "knife_edge_unchecked"}:
        dataset.save(surface, out)
    write_atomically(out / "surface.png", png(plot_surface(surface), dpi=200))
    return surface
