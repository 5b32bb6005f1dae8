"""`grid` and `reduce`: the whole surface, through the store."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from infosurf.blocks.groups import Timings
from infosurf.blocks.plan import Plan
from infosurf.blocks.planner import Planner
from infosurf.blocks.reduction import Values, reduce_blocks
from infosurf.blocks.store import Store
from infosurf.errors import InputError
from infosurf.execution.completion import complete, workers_of
from infosurf.execution.evaluation import recheck
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import check_writable, write_atomically
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.stored import as_begun, identity, recorded, stored_job
from infosurf.loading import quick_imports
from infosurf.study.criteria import NATS_PER
from infosurf.surface.names import check_axis_names
from infosurf.surface.status import status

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
    """Compute the job's surface, and return it. Run again, it resumes.

    Args:
        job: A `Job`, or the path of a job file.
        out: The folder for the surface, its picture and its store.
        backend: "local", "slurm" or "mpi". Under MPI every rank calls this, and all but rank 0 get None.
        workers: How many. By default one for each local core.
        site: The site file of the Slurm back end.
        progress: Whether to show a progress bar.
    """
    with open_pool(out, backend, workers, site, progress) as pool:
        if pool is None:
            return None
        folder = ResultsFolder(out, "grid")
        job = as_begun(load_job(job), folder)
        folder.check(identity(job, folder), OUTPUTS)
        check_axis_names(job)
        blocks, planner = folder.store / "blocks", Planner(job, workers_of(pool))
        fresh = None if blocks.exists() else _affordable(planner.of_grid(), job, folder.path)
        job = job.with_information(method=fresh.method if fresh else job.information.method)
        ledger, begun = Ledger(job, folder, pool), None if fresh else Store(blocks)
        if begun:
            recheck(job, begun, ledger)
        folder.claim(identity(job, folder), OUTPUTS, **recorded(job, folder))
        store = begun or Store(blocks, fresh)
        ledger.add(store.plan.designs())
        values = complete(job, store, pool, "blocks", is_fresh=fresh is not None)
        return _publish(job, store.plan, values, ledger, planner.timings)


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

    Args:
        folder: The `out` of a finished `grid`.
        criterion: In place of the job's, as are the next three.
        reference: The model that `one_sided` tests.
        model_priors: A weight for each model.
        unit: "nats" or "bits".
        job: Needed only if its game or models are no longer where the run found them.
        progress: Whether to show a progress bar.
    """
    results = ResultsFolder(folder, "grid")
    results.record()
    if not (results.store / "blocks").exists():
        raise _unfinished(folder)
    store = Store(results.store / "blocks")
    plan, standing = store.plan, store.plan.standing(store.finished())
    if len(standing.missing):
        raise _unfinished(folder)
    original = stored_job(results, job)
    before = original.information.criterion
    if "parameters" in (before, criterion) and ((criterion or before) != before or reference):
        raise InputError(f"{folder}: information on parameters needs a run of its own. Use another folder.")
    changes = {"criterion": criterion, "reference": reference, "unit": unit}
    wanted = original.with_information(model_priors, **{k: v for k, v in changes.items() if v is not None})
    if target := original.information.target_error:  # It stays the same amount in another unit.
        target *= NATS_PER[original.information.unit] / NATS_PER[wanted.information.unit]
        wanted = wanted.with_information(target_error=target)
    if wanted.divergences != original.divergences and not plan.keeps:
        raise InputError(
            f"{folder}: holds sums for its own criterion and model priors, not likelihoods, which only small "
            "exact jobs keep. Change the job, and run `infosurf grid` into another folder."
        )
    with open_pool(folder, progress=progress) as pool:
        assert pool is not None
        check_writable(results.path)
        ledger = Ledger(original, results, pool)
        recheck(original, store, ledger)
        values, further = reduce_blocks(wanted, plan, standing.finished, store.read)
        if len(further):
            raise _unfinished(folder)
        ledger.add(plan.designs())
        return _publish(wanted, plan, values, ledger)


def _unfinished(folder: Where) -> InputError:
    return InputError(f"{folder}: is unfinished: {status(folder)} Run `infosurf grid` again to finish it.")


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


def _publish(job: Job, plan: Plan, values: Values, ledger: Ledger, timings: Timings | None = None) -> Any:
    """The values are saved first, and again with whatever each later step adds."""
    # Workers import this module's neighbours but never need these, which take a second to load.
    with quick_imports():
        from infosurf.reporting.figures import png
        from infosurf.surface import dataset
        from infosurf.surface.knife_edge import note_knife_edge
        from infosurf.surface.payout import add_payouts
        from infosurf.surface.picture import plot_surface

    surface = dataset.labelled(job, job.designs, values.information, values.standard_error)
    surface.attrs["core_seconds"] = values.seconds.sum()
    surface.attrs |= {"why_sampled": plan.why_sampled} if plan.why_sampled else {}
    out = ledger.folder.path
    (out / "surface.png").unlink(missing_ok=True)
    dataset.save(surface, out)
    if job.money:
        add_payouts(job, job.money, surface, ledger.pool)
        dataset.save(surface, out)
    note_knife_edge(job, surface, ledger, timings)
    if surface.attrs.keys() & {"knife_edge", "knife_edge_unchecked"}:
        dataset.save(surface, out)
    write_atomically(out / "surface.png", png(plot_surface(surface), dpi=200))
    return surface
