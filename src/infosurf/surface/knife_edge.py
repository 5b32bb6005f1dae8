"""Whether a surface's best design sits on a knife edge, and what lies beside it."""

import math
from typing import Any

import xarray as xr

from infosurf.blocks.groups import Timings
from infosurf.errors import InputError
from infosurf.execution.evaluation import evaluate_and_keep
from infosurf.execution.ledger import Ledger
from infosurf.information.edges import examine
from infosurf.job.job import Job
from infosurf.surface.dataset import design_at, note
from infosurf.surface.ranking import ranking

MAX_EXAMINED = 200


def note_knife_edge(job: Job, surface: xr.Dataset, ledger: Ledger, timings: Timings | None = None) -> None:
    """Note an edge among the surface's attributes, or why the models could not be asked about one."""
    try:
        note(surface, "knife_edge", _knife_edge(job, surface, ledger, timings))
    except InputError as error:
        surface.attrs["knife_edge_unchecked"] = str(error)


def _knife_edge(
    job: Job, surface: xr.Dataset, ledger: Ledger, timings: Timings | None
) -> dict[str, Any] | None:
    """None if the best design is off every edge; else its nudged values and the best design that is."""
    order, information = ranking(surface["information"]), surface["information"].values.ravel()
    best = job.complete(design_at(surface, order[0]))
    if math.isinf(information[order[0]]):
        return None
    near, failure = examine(job.tables, best)
    if not near:
        if failure:
            raise InputError(failure)
        return None
    values = evaluate_and_keep(job, near, ledger, "nudged designs", timings).information.tolist()
    others = (
        at
        for at in order[1:MAX_EXAMINED]
        if not examine(job.tables, job.complete(design_at(surface, at)), briefly=True).on_edge
    )
    safe = next(others, None)
    return {
        "nudged": [
            {"design": {name: v for name, v in design.items() if v != best[name]}, "information": value}
            for design, value in zip(near, values, strict=True)
        ],
        "best_off_edge": None
        if safe is None
        else {"design": design_at(surface, safe), "information": information[safe]},
    }
