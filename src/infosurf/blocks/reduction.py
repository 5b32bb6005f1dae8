"""From blocks to information, in a fixed order and one batch at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from infosurf.blocks.plan import Plan
from infosurf.errors import RunError
from infosurf.files.arrays import Arrays
from infosurf.job.job import Job
from infosurf.study.axes import Floats
from infosurf.study.criteria import NATS_PER, weighted_sum

Reader = Callable[[int], Arrays]


@dataclass(frozen=True, eq=False)
class Values:
    """One entry a design, in the job's unit. `seconds` is the design's share of its blocks' CPU time."""

    information: Floats
    standard_error: Floats
    seconds: Floats


def reduce_blocks(job: Job, plan: Plan, read: Reader) -> Values:
    columns = np.zeros((3, len(plan.points)))
    for batch in range(len(plan.pieces)):
        if job.information.method == "exact":
            columns[:, plan.members(batch)] = _exact(job, plan, batch, read)
        else:
            arrays = read(int(plan.blocks_of(batch)[0, 0]))
            seconds = arrays["seconds"] * arrays["samples"] / arrays["samples"].sum()
            columns[:, plan.members(batch)] = arrays["information"], arrays["standard_error"], seconds
    information, error = columns[:2] / NATS_PER[job.information.unit]
    return Values(information, error, columns[2])


def _exact(job: Job, plan: Plan, batch: int, read: Reader) -> Floats:
    terms, points = job.divergences, plan.points[plan.members(batch)]
    totals, covered, seconds = np.zeros((len(points), len(terms))), np.zeros(len(points)), 0.0
    layouts = set()
    for indices in plan.blocks_of(batch).tolist():
        likelihood = np.zeros(())  # The parameter pieces add up before any logarithm is taken.
        for index in indices:
            arrays = read(index)
            layouts.add(arrays["layout"].tobytes())
            if len(layouts) > 1:
                raise RunError(_mismatch(plan, index))
            seconds += arrays["seconds"][0]
            likelihood = likelihood + arrays.get("likelihood", 0.0)
        covered += arrays["datasets"]
        if plan.keeps:
            ends = arrays["classes"].cumsum()[:-1]
            designs = zip(np.split(likelihood, ends), np.split(arrays["weight"], ends), strict=True)
            totals += [[term.total(own.T, weight) for term in terms] for own, weight in designs]
        else:
            totals += arrays["totals"]
    if not np.allclose(
        covered, float(len(job.game.outcomes)) ** points[:, -2:].prod(axis=1), rtol=1e-11, atol=0
    ):
        raise RunError(_mismatch(plan, index))
    # A divergence is never negative; rounding alone can make it so.
    information = weighted_sum(terms, totals).clip(min=0)
    return np.stack([information, np.zeros(len(points)), np.full(len(points), seconds / len(points))])


def _mismatch(plan: Plan, index: int) -> str:
    return (
        f"{plan[index]} does not hold the same classes of datasets as its neighbours. A model must give "
        "the same probabilities every time, on every machine. Correct it, and use a new folder."
    )
