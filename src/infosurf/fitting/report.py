"""The figures and the page of a fit."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from infosurf.fitting.result import Fit
from infosurf.reporting.figures import band, colour, new_figure, plain
from infosurf.reporting.pages import publish


def save(result: Fit, tables: dict[str, pd.DataFrame], folder: Path) -> None:
    figures = {"odds": _odds(result)} | (
        {"parameters": _parameters(result)} if len(result.parameters) else {}
    )
    publish(folder, "fit.html", tables, figures, result=result)


def _odds(result: Fit) -> Figure:
    panels = result.odds.groupby("data", sort=False)
    across = min(len(panels), 3)
    figure = new_figure(max(7.5, 3.8 * across), 0.6 + 3.2 * -(-len(panels) // across))
    for number, (label, own) in enumerate(panels, 1):
        axes = figure.add_subplot(-(-len(panels) // across), across, number)
        logs = own.pivot(index=["model", "resample"], columns="matches", values="log_likelihood")
        for m, name in enumerate(result.job.names):
            gap = (logs.loc[name] - logs.loc[result.winner]).replace(-np.inf, np.nan).dropna(how="all")
            band(axes, logs.columns.to_numpy(), gap.to_numpy(), colour(m), plain(name) if number == 1 else "")
        axes.set(title=plain(str(label)), xlabel="matches", ylabel="log likelihood odds")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _parameters(result: Fit) -> Figure:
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
