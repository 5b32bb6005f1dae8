"""Whether a surface's best design sits on a knife edge, and what lies beside it."""

import math
from pathlib import Path
from typing import Any

import xarray as xr

from infosurf.execution.evaluation import evaluate
from infosurf.execution.pool import Pool
from infosurf.information.edges import nudged, on_edge
from infosurf.job.job import Job
from infosurf.surface.dataset import ranking

MAX_EXAMINED = 200


def knife_edge(job: Job, surface: xr.Dataset, pool: Pool, keep_in: Path) -> dict[str, Any] | None:
    """None if the best design is off every edge; else its nudged values and the best design that is."""
    order, information = ranking(surface["information"]), surface["information"].values.ravel()
    best = job.design_at(order[0])
    if math.isinf(information[order[0]]) or not on_edge(job.tables, best):
        return None
    near = nudged(job.game, best)
    values = evaluate(job, near, pool, keep_in, "nudged designs").information.tolist()
    safe = next((at for at in order[1:MAX_EXAMINED] if not on_edge(job.tables, job.design_at(at))), None)
    return {
        "nudged": [
            {"design": {name: v for name, v in design.items() if v != best[name]}, "information": value}
            for design, value in zip(near, values, strict=True)
        ],
        "best_off_edge": None
        if safe is None
        else {"design": job.designs[safe], "information": information[safe]},
    }
