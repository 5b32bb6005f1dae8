"""One row of ten-player designs, beside this machine's own rates."""

import time

import numpy as np

from benchmarks.harness import PAPER_GRID, THREE, call, table
from infosurf import Job
from infosurf.information.exact import sums
from infosurf.information.exact.cost import estimate
from infosurf.information.exact.prepared import Prepared
from infosurf.information.kernels.expansion import take_log
from infosurf.information.kernels.vectors import LANES


def row_job(pairs, criterion):
    design = PAPER_GRID | {"A": 3.33}
    return Job(pairs=pairs, rounds=3, models=THREE, design=design, information={"criterion": criterion})


def row(pairs, criterion):
    job = row_job(pairs, criterion)
    designs = [Prepared.of(job.compared(job.design_at(at)), {}) for at in range(20)]
    return sums.totals(designs, job.divergences)[0]


def best_of(function, repeats=20):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def run(folder, baseline):
    costs = {c: call(row, 5, c, warm_up=(3, c)) for c in ("one_sided", "average", "mutual")}
    one = costs["one_sided"].cpu / 20
    rows = [[name, c.cpu / 20, c.cpu / 20 / one, c.megabytes] for name, c in costs.items()]
    yield table(
        ["five pairs, A = 3.33, 20 values of π", "CPU a design (s)", "times one_sided", "memory (MB)"], rows
    )

    rng, job = np.random.default_rng(0), row_job(5, "one_sided")
    matrix, large = rng.random((1000, 1000)), rng.random((2, 2000, LANES))
    classes = estimate(job.compared(job.design_at(10))).classes
    yield table(
        ["one core", "rate"],
        [
            ["matrix product (GFLOP/s)", 2 / best_of(lambda: matrix @ matrix)],
            ["NumPy's logarithm (ns)", 1e9 * best_of(lambda: np.log(large)) / large.size],
            [
                "our vector logarithm alone (ns)",
                2e9 * best_of(lambda: take_log(large, np.array([0]), np.ones(1), 1)) / large.size,
            ],
            [f"all of one_sided, for each of about {classes:.1e} classes (ns)", 1e9 * one / classes],
        ],
    )
