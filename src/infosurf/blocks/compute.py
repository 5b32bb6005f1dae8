"""One block: a pure function of the job and the block's slice."""

import time
from collections.abc import Iterator

import numpy as np

from infosurf.blocks.cutting import MAX_BATCH
from infosurf.blocks.plan import Block
from infosurf.files.arrays import Arrays
from infosurf.information.exact import sums
from infosurf.information.exact.automaton import Shelf
from infosurf.information.exact.prepared import Prepared
from infosurf.information.sampled.estimators import Estimate, Sampling, monte_carlo, tally
from infosurf.information.sampled.histogram import histogram
from infosurf.job.job import Job
from infosurf.job.settings.information import MAX_SAMPLES
from infosurf.study.axes import Design
from infosurf.study.criteria import NATS_PER

BATCH_BYTES = 400 << 20


def compute(job: Job, block: Block) -> Arrays:
    """The arrays that docs/formats.md describes. Information is in nats."""
    started = time.thread_time()
    if job.information.method == "exact":
        parts = [_exact(job, block, designs) for designs in _prepared(job, block)]
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    elif block.stage:
        share, sampling = block.piece.of_samples(block.stage), sampling_of(job)
        tallies = [
            tally(job.compared(d), job.divergences, sampling, block.stage, share) for d in block.designs
        ]
        arrays = {
            "tallies": np.array([*map(np.vstack, tallies)]),
            "samples": np.full(len(tallies), len(share)),
        }
    else:
        estimates = np.array([_sampled(job, design) for design in block.designs])
        arrays = dict(zip(Estimate._fields, estimates.T, strict=True))
    return arrays | {"seconds": np.array([time.thread_time() - started])}


def sampling_of(job: Job) -> Sampling:
    settings = job.information
    if settings.target_error is None:
        return Sampling(settings.samples, settings.seed)
    return Sampling(
        settings.samples, settings.seed, settings.target_error * NATS_PER[settings.unit], MAX_SAMPLES
    )


def _sampled(job: Job, design: Design) -> Estimate:
    compared, sampling = job.compared(design), sampling_of(job)
    if job.information.method == "histogram":
        return histogram(compared, job.divergences, sampling.samples, sampling.seed)
    return monte_carlo(compared, job.divergences, *sampling)


def _prepared(job: Job, block: Block) -> Iterator[list[Prepared]]:
    """The block's designs, as many at a time as fit in memory."""
    held: list[Prepared] = []
    size, shelf = 0, Shelf()
    for design in block.designs:
        if len(held) == MAX_BATCH or size > BATCH_BYTES:
            yield held
            held.clear()
            size = 0
        held.append(Prepared.of(job.compared(design), block.parameters, shelf))
        size += held[-1].bytes
    yield held


def _exact(job: Job, block: Block, designs: list[Prepared]) -> Arrays:
    arrays = {"layout": np.array([design.signature for design in designs])}
    if not block.keeps:
        totals = sums.totals(designs, job.divergences, block.piece)
        return arrays | {"totals": totals.sums, "datasets": totals.datasets}
    found = sums.likelihoods(designs, block.piece)
    return arrays | {
        "classes": np.array([len(own.nature) for own in found]),
        "datasets": np.array([own.multiplicity.sum() for own in found]),
        "weight": np.concatenate([own.multiplicity * own.nature for own in found]),
        "likelihood": np.concatenate([own.models.T for own in found]),
    }
