"""Weights that carry labels, as pandas and xarray objects do, put in the order of a grid's axes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from infosurf.errors import InputError, match_name

Axes = Mapping[str, NDArray[np.float64]]
ANY_NAME = ""
"""The name of a lone axis whose labels may go by any name."""


def by_label(given: Any, axes: Axes) -> tuple[list[str], np.ndarray] | None:
    """The axes that `given` spans, in the order of `axes`, and its weights over them; None without labels.

    `given` may be a DataArray, a Series, a dict from value to weight, or a DataFrame: either with one
    axis down and one across, or with a column for each axis and one called `weight`. Every value of an
    axis must occur, and combinations that are left out weigh 0.

    >>> by_label({3: 0.9, 1: 0.1}, {"slope": np.array([1.0, 3.0])})
    (['slope'], array([0.1, 0.9]))
    """
    if not (isinstance(given, Mapping) or hasattr(given, "to_numpy")):
        return None
    series = _as_series(given, axes)
    levels = [series.index.get_level_values(level) for level in range(series.index.nlevels)]
    names = [_axis_of(level, axes) for level in levels]
    if None in names or len(set(names)) < len(names):
        if all(
            level.name is None and list(level.unique()) == list(range(level.nunique())) for level in levels
        ):
            return None  # These are the numbers that pandas gives to what has no labels.
        raise InputError(f"its labels do not say which axis they follow. Name them after {', '.join(axes)}.")
    places = {str(name): _places(level, axes[str(name)]) for name, level in zip(names, levels, strict=True)}
    if series.index.has_duplicates:
        raise InputError(f"{series.index[series.index.duplicated()][0]} is listed twice. Keep one weight.")
    spanned = [name for name in axes if name in places]
    weights = np.zeros([len(axes[name]) for name in spanned], series.to_numpy().dtype)
    weights[tuple(places[name] for name in spanned)] = series.to_numpy()
    return spanned, weights


def _as_series(given: Any, axes: Axes) -> Any:
    import pandas as pd

    if hasattr(given, "dims"):
        for dim in given.dims:
            if dim in axes and dim not in given.coords and given.sizes[dim] == len(axes[dim]):
                given = given.assign_coords({dim: axes[dim]})
        series = given.to_series()
        names = [None if str(name).startswith("dim_") else name for name in series.index.names]
        return series.rename_axis(names)
    if not isinstance(given, pd.DataFrame):
        return pd.Series(given)
    if "weight" in given.columns and len(given.columns) > 1:
        return given.set_index([name for name in given.columns if name != "weight"])["weight"]
    return given["weight"] if "weight" in given.columns else given.stack(future_stack=True)


def _axis_of(level: Any, axes: Axes) -> str | None:
    """The axis that a level names, or else the only one that has just its labels."""
    if level.name is not None:
        return ANY_NAME if ANY_NAME in axes else match_name(level.name, axes, "parameter")
    fitting = []
    for name, values in axes.items():
        try:
            _places(level, values)
        except InputError:
            continue
        fitting.append(name)
    return fitting[0] if len(fitting) == 1 else None


def _places(level: Any, values: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each label's place on an axis. Rounding in the ninth digit is forgiven."""
    import pandas as pd

    labels, axis = pd.to_numeric(level, errors="coerce").to_numpy(float), pd.Series(values).sort_values()
    places = axis.index.to_numpy()[pd.Index(axis).get_indexer(np.nan_to_num(labels), method="nearest")]
    on_axis = np.isclose(values[places], labels, rtol=1e-9, atol=1e-12 * np.abs(values).max())
    if not on_axis.all():
        raise InputError(f"its label {level[on_axis.argmin()]} is not a value of the axis. Make them agree.")
    if len(lacking := np.delete(values, places)):
        raise InputError(f"it has no weight for {lacking[0]:g}. Give one, or take that value off the axis.")
    return places
