"""The tables of a comparison."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from infosurf.comparing.runs import Run
from infosurf.comparing.truth import Truth
from infosurf.execution.evaluation import evaluate
from infosurf.execution.pool import Pool
from infosurf.files.writing import apart
from infosurf.information.edges import examine
from infosurf.searching.continuous import surrogate_of
from infosurf.searching.surrogate import Surrogate
from infosurf.study.axes import Floats

SAMPLE_SIZES = (1_000, 5_000, 10_000)
RECIPE = ["algorithm", "method", "samples", "stop"]
_PROBED_DESIGNS = 40


def regret_table(runs: Sequence[Run], truth: Truth) -> pd.DataFrame:
    """One line for each batch of each run: what had been spent, and the regret of its recommendation."""
    bests = {
        id(run.candidates): truth.best_among(run.candidates)
        for run in {id(r.candidates): r for r in runs}.values()
    }
    tables = []
    for number, run in enumerate(runs):
        trace, best = run.trace, bests[id(run.candidates)]
        ends = np.flatnonzero(np.diff(trace.batch, append=-1))
        regret = best - truth.at(trace.recommended[ends])
        regret[np.abs(regret) <= 1e-12 * best] = 0
        columns = {"evaluations": ends + 1, "cpu_seconds": trace.seconds.cumsum()[ends], "regret": regret}
        share = {"regret_percent": 100 * regret / (best or 1)}
        tables.append(
            pd.DataFrame({"run": number, **asdict(run.recipe), "seed": run.seed, **columns, **share})
        )
    return pd.concat(tables, ignore_index=True)


def outcome_table(regret: pd.DataFrame) -> pd.DataFrame:
    """Where each kind of search ended."""
    final = regret.groupby("run").tail(1).groupby(RECIPE, sort=False)
    return final.agg(
        runs=("run", "size"),
        median_evaluations=("evaluations", "median"),
        median_cpu_seconds=("cpu_seconds", "median"),
        mean_regret_percent=("regret_percent", "mean"),
        worst_regret_percent=("regret_percent", "max"),
        runs_within_2_percent=("regret_percent", lambda percent: int((percent < 2).sum())),
    ).reset_index()


def reconstruction(run: Run, truth: Truth) -> Floats:
    """The run's fitted surface at the grid's designs."""
    trace, space = run.trace, run.candidates
    if space.ranges:
        return surrogate_of(space, trace).predict(space.shares(truth.job.designs.points()))[0]
    surrogate = Surrogate(run.candidates, trace.points, trace.information, trace.standard_error)
    return surrogate.predict(truth.job.designs.points())[0]


def agreement(estimate: Floats, exact: Floats) -> dict[str, float]:
    error = estimate - exact
    largest = np.abs(error).max()
    varies = np.ptp(estimate) and np.ptp(exact)
    return {
        "bias": error.mean(),
        "rms_error": largest * np.sqrt(np.square(error / (largest or 1)).mean()),
        "largest_error": largest,
        "rank_correlation": pd.Series(estimate).corr(pd.Series(exact), method="spearman")
        if varies
        else np.nan,
    }


def estimate_table(truth: Truth, pool: Pool) -> pd.DataFrame:
    """Both estimators at random designs of the grid, beside the exact values."""
    job, tables = truth.job, []
    probed = np.sort(
        np.random.default_rng(job.information.seed).permutation(len(job.designs))[:_PROBED_DESIGNS]
    )
    for method in ("monte_carlo", "histogram"):
        for samples in SAMPLE_SIZES:
            sampled = job.with_information(method=method, samples=samples, target_error=None)
            values = evaluate(sampled, [job.design_at(at) for at in probed], pool)
            own = {"method": method, "samples": samples, "exact": truth.values[probed], **vars(values)}
            table = pd.DataFrame(job.designs.columns(job.designs.points()[probed])).set_axis(
                apart(job.designs.axes, own), axis=1
            )
            tables.append(table.assign(**own))
    return pd.concat(tables, ignore_index=True)


def estimator_table(estimates: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (method, samples), own in estimates.groupby(["method", "samples"], sort=False):
        covered = (own["information"] - own["exact"]).abs() <= 1.96 * own["standard_error"]
        rows.append(
            {"method": method, "samples": samples}
            | agreement(own["information"].to_numpy(), own["exact"].to_numpy())
            | {"interval_coverage": covered.mean() if method == "monte_carlo" else np.nan}
            | {"cpu_seconds_a_design": own["seconds"].median()}
        )
    return pd.DataFrame(rows)


def timing_table(truth: Truth, estimators: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """`ours` holds the last line of each of the main searches."""
    count, exact = len(truth.values), float(truth.surface.attrs["core_seconds"])
    rows = [("exact, whole grid", count, exact)]
    for row in estimators[estimators["samples"] == SAMPLE_SIZES[-1]].itertuples():
        rows.append(
            (
                f"{row.method}, whole grid at {row.samples:,} samples (projected)",
                count,
                count * row.cpu_seconds_a_design,
            )
        )
    rows.append(("GPUCB-PE search (median)", ours["evaluations"].median(), ours["cpu_seconds"].median()))
    table = pd.DataFrame(rows, columns=["way", "evaluations", "cpu_seconds"])
    return table.assign(times_as_fast_as_exact=exact / table["cpu_seconds"])


def named_table(truth: Truth) -> pd.DataFrame:
    job = truth.job
    named = {label: own[0] for label, own in job.named.items() if len(own) == 1}
    points = np.array([list(design.values()) for design in (job.designs[truth.best], *named.values())])
    information = truth.at(points)
    examined = [examine(job.tables, job.design_of(point), briefly=True) for point in points]
    own = {
        "information": information,
        "percent_of_best": 100 * information / (truth.values[truth.best] or 1),
        "on_a_knife_edge": ["yes" if e.on_edge else "unknown" if e.failure else "no" for e in examined],
    }
    table = (
        pd.DataFrame(job.designs.columns(points))
        .set_axis(apart(job.designs.axes, ["design", *own]), axis=1)
        .assign(**own)
    )
    table.insert(0, "design", ["best on the grid", *named])
    return table.sort_values("information", ascending=False, kind="stable")
