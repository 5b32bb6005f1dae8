"""One real driver with 1,000 connected workers, on a simulated cluster, under a limit of 1,024 open files."""

import contextlib
import io
import os
import resource
import threading
import time
from collections import Counter
from functools import partial

import psutil

import infosurf
from benchmarks.harness import THREE, call, table
from benchmarks.light import light_cluster
from infosurf.blocks.compute import compute
from infosurf.blocks.store import Store, write_block
from infosurf.execution.pool import open_pool

WORKERS, LIMIT = 1000, 1024
BLOCKS_EACH, BLOCK_SECONDS, IDLE_SECONDS = 4, 20, 30


def sleep_and_write(job, folder, arrays, block):
    """In place of computing, sleep. The job travels with it, as with a real block."""
    time.sleep(BLOCK_SECONDS)
    write_block(folder, block, arrays)


def drive(folder, hard):
    resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, hard))
    me, said = psutil.Process(), io.StringIO()
    with light_cluster(folder / "cluster") as site, contextlib.redirect_stderr(said):
        with open_pool(folder, "slurm", WORKERS, site) as pool:
            design = {
                "A": {"from": 2, "to": 6, "points": BLOCKS_EACH},
                "pi": {"from": 0.2, "to": 0.8, "points": pool.workers},
            }
            cuts = {"A": BLOCKS_EACH, "pi": pool.workers}
            job = infosurf.Job(pairs=1, rounds=1, models=THREE, design=design, blocks=cuts)
            store = Store(folder / "blocks", infosurf.plan(job))
            plan = store.plan
            work = partial(sleep_and_write, job, store.folder, compute(job, plan[0]))
            blocks = [plan[index] for index in range(len(plan))]

            started = time.perf_counter()
            connecting = gather(pool, folder / "all connected") - started
            idle = time.process_time()
            time.sleep(IDLE_SECONDS)
            idle = (time.process_time() - idle) / IDLE_SECONDS

            wall, cpu = time.perf_counter(), time.process_time()
            pool.map(work, blocks, BLOCK_SECONDS * len(blocks))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            connected, files, closing = pool.backend.room(), me.num_fds(), time.perf_counter()
        closing = time.perf_counter() - closing
    calls = (folder / "cluster" / "calls.log").read_text().splitlines()
    counts = Counter(line.split()[0] for line in calls if "--test-only" not in line)
    return said.getvalue().strip(), {
        "soft limit, once raised": resource.getrlimit(resource.RLIMIT_NOFILE)[0],
        "workers connected": connected,
        "open files": files,
        "time until all had connected (s)": connecting,
        "blocks in the store": f"{len(store.finished()):,} of {len(plan):,}",
        "share of the workers' time spent in blocks": f"{BLOCKS_EACH * BLOCK_SECONDS / wall:.0%}",
        "driver's CPU a block, heartbeats included (ms)": 1e3 * cpu / len(plan),
        "driver's CPU with idle workers": f"{idle:.0%} of a core",
        "calls of `sbatch`, `squeue`, `scancel`": "{sbatch}, {squeue}, {scancel}".format_map(counts),
        "time to stop (s)": closing,
    }


def gather(pool, signal):
    """Hold each worker in a task until all have connected. Returns the time at which they had."""
    moments = []

    def watch():
        while pool.backend.room() < pool.workers:
            time.sleep(0.1)
        moments.append(time.perf_counter())
        signal.touch()

    def wait(_):
        while not os.path.exists(signal):
            time.sleep(1)
        return True  # A result makes the driver open the connection that fetches it.

    threading.Thread(target=watch, daemon=True).start()
    pool.map(wait, range(pool.workers), 0)
    return moments[0]


def run(folder, baseline):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)[1], LIMIT
    costs = [call(drive, folder / f"crowd{place}", hard) for place, hard in enumerate(limits)]
    columns = [cost.output[1] | {"driver's peak memory (MB)": cost.megabytes} for cost in costs]
    header = [
        f"{WORKERS:,} workers asked for, soft limit {LIMIT:,}",
        *(f"hard limit {hard:,}" for hard in limits),
    ]
    yield table(header, [[name, *(column[name] for column in columns)] for name in columns[0]])
    yield f"Under the lower hard limit the driver said:\n\n> {costs[1].output[0]}"
