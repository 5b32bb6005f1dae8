"""`compare`: one report that measures the search against the exact surface."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from infosurf.comparing import figures, measures
from infosurf.comparing.runs import GRIDS, OURS, RANDOM, Recipe, Run, fresh_runs, given_run, same_study
from infosurf.comparing.sets import are_of_sets, compare_sets
from infosurf.comparing.truth import Truth
from infosurf.errors import InputError
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import check_writable
from infosurf.job.job import JobLike
from infosurf.job.stored import identity
from infosurf.reporting.pages import publish, report_files
from infosurf.searching.objective import search_job
from infosurf.study.axes import describe

TABLES = ("outcomes", "regret", "reconstruction", "estimators", "estimates", "timing", "named")


def compare(
    grid: Where,
    searches: Sequence[Where] = (),
    *,
    out: Where,
    seeds: int = 10,
    job: JobLike | None = None,
    backend: str = "local",
    workers: int | None = None,
    site: Where | None = None,
    progress: bool = False,
) -> dict[str, pd.DataFrame] | None:
    """Measure searches against an exact surface, and return the report's tables by name.

    Searches for sets are measured against every set of the grid's designs.

    Args:
        grid: The folder of a finished exact grid.
        searches: Folders of finished searches. Without any, fresh ones stand in.
        out: The folder for `report.html` and its tables.
        seeds: How often to run each rival and variant.
        job: Needed only if the grid's code has moved.
        backend: "local", "slurm" or "mpi". Under MPI every rank calls this, and all but rank 0 get None.
        workers: How many. By default one for each local core.
        site: The site file of the Slurm back end.
        progress: Whether to show a progress bar.
    """
    with open_pool(out, backend, workers, site, progress) as pool:
        if pool is None:
            return None
        if seeds < 1:
            raise InputError(f"{seeds} seeds give no search. Ask for at least 1.")
        folder = ResultsFolder(out, "compare")
        check_writable(folder.path)
        truth = Truth(grid, job, pool)
        finished = [same_study(path, truth.job, pool) for path in searches]
        if are_of_sets(finished) if finished else truth.job.treatments:
            return compare_sets(truth, finished, seeds, folder, pool)
        searched = search_job(truth.job, alone=True)
        given = [given_run(own, truth.job) for own in finished]
        known_by, outputs = identity(truth.job, folder), report_files(TABLES)
        folder.check(known_by, outputs)
        ledger = Ledger(truth.job, folder, pool)
        folder.claim(known_by, outputs)
        main = Recipe(OURS, "monte_carlo", searched.information.samples, searched.search.stop)
        rivals = [replace(main, algorithm=name, stop="budget") for name in (RANDOM, GRIDS)]
        sized = [replace(main, samples=samples) for samples in measures.SAMPLE_SIZES]
        papers = [replace(main, stop="paper"), replace(main, stop="paper", method="histogram")]
        recipes = list(dict.fromkeys([*([] if given else [main]), *rivals, *sized, *papers]))
        fresh = fresh_runs(searched, recipes, seeds, ledger)
        runs = given + fresh
        named = [list(design.values()) for own in truth.job.named.values() for design in own]
        truth.extend(np.vstack([*named, *(run.trace.recommended for run in runs)]), ledger)
        estimates = measures.estimate_table(truth, pool)

    def numbers(chosen: Sequence[Recipe]) -> list[int]:
        return [at for at, run in enumerate(runs) if at >= len(given) and run.recipe in chosen]

    ours = list(range(len(given))) or numbers([main])
    return _report(truth, runs, ours, numbers(rivals), numbers(sized), estimates, folder)


def _report(
    truth: Truth,
    runs: Sequence[Run],
    ours: list[int],
    rivals: list[int],
    sized: list[int],
    estimates: pd.DataFrame,
    folder: ResultsFolder,
) -> dict[str, pd.DataFrame]:
    """The three lists hold places in `runs`."""
    regret, estimators = measures.regret_table(runs, truth), measures.estimator_table(estimates)
    final = regret.groupby("run").tail(1).set_index("run")
    fitted = {at: measures.reconstruction(runs[at], truth) for at in ours}
    fits = [{"run": at, "seed": runs[at].seed} | measures.agreement(fitted[at], truth.values) for at in ours]
    tables = {
        "outcomes": measures.outcome_table(regret),
        "regret": regret,
        "reconstruction": pd.DataFrame(fits),
        "estimators": estimators,
        "estimates": estimates,
        "timing": measures.timing_table(truth, estimators, final.loc[ours]),
        "named": measures.named_table(truth),
    }
    typical = final.loc[ours].sort_values(["regret", "evaluations"]).index[len(ours) // 2]
    unit = truth.job.information.unit
    pictures = {
        "surfaces": figures.surfaces(truth, runs[typical], fitted[typical]),
        "regret": figures.regret_curves(regret[regret["run"].isin(ours + rivals)]),
        "samples": figures.sample_sizes(final.loc[sized]),
        "estimators": figures.estimators(estimates, unit),
    }
    best = describe(truth.job.shown(truth.job.designs[truth.best]))
    publish(
        folder.path, "compare.html", tables, pictures, truth=truth, best=best, unit=unit, ours=final.loc[ours]
    )
    return tables
