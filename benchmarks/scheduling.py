"""What Dask and the store cost: the driver's cost a block."""

import threading
import time

import psutil

import infosurf
from benchmarks.harness import THREE, call
from infosurf.blocks.store import Store
from infosurf.execution.completion import complete
from infosurf.execution.pool import open_pool


def drive(folder, blocks):
    """The driver's CPU seconds for tiny blocks, and its megabytes after each quarter of them."""
    design = {
        "A": {"from": 2, "to": 6, "points": 100},
        "pi": {"from": 0.2, "to": 0.8, "points": blocks // 100},
    }
    parameters = {"epsilon": 0.2, "alpha": 0.1, "delta": 0}
    cuts = {"A": 100, "pi": blocks // 100}
    job = infosurf.Job(pairs=1, rounds=1, models=THREE, design=design, parameters=parameters, blocks=cuts)
    store = Store(folder, infosurf.plan(job))
    marks = {}

    def watch():
        for quarter in range(1, 5):
            while not store.path(blocks * quarter // 4 - 1).exists():
                time.sleep(0.1)
            marks[quarter] = time.process_time(), psutil.Process().memory_info().rss / 1e6

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    with open_pool(folder, workers=2) as pool:
        complete(job, store, pool, None, is_fresh=True)
        watcher.join()
    return (marks[4][0] - marks[1][0]) / (0.75 * blocks), [megabytes for _, megabytes in marks.values()]


def run(folder, baseline):
    each, megabytes = call(drive, folder / "tiny", 10_000).output
    yield (
        f"Over 10,000 tiny blocks the driver, with Dask's scheduler inside it, "
        f"spent {1e3 * each:.1f} ms of CPU on each, and "
        f"held {', '.join(f'{m:.0f}' for m in megabytes)} MB after each quarter of them. "
        f"So one driver can feed about "
        f"{round(1 / each, -1):,.0f} workers for each second that a block lasts."
    )
