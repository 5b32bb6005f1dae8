"""The real driver and store on 400 simulated workers, which sleep for as long as measured blocks took."""

import math
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import numpy as np

import infosurf
from benchmarks.harness import THREE, call, table
from benchmarks.light import light_cluster
from infosurf.blocks.compute import compute
from infosurf.blocks.parts import seconds_of
from infosurf.blocks.store import write_block
from infosurf.execution import completion

WORKERS, MEASURED = 400, 12
SECONDS_EACH = 615


def job_of(designs=250_000):
    payoffs = {"from": 2, "to": 6, "points": math.ceil(designs / 500)}
    design = {"A": payoffs, "pi": {"from": 0.2, "to": 0.8, "points": 500}}
    return infosurf.Job(pairs=5, rounds=3, models=THREE, design=design)


def seconds_a_design(block):
    """The CPU time of a real block, for each design's whole work that it holds."""
    job = job_of()
    small = job.replace(pairs=4, design={"A": 3, "pi": 0.6})
    compute(job, infosurf.plan(small)[0])  # This loads the kernels.
    return compute(job, block)["seconds"][0] * block.piece.of / len(block.designs)


def sleep_and_write(measured, job, folder, block):
    """Stands in for a worker's whole task. The values are made up, with their peak inside the grid."""
    count = len(block.designs)
    seconds = measured[np.random.default_rng(block.index).integers(len(measured))] * count / block.piece.of
    time.sleep(seconds)
    arrays = {
        "layout": np.zeros(count, int),
        "totals": np.array([[1 / (1 + math.hypot(d["A"] - 4.3, d["pi"] - 0.61))] for d in block.designs])
        / block.piece.of,
        "datasets": np.full(count, 8.0**15 / block.piece.of),
        "seconds": np.array([seconds]),
    }
    write_block(folder, block, arrays)
    return seconds, {"seconds": arrays["seconds"]}


def drive(folder, measured):
    job = job_of(WORKERS * SECONDS_EACH / np.mean(measured))
    with (
        light_cluster(folder / "cluster") as site,
        mock.patch.object(completion, "_finish", partial(sleep_and_write, measured)),
    ):
        surface = infosurf.grid(
            job, folder / "out", backend="slurm", workers=WORKERS, site=site, progress=True
        )
    return surface.attrs["core_seconds"], len(job.designs), infosurf.status(folder / "out").blocks


def run(folder, baseline):
    plan = infosurf.plan(job_of(), WORKERS)
    chosen = np.random.default_rng(0).choice(
        len(plan), MEASURED, p=seconds_of(plan.parts) / plan.forecast.seconds
    )
    with ProcessPoolExecutor(2) as pool:
        measured = list(pool.map(seconds_a_design, (plan[index] for index in chosen)))
    cost = call(drive, folder, measured)
    slept, designs, blocks = cost.output
    rows = [
        ["ten-player designs; blocks", f"{designs:,}; {blocks:,}"],
        [f"CPU a design in {MEASURED} real blocks (s)", f"{min(measured):.2g} to {max(measured):.2g}"],
        ["work for each worker (min)", slept / WORKERS / 60],
        ["wall time of the whole call (min)", cost.wall / 60],
        ["efficiency", f"{slept / WORKERS / cost.wall:.1%}"],
        ["driver's CPU (s); peak memory (MB)", f"{cost.cpu:.0f}; {cost.megabytes:.0f}"],
    ]
    yield table([f"{WORKERS} simulated workers", ""], rows)
