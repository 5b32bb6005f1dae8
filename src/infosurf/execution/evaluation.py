"""Information at a list of designs, through a pool and, if wanted, a store."""

import hashlib
import json
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from infosurf.blocks.compute import compute
from infosurf.blocks.plan import Block, Plan
from infosurf.blocks.planner import plan_designs
from infosurf.blocks.reduction import Values, reduce_blocks
from infosurf.blocks.store import Store
from infosurf.errors import RunError
from infosurf.execution.ledger import Ledger
from infosurf.execution.pool import Pool
from infosurf.files.writing import sweep
from infosurf.job.job import Job
from infosurf.study.axes import Design

_RECHECK_SECONDS = 20


def recheck(job: Job, store: Store, plan: Plan, ledger: Ledger) -> None:
    """Where the ledger cannot vouch for finished blocks, compute some of them again, and compare."""
    if not ledger.lacks(plan.designs()):
        return
    started = time.thread_time()
    for index in np.random.default_rng(0).permutation(len(plan)).tolist():
        if kept := store.find(index):
            for name, fresh in compute(job, plan[index]).items():
                if name in ("totals", "likelihood", "weight", "information") and not agree(kept[name], fresh):
                    raise ledger.refusal(f"{plan[index]} is not what {job.own_code} gives now")
            if time.thread_time() - started > _RECHECK_SECONDS:
                return


def agree(kept: np.ndarray, fresh: np.ndarray) -> bool:
    """Whether a result is what computing it again gives."""
    return kept.shape == fresh.shape and np.allclose(kept, fresh, rtol=1e-7, atol=1e-14)


def fill_store(job: Job, store: Store, plan: Plan, pool: Pool, label: str | None) -> None:
    """Compute the blocks that the store lacks. Workers write them; nothing comes back to the driver."""
    sweep(store.folder)
    missing = store.missing(plan)
    seconds = plan.forecast.seconds * len(missing) / len(plan)
    try:
        for _ in pool.run(
            partial(_finish, job, store), _Blocks(plan, missing), seconds, label, len(plan) - len(missing)
        ):
            pass
    except RunError as error:
        raise RunError(f"{error} (Models: {', '.join(job.names)}.)") from error


def evaluate(
    job: Job, designs: Sequence[Design], pool: Pool, ledger: Ledger | None = None, label: str | None = None
) -> Values:
    """The job's information at complete designs. With a ledger, its folder keeps the blocks."""
    if ledger is None:
        plan = plan_designs(job, designs, pool.workers)
        blocks = pool.map(
            partial(compute, job), _Blocks(plan, range(len(plan))), plan.forecast.seconds, label
        )
        return reduce_blocks(job, plan, blocks.__getitem__)
    question = [designs, job.information.model_dump(), [float(f"{w:.14g}") for w in job.model_priors]]
    name = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:16]
    folder = ledger.folder.store / "extra" / name
    store, plan = Store.open(folder, None if folder.exists() else plan_designs(job, designs, pool.workers))
    recheck(job, store, plan, ledger)
    ledger.add(designs)
    fill_store(job, store, plan, pool, label)
    return reduce_blocks(job, plan, store.read)


def _finish(job: Job, store: Store, block: Block) -> None:
    if store.find(block.index) is None:  # Its first worker may have died just after writing it.
        store.write(block.index, compute(job, block))


class _Blocks(Sequence[Block]):
    """Some of a plan's blocks, each made only when it is asked for."""

    def __init__(self, plan: Plan, indices: Sequence[int]) -> None:
        self._plan, self._indices = plan, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, place: Any) -> Any:
        return self._plan[self._indices[place]]
