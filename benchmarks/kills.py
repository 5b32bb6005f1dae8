"""Whole commands under random `kill -9` of their drivers and workers, resumed on other numbers of workers."""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import psutil

import infosurf
from benchmarks.harness import job_file, table
from infosurf.blocks.store import Store

KILLS = 1000
ONE = {"A": 3.7, "pi": 0.6}
JOBS = {
    "exact": {"pairs": 3, "rounds": 4, "design": {"A": [3.7, 7.3], "pi": [0.13, 0.52, 0.77, 0.91]}},
    "sampled": {"design": ONE, "information": {"method": "monte_carlo", "samples": 4_000_000}},
    "to a target": {"design": ONE, "information": {"method": "monte_carlo", "target_error": 0.0013}},
}


def stamps(out):
    return {int(path.stem): path.stat().st_mtime_ns for path in (out / "store" / "blocks").glob("0*.h5")}


def workers_of(driver):
    with contextlib.suppress(psutil.Error):
        return [
            child for child in psutil.Process(driver.pid).children() if "spawn_main" in str(child.cmdline())
        ]
    return []


def one_life(job, out, rng, counts):
    """Start a driver, kill some of its workers, and then the driver. Returns whether it finished first."""
    command = [sys.executable, "-m", "infosurf", "grid", job, "--out", out, "--workers", rng.randint(1, 4)]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(list(map(str, command)), text=True, **options) as driver:
        try:
            while True:
                # Most of a short life is start-up, so most kills wait for a block to land.
                before, waits = len(stamps(out)), rng.random() < 0.4
                while waits and len(stamps(out)) == before and driver.poll() is None:
                    time.sleep(0.02)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    if driver.wait(rng.uniform(0, 0.3 if waits else 2)):
                        raise RuntimeError(f"a driver gave up: {driver.stderr.read()[-2000:]}")
                    return True
                if rng.random() < 0.2:
                    driver.kill()
                    counts["drivers killed"] += 1
                    time.sleep(rng.uniform(0, 0.3))  # Its workers may still write.
                    return False
                if workers := workers_of(driver):
                    with contextlib.suppress(psutil.Error):
                        rng.choice(workers).kill()
                        counts["workers killed"] += 1
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)


def one_run(job, out, expected, rng, counts):
    kept, is_done = {}, False
    while not is_done:
        is_done = one_life(job, out, rng, counts)
        now = stamps(out)
        counts["finished blocks lost or written again"] += len(kept.items() - now.items())
        kept = now
    store = Store(out / "store" / "blocks")
    counted = store.plan.standing(store.finished()).finished
    counts["finished blocks that the surface does not use"] += len(kept) - len(counted)
    counts["blocks"] += len(kept)
    counts["cuts made after the first"] += len(list(store.folder.glob("cut-*")))
    counts["surfaces"] += 1
    return float(np.abs((infosurf.load_surface(out) - expected).to_array()).max())


def run(folder, baseline):
    jobs = [job_file(folder, name, **keys) for name, keys in JOBS.items()]
    expected = [infosurf.grid(job, job.with_suffix(""), workers=1) for job in jobs]
    rng, counts, worst = random.Random(0), Counter(), 0.0
    for number, (job, surface) in enumerate(itertools.cycle(zip(jobs, expected, strict=True))):
        if counts["drivers killed"] + counts["workers killed"] >= KILLS:
            break
        worst = max(worst, one_run(job, folder / f"run{number}", surface, rng, counts))
        print(dict(counts), worst, file=sys.stderr, flush=True)
    rows = [[name, f"{count:,}"] for name, count in counts.items()]
    yield table(["exact and Monte Carlo jobs", "count"], [*rows, ["largest error in a surface", worst]])
