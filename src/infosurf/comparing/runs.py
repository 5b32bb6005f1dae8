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
from infosurf.searching.continuous import maximise, unit_grid
from infosurf.searching.gpucbpe import budget_of
from infosurf.searching.objective import JobObjective
from infosurf.searching.proposals import allowed_at
from infosurf.searching.search import TRACE
from infosurf.searching.trace import Objective, Trace
from infosurf.study.axes import Floats
from infosurf.study.space import Space

OURS, RANDOM, GRIDS = "GPUCB-PE", "random search", "ever finer grids"
_MOST_IN_A_GRID = 20_000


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
    candidates: Space
    trace: Trace


def same_study(folder: Where, job: Job, pool: Pool) -> ResultsFolder:
    """A finished search's folder, which must be of the same study as `job`."""
    results = ResultsFolder(folder, "search")
    theirs, own = results.record()["identity"], identity(job, results)
    if not (results.path / "result.json").exists():
        raise InputError(f"{folder}: the search is unfinished. Run `infosurf search` again to finish it.")

    def study(described: dict) -> dict:
        scoring = {key: described["information"][key] for key in ("criterion", "reference", "unit")}
        design = described["design"]
        axes = list(design[0] if isinstance(design, list) else design)
        free = {"design": axes, "allowed": 0, "information": scoring, "blocks": 0}
        return {key: described.get(key) for key in own} | free

    if changes := differences(study(theirs), study(own)):
        raise InputError(f"{folder}: searched another study than the grid's: {'; '.join(changes[:3])}.")
    Ledger(job, results, pool)  # This refuses a search of models that have changed since.
    return results


def given_run(results: ResultsFolder, job: Job) -> Run:
    record, arrays = results.record(), read_arrays(results.store / TRACE)
    if arrays is None:
        raise InputError(f"{results.path}: its record of evaluations is lost. Run `infosurf search` again.")
    theirs = record["identity"]
    sampling = theirs["information"]
    recipe = Recipe(OURS, sampling["method"], sampling.get("samples", 0), record["stop"])
    if isinstance(theirs["design"], list):
        candidates = job.replace(design=theirs["design"]).designs
    else:
        candidates = Space.parse(theirs["design"], job.quantities)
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
        ledger.add(map(job.design_of, trace.points))
        write_arrays(files[missing[place]], trace.arrays())
        traces[missing[place]] = trace
    return [Run(*task, job.designs, trace) for task, trace in zip(wanted, traces, strict=True) if trace]


def _run(job: Job, task: tuple[Recipe, int]) -> Trace:
    recipe, seed = task
    target_error = None if recipe.method == "histogram" else job.information.target_error
    job = job.with_information(
        method=recipe.method, samples=recipe.samples, seed=seed, target_error=target_error
    )
    objective, space = JobObjective(job, Pool(Backend(), ExitStack(), False)), job.designs
    if recipe.algorithm == OURS:
        return maximise(space, objective, job.search.model_copy(update={"stop": recipe.stop}), seed).trace
    shuffled = np.random.default_rng(seed).permutation(space.points())[:, None]
    batches = iter(shuffled) if recipe.algorithm == RANDOM else _grids(space)
    return best_seen(objective, batches, budget_of(space, job.search))


def best_seen(objective: Objective, batches: Iterator[Floats], budget: int) -> Trace:
    """Evaluate given batches of points, and recommend the highest value so far."""
    parts, best, used = [], (-np.inf, list[float]()), 0
    for number, batch in enumerate(batches):
        points, values = objective(batch[: budget - used], number)
        best = max(best, *zip(values.information.tolist(), points.tolist(), strict=True))
        parts.append(Trace.of_batch(number, points, values, np.array(best[1])))
        if (used := used + len(points)) >= budget:
            break
    return Trace.joined(parts)


def _grids(space: Space) -> Iterator[Floats]:
    """The designs nearest to grids of 2, 3, 4, ... points an axis, each design once."""
    seen, lengths = set[tuple[float, ...]](), unit_grid(space).shape
    for count in range(2, max(lengths) + 1):
        along = (
            np.unique(np.linspace(0, length - 1, count).round()) / max(length - 1, 1) for length in lengths
        )
        shares = np.array([*itertools.islice(itertools.product(*along), _MOST_IN_A_GRID)])
        if new := [own for own in dict.fromkeys(map(tuple, allowed_at(space, shares))) if own not in seen]:
            seen.update(new)
            yield np.array(new)
