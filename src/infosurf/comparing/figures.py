"""The figures of a comparison."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from infosurf.comparing.runs import Run
from infosurf.comparing.truth import Truth
from infosurf.reporting.figures import COLOURS, band, new_figure, staircase, with_legend
from infosurf.study.axes import Floats
from infosurf.surface.dataset import existing
from infosurf.surface.picture import DOTS, STAR, Picture, through, varying_axes


def surfaces(truth: Truth, run: Run, fitted: Floats) -> Figure:
    figure, whole, space = new_figure(12, 3.8), truth.surface["information"], truth.job.designs
    filled = whole.copy()
    filled.values.flat[existing(whole)] = fitted
    best, names = space.shown(space[truth.best]), varying_axes(whole)[:2]
    exact, rebuilt = through(whole, best, names), through(filled, best, names)
    gap = exact.copy(data=(rebuilt - exact).values).assign_attrs(long_name="reconstructed − exact")
    left, middle, right = figure.subplots(1, 3)
    shared, reach = {"vmin": float(exact.min()), "vmax": float(exact.max())}, float(abs(gap).max())
    Picture(left, exact, **shared).mark(best, **STAR)
    picture = Picture(middle, rebuilt, **shared)
    picture.mark(space.columns(run.trace.points), **DOTS)
    picture.mark(space.columns(run.trace.recommended[-1:]), **STAR)
    Picture(right, gap, cmap="RdBu_r", vmin=-reach, vmax=reach)
    for axes, title in zip(
        (left, middle, right), ("Exact", "Reconstructed by the search", "Difference"), strict=True
    ):
        axes.set_title(title)
    return figure


def regret_curves(regret: pd.DataFrame) -> Figure:
    figure = new_figure(11, 4)
    for axes, column in zip(figure.subplots(1, 2, sharey=True), ("evaluations", "cpu_seconds"), strict=True):
        x = np.linspace(0, regret[column].max(), 300)
        for colour, (algorithm, own) in zip(COLOURS, regret.groupby("algorithm", sort=False), strict=False):
            curves = [staircase(run[column], run["regret_percent"], x) for _, run in own.groupby("run")]
            band(axes, x, np.array(curves), colour, str(algorithm))
        axes.set(xlabel=column.replace("cpu_seconds", "CPU time (s)"), ylim=(0, None), xlim=(0, None))
    figure.axes[0].set_ylabel("regret (% of the best value)")
    figure.axes[0].legend(frameon=False)
    return figure


def sample_sizes(final: pd.DataFrame) -> Figure:
    figure, groups = new_figure(9, 3.4), final.groupby("samples")
    labels = {"evaluations": "evaluations to stop", "regret_percent": "regret (% of the best value)"}
    for axes, (column, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for at, (_, own) in enumerate(groups):
            axes.plot(
                at + np.linspace(-0.2, 0.2, len(own)), own[column], "o", color=COLOURS[0], alpha=0.5, ms=4
            )
            axes.hlines(own[column].mean(), at - 0.3, at + 0.3, color="black")
        axes.set_xticks(range(len(groups)), [f"{samples:,}" for samples, _ in groups])
        axes.set(xlabel="samples an evaluation", ylabel=label)
    return figure


def estimators(estimates: pd.DataFrame, unit: str) -> Figure:
    figure = new_figure(9, 3.8)
    for axes, (method, own) in zip(
        figure.subplots(1, 2), estimates.groupby("method", sort=False), strict=True
    ):
        for colour, (samples, some) in zip(COLOURS, own.groupby("samples"), strict=False):
            axes.plot(
                some["exact"], some["information"], "o", color=colour, ms=3.5, label=f"{samples:,} samples"
            )
        ends = [own["exact"].min(), own["exact"].max()]
        axes.plot(ends, ends, color="black", linewidth=0.8, label="no error")
        axes.set(title=method, xlabel=f"exact ({unit})", ylabel=f"estimate ({unit})")
    figure.axes[0].legend(frameon=False)
    return figure


def among_sets(values: Floats, regret: pd.DataFrame, unit: str) -> Figure:
    """Where each way of choosing a set ends, on average, among all the sets."""
    figure = new_figure(9, 3.6)
    axes = figure.subplots()
    axes.hist(values, 60, color="lightgrey")
    for colour, (algorithm, own) in zip(COLOURS, regret.groupby("algorithm", sort=False), strict=False):
        axes.axvline(own["information"].mean(), color=colour, label=str(algorithm))
    axes.set(xlabel=f"information ({unit})", ylabel="sets")
    return with_legend(figure)
