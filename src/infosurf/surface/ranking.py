"""The order of a surface's designs, and how sure it is."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

_SAME = 1e-12
"""Values this close, as a share of their size, may change places with the cut into blocks."""
_ROUNDING = 1e-14
"""The rounding error of a divergence, in nats."""


def ranking(values: xr.DataArray) -> list[int]:
    """Flat places from the largest value down, leaving out NaN. Ties keep the order of the grid."""
    flat = values.values.ravel()
    order = np.argsort(-flat, kind="stable")[: np.count_nonzero(~np.isnan(flat))]
    falls = ~np.isclose(flat[order], np.roll(flat[order], 1), rtol=_SAME, atol=0)
    return order[np.lexsort((order, falls.cumsum()))].tolist()


def doubt(values: xr.DataArray, errors: xr.DataArray, rounding: Any) -> Iterator[str]:
    """A sentence on the designs that cannot be told from the best, if there are any."""
    best, *others = ranking(values)
    flat, error = values.values.ravel(), np.nan_to_num(errors.values.ravel())
    floor = np.broadcast_to(rounding, values.shape).ravel()[others]
    tied = np.isclose(flat[others], flat[best], rtol=_SAME, atol=floor)
    with np.errstate(invalid="ignore"):
        close = tied | (flat[best] - flat[others] < 2 * np.hypot(error[best], error[others]))
    count = int(close.sum())
    subject = f"{count:,} other designs" if count > 1 else "1 other design"
    if count > tied.sum():
        yield f"It cannot be told from {subject}: they differ by less than two standard errors."
    elif count:
        yield f"It ties with {subject}."


def rounding_of(surface: xr.Dataset) -> float:
    """How much information rounding alone may give. `mutual` and its errors shrink with the weaker models."""
    weights = sorted(json.loads(surface.attrs["resolved_job"])["model_priors"])
    return _ROUNDING * (sum(weights[:-1]) if surface.attrs["criterion"] == "mutual" else 1)
