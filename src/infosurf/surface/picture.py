"""Heat maps and curves of surfaces: whole, or as slices through the best design."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from infosurf.reporting.figures import COLOURS, new_figure, plain, with_legend
from infosurf.reporting.numbers import readable
from infosurf.reporting.words import in_words
from infosurf.surface.dataset import ROW, design_at, has_rows, note
from infosurf.surface.ranking import ranking
from infosurf.surface.summary import title

STAR = {"marker": "*", "markersize": 15, "color": "white", "markeredgecolor": "black"}
DOTS = {"marker": "o", "markersize": 4, "color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5}
RING = {"marker": "o", "markersize": 8, "color": "white", "markeredgecolor": "black"}
_NEAR, _MOST_IN_PAIRS = 0.95, 4


def plot_surface(surface: xr.Dataset) -> Figure:
    """The surface with its best design marked, and after it information for the money, if known."""
    shown = [surface[name] for name in ("information", "information_per_cost") if name in surface.data_vars]
    best, varying = design_at(surface, ranking(shown[0])[0]), varying_axes(shown[0])
    slices = [through(values, best, names) for values in shown for names in slice_axes(varying)]
    figure, pictures = plot_slices(surface, slices, best, float(shown[0].max()), title(surface))
    safe = (note(surface, "knife_edge") or {}).get("best_off_edge")
    if len(varying) <= 2 and safe:
        pictures[0].mark(safe["design"], label="best off a knife edge", **RING)
    if len(varying) <= 2 and len(shown) > 1 and (order := ranking(shown[1])):
        pictures[1].mark(design_at(surface, order[0]), label="most for the money", **DOTS | {"markersize": 9})
    return with_legend(figure)


def plot_slices(
    surface: xr.Dataset, slices: Sequence[xr.DataArray], best: Mapping[str, Any], top: float, heading: str
) -> tuple[Figure, list["Picture"]]:
    """`top` is the information at the `best` design, through which the slices go."""
    across, is_small = min(len(slices), 3), len(slices) > 2
    down, ceiling, pictures = -(-len(slices) // across), surface.attrs.get("ceiling"), []
    figure = new_figure((4.4 if is_small else 6.4) * across, 0.8 + (3.3 if is_small else 4.2) * down)
    for number, values in enumerate(slices, 1):
        alike = np.concatenate([own.values.ravel() for own in slices if own.name == values.name])
        alike = np.append(alike[np.isfinite(alike)], [] if np.isfinite(alike).any() else [0])
        picture = Picture(
            figure.add_subplot(down, across, number), values, vmin=alike.min(), vmax=alike.max()
        )
        if values.name == "information" and 0 < top < np.inf:
            picture.outline(_NEAR * top, ceiling if ceiling and ceiling < 2 * top else None)
        picture.mark(best, label="best design", **STAR)
        pictures.append(picture)
    lines = [
        in_words(heading)
        + (": slices through the best design" if len({own.dims for own in slices}) > 1 else "")
    ]
    lines += (
        [f"No experiment can give more than {readable(ceiling)} {surface['information'].units}"]
        if ceiling
        else []
    )
    figure.suptitle(plain("\n".join(lines)), fontsize=10)
    return figure, pictures


def varying_axes(values: xr.DataArray) -> list[str]:
    return [str(name) for name in values.dims if values.sizes[name] > 1] or [str(values.dims[0])]


def slice_axes(varying: Sequence[str]) -> list[tuple[str, ...]]:
    """Every pair of a few axes, and each one of many."""
    return list(combinations(varying, min(len(varying), 2 if len(varying) <= _MOST_IN_PAIRS else 1)))


def through(values: xr.DataArray, design: Mapping[str, Any], names: Sequence[str]) -> xr.DataArray:
    """Along some axes, with the others at a design's values."""
    return values.sel({name: design[str(name)] for name in values.dims if name not in names}, drop=True)


class Picture:
    """Values over two design axes as a heat map, or over one as a curve."""

    def __init__(self, axes: Axes, values: xr.DataArray, **colours: Any) -> None:
        self.axes, self.values, self.names = axes, values, [*map(str, values.dims)]
        self._places = [self._along(name, values[name].values) for name in self.names]
        self._shown = np.ma.masked_invalid(values.values)
        for name, places, axis in zip(self.names, self._places, (axes.xaxis, axes.yaxis), strict=False):
            axis.set_label_text(_label(values[name]))
            if self._is_named(name):
                axis.set_ticks(places, [plain(in_words(str(own))) for own in values[name].values])
            elif not np.any(places % 1):
                axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        if len(self.names) == 1:
            line = "none" if has_rows(values) or self._is_named(self.names[0]) else "-"
            axes.plot(self._places[0], self._shown, marker=".", linestyle=line, color=COLOURS[0])
            axes.set_ylabel(_label(values))
            return
        mesh = axes.pcolormesh(*self._places, self._shown.T, shading="nearest", rasterized=True, **colours)
        self._corners = np.asarray(mesh.get_coordinates())
        axes.set(facecolor="lightgrey")
        grey = [
            word for word, test in (("infinite", np.isinf), ("not allowed", np.isnan)) if test(values).any()
        ]
        axes.figure.colorbar(
            mesh, ax=axes, label=_label(values) + (f" (grey: {' or '.join(grey)})" if grey else "")
        )

    def outline(self, level: float, ceiling: float | None) -> None:
        """The region that reaches a level; and on a curve, the ceiling."""
        style: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--", "label": "within 5% of the best"}
        if len(self.names) == 1:
            self.axes.axhline(level, **style)
            if ceiling:
                self.axes.axhline(ceiling, color="grey", linestyle=":", label="ceiling")
        elif (near := level <= self._shown.filled(-np.inf).T).any():
            # Whole cells are outlined, since a contour would guess at what lies between designs.
            around, at = np.pad(near, 1), self._corners
            across = np.stack([at[:, :-1], at[:, 1:]], axis=2)[np.diff(around[:, 1:-1], axis=0)]
            upright = np.stack([at[:-1], at[1:]], axis=2)[np.diff(around[1:-1], axis=1)]
            sides = LineCollection([*across, *upright], clip_on=False, zorder=3, **style | {"linestyle": "-"})
            self.axes.add_collection(sides)

    def mark(self, design: Mapping[str, Any], **style: Any) -> None:
        """Mark one design, or several given as arrays, as users write them."""
        if has_rows(self.values):
            alike = [self.values[name].values[:, None] == np.ravel(own) for name, own in design.items()]
            design = {ROW: 1 + np.logical_and.reduce(alike).nonzero()[0]}
        place = [self._along(name, design[name]) for name in self.names]
        if len(place) == 1:
            place.append(np.interp(place[0], self._places[0], self.values))
        style.setdefault("zorder", 4)
        self.axes.plot(*place, linestyle="none", clip_on=False, **style)

    def _is_named(self, name: str) -> bool:
        return self.values[name].dtype.kind not in "fi"

    def _along(self, name: str, given: Any) -> Any:
        """Names stand at their places."""
        listed = self.values[name].values.tolist()
        return np.array([*map(listed.index, np.ravel(given))]) if self._is_named(name) else given


def _label(values: xr.DataArray) -> str:
    return plain(values.long_name + (f" ({values.units})" if values.units != "1" else ""))
