"""The information and the cost of sets of designs, through a pool, and kept in a folder for the next run."""

import hashlib
import json
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from infosurf.blocks.compute import sampling_of
from infosurf.errors import InputError
from infosurf.execution.evaluation import evaluate_and_keep
from infosurf.execution.ledger import Ledger
from infosurf.files.arrays import read_arrays, write_arrays
from infosurf.information.exact.refusal import TooLarge
from infosurf.information.sampled.estimators import Tally, estimate
from infosurf.information.sampled.simulation import batch_size
from infosurf.information.sets import exact, sampled
from infosurf.job.job import Job
from infosurf.study.axes import Design, Floats
from infosurf.study.criteria import NATS_PER

Designs = Sequence[Design]
"""A set, of complete designs."""
_SAMPLES_A_TASK = 1_000


class Measured(NamedTuple):
    """In the job's unit."""

    information: float
    standard_error: float
    method: str


def kept_map(
    ledger: Ledger, work: Callable[[Any], Floats], items: Sequence[Any], kind: Any, seconds: float
) -> list[Floats]:
    """`work` at each item, unless the folder has it. An item and the `kind` of work must be plain data.

    `seconds` is a guess at the time of one.
    """
    folder = ledger.folder.store / "sets"
    names = (hashlib.sha256(json.dumps([kind, item]).encode()).hexdigest()[:20] for item in items)
    files = [folder / f"{name}.h5" for name in names]
    found = {at: arrays["values"] for at, file in enumerate(files) if (arrays := read_arrays(file))}
    missing = [at for at in range(len(items)) if at not in found]
    folder.mkdir(exist_ok=True)
    for place, values in ledger.pool.run(work, [items[at] for at in missing], seconds * len(missing)):
        write_arrays(files[missing[place]], {"values": values})
        found[missing[place]] = values
    return [found[at] for at in range(len(items))]


def measure(job: Job, sets: Sequence[Designs], ledger: Ledger) -> list[Measured]:
    """Sampled values of different sets are independent. An open method is exact where it can be."""
    ledger.add(design for own in sets for design in own)
    singles = [own[0] for own in sets if len(own) == 1]
    found = iter(_of_designs(job, singles, ledger) if singles else ())
    others = iter(_of_sets(job, [own for own in sets if len(own) > 1], ledger))
    return [next(found if len(own) == 1 else others) for own in sets]


def _of_designs(job: Job, designs: Designs, ledger: Ledger) -> list[Measured]:
    try:
        values = evaluate_and_keep(job, designs, ledger, "blocks")
    except TooLarge:
        if not job.information.is_open:
            raise
        return _of_designs(job.with_information(method="monte_carlo"), designs, ledger)
    pairs = zip(values.information.tolist(), values.standard_error.tolist(), strict=True)
    return [Measured(*own, job.information.method) for own in pairs]


def _of_sets(job: Job, sets: Sequence[Designs], ledger: Ledger) -> list[Measured]:
    settings, nats = job.information, NATS_PER[job.information.unit]
    if sets and settings.method == "histogram":
        raise InputError("the histogram cannot measure a set of designs. Use monte_carlo.")
    found: dict[int, Measured] = {}
    if settings.method == "exact":
        values = kept_map(ledger, partial(_exact, job), sets, ["exact", settings.is_open], 0.3)
        found = {at: Measured(own.item() / nats, 0.0, "exact") for at, own in enumerate(values) if len(own)}
    sampling, tallies = sampling_of(job), {at: list[Tally]() for at in range(len(sets)) if at not in found}
    stages = dict.fromkeys(tallies, range(settings.samples))
    while stages:
        tasks = [(at, task) for at, stage in stages.items() for task in _tasks(job, sets[at], stage)]
        kind = ["sampled", settings.seed, settings.points]
        results = kept_map(ledger, partial(_sampled, job), [task for _, task in tasks], kind, 0.5)
        for (at, _), lines in zip(tasks, results, strict=True):
            tallies[at].append(Tally.of(lines))
        estimates = {
            at: estimate(job.divergences, Tally.joined(tallies[at]), own.stop) for at, own in stages.items()
        }
        found |= {
            at: Measured(own.information / nats, own.standard_error / nats, "monte_carlo")
            for at, own in estimates.items()
        }
        stages = {at: stage for at, own in estimates.items() if (stage := sampling.after(own))}
    return [found[at] for at in range(len(sets))]


def _exact(job: Job, designs: Designs) -> Floats:
    """Empty if the set is too large, and the job leaves its method open."""
    try:
        return np.array([exact.information([*map(job.compared, designs)], job.divergences, job.same_players)])
    except TooLarge:
        if not job.information.is_open:
            raise
        return np.zeros(0)


def _tasks(job: Job, designs: Designs, stage: range) -> list[tuple[Designs, int, int]]:
    size = max(
        1, min(_SAMPLES_A_TASK, min(batch_size(job.treatment(own)) for own in designs) // len(designs))
    )
    return [(designs, first, min(size, stage.stop - first)) for first in stage[::size]]


def _sampled(job: Job, task: tuple[Designs, int, int]) -> Floats:
    """The tally of so many samples, from the `first` on."""
    (designs, first, count), seed, terms = task, job.information.seed, job.divergences
    made = {key: job.compared(dict(key)) for key in dict.fromkeys(tuple(own.items()) for own in designs)}
    compared = [made[tuple(own.items())] for own in designs]
    luck = [seed, zlib.crc32(json.dumps(designs).encode()), first]
    with suppress(TooLarge):
        return np.vstack(exact.tally(compared, terms, job.same_players, count, luck))
    played = [
        [sampled.play(own[term.model], job.same_players, count, luck, slot) for term in terms]
        for slot, own in enumerate(compared)
    ]
    return np.vstack(sampled.tally(compared, played, terms, job.same_players, seed, first))
