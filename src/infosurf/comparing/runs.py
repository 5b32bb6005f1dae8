"""The searches that a comparison weighs: the user's own, fresh ones, and simpler rivals."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from infosurf.errors import InputError
from infosurf.execution.backend import Backend
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.files.results import FORMAT, ResultsFolder, Where, differences
from infosurf.job.job import Job
from infosurf.job.stored import identity
from infosurf.searching.gpucbpe import budget_of, gp_ucb_pe
from infosurf.searching.objective import JobObjective
from infosurf.searching.search import TRACE
from infosurf.searching.trace import Objective, Trace
from infosurf.study.axes import Grid, Ints

OURS, RANDOM, GRIDS = "GPUCB-PE", "random search", "ever finer grids"


@dataclass(frozen=True)
class Recipe:
    """How a search is run."""

    algorithm: str
    method: str
    samples: int
    stop: str


@dataclass(frozen=True, eq=False)
class Run:
    recipe: Recipe
    seed: int
    candidates: Grid
    trace: Trace


def given_run(folder: Where, job: Job, pool: Pool) -> Run:
    """A finished search, which must be of the same study as `job`."""
    results = ResultsFolder(folder, "search")
    record, own = results.record(), identity(job, results)
    theirs, arrays = record["identity"], read_arrays(results.store / TRACE)
    if arrays is None:
        raise InputError(f"{folder}: the search is unfinished. Run `infosurf search` again to finish it.")

    def study(described: dict) -> dict:
        scoring = {key: described["information"][key] for key in ("criterion", "reference", "unit")}
        return {key: described[key] for key in own} | {
            "design": list(described["design"]),
            "information": scoring,
            "blocks": 0,
        }

    if changes := differences(study(theirs), study(own)):
        raise InputError(f"{folder}: searched another study than the grid's: {'; '.join(changes[:3])}.")
    Ledger(job, results, pool)  # This refuses a search of models that have changed since.
    sampling = theirs["information"]
    recipe = Recipe(OURS, sampling["method"], sampling.get("samples", 0), record["stop"])
    candidates = Grid({name: np.array(values) for name, values in theirs["design"].items()})
    return Run(recipe, theirs["seed"], candidates, Trace(**arrays))


def fresh_runs(job: Job, recipes: Sequence[Recipe], seeds: int, ledger: Ledger) -> list[Run]:
    """Each recipe at each seed, on `job`'s designs. Finished runs are kept in the ledger's folder."""
    folder, pool = ledger.folder.store, ledger.pool
    wanted = list(itertools.product(recipes, range(job.information.seed, job.information.seed + seeds)))
    setting = [
        FORMAT,
        job.resolved()["design"],
        job.search.model_dump(exclude={"candidates"}),
        job.information.target_error,
    ]
    names = [json.dumps([setting, vars(recipe), seed]).encode() for recipe, seed in wanted]
    files = [folder.resolve() / f"search-{hashlib.sha256(name).hexdigest()[:16]}.h5" for name in names]
    traces = [Trace(**arrays) if (arrays := read_arrays(file)) else None for file in files]
    missing = [at for at, trace in enumerate(traces) if not trace]
    for place, trace in pool.run(
        partial(_run, job), [wanted[at] for at in missing], 2.0 * len(missing), "searches"
    ):
        ledger.add(dict(zip(job.designs.axes, point, strict=True)) | job.fixed for point in trace.points)
        write_arrays(files[missing[place]], trace.arrays())
        traces[missing[place]] = trace
    return [Run(*task, job.designs, trace) for task, trace in zip(wanted, traces, strict=True) if trace]


def _run(job: Job, task: tuple[Recipe, int]) -> Trace:
    recipe, seed = task
    target_error = None if recipe.method == "histogram" else job.information.target_error
    job = job.with_information(
        method=recipe.method, samples=recipe.samples, seed=seed, target_error=target_error
    )
    objective, budget = (
        JobObjective(job, Pool(Backend(), ExitStack(), False)),
        budget_of(job.designs, job.search),
    )
    if recipe.algorithm == OURS:
        return gp_ucb_pe(
            job.designs, objective, job.search.model_copy(update={"stop": recipe.stop}), seed
        ).trace
    shuffled = np.random.default_rng(seed).permutation(len(job.designs))[:budget, None]
    return best_seen(
        job.designs, objective, iter(shuffled) if recipe.algorithm == RANDOM else _grids(job.designs), budget
    )


def best_seen(candidates: Grid, objective: Objective, batches: Iterator[Ints], budget: int) -> Trace:
    """Evaluate given batches, and recommend the highest value so far."""
    points, parts, best, used = candidates.points(), [], (-np.inf, 0), 0
    for number, batch in enumerate(batches):
        if used >= budget:
            break
        chosen, values = objective(batch[: budget - used], number)
        best = max(best, *zip(values.information.tolist(), chosen.tolist(), strict=True))
        parts.append(Trace.of_batch(number, points[chosen], values, points[best[1]]))
        used += len(chosen)
    return Trace.joined(parts)


def _grids(candidates: Grid) -> Iterator[Ints]:
    """The candidates nearest to grids of 2, 3, 4, ... points an axis, each candidate once."""
    seen = np.zeros(candidates.shape, bool)
    for count in range(2, max(candidates.shape) + 1):
        before = seen.copy()
        seen[
            np.ix_(*(np.linspace(0, length - 1, count).round().astype(int) for length in candidates.shape))
        ] = True
        if len(new := np.flatnonzero(seen & ~before)):
            yield new
