"""From blocks to information, in a fixed order and one part at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infosurf.blocks.compute import sampling_of
from infosurf.blocks.parts import NO_PARENT, Parts
from infosurf.blocks.plan import Plan
from infosurf.errors import RunError
from infosurf.files.arrays import Arrays
from infosurf.information.exact.prepared import dataset_count
from infosurf.information.sampled.estimators import Tally, estimate
from infosurf.job.job import Job
from infosurf.study.axes import Floats, Ints, describe
from infosurf.study.criteria import NATS_PER, weighted_sum

Reader = Callable[[int], Arrays]


@dataclass(frozen=True, eq=False)
class Values:
    """One entry a design, in the job's unit. `seconds` is the design's share of its blocks' CPU time."""

    information: Floats
    standard_error: Floats
    seconds: Floats


def reduce_blocks(job: Job, plan: Plan, parts: Ints, read: Reader) -> tuple[Values, Parts]:
    """The values from the finished `parts`, and new parts for designs short of their target error."""
    if job.information.method == "exact":
        columns, further = _exact(job, plan, parts, read), plan.parts[:0]
    else:
        columns, further = _sampled(job, plan, parts, read)
    information, error = columns[:2] / NATS_PER[job.information.unit]
    return Values(information, error, columns[2]), further


def _exact(job: Job, plan: Plan, parts: Ints, read: Reader) -> Floats:
    terms, count = job.divergences, len(plan.points)
    totals, covered, seconds = np.zeros((count, len(terms))), np.zeros(count), np.zeros(count)
    layouts = np.full(count, -1)
    for part, indices in zip(parts.tolist(), plan.blocks_of(parts).tolist(), strict=True):
        members = plan.members(part)
        likelihood = np.zeros(())  # The parameter pieces add up before any logarithm is taken.
        weights = set()
        for index in indices:
            arrays = read(index)
            weights.add(arrays["weight"].tobytes() if len(indices) > 1 else b"")
            _check(plan, members, (layouts[members] < 0) | (layouts[members] == arrays["layout"]))
            layouts[members] = arrays["layout"]
            seconds[members] += arrays["seconds"][0] / len(members)
            likelihood = likelihood + arrays.get("likelihood", 0.0)
        _check(plan, members, np.array([len(weights) == 1]))
        covered[members] += arrays["datasets"]
        if plan.keeps:
            ends = arrays["classes"].cumsum()[:-1]
            designs = zip(np.split(likelihood, ends), np.split(arrays["weight"], ends), strict=True)
            totals[members] += [[term.total(own.T, weight) for term in terms] for own, weight in designs]
        else:
            totals[members] += arrays["totals"]
    _, firsts, layout_of = np.unique(layouts, return_index=True, return_inverse=True)
    datasets = np.array([dataset_count(job.compared(plan.design(at))) for at in firsts])[layout_of]
    _check(plan, np.arange(count), np.isclose(covered, datasets, rtol=1e-11, atol=0))
    # A divergence is never negative; rounding alone can make it so.
    return np.stack([weighted_sum(terms, totals).clip(min=0), np.zeros(count), seconds])


def _check(plan: Plan, designs: Ints, sound: np.ndarray) -> None:
    if not sound.all():
        design = plan.design(designs[sound.argmin()])
        raise RunError(
            f"the blocks at {describe(design)} do not hold the same classes of datasets. A model must give "
            "the same probabilities every time, on every machine. Correct it, and use a new folder."
        )


def _sampled(job: Job, plan: Plan, parts: Ints, read: Reader) -> tuple[Floats, Parts]:
    """A block holds either its designs' estimates, or tallies of some of their samples."""
    columns, whole = np.zeros((3, len(plan.points))), np.zeros(len(plan.points), bool)
    tallies: dict[int, list[Tally]] = defaultdict(list)
    samples, latest = Counter[int](), dict[int, int]()
    for part in parts.tolist():
        arrays, members = read(part), plan.members(part)
        columns[2, members] += arrays["seconds"] * arrays["samples"] / max(arrays["samples"].sum(), 1)
        if "tallies" not in arrays:
            columns[:2, members], whole[members] = (arrays["information"], arrays["standard_error"]), True
            continue
        for place, (tally, count) in enumerate(zip(arrays["tallies"], arrays["samples"], strict=True)):
            at = int(plan.parts["first"][part]) + place
            tallies[at].append(Tally.of(tally))
            samples[at] += int(count)
            latest[at] = part if count else latest.get(at, part)
    further = [plan.parts[:0]]
    for at in (at for at in tallies if not whole[plan.order[at]]):
        found = estimate(job.divergences, Tally.joined(tallies[at]), samples[at])
        columns[:2, plan.order[at]] = found[:2]
        if stage := sampling_of(job).after(found):
            further.append(_next_stage(plan.parts[[latest[at]]], at, stage))
    return columns, np.concatenate(further)


def _next_stage(part: Parts, at: int, stage: range) -> Parts:
    """A whole stage for the design at a place in the order, costed after a `part` of an earlier one."""
    part["each"] *= part["of"] * len(stage) / (part["stop"] - part["start"])
    fields = {"first": at, "last": at + 1, "k": 0, "of": 1, "start": stage.start, "stop": stage.stop}
    for name, value in (fields | {"finest": len(stage), "parent": NO_PARENT}).items():
        part[name] = value
    return part
