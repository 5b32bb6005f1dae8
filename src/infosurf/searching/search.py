"""`search`: a resumable GP-UCB-PE run that leaves its results in a folder."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from infosurf.blocks.planner import Planner
from infosurf.blocks.reduction import Values
from infosurf.execution.completion import workers_of
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import open_pool
from infosurf.execution.progress import Progress
from infosurf.files.arrays import write_arrays
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import apart, write_atomically, write_frame
from infosurf.job.job import JobLike, load_job
from infosurf.job.settings.search import SearchSettings
from infosurf.job.stored import identity
from infosurf.reporting.figures import new_figure, plain, png
from infosurf.reporting.numbers import readable
from infosurf.searching.gpucbpe import budget_of, gp_ucb_pe
from infosurf.searching.objective import REMEASURE, JobObjective, search_job
from infosurf.searching.trace import Trace
from infosurf.study.axes import Ints, describe
from infosurf.surface import dataset, summary
from infosurf.surface.knife_edge import note_knife_edge
from infosurf.surface.names import check_axis_names
from infosurf.surface.picture import DOTS, STAR, Picture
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
    """`information` and its error were measured at `design` afresh. `surface` is the fitted one."""

    design: dict[str, float]
    information: float
    standard_error: float
    evaluations: pd.DataFrame
    surface: xr.Dataset
    stopped: str

    def __str__(self) -> str:
        lines = [
            f"Searched for information ({summary.title(self.surface)})",
            f"Stopped after {len(self.evaluations)} evaluations: {_REASONS[self.stopped]}.",
            f"Best design: {describe(self.design)}: {readable(self.information, self.standard_error)} "
            f"{self.surface['information'].units}, measured afresh",
        ]
        return "\n".join([*lines, *summary.standing(self.surface), *summary.cautions(self.surface)])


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
) -> SearchResult | None:
    """Search a job's designs, or its `[search] candidates`. Run again, it resumes, also with more budget.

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
        settings = SearchSettings.parse(
            job.search.model_dump() | ({} if budget is None else {"budget": budget})
        )
        steering = settings.model_dump(include={"initial", "batch", "beta"})
        own = identity(job, folder) | {"search": steering, "seed": job.information.seed}
        folder.check(own, OUTPUTS)
        check_axis_names(job)
        ledger = Ledger(job, folder, pool)
        objective = JobObjective(job, pool, ledger)
        if job.information.method == "exact":  # A hopeless job ends here.
            Planner(job, workers_of(pool), timings=objective.timings).of_designs(
                [job.design_at(len(job.designs) - 1)]
            )
        folder.claim(own, OUTPUTS, stop=settings.stop)
        with Progress("evaluations, at most" if progress else None, budget_of(job.designs, settings)) as bar:

            def counted(candidates: Ints, batch: int) -> tuple[Ints, Values]:
                evaluated = objective(candidates, batch)
                bar.update(len(evaluated[0]))
                return evaluated

            found = gp_ucb_pe(job.designs, counted, settings, job.information.seed)
        surface = dataset.labelled(job, job.designs, found.mean, found.deviation)
        best = ranking(surface["information"])[0]
        fresh = objective.measure(np.array([best]), REMEASURE)
        measured = float(fresh.information[0]), float(fresh.standard_error[0])
        table = _table(found.trace, list(job.designs.axes))
        result = SearchResult(job.designs[best], *measured, table, surface, found.reason)
        (folder.path / "surface.png").unlink(missing_ok=True)
        _save(result, found.trace, folder)
        note_knife_edge(job, surface, ledger)
    _save(result, found.trace, folder)
    write_atomically(folder.path / "surface.png", png(_picture(result, found.trace), dpi=200))
    return result


def _table(trace: Trace, axes: list[str]) -> pd.DataFrame:
    measured = {name: getattr(trace, name) for name in ("information", "standard_error", "seconds")}
    columns: dict[str, Any] = {"evaluation": np.arange(len(trace)) + 1, "batch": trace.batch}
    bests = [f"best_{name}" for name in axes]
    columns |= zip(apart(axes, [*columns, *measured, *bests]), trace.points.T, strict=True)
    return pd.DataFrame(columns | measured | dict(zip(bests, trace.recommended.T, strict=True)))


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


def _picture(result: SearchResult, trace: Trace) -> Figure:
    figure = new_figure(6.4, 5)
    picture = Picture(figure.subplots(), result.surface["information"])
    picture.mark(dict(zip(result.design, trace.points.T, strict=True)), label="evaluated", **DOTS)
    picture.mark(result.design, label="recommended", **STAR)
    figure.suptitle(plain(f"Fitted surface: {summary.title(result.surface)}"), fontsize=10)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
