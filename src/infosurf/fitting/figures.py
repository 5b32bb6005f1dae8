"""The figures of a fit, or of the parts of a divided one, each under its value."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from infosurf.files.tabular import natural_order
from infosurf.fitting.journal import title_of
from infosurf.fitting.result import Fit
from infosurf.inference.check import MEAN
from infosurf.reporting.figures import band, colour, new_figure, plain, with_legend
from infosurf.reporting.words import in_words, sentence
from infosurf.study.copula import quantiles_of

_MOST_PANELS, _MOST_LEVELS, _MOST_ACTIONS = 18, 24, 4


def of(parts: Mapping[str, Fit]) -> dict[str, Figure]:
    found = {"check": _check(parts), "parameters": _parameters(parts), "odds": _odds(parts)}
    return {name: figure for name, figure in found.items() if figure.axes}


def _panels(count: int, height: float, most_across: int = 3) -> tuple[Figure, list[Axes]]:
    count = min(count, _MOST_PANELS)
    across, down = min(count, most_across), -(-count // most_across)
    figure = new_figure(max(7.5, 3.5 * across), 0.5 + height * down)
    return figure, [figure.add_subplot(down, across, at + 1) for at in range(count)]


def _check(parts: Mapping[str, Fit]) -> Figure:
    shown = [(value, fit, own) for value, fit in parts.items() for own in _rates(fit)]
    figure, panels = _panels(len(shown), 2.7, 2 if len(shown) == 2 * len(parts) else 3)
    for axes, (value, fit, rates) in zip(panels, shown, strict=False):
        kind, move, action = rates.iloc[0][["by", "move", "action"]]
        levels = rates.groupby("level", sort=False)["choices"].max()
        levels = levels if kind == "round" else levels.nlargest(_MOST_LEVELS)
        levels = levels.loc[sorted(levels.index, key=lambda level: natural_order(str(level)))]
        rates = rates[rates["level"].isin(levels.index)]
        for m, name in enumerate(fit.job.names):
            own = rates[rates["model"] == name].set_index("level").reindex(levels.index)
            x = levels.index.to_numpy(int) if kind == "round" else np.arange(len(levels))
            if kind == "round" and len(x) > 1:
                axes.fill_between(
                    x, own["low"], own["high"], color=colour(m), alpha=0.25, linewidth=0, label=_name(name)
                )
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            else:
                apart = 0.6 * (m - (len(fit.job.names) - 1) / 2) / len(fit.job.names)
                axes.vlines(
                    x + apart, own["low"], own["high"], colour(m), linewidth=5, alpha=0.5, label=_name(name)
                )
                names = [
                    plain(in_words(str(level)).replace(" against ", "\nagainst\n")) for level in levels.index
                ]
                axes.set_xticks(x, names, fontsize=7, rotation=0 if len(x) < 5 else 90)
                axes.set_xlim(x[0] - 0.5, x[-1] + 0.5)
            if name == fit.winner:
                axes.plot(x, own["observed"], "k.", label="Observed", zorder=3)
        what = f"Mean {move}" if action == MEAN else f"Rate of {action}"
        title = ", ".join(filter(None, [value, in_words(move) if fit.check["move"].nunique() > 1 else ""]))
        axes.set(title=plain(title), xlabel=sentence(kind), ylabel=plain(in_words(what)))
    return with_legend(figure)


def _rates(fit: Fit) -> Iterator[pd.DataFrame]:
    """For each move and kind of cell: the mean, or the commoner actions' rates. One of two says it all."""
    for (_, kind), own in fit.check.groupby(["move", "by"], sort=False):
        by_action = dict(iter(own.groupby("action", sort=False)))
        if kind == "round" or own["level"].nunique() > 1:
            if MEAN in by_action:
                yield by_action[MEAN]
            elif len(by_action) == 2:
                yield by_action[min(by_action, key=str)]
            else:
                yield from sorted(by_action.values(), key=lambda own: -own["observed"].mean())[:_MOST_ACTIONS]


def _parameters(parts: Mapping[str, Fit]) -> Figure:
    """Of all models; or, in a divided fit, of each part's best one."""
    curves = [
        (value or own.name, fit, own)
        for value, fit in parts.items()
        for own in fit.fits
        if not value or own.name == fit.winner
    ]
    titles = {
        name: title_of(fit.job, own.name, name)
        for _, fit, own in curves
        for name in own.estimates.ranges.names
    }
    figure, panels = _panels(len(titles), 2.3)
    for axes, (name, title) in zip(panels, titles.items(), strict=False):
        is_listed = True
        for at, (label, _, own) in enumerate(curves):
            prior, shade, label = own.posterior.on_grid, colour(at), _name(label)
            if name in prior.grid.axes:
                order = np.argsort(prior.grid.axes[name])
                axes.plot(
                    prior.grid.axes[name][order], prior.marginal(name)[order], ".-", color=shade, label=label
                )
            elif name in own.estimates.ranges.names:
                (weights, points), is_listed = own.posterior.points, False
                low, high = quantiles_of(points[name], weights, [0.001, 0.999]).tolist()
                edges = np.linspace(low, high, 21)
                heights = np.histogram(points[name], edges, weights=weights)[0]
                axes.stairs(heights / heights.max(), edges, color=shade, label=label)
        axes.set(
            xlabel=plain(title),
            ylabel="Posterior probability" if is_listed else "Relative density",
            ylim=(0, None),
        )
    return with_legend(figure)


def _odds(parts: Mapping[str, Fit]) -> Figure:
    shown = [
        (value or str(label), fit, own)
        for value, fit in parts.items()
        for label, own in [*fit.odds.groupby("data", sort=False)][: 1 if value else None]
    ]
    figure, panels = _panels(len(shown), 3.2)
    for axes, (title, fit, own) in zip(panels, shown, strict=False):
        logs = own.pivot(index=["model", "resample"], columns="matches", values="log_likelihood")
        for m, name in enumerate(fit.job.names):
            gap = (logs.loc[name] - logs.loc[fit.winner]).replace(-np.inf, np.nan).dropna(how="all")
            band(axes, logs.columns.to_numpy(), gap.to_numpy(), colour(m), _name(name))
        axes.set(title=plain(title), xlabel="Matches", ylabel="Log odds against the best")
    return with_legend(figure)


def _name(name: str) -> str:
    return plain(sentence(in_words(name)))
