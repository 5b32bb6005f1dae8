"""A joint prior as a table: a column for each parameter, and `weight`. Points left out weigh 0."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import numpy as np

from infosurf.errors import InputError, located
from infosurf.files.reading import read_sheets
from infosurf.files.tabular import fold
from infosurf.files.writing import as_csv
from infosurf.study.axes import Grid, Quantity, parse_weights
from infosurf.study.prior import Prior, check_size


def read_prior(path: Path, wanted: Mapping[str, Quantity], optional: Collection[str]) -> Prior:
    """The prior on the values that the file lists. It need have no column for `optional` parameters."""
    weight = _weight_column(wanted)
    sheet, *others = read_sheets(
        path, lambda cells: weight in cells, f"the columns {', '.join([*wanted, weight])}"
    )
    if others:
        raise InputError(f"{others[0].name}: is a second table of weights. Keep one in the file.")
    wanted = {name: q for name, q in wanted.items() if name not in optional or fold(name) in sheet.columns}
    columns = [*map(fold, wanted), weight]
    sheet.require(columns, "A prior needs one for each of the model's parameters.")
    *values, weights = np.array([[row.number(column) for column in columns] for row in sheet.rows]).T
    with located(path):
        for (name, quantity), own in zip(wanted.items(), values, strict=True):
            with located(name):
                quantity.check(own)
        grid = Grid({name: np.unique(own) for name, own in zip(wanted, values, strict=True)})
        check_size(list(grid.shape))
        with located(weight):
            weights = parse_weights(weights, len(weights))
    places = np.zeros(len(weights), int)
    for axis, own in zip(grid.axes.values(), values, strict=True):
        places = places * len(axis) + np.searchsorted(axis, own)
    if len(repeats := np.setdiff1d(np.arange(len(places)), np.unique(places, return_index=True)[1])):
        raise sheet.rows[repeats[0]].fail("this point is listed twice. Keep one row for it.")
    return Prior(grid, np.bincount(places, weights, len(grid)).astype(float).reshape(grid.shape))


def prior_as_csv(prior: Prior) -> str:
    header = [*prior.grid.axes, _weight_column(prior.grid.axes)]
    return as_csv(header, np.column_stack([prior.grid.points(), prior.weights.ravel()]).tolist())


def _weight_column(parameters: Iterable[str]) -> str:
    return "prior_weight" if "weight" in map(fold, parameters) else "weight"
