"""`compare` for searches that choose sets: their truth is the exact value of every set."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, islice
from typing import Any

import numpy as np
import pandas as pd

from infosurf.comparing import figures
from infosurf.comparing.runs import RANDOM
from infosurf.comparing.truth import Truth
from infosurf.errors import InputError, located
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.execution.progress import Progress
from infosurf.files.results import ResultsFolder
from infosurf.information.sets import exact
from infosurf.job.job import Job
from infosurf.job.stored import identity
from infosurf.reporting.pages import publish, report_files
from infosurf.searching.exchange import Exchange
from infosurf.searching.measuring import kept_map, measure
from infosurf.searching.objective import search_job
from infosurf.searching.purse import Purse
from infosurf.searching.set_search import ASKED
from infosurf.study.axes import Floats, describe
from infosurf.study.criteria import NATS_PER

TABLES = ("outcomes", "regret", "sets", "named")
OURS, SINGLES = "greedy choice and exchange", "the best single designs"
MAX_SETS, _A_TASK, _SHOWN = 1_000_000, 10_000, 20


def are_of_sets(searches: Sequence[ResultsFolder]) -> bool:
    asked = [_result(own).get("asked") for own in searches]
    for own, question in zip(searches, asked, strict=True):
        if question != asked[0]:
            raise InputError(f"{own.path}: has other [treatments] or [money] than {searches[0].path}.")
    return asked[0] is not None


def compare_sets(
    truth: Truth, searches: Sequence[ResultsFolder], seeds: int, folder: ResultsFolder, pool: Pool
) -> dict[str, pd.DataFrame]:
    """The searches say which sets there are. Without any, the grid's job does, and fresh ones stand in."""
    results, job = [*map(_result, searches)], truth.job
    job = job.replace(**dict.fromkeys(ASKED) | results[0]["asked"]) if results else job
    known_by, outputs = identity(job, folder) | {"same_players": job.same_players}, report_files(TABLES)
    folder.check(known_by, outputs)
    ledger = Ledger(job, folder, pool)
    folder.claim(known_by, outputs)
    with located(job.source):
        sets = _every_set(job, ledger)
        tasks = [sets[start : start + _A_TASK] for start in range(0, len(sets), _A_TASK)]
        ledger.add(map(job.design_at, range(len(job.designs))))
        values = np.concatenate(kept_map(ledger, partial(_values, job), tasks, ["sets", job.kept], 2.0))
        runs = [
            (own.record()["identity"]["seed"], result["evaluations"], [*map(job.complete, result["designs"])])
            for own, result in zip(searches, results, strict=True)
        ] or [_fresh(job, seed, ledger) for seed in range(job.information.seed, job.information.seed + seeds)]
        named = [[own | job.fixed for own in designs] for designs in job.named.values()]
        measured = [own.information for own in measure(job, [*named, *(own for _, _, own in runs)], ledger)]
    ours, count = measured[len(named) :], int(np.median([own for _, own, _ in runs]))
    best = max(values.max(), *ours)
    lines = [(OURS, *run[:2], value) for run, value in zip(runs, ours, strict=True)]
    for seed in range(seeds):
        lines.append((RANDOM, seed, count, np.random.default_rng(seed).choice(values, count).max()))
    alone = [truth.values[list(own)].sum() for own in sets]
    lines.append((SINGLES, 0, len(truth.values), values[np.argmax(alone)]))
    regret = pd.DataFrame(lines, columns=["algorithm", "seed", "evaluations", "information"])
    regret["regret_percent"] = (100 * (1 - regret["information"] / (best or 1))).round(10)
    top = np.argsort(-values, kind="stable")[:_SHOWN]
    words = ["; ".join(describe(job.shown(job.designs[at])) for at in sets[own]) for own in top]
    tables = {
        "outcomes": _outcomes(regret),
        "regret": regret,
        "sets": pd.DataFrame({"information": values[top], "designs": words}),
        "named": pd.DataFrame({"name": list(job.named), "information": measured[: len(named)]}),
    }
    tables["named"]["percent_of_best"] = 100 * tables["named"]["information"] / (best or 1)
    picture = figures.among_sets(values, regret, job.information.unit)
    publish(folder.path, "compare_sets.html", tables, {"sets": picture}, job=job, count=len(sets))
    return tables


def _result(search: ResultsFolder) -> dict[str, Any]:
    return json.loads((search.path / "result.json").read_text(encoding="utf-8"))


def _every_set(job: Job, ledger: Ledger) -> list[tuple[int, ...]]:
    """As places among the job's designs, without the kept ones. A budget allows any size within it."""
    assert job.treatments
    most, repeats = job.treatments.size(job.money), job.treatments.repeats
    free = [at for at in range(len(job.designs)) if repeats or job.designs[at] not in job.kept]
    if job.money and job.money.budget:
        designs, kept = [*map(job.design_at, range(len(job.designs)))], [own | job.fixed for own in job.kept]
        (purse := Purse(ledger)).prices(designs)

        def grown(chosen: tuple[int, ...], left: list[int]) -> Iterator[tuple[int, ...]]:
            for place, at in enumerate(left if len(chosen) < most else []):
                if purse.cost([*kept, *(designs[own] for own in (*chosen, at))])[0] <= purse.budget:
                    yield *chosen, at
                    yield from grown((*chosen, at), left[place + (not repeats) :])

        sets = [*islice(grown((), free), MAX_SETS + 1)]
    else:
        sets = [
            *islice((combinations_with_replacement if repeats else combinations)(free, most), MAX_SETS + 1)
        ]
    if not 0 < len(sets) <= MAX_SETS:
        raise InputError(
            f"[treatments]: the grid has {f'over {MAX_SETS:,}' if sets else 'no'} such sets, so there is no "
            "truth to list. Change `count`, the budget or the designs."
        )
    return sets


def _values(job: Job, sets: Sequence[Sequence[int]]) -> Floats:
    used = {at: place for place, at in enumerate(dict.fromkeys(at for own in sets for at in own))}
    designs = [*map(job.design_at, used), *(own | job.fixed for own in job.kept)]
    places = [[*(used[at] for at in own), *range(len(used), len(designs))] for own in sets]
    values = exact.of_sets([*map(job.compared, designs)], places, job.divergences, job.same_players)
    return values / NATS_PER[job.information.unit]


def _fresh(job: Job, seed: int, ledger: Ledger) -> tuple[int, int, list[dict[str, float]]]:
    searched = search_job(job, seed)
    exchange = Exchange(searched, ledger, Progress(None, None))
    designs = [*map(searched.design_of, exchange.best_set())]
    return seed, exchange.evaluations, designs


def _outcomes(regret: pd.DataFrame) -> pd.DataFrame:
    return (
        regret.groupby("algorithm", sort=False)
        .agg(
            runs=("seed", "size"),
            median_evaluations=("evaluations", "median"),
            mean_regret_percent=("regret_percent", "mean"),
            worst_regret_percent=("regret_percent", "max"),
            runs_within_1_percent=("regret_percent", lambda percent: int((percent < 1).sum())),
        )
        .reset_index()
    )
