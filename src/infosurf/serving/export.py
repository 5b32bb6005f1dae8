"""`export`: a server's folder as tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.files.results import Where
from infosurf.files.writing import apart, check_writable, write_frame
from infosurf.serving.folder import ServerFolder
from infosurf.serving.roster import resumed

_ESTIMATES = (
    *("participant", "trials", "finished", "model", "model_probability"),
    *("parameter", "mean", "sd", "mode", "low", "high", "caution"),
)


def export(folder: Where, *, job: Where | None = None) -> dict[str, pd.DataFrame]:
    """Write `trials.csv` and `estimates.csv` into a server's folder, and return them. It may be running.

    Args:
        folder: The `out` of `serve`.
        job: Needed only if its files are no longer where the server found them.
    """
    results = ServerFolder(folder)
    loaded, histories, lines = results.stored_job(job), [], list[dict[str, Any]]()
    check_writable(results.path)
    for name in results.participants():
        experiment = loaded.experiment.fresh(state=resumed(loaded, results, name).state())  # It stands still.
        if len(history := experiment.history()):
            history.columns = apart(history.columns, ["participant"])
            history.insert(0, "participant", name)
            histories.append(history)
        lines += ({"participant": name} | own for own in _estimates(experiment))
    trials = (
        pd.concat(histories, ignore_index=True)
        if histories
        else pd.DataFrame(columns=["participant", "trial"])
    )
    tables = {"trials": trials, "estimates": pd.DataFrame(lines, columns=_ESTIMATES)}
    for name, table in tables.items():
        write_frame(results.path / f"{name}.csv", table.astype(object).fillna(""))
    return tables


def _estimates(experiment: AdaptiveExperiment) -> Iterator[dict[str, Any]]:
    """A line for each parameter of each model, or for a model that has none. Modes are joint."""
    for model, chance in experiment.model_probabilities().items():
        line: dict[str, Any] = {"trials": len(experiment.trials), "finished": experiment.finished}
        line, estimates = line | {"model": model, "model_probability": chance}, experiment.estimates(model)
        for name, mode in estimates.mode().items():
            yield line | {
                "parameter": name,
                "caution": estimates.caution(name),
                **estimates.summary(name),
                "mode": mode,
            }
        if not estimates.names:
            yield line
