"""The pictures of a search."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from infosurf.job.job import Job
from infosurf.reporting.figures import COLOURS, new_figure, with_legend
from infosurf.searching.continuous import surrogate_of
from infosurf.searching.surrogate import Surrogate
from infosurf.searching.trace import Trace
from infosurf.study.axes import Design, Grid
from infosurf.study.space import Space
from infosurf.surface.ceiling import ceiling_of
from infosurf.surface.dataset import varying_coordinates
from infosurf.surface.picture import DOTS, plot_slices, slice_axes, through, varying_axes
from infosurf.surface.summary import title


def fitted_surface(job: Job, surface: xr.Dataset, best: Mapping[str, Any], trace: Trace) -> Figure:
    """Whole, or as slices through the `best` design."""
    values, space = surface["information"], job.designs
    if space.ranges:
        axes, fit = {str(own.name): own for own in varying_coordinates(job)}, surrogate_of(space, trace)
        slices = [
            _slice(space, fit, job.complete(best), [axes[name] for name in names]).assign_attrs(values.attrs)
            for names in slice_axes(list(axes))
        ]
    else:
        slices = [through(values, best, names) for names in slice_axes(varying_axes(values))]
    heading = f"Fitted surface: {title(surface)}"
    figure, pictures = plot_slices(surface, slices, best, float(values.max()), heading)
    if len(pictures) == 1:
        pictures[0].mark(space.columns(trace.points), label="evaluated", zorder=1.9, **DOTS)
    return with_legend(figure)


def _slice(space: Space, fit: Surrogate, best: Design, axes: list[xr.DataArray]) -> xr.DataArray:
    along = {name: np.array([best[name]]) for name in space.axes}
    for own in axes:
        along[str(own.name)] = np.array([*map(space.quantities[str(own.name)].number, own.values.tolist())])
    points = Grid(along).points()
    mean = np.where(space.allows(points), fit.predict(space.shares(points))[0], np.nan)
    return xr.DataArray(mean.reshape([own.size for own in axes]), axes, name="information")


def against_size(job: Job, sizes: pd.DataFrame) -> Figure:
    """A set's information as it grows."""
    figure, errors = new_figure(), 2 * sizes["standard_error"].fillna(0)
    axes = figure.subplots()
    axes.errorbar(sizes["size"], sizes["information"], errors, marker="o", color=COLOURS[0])
    if ceiling := ceiling_of(job):
        axes.axhline(ceiling, color="grey", linestyle=":", label="the most that any experiment could give")
        axes.legend(frameon=False, loc="lower right")
    axes.set(xlabel="designs in the set", ylabel=f"information ({job.information.unit})", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
