"""Information at a list of designs, through a pool and, if wanted, a store."""

import hashlib
import json
import time
from collections.abc import Sequence

import numpy as np

from infosurf.blocks.compute import compute
from infosurf.blocks.groups import Timings
from infosurf.blocks.plan import Plan
from infosurf.blocks.planner import Planner
from infosurf.blocks.reduction import Values
from infosurf.blocks.store import Store
from infosurf.execution.completion import InMemory, complete, workers_of
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.job.job import Job
from infosurf.study.axes import Design

_RECHECK_SECONDS = 20
_RESULTS = ("totals", "likelihood", "weight", "information")


def evaluate(job: Job, designs: Sequence[Design], pool: Pool, timings: Timings | None = None) -> Values:
    """The job's information at complete designs. Calls that share `timings` time a sample only once."""
    return complete(job, InMemory(_plan(job, designs, pool, timings)), pool, None, is_fresh=True)


def evaluate_and_keep(
    job: Job, designs: Sequence[Design], ledger: Ledger, label: str, timings: Timings | None = None
) -> Values:
    """`evaluate`, with the blocks kept in the ledger's folder, where they are found next time."""
    question = [designs, job.information.model_dump(), [float(f"{w:.14g}") for w in job.model_priors]]
    name = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:16]
    folder = ledger.folder.store / "extra" / name
    fresh = None if folder.exists() else _plan(job, designs, ledger.pool, timings)
    store = Store(folder, fresh)
    recheck(job, store, ledger)
    ledger.add(designs)
    return complete(job, store, ledger.pool, label, is_fresh=fresh is not None)


def _plan(job: Job, designs: Sequence[Design], pool: Pool, timings: Timings | None) -> Plan:
    return Planner(job, workers_of(pool), timings={} if timings is None else timings).of_designs(designs)


def recheck(job: Job, store: Store, ledger: Ledger) -> None:
    """Where the ledger cannot vouch for finished blocks, compute some of them again, and compare."""
    if not ledger.lacks(store.plan.designs()):
        return
    started = time.thread_time()
    for index in np.random.default_rng(0).permutation(list(store.present())).tolist():
        if kept := store.find(index):
            fresh = compute(job, store.plan[index])
            if not all(agree(kept[name], fresh[name]) for name in _RESULTS if name in kept):
                raise ledger.refusal(f"{store.plan[index]} is not what {job.own_code} gives now")
            if time.thread_time() - started > _RECHECK_SECONDS:
                return


def agree(kept: np.ndarray, fresh: np.ndarray) -> bool:
    """Whether a result is what computing it again gives."""
    return kept.shape == fresh.shape and np.allclose(kept, fresh, rtol=1e-7, atol=1e-14)
