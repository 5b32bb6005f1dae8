"""The exact method at its limits: one design, timed on blocks from all over its plan and scaled up."""

import time

import numpy as np

import infosurf
from benchmarks.harness import THREE, call, table
from infosurf.blocks.compute import compute
from infosurf.information.exact import sums
from infosurf.information.exact.prepared import Prepared
from infosurf.information.pieces import Piece

FOUR = [*THREE, "reinforcement"]
CASES = [
    ("Models 1 to 3", THREE, 6),
    ("Models 1, 2 and 3b", [*THREE[:2], "fictitious_play_bayes"], 5),
    ("Models 1 to 4", FOUR, 4),
    ("Models 1 to 4", FOUR, 5),
]
TIMED, BATCH, PIECES = 3, 8, 60_000


def job_of(models, pairs):
    limits = {"design_core_hours": 5000}
    return infosurf.Job(pairs=pairs, rounds=3, models=models, design={"A": 3.33, "pi": 0.5}, limits=limits)


def sample(models, pairs):
    """The plan, and the mean CPU seconds of some of its blocks."""
    job = job_of(models, pairs)
    plan = infosurf.plan(job)
    chosen = np.unique(((np.arange(TIMED) + 0.5) / TIMED * len(plan)).astype(int))
    return plan, len(chosen), np.mean([compute(job, plan[index])["seconds"][0] for index in chosen])


def batch_of_five_pairs():
    """The CPU seconds a design of some pieces of the classes: alone, and among others."""
    job = job_of(FOUR, 5).replace(design={"A": 3.33, "pi": np.linspace(0.2, 0.8, BATCH)})
    designs, seconds = [Prepared.of(job.compared(job.design_at(at)), {}) for at in range(BATCH)], []
    for some in (designs[:1], designs[:1], designs):
        started = time.process_time()
        for share in (0.3, 0.7):
            sums.totals(some, job.divergences, Piece(int(share * PIECES), PIECES))
        seconds.append((time.process_time() - started) / len(some))
    return seconds[1:]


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
    alone, together = call(batch_of_five_pairs).output
    hours = projected / 60 * together / alone
    yield (
        f"Where {BATCH} designs share their counting, each takes {together / alone:.0%} of a lone one's "
        f"time: {hours:,.0f} core-hours for Models 1 to 4 at five pairs. That surface of 400 designs would "
        f"keep 400 cores busy for about {hours:.0f} hours."
    )
