"""The exact method at its limits: one design, timed on blocks from all over its plan and scaled up."""

import numpy as np

import infosurf
from benchmarks.harness import THREE, call, table
from infosurf.blocks.compute import compute

FOUR = [*THREE, "reinforcement"]
CASES = [
    ("Models 1 to 3", THREE, 6),
    ("Models 1, 2 and 3b", [*THREE[:2], "fictitious_play_bayes"], 5),
    ("Models 1 to 4", FOUR, 4),
    ("Models 1 to 4", FOUR, 5),
]
TIMED = 5


def job_of(models, pairs):
    limits = {"design_core_hours": 5000}
    return infosurf.Job(pairs=pairs, rounds=3, models=models, design={"A": 3.33, "pi": 0.5}, limits=limits)


def sample(models, pairs):
    """The plan, and the mean CPU seconds of some of its blocks."""
    job = job_of(models, pairs)
    plan = infosurf.plan(job)
    chosen = np.unique(((np.arange(TIMED) + 0.5) / TIMED * len(plan)).astype(int))
    return plan, len(chosen), np.mean([compute(job, plan[index])["seconds"][0] for index in chosen])


def run(folder, baseline):
    rows = []
    for name, models, pairs in CASES:
        cost = call(sample, models, pairs, warm_up=(models, 2))
        plan, timed, seconds = cost.output
        projected, forecast = seconds * len(plan) / 60, plan.forecast.seconds / 60
        blocks = f"{timed} of {len(plan):,}"
        rows.append(
            [
                name,
                pairs,
                f"{plan.classes:.0e}",
                blocks,
                projected,
                forecast,
                forecast / projected,
                cost.megabytes,
            ]
        )
    header = ["three rounds", "pairs", "classes", "blocks timed", "projected CPU (min)", "forecast (min)"]
    yield table([*header, "forecast / CPU", "memory (MB)"], rows)
