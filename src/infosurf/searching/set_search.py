"""`search` for a job with `[treatments]`: the best set of designs, and what each of them adds."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from infosurf.errors import InputError, located
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.execution.progress import Progress
from infosurf.files.results import ResultsFolder
from infosurf.files.writing import apart, write_atomically, write_frame
from infosurf.job.job import Job
from infosurf.job.stored import identity
from infosurf.reporting.figures import png
from infosurf.reporting.numbers import readable
from infosurf.searching.exchange import Exchange
from infosurf.searching.figures import against_size
from infosurf.searching.measuring import measure
from infosurf.surface import summary
from infosurf.surface.ceiling import ceiling_of
from infosurf.surface.dataset import varying_coordinates

FORMAT = 1
OUTPUTS = ("result.json", "sizes.csv", "sizes.png")
ASKED = ("treatments", "money")
"""The tables of a job that say which sets there are."""


@dataclass(frozen=True, eq=False)
class SetResult:
    """The `designs` go in the order in which they add most, after any fixed ones.

    `sizes` has a line for each, with the set up to it measured afresh. The last line is the whole set's.
    """

    designs: list[dict[str, Any]]
    information: float
    standard_error: float
    sizes: pd.DataFrame
    evaluations: int
    unit: str
    notes: list[str]

    def __str__(self) -> str:
        table = self.sizes.drop(columns=[] if self.sizes["standard_error"].any() else ["standard_error"])
        value = f"{readable(self.information, self.standard_error)} {self.unit}"
        lines = [
            f"Best set of {len(self.designs)}, from {self.evaluations:,} evaluations: {value}, measured "
            "afresh"
        ]
        return "\n".join([*lines, table.to_string(index=False, float_format="{:.4g}".format), *self.notes])


def search_set(job: Job, folder: ResultsFolder, pool: Pool) -> SetResult:
    """`job` has the candidates as its designs. Its folder may go on with another `count` or budget."""
    assert job.treatments
    with located(job.source):
        job.check_criterion()
        job.treatments.size(job.money)
        for key in job.search.model_fields_set & {"stop", "tolerance"}:
            raise InputError(f"[search]: {key}: it is for a single design. Remove it, or [treatments].")
        known_by = identity(job, folder) | {"same_players": job.same_players, "seed": job.information.seed}
        folder.check(known_by, OUTPUTS)
        ledger = Ledger(job, folder, pool)
        folder.claim(known_by, OUTPUTS)
        with Progress("evaluations" if pool.progress else None, None) as progress:
            exchange = Exchange(job, ledger, progress)
            designs = [*map(job.design_of, exchange.best_set())]
        sets = [designs[:size] for size in range(1, len(designs) + 1)]
        sizes = pd.DataFrame(measure(job, sets, ledger))
    if exchange.purse:
        sizes["cost"] = [exchange.purse.cost(own)[0] for own in sets]
    shown = [job.shown({name: own[name] for name in job.designs.axes}) for own in designs]
    sizes.insert(0, "size", range(1, len(sets) + 1))
    sizes[apart(job.designs.axes, sizes.columns)] = pd.DataFrame(shown)
    last, ceiling = sizes.iloc[-1], ceiling_of(job)
    notes = [*summary.near_ceiling(last["information"], ceiling, job.information.unit)]
    notes += summary.on_edges(shown[len(job.kept) :], varying_coordinates(job))
    result = SetResult(
        shown,
        last["information"],
        last["standard_error"],
        sizes,
        exchange.evaluations,
        job.information.unit,
        notes,
    )
    record = {"format": FORMAT, "designs": shown, "information": result.information}
    record |= {"standard_error": result.standard_error, "unit": result.unit, "method": last["method"]}
    record |= {"evaluations": result.evaluations} | ({"cost": last["cost"]} if job.money else {})
    record |= {"asked": {key: own.plain() for key in ASKED if (own := getattr(job, key))}}
    write_frame(folder.path / "sizes.csv", sizes)
    write_atomically(folder.path / "result.json", json.dumps(record, indent=2) + "\n")
    write_atomically(folder.path / "sizes.png", png(against_size(job, sizes), dpi=200))
    return result
