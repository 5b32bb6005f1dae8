"""The figures of `adapt`."""

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.adaptive.job import Truth
from infosurf.reporting.figures import band, colour, new_figure, plain, staircase
from infosurf.study.axes import describe

_LEVELS = np.linspace(0, 1, 42)


def beliefs(truth: Truth, finished: AdaptiveExperiment) -> Figure:
    """Belief about the last response's curve, along the longest design axis, before and after a run."""
    own, space, figure = finished.hypotheses, finished.designs, new_figure(10.5, 4)
    if space.has_rows:
        along, others, places = "number of the design", {}, np.arange(len(space))
        x = places + 1.0
    else:
        along = max(space.axes, key=lambda name: len(space.axes[name]))
        x = np.sort(space.axes[along])
        others = {name: values.item(len(values) // 2) for name, values in space.axes.items() if name != along}
        places = np.array([space.place(space.shown(others | {along: value})) for value in x.tolist()])
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title, weights in zip(
        panels, ("Prior", "Posterior"), (own.weights, finished.belief.weights), strict=True
    ):
        curves = (own.likelihood(place, len(own.responses) - 1) for place in places.tolist())
        mass = np.array([np.histogram(curve, _LEVELS, weights=weights)[0] for curve in curves])
        mesh = axes.pcolormesh(
            x,
            (_LEVELS[1:] + _LEVELS[:-1]) / 2,
            mass.T,
            shading="nearest",
            cmap="magma_r",
            norm=PowerNorm(0.5, 0, 1),
        )
        axes.plot(x, truth.chances[-1, places], ":", color=colour(0), linewidth=2.5, label="the truth")
        if len(x) > 2 and x[0] > 0 and np.allclose(np.diff(np.log(x), 2), 0):
            axes.set_xscale("log")
        axes.set(
            title=title, xlabel=plain(along + (f" (at {describe(space.shown(others))})" if others else ""))
        )
    panels[0].set_ylabel(plain(f"chance of response {own.responses[-1]}"))
    panels[1].legend(frameon=False)
    figure.colorbar(mesh, ax=panels, label="probability")
    return figure


def gains(trials: pd.DataFrame) -> Figure:
    figure = new_figure(10.5, 4)
    for axes, column in zip(figure.subplots(1, 2, sharey=True), ("spent", "trial"), strict=True):
        for number, (strategy, own) in enumerate(trials.groupby("strategy", sort=False)):
            x = np.geomspace(trials[column].min(), own.groupby("run")[column].max().quantile(0.9), 200)
            curves = [staircase(run[column], run["information_gained"], x) for _, run in own.groupby("run")]
            band(axes, x, np.nan_to_num(curves), colour(number), str(strategy))
        axes.set(xscale="log", xlabel="cost" if column == "spent" else "trials")
    figure.axes[0].set_ylabel("information gained (nats)")
    if len(trials):
        figure.axes[0].legend(frameon=False)
    return figure
