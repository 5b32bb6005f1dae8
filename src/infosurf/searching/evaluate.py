"""`evaluate`: the user's own designs and sets, side by side."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from infosurf.errors import InputError, located
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import open_pool
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import write_frame
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.stored import identity
from infosurf.searching.measuring import measure
from infosurf.searching.purse import Purse

OUTPUTS = ("named.csv", "differences.csv")


def evaluate(
    job: JobLike,
    out: Where,
    *,
    backend: str = "local",
    workers: int | None = None,
    site: Where | None = None,
    progress: bool = False,
) -> pd.DataFrame | None:
    """The information and cost of each `[named]` design or set. Run again, it resumes, also with new entries.

    Args:
        job: A `Job`, or the path of a job file.
        out: The folder for `named.csv`, which is also returned, and `differences.csv`.
        backend: "local", "slurm" or "mpi". Under MPI every rank calls this, and all but rank 0 get None.
        workers: How many. By default one for each local core.
        site: The site file of the Slurm back end.
        progress: Whether to show a progress bar.
    """
    with open_pool(out, backend, workers, site, progress) as pool:
        if pool is None:
            return None
        job, folder = load_job(job), ResultsFolder(out, "evaluate")
        with located(job.source):
            job.check_criterion()
            if not job.named:
                raise InputError(
                    "it names no designs. Add [named], with lines such as `ours = { A = 6, pi = 0.5 }`."
                )
        folder.check(study := _identity(job, folder), OUTPUTS)
        ledger = Ledger(job, folder, pool)
        sets = [[own | job.fixed for own in designs] for designs in job.named.values()]
        folder.claim(study, OUTPUTS)
        with located(job.source):
            table = pd.DataFrame(measure(job, sets, ledger)).assign(designs=[*map(len, sets)])
        table.insert(0, "name", list(job.named))
        if job.money:
            table[["cost", "cost_error"]] = [*map(Purse(ledger).cost, sets)]
    best = table["information"].argmax()
    table[["below_best", "below_best_error"]] = [_difference(table, best, at) for at in table.index]
    pairs = [(*table["name"][[*pair]], *_difference(table, *pair)) for pair in combinations(table.index, 2)]
    write_frame(
        folder.path / "differences.csv",
        pd.DataFrame(pairs, columns=["name", "other", "difference", "standard_error"]),
    )
    write_frame(folder.path / "named.csv", table)
    table.attrs["unit"] = job.information.unit
    return table


def _identity(job: Job, folder: ResultsFolder) -> dict[str, Any]:
    """Each value is kept under its designs, so those may change. Their numbers must keep their names."""
    own = {
        key: value
        for key, value in identity(job, folder).items()
        if key not in ("design", "allowed", "blocks")
    }
    return own | {
        "same_players": job.same_players,
        "names": {name: list(names) for name, names in job.protocol.names},
    }


def _difference(table: pd.DataFrame, first: int, second: int) -> tuple[float, float]:
    """Entries have independent samples, unless they are the same."""
    (one, own_error), (other, error) = (
        table.loc[[first, second], ["information", "standard_error"]].to_numpy().tolist()
    )
    return (
        (0.0, 0.0)
        if (one, own_error) == (other, error) or first == second
        else (one - other, float(np.hypot(own_error, error)))
    )
