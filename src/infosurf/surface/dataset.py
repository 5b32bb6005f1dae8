"""A surface as a labelled xarray object, and as files."""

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
from infosurf.study.axes import Floats, Grid
from infosurf.version import __version__

FORMAT = 1


def labelled(job: Job, grid: Grid, information: Floats, standard_error: Floats) -> xr.Dataset:
    """Flat values on a grid of designs, with the names, units and job that they came from."""
    settings = job.information
    coordinates = {
        name: (name, values, {"long_name": quantity.label or name, "units": quantity.unit or "1"})
        for name, values in grid.axes.items()
        for quantity in [job.quantities[name]]
    }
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
    }
    surface = xr.Dataset(coords=coordinates, attrs=attributes)
    add(surface, "information", information, "information", settings.unit)
    add(surface, "standard_error", standard_error, "standard error", settings.unit)
    return surface


def add(surface: xr.Dataset, name: str, values: Floats, label: str, unit: str) -> None:
    axes = tuple(surface.coords)
    shaped = values.reshape([surface.sizes[axis] for axis in axes])
    surface[name] = axes, shaped, {"long_name": label, "units": unit}


def grid_of(surface: xr.Dataset) -> Grid:
    return Grid({str(name): surface[name].values for name in surface["information"].dims})


def note(surface: xr.Dataset, name: str, value: Mapping[str, Any] | None = None) -> Any:
    """Set, or else get, a finding that is kept as JSON among the attributes."""
    if value is not None:
        surface.attrs[name] = json.dumps(value)
    return json.loads(surface.attrs.get(name, "null"))


def save(surface: xr.Dataset, folder: Path) -> None:
    """Write `surface.h5` and `surface.csv`."""
    grid = grid_of(surface)
    columns = [*grid.points().T, *(values.values.ravel() for values in surface.data_vars.values())]
    header = [*grid.axes, *map(str, surface.data_vars)]
    write_csv(folder / "surface.csv", header, np.column_stack(columns).tolist())
    write_atomically(folder / "surface.h5", bytes(surface.to_netcdf(engine="h5netcdf")))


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
