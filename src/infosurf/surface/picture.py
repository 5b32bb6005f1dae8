"""Heat maps of surfaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from infosurf.reporting.figures import COLOURS, new_figure, plain
from infosurf.surface.dataset import grid_of, note
from infosurf.surface.ranking import ranking
from infosurf.surface.summary import title

STAR = {"marker": "*", "markersize": 15, "color": "white", "markeredgecolor": "black"}
DOTS = {"marker": "o", "markersize": 4, "color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5}
RING = {"marker": "o", "markersize": 8, "color": "white", "markeredgecolor": "black"}


def plot_surface(surface: xr.Dataset) -> Figure:
    """The surface with its best design marked, and beside it information for the money, if known."""
    shown = [name for name in ("information", "information_per_cost") if name in surface.data_vars]
    figure = new_figure(6.4 * len(shown), 5)
    for name, axes in zip(shown, figure.subplots(1, len(shown), squeeze=False)[0], strict=True):
        picture = Picture(axes, surface[name])
        if order := ranking(surface[name]):
            picture.mark(grid_of(surface)[order[0]], label="best design" if name == shown[0] else "", **STAR)
        if name == "information" and (safe := (note(surface, "knife_edge") or {}).get("best_off_edge")):
            picture.mark(safe["design"], label="best off a knife edge", **RING)
    figure.suptitle(plain(title(surface)), fontsize=11)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


class Picture:
    """Values over two design axes as a heat map, or over one as a curve. Further axes are maximised out."""

    def __init__(self, axes: Axes, values: xr.DataArray, **colours: Any) -> None:
        self.axes = axes
        varying = [str(name) for name in values.dims if values.sizes[name] > 1] or [str(values.dims[0])]
        self.names = [name for name in varying if name in sorted(varying, key=lambda n: -values.sizes[n])[:2]]
        others = [name for name in varying if name not in self.names]
        label = _label(values) + (f", best over {plain(', '.join(others))}" if others else "")
        self.values = values.max([name for name in values.dims if name not in self.names]).transpose(
            *self.names
        )
        x, shown = values[self.names[0]], np.ma.masked_invalid(self.values.values)
        axes.set_xlabel(_label(x))
        if len(self.names) == 1:
            axes.plot(x, shown, marker=".", color=COLOURS[0])
            axes.set_ylabel(label)
            return
        y = values[self.names[1]]
        mesh = axes.pcolormesh(x, y, shown.T, shading="nearest", rasterized=True, **colours)
        axes.set(ylabel=_label(y), facecolor="lightgrey")
        axes.figure.colorbar(
            mesh, ax=axes, label=label + (" (grey: infinite)" if np.ma.is_masked(shown) else "")
        )

    def mark(self, design: Mapping[str, Any], **style: Any) -> None:
        """Mark one design, or several given as arrays."""
        place = [design[name] for name in self.names]
        if len(place) == 1:
            place.append(np.interp(place[0], self.values[self.names[0]], self.values))
        self.axes.plot(*place, linestyle="none", clip_on=False, **style)


def _label(values: xr.DataArray) -> str:
    return plain(values.long_name + (f" ({values.units})" if values.units != "1" else ""))
