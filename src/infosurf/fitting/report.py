"""What `fit` writes: its report, and the next job."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import tomli_w
from matplotlib.figure import Figure

from infosurf.files.writing import write_atomically
from infosurf.job.job import Job
from infosurf.job.prior_file import write_prior
from infosurf.reporting.figures import band, colour, new_figure, plain
from infosurf.reporting.pages import publish, report_files

if TYPE_CHECKING:
    from infosurf.fitting.fit import Fit

_HEADER = """\
# The next experiment: its priors are the posteriors of this fit, and its reference is the winner.
# A model added to `models` starts from its own prior, and gets 1/n of the weight unless you list it
# under [model_priors].
"""


def outputs(tables: Iterable[str]) -> list[str]:
    return [*report_files(tables), "next.toml", "priors"]


def save(result: "Fit", tables: dict[str, pd.DataFrame], folder: Path) -> None:
    _write_next(result.next_job, folder)
    figures = {"odds": _odds(result)} | (
        {"parameters": _parameters(result)} if len(result.parameters) else {}
    )
    publish(folder, "fit.html", tables, figures, result=result)


def _write_next(job: Job, folder: Path) -> None:
    keys: dict[str, Any] = {key: value for key, value in job.resolved(folder).items() if value}
    # Objects from a notebook have yet to be put in a file.
    keys = {"game": "my_study.py:game"} | keys
    keys["models"] = [
        own or f"my_study.py:{name}" for own, name in zip(keys["models"], job.names, strict=True)
    ]
    keys["model_priors"] = dict(zip(job.names, job.model_priors.tolist(), strict=True))
    keys.get("data", {}).pop("design", None)  # The next experiment's files will be of another design.
    keys["parameters"] = job.shared_axes()
    (folder / "priors").mkdir(exist_ok=True)
    for number, (name, prior) in enumerate(zip(job.names, job.priors, strict=True), 1):
        if prior.grid.axes:
            file = f"priors/{number}_{re.sub('[^A-Za-z0-9]+', '_', name)}.csv"
            write_prior(folder / file, prior)
            keys["parameters"][name] = {"file": file}
    write_atomically(folder / "next.toml", _HEADER + tomli_w.dumps(keys))


def _odds(result: "Fit") -> Figure:
    panels = result.odds.groupby("data", sort=False)
    across = min(len(panels), 3)
    figure = new_figure(max(7.5, 3.8 * across), 0.6 + 3.2 * -(-len(panels) // across))
    for number, (label, own) in enumerate(panels, 1):
        axes = figure.add_subplot(-(-len(panels) // across), across, number)
        logs = own.pivot(index=["model", "resample"], columns="matches", values="log_likelihood")
        for m, name in enumerate(result.job.names):
            gap = (logs.loc[name] - logs.loc[result.winner]).replace(-np.inf, np.nan).dropna(how="all")
            band(axes, logs.columns.to_numpy(), gap.to_numpy(), colour(m), plain(name) * (number == 1))
        axes.set(title=plain(str(label)), xlabel="matches", ylabel="log likelihood odds")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _parameters(result: "Fit") -> Figure:
    names = list(dict.fromkeys(name for prior in result.posteriors for name in prior.grid.axes))
    across = min(len(names), 3)
    figure = new_figure(max(7.5, 3.4 * across), 2.7 * -(-len(names) // across))
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(-(-len(names) // across), across, number)
        for m, prior in enumerate(result.posteriors):
            if name in prior.grid.axes:
                order = np.argsort(prior.grid.axes[name])
                axes.plot(prior.grid.axes[name][order], prior.marginal(name)[order], ".-", color=colour(m))
        axes.set(xlabel=plain(name), ylabel="posterior probability", ylim=(0, None))
    return figure
