"""`search`: a resumable GP-UCB-PE run that leaves its results in a folder."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from infosurf.blocks.planner import Planner
from infosurf.blocks.reduction import Values
from infosurf.errors import InputError, located
from infosurf.execution.completion import workers_of
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool, open_pool
from infosurf.execution.progress import Progress
from infosurf.files.arrays import write_arrays
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import apart, write_atomically, write_frame
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.settings.search import SearchSettings
from infosurf.job.stored import identity
from infosurf.reporting.figures import png
from infosurf.reporting.numbers import readable
from infosurf.searching.continuous import maximise
from infosurf.searching.figures import fitted_surface
from infosurf.searching.gpucbpe import budget_of
from infosurf.searching.objective import REMEASURE, JobObjective, search_job
from infosurf.searching.purse import Purse
from infosurf.searching.set_search import SetResult, search_set
from infosurf.searching.trace import Trace
from infosurf.study.axes import Floats, describe
from infosurf.study.space import Space
from infosurf.surface import dataset, summary
from infosurf.surface.ceiling import ceiling_of
from infosurf.surface.knife_edge import note_knife_edge
from infosurf.surface.names import check_axis_names
from infosurf.surface.ranking import ranking

FORMAT = 1
TRACE = "trace.h5"
OUTPUTS = ("evaluations.csv", "surface.h5", "surface.csv", "surface.png", "result.json")
_REASONS = {
    "confident": "no other candidate is likely to be much better",
    "paper": "the ranking of candidates had settled",
    "budget": "the budget was spent",
    "exhausted": "every candidate had its exact value",
}


@dataclass(frozen=True, eq=False)
class SearchResult:
    """`information` and its error were measured at `design` afresh. `surface` is the fitted one.

    Over ranges, that has the evaluated designs as its rows.
    """

    design: dict[str, Any]
    information: float
    standard_error: float
    evaluations: pd.DataFrame
    surface: xr.Dataset
    stopped: str
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            f"Searched for information ({summary.title(self.surface)})",
            f"Stopped after {len(self.evaluations)} evaluations: {_REASONS[self.stopped]}.",
            f"Best design: {describe(self.design)}: {readable(self.information, self.standard_error)} "
            f"{self.surface['information'].units}, measured afresh",
        ]
        return "\n".join(
            [*lines, *summary.standing(self.surface), *self.notes, *summary.cautions(self.surface)]
        )


def search(
    job: JobLike,
    out: Where,
    *,
    seed: int | None = None,
    budget: int | None = None,
    backend: str = "local",
    workers: int | None = None,
    site: Where | None = None,
    progress: bool = False,
) -> SearchResult | SetResult | None:
    """Search a job's designs, or its `[search] candidates`. Run again, it resumes, also with more budget.

    With `[treatments]` it chooses a set of designs.

    Args:
        job: A `Job`, or the path of a job file.
        out: The folder for the results.
        seed: By default the job's.
        budget: The most evaluations, in place of the job's.
        backend: "local", "slurm" or "mpi". Under MPI every rank calls this, and all but rank 0 get None.
        workers: How many. By default one for each local core.
        site: The site file of the Slurm back end.
        progress: Whether to show a progress bar.
    """
    with open_pool(out, backend, workers, site, progress) as pool:
        if pool is None:
            return None
        job, folder = search_job(load_job(job), seed), ResultsFolder(out, "search")
        job.search = SearchSettings.parse(job.search.plain() | ({} if budget is None else {"budget": budget}))
        return (search_set if job.treatments else _search_one)(job, folder, pool)


def _search_one(job: Job, folder: ResultsFolder, pool: Pool) -> SearchResult:
    settings = job.search
    steering = settings.model_dump(include={"initial", "batch", "beta"})
    folder.check(own := identity(job, folder) | {"search": steering, "seed": job.information.seed}, OUTPUTS)
    check_axis_names(job)
    ledger = Ledger(job, folder, pool)
    objective, purse = JobObjective(job, pool, ledger), Purse(ledger) if job.money else None
    if job.information.method == "exact":  # A hopeless job ends here.
        last = job.design_at(len(job.designs) - 1)
        Planner(job, workers_of(pool), timings=objective.timings).of_designs([last])
    folder.claim(own, OUTPUTS, stop=settings.stop)
    with located(job.source):
        job = job.with_designs(purse.affordable(job.designs)) if purse and purse.budget < math.inf else job
    with Progress("evaluations, at most" if pool.progress else None, budget_of(job.designs, settings)) as bar:

        def counted(points: Floats, batch: int) -> tuple[Floats, Values]:
            evaluated = objective(points, batch)
            bar.update(len(evaluated[0]))
            return evaluated

        found = maximise(job.designs, counted, settings, job.information.seed)
    surface = dataset.labelled(job, found.designs, found.mean, found.deviation)
    design = _recommended(job, surface, purse)
    fresh = objective.measure(
        np.array([[job.complete(design)[name] for name in job.designs.axes]]), REMEASURE
    )
    measured = float(fresh.information[0]), float(fresh.standard_error[0])
    notes = [*summary.near_ceiling(measured[0], ceiling_of(job), job.information.unit)]
    notes += summary.on_edges([design], dataset.varying_coordinates(job))
    if purse:
        notes.append(f"It is expected to cost {purse.cost([job.complete(design)])[0]:.2f} {purse.currency}.")
    result = SearchResult(design, *measured, _table(found.trace, job.designs), surface, found.reason, notes)
    (folder.path / "surface.png").unlink(missing_ok=True)
    _save(result, found.trace, folder)
    note_knife_edge(job, surface, ledger)
    _save(result, found.trace, folder)
    picture = fitted_surface(job, surface, design, found.trace)
    write_atomically(folder.path / "surface.png", png(picture, dpi=200))
    return result


def _recommended(job: Job, surface: xr.Dataset, purse: Purse | None) -> dict[str, Any]:
    """The highest design that is really within the budget. Those above it are taken off the surface."""
    for at in ranking(surface["information"]):
        design = dataset.design_at(surface, at)
        if not purse or purse.cost([job.complete(design)])[0] <= purse.budget:
            return design
        surface["information"].values.flat[at] = np.nan
    raise InputError(f"{job.source}: [money]: the budget buys none of the designs that were tried. Raise it.")


def _table(trace: Trace, space: Space) -> pd.DataFrame:
    measured = {name: getattr(trace, name) for name in ("information", "standard_error", "seconds")}
    columns: dict[str, Any] = {"evaluation": np.arange(len(trace)) + 1, "batch": trace.batch}
    bests = {f"best_{name}": own for name, own in space.columns(trace.recommended).items()}
    names = apart(space.axes, [*columns, *measured, *bests])
    return pd.DataFrame(
        columns | dict(zip(names, space.columns(trace.points).values(), strict=True)) | measured | bests
    )


def _save(result: SearchResult, trace: Trace, folder: ResultsFolder) -> None:
    write_arrays(folder.store / TRACE, trace.arrays())
    write_frame(folder.path / "evaluations.csv", result.evaluations)
    dataset.save(result.surface, folder.path)
    record = {
        "format": FORMAT,
        "design": result.design,
        "information": result.information,
        "standard_error": None if math.isnan(result.standard_error) else result.standard_error,
        "unit": result.surface["information"].units,
        "method": result.surface.attrs["method"],
        "evaluations": len(trace),
        "stopped": result.stopped,
        "knife_edge": dataset.note(result.surface, "knife_edge"),
    }
    write_atomically(folder.path / "result.json", json.dumps(record, indent=2) + "\n")
