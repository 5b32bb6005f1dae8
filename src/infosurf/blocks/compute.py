"""One block: a pure function of the job and the block's slice."""

import time
from collections.abc import Iterator

import numpy as np

from infosurf.blocks.plan import Block
from infosurf.blocks.planner import BATCH_BYTES, MAX_BATCH
from infosurf.files.arrays import Arrays
from infosurf.information.exact import sums
from infosurf.information.exact.likelihoods import Prepared
from infosurf.information.pieces import Piece
from infosurf.information.sampled.estimators import Estimate, monte_carlo
from infosurf.information.sampled.histogram import histogram
from infosurf.job.job import Job
from infosurf.job.settings.information import MAX_SAMPLES
from infosurf.study.axes import Design
from infosurf.study.criteria import NATS_PER


def compute(job: Job, block: Block) -> Arrays:
    """The arrays that docs/formats.md describes. Information is in nats."""
    started = time.thread_time()
    if job.information.method == "exact":
        parts = [_exact(job, block, designs) for designs in _prepared(job, block)]
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    else:
        estimates = np.array([_sampled(job, design) for design in block.designs])
        arrays = dict(zip(Estimate._fields, estimates.T, strict=True))
    return arrays | {"seconds": np.array([time.thread_time() - started])}


def _sampled(job: Job, design: Design) -> Estimate:
    settings = job.information
    common = job.tables(design), job.divergences, settings.samples, settings.seed
    if settings.method == "histogram":
        return histogram(*common)
    if settings.target_error is None:
        return monte_carlo(*common)
    return monte_carlo(*common, settings.target_error * NATS_PER[settings.unit], MAX_SAMPLES)


def _prepared(job: Job, block: Block) -> Iterator[list[Prepared]]:
    """The block's designs, as many at a time as fit in memory."""
    held: list[Prepared] = []
    size = 0
    for design in block.designs:
        if len(held) == MAX_BATCH or size > BATCH_BYTES:
            yield held
            held.clear()
            size = 0
        held.append(Prepared.of(job.tables(design), block.parameters))
        size += sum(model.points.rows.nbytes for model in held[-1].models)
    yield held


def _exact(job: Job, block: Block, designs: list[Prepared]) -> Arrays:
    arrays = {"layout": np.array([design.layout.signature for design in designs])}
    if not block.keeps:
        arrays["totals"], arrays["datasets"] = sums.totals(
            designs, job.divergences, Piece(0, 1, block.datasets)
        )
        return arrays
    found = sums.likelihoods(designs, Piece(0, 1, block.datasets))
    return arrays | {
        "classes": np.array([len(own.nature) for own in found]),
        "datasets": np.array([own.multiplicity.sum() for own in found]),
        "weight": np.concatenate([own.multiplicity * own.nature for own in found]),
        "likelihood": np.concatenate([own.models.T for own in found]),
    }
