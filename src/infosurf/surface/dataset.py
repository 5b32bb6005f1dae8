"""A surface as a labelled xarray object, and as files."""

import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from infosurf.errors import InputError
from infosurf.files.results import Where
from infosurf.files.writing import write_atomically, write_csv
from infosurf.job.job import Job
from infosurf.reporting.words import in_words
from infosurf.study.axes import Floats, Ints
from infosurf.study.space import Space
from infosurf.surface.ceiling import ceiling_of
from infosurf.version import __version__

FORMAT = 1
ROW = "design"


def coordinate(job: Job, name: str, values: Floats, along: str = "") -> tuple[str, Any, dict[str, Any]]:
    """A design axis's, with its words and its limits."""
    own = job.quantities[name]
    words = {"long_name": own.label or in_words(name), "units": own.unit or "1"}
    limits = {key: end for key, end in (("lowest", own.low), ("highest", own.high)) if np.isfinite(end)}
    return along or name, np.array([*map(own.shown, values)]), words | limits


def varying_coordinates(job: Job, points: int = 31) -> list[xr.DataArray]:
    """The axes that vary in a job's space, with so many points of each range. Rows have none."""
    space = job.designs
    axes = {
        name: space.ranges[name].values(points) if name in space.ranges else own
        for name, own in space.axes.items()
    }
    named = {
        name: coordinate(job, name, own) for name, own in axes.items() if len(own) > 1 and not space.has_rows
    }
    return [*xr.Dataset(coords=named).coords.values()]


def labelled(job: Job, space: Space, information: Floats, standard_error: Floats) -> xr.Dataset:
    """Values at the designs of a space, with the names, units and job that they came from.

    Designs that are not allowed have NaN. Rows lie along one dimension, ROW.
    """
    settings = job.information
    coordinates = {name: coordinate(job, name, values) for name, values in space.axes.items()}
    if space.has_rows:
        columns = zip(space.axes, space.points().T, strict=True)
        coordinates = {
            ROW: (ROW, np.arange(1, len(space) + 1), {"long_name": "number of the design", "units": "1"})
        }
        coordinates |= {name: coordinate(job, name, values, ROW) for name, values in columns}
    attributes = {
        "format": FORMAT,
        "infosurf_version": __version__,
        "criterion": settings.criterion,
        "reference": settings.reference,
        "method": settings.method,
        "models": ", ".join(job.names),
        "job": job.text,
        "resolved_job": json.dumps(job.resolved()),
        **job.sizes,
        **({"ceiling": ceiling} if (ceiling := ceiling_of(job)) else {}),
    }
    surface = xr.Dataset(coords=coordinates, attrs=attributes)
    add(surface, "information", information, "information", settings.unit, space.places)
    add(surface, "standard_error", standard_error, "standard error", settings.unit, space.places)
    return surface


def add(surface: xr.Dataset, name: str, values: Floats, label: str, unit: str, places: Ints | None) -> None:
    axes = (ROW,) if has_rows(surface) else tuple(surface.coords)
    whole = np.full([surface.sizes[axis] for axis in axes], np.nan)
    whole.flat[slice(None) if places is None else places] = values
    surface[name] = axes, whole, {"long_name": label, "units": unit}


def has_rows(surface: xr.Dataset | xr.DataArray) -> bool:
    return any(own.dims == (ROW,) and name != ROW for name, own in surface.coords.items())


def existing(values: xr.DataArray) -> Ints:
    """The flat places of the designs that are allowed, in the order of their space."""
    return np.flatnonzero(~np.isnan(values.values.ravel()))


def design_at(surface: xr.Dataset, at: int) -> dict[str, Any]:
    """That at a flat place, as users write it."""
    values = surface["information"]
    return {
        str(name): own.item()
        for name, own in values[np.unravel_index(at, values.shape)].coords.items()
        if name in axes_of(surface)
    }


def axes_of(surface: xr.Dataset) -> list[str]:
    names = (
        [name for name in surface.coords if name != ROW] if has_rows(surface) else surface["information"].dims
    )
    return [*map(str, names)]


def note(surface: xr.Dataset, name: str, value: Mapping[str, Any] | None = None) -> Any:
    """Set, or else get, a finding that is kept as JSON among the attributes."""
    if value is not None:
        surface.attrs[name] = json.dumps(value)
    return json.loads(surface.attrs.get(name, "null"))


def save(surface: xr.Dataset, folder: Path) -> None:
    """Write `surface.h5` and `surface.csv`."""
    values, header = surface["information"], [*axes_of(surface), *map(str, surface.data_vars)]
    columns = [
        surface[name].broadcast_like(values).values.ravel()[existing(values)].tolist() for name in header
    ]
    write_csv(folder / "surface.csv", header, zip(*columns, strict=True))
    # `to_netcdf` would import all of Dask's cluster, only to ask whether one runs.
    with xr.backends.H5NetCDFStore.open(image := io.BytesIO(), "w", lock=False) as store:
        surface.dump_to_store(store)
    write_atomically(folder / "surface.h5", image.getvalue())


def load_surface(folder: Where) -> xr.Dataset:
    """The finished surface in the results folder of `grid` or `search`."""
    path = Path(folder) / "surface.h5"
    try:
        surface = xr.load_dataset(
            path, engine="h5netcdf", driver_kwds={"locking": False}, decode_timedelta=False
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: is missing or damaged. Finish the run that makes it.") from error
    if surface.attrs.get("format", 0) > FORMAT:
        raise InputError(f"{path}: was written by a newer infosurf. Upgrade.")
    return surface
