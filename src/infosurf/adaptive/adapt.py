"""`adapt`: seeded simulations of the strategies on a participant whose truth is known."""

import itertools

import numpy as np
import pandas as pd

from infosurf.adaptive import figures
from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.adaptive.job import AdaptiveJob, Truth
from infosurf.execution.progress import Progress
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import apart
from infosurf.reporting.pages import publish, report_files
from infosurf.study.axes import describe

TABLES = ("strategies", "runs", "trials")
_TARGETS = ("entropy", "sd", "width", "model_probability")


def adapt(job: Where, out: Where | None = None, *, progress: bool = False) -> dict[str, pd.DataFrame]:
    """Simulate each strategy on a participant whose truth is known, and return the tables by name.

    Args:
        job: The path of an adaptive job file.
        out: A folder for the tables and a report. Without it nothing is written.
        progress: Whether to show a progress bar.
    """
    loaded = AdaptiveJob.load(job)
    truth, several = loaded.truth(), len(loaded.experiment.hypotheses.models) > 1
    if folder := out and ResultsFolder(out, "adapt"):
        keys = {key: value for key, value in loaded.keys.items() if key != "server"}
        folder.claim(keys | {"code_digest": loaded.code_digest}, report_files(TABLES))
    tasks = list(itertools.product(loaded.strategies, range(loaded.simulation.runs)))
    trials, runs = [], []
    with Progress("runs" if progress else None, len(tasks)) as bar:
        for strategy, run in tasks:
            experiment, own = simulate_run(loaded, truth, strategy, run)
            trials.append(own)
            line = {"strategy": strategy, "run": run, "trials": len(own), "cost": experiment.spent}
            line |= {"entropy": experiment.entropy(), "stopped_by": experiment.finished}
            chance = experiment.model_probabilities()[truth.model]
            runs.append(line | ({"true_model_probability": chance} if several else {}))
            bar.update(1)
    tables = {"runs": pd.DataFrame(runs), "trials": pd.concat(trials, ignore_index=True)}
    tables["strategies"], in_words = _summary(tables["runs"]), describe(truth.parameters)
    tables["strategies"].attrs["truth"] = f"{truth.model} ({in_words or 'no parameters'})"
    if folder:
        first = tables["runs"].query("strategy == @loaded.strategies[0]").sort_values("cost")
        typical = simulate_run(loaded, truth, loaded.strategies[0], int(first["run"].iloc[len(first) // 2]))[
            0
        ]
        pictures = {"beliefs": figures.beliefs(truth, typical), "gains": figures.gains(tables["trials"])}
        publish(folder.path, "adapt.html", tables, pictures, job=loaded, model=truth.model, truth=in_words)
    return tables


def simulate_run(
    job: AdaptiveJob, truth: Truth, strategy: str, run: int
) -> tuple[AdaptiveExperiment, pd.DataFrame]:
    """One participant to the end. Runs with the same number share their luck across strategies."""
    rng = np.random.default_rng([job.simulation.seed, run])
    experiment = job.experiment.fresh(strategy=strategy, seed=int(rng.integers(2**32)))
    bounds, before = truth.chances.cumsum(axis=0)[:-1].T, experiment.entropy()
    rows: list[tuple[object, ...]] = []
    while not experiment.finished:
        design = experiment.next_design()
        answer = np.searchsorted(bounds[experiment.designs.place(design)], rng.random(), side="right")
        experiment.observe(design, response := experiment.hypotheses.responses[answer])
        gained = before - experiment.entropy()
        rows.append((strategy, run, len(rows) + 1, *design.values(), response, experiment.spent, gained))
    before_axes, after_axes = ["strategy", "run", "trial"], ["response", "spent", "information_gained"]
    columns = [*before_axes, *apart(experiment.designs.axes, before_axes + after_axes), *after_axes]
    return experiment, pd.DataFrame(rows, columns=columns)


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby("strategy", sort=False, as_index=False).agg(
        median_cost=("cost", "median"),
        lower_quartile_cost=("cost", lambda cost: cost.quantile(0.25)),
        upper_quartile_cost=("cost", lambda cost: cost.quantile(0.75)),
        median_trials=("trials", "median"),
        median_final_entropy=("entropy", "median"),
        runs_reaching_the_entropy=("stopped_by", lambda reason: int((reason == "entropy").sum())),
        runs_reaching_a_target=("stopped_by", lambda reason: int(reason.isin(_TARGETS).sum())),
    )
