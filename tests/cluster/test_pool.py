"""The driver loop: the order of tasks, lost workers, and what may travel to a worker."""

import os
import threading
import time
from contextlib import ExitStack

import pytest
from studies import spawn

from infosurf.errors import InputError, ModelError, RunError
from infosurf.execution.backend import Backend, KilledWorker
from infosurf.execution.failures import DEATHS
from infosurf.execution.pool import Pool, make_backend, open_pool

STUDY = """
from functools import cache, cached_property, lru_cache
from pathlib import Path
from infosurf import Game, Role

game = Game("g", [Role("p", ["a", "b"]), Role("q", ["l", "r"])], lambda: (0, 0), design=["x"])

@cache
def pilot(): return float(Path(__file__).with_name("pilot.txt").read_text())

@lru_cache(maxsize=8)
def halved(times): return halved(times - 1) / 2 if times else 1

class Coin:
    @cached_property
    def heads(self): return halved(1)

def one(role, x): return {"a": pilot() / x} if role == "p" else {"l": 0.5}
def coin(role): return {"a" if role == "p" else "l": Coin().heads}
"""


class Simulated(Backend):
    longest = 100.0

    def evicted(self, worker):
        return worker == "pre-empted"


def simulate(*fates, set_aside=None):
    """The order in which tasks start. Each raises the errors of its fate in turn, and then finishes."""
    left, order = [list(fate) for fate in fates], []

    def work(place):
        order.append(place)
        if left[place]:
            raise left[place].pop(0)

    list(Pool(Simulated(), ExitStack(), False).run(work, range(len(fates)), 0, set_aside=set_aside))
    return order


@pytest.mark.parametrize(
    "losses",
    [
        [KilledWorker("w", 60, retired=True)] * 30,
        [KilledWorker("pre-empted", 60, whole_life=True)] * 30,
        [KilledWorker("w", 60)] * (DEATHS - 1),
    ],
)
def test_an_innocent_task_is_tried_again_before_later_ones(losses):
    assert simulate([], losses, []) == [0, *[1] * (len(losses) + 1), 2]


def test_where_workers_often_die_a_task_is_blamed_later():
    death = KilledWorker("w", 1)
    assert simulate([death] * 3, [death] * 2 * DEATHS).count(1) == 2 * DEATHS + 1


@pytest.mark.parametrize(
    ("fate", "remedy"),
    [
        ([KilledWorker("w", 101)], "walltime"),
        ([KilledWorker("w", 40, retired=True, whole_life=True)], "walltime"),
        ([KilledWorker("w", 1)] * DEATHS, "more memory"),
        ([MemoryError()], "more memory"),
    ],
)
def test_a_task_too_big_is_set_aside_or_stops_the_run(fate, remedy):
    aside = []
    assert simulate([], fate, [], set_aside=lambda place, _: aside.append(place)) == [
        0,
        *[1] * len(fate),
        2,
    ] and aside == [1]
    with pytest.raises(RunError, match=remedy):
        simulate([], fate, [])


@pytest.mark.parametrize("worker", ["w", "pre-empted"])
def test_workers_that_always_die_stop_the_run(worker):
    with pytest.raises(RunError, match="41 workers in a row"):
        simulate(*[[KilledWorker(worker, 1)] * 100] * 100, set_aside=lambda place, reason: None)


def test_an_exit_in_a_task_is_no_success():
    with pytest.raises(ModelError, match="exit"):
        simulate([SystemExit(0)])


def test_real_workers_take_tasks_in_order_and_report_losses(tmp_path):
    def work(item):
        if item == "wait":  # It ends only if no other task is stuck behind it.
            while not (tmp_path / "9").exists():
                time.sleep(0.01)
        elif item == "greedy":
            raise MemoryError
        elif item == "unlucky" and not (tmp_path / item).exists():
            (tmp_path / item).touch()
            os._exit(9)
        (tmp_path / item).touch()
        return item

    with open_pool(tmp_path, workers=2) as pool:
        items = ["wait", *"0123456789"]
        finished = [item for _, item in pool.run(work, items, 1)]
        assert sorted(finished) == sorted(items) and finished[:9] == items[1:10]
        aside = []
        assert dict(
            pool.run(work, ["greedy", "unlucky"], 1, set_aside=lambda place, _: aside.append(place))
        ) == {1: "unlucky"}
        assert aside == [0]
        lock = threading.Lock()
        with pytest.raises(InputError, match="cannot be sent to workers.*lock"):
            pool.map(lambda item: lock.locked(), [1], 1)


def test_cached_functions_reach_the_workers(tmp_path):
    (tmp_path / "study.py").write_text(STUDY)
    (tmp_path / "pilot.txt").write_text("0.2")
    (tmp_path / "job.toml").write_text(
        'game = "study.py:game"\nmodels = ["study.py:one", "study.py:coin"]\n'
        "pairs = 1\nrounds = 2\ndesign = { x = [1, 2] }"
    )
    done = spawn("grid", tmp_path / "job.toml", "--out", tmp_path / "out", "--workers", 1)
    assert done.returncode == 0 and "x = 2" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("backend", "workers", "site", "remedy"),
    [
        ("local", None, "site.yaml", "Add --backend slurm"),
        ("mpi", None, "site.yaml", "leave out --site"),
        ("mpi", 4, None, "mpiexec -n 5"),
    ],
)
def test_an_option_that_the_back_end_cannot_use_is_refused(backend, workers, site, remedy):
    with pytest.raises(InputError, match=remedy):
        make_backend("out", backend, workers, site)
