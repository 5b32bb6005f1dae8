"""The one driver loop, which serves every backend."""

import errno
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import cloudpickle
from threadpoolctl import ThreadpoolController

from infosurf.errors import InfosurfError, InputError, RunError, match_name
from infosurf.execution.backend import Backend, InlineExecutor
from infosurf.execution.progress import Progress
from infosurf.files.results import Where

ATTEMPTS = 3
Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Runs tasks on a backend. Workers start when they are first needed, and stop with the pool."""

    def __init__(self, backend: Backend, stack: ExitStack, progress: bool) -> None:
        self.backend, self.workers, self.progress = backend, backend.workers, progress
        self._stack = stack

    def run(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        seconds: float,
        label: str | None = None,
        done: int = 0,
    ) -> Iterator[tuple[int, Result]]:
        """Yield (place in `items`, result) as tasks finish. `seconds` is a guess at the CPU time in all.

        Only a few tasks a worker are in flight, so the driver's memory does not grow with their number.
        """
        if not items:
            return
        executor = self.backend.executor(self._stack, len(items), seconds)
        inline = isinstance(executor, InlineExecutor)
        # cloudpickle carries users' own functions, which MPI's pickle could not.
        task = work if inline else zlib.compress(cloudpickle.dumps(work), 1)
        waiting, failures = deque(range(len(items))), dict[int, int]()
        flying: dict[Future[Result], int] = {}
        landed: SimpleQueue[Future[Result]] = SimpleQueue()
        with Progress(label if self.progress else None, done + len(items), done) as progress:
            try:
                while waiting or flying:
                    while waiting and len(flying) < (1 if inline else 2 * self.workers):
                        future = executor.submit(_perform, task, items[waiting[0]])
                        flying[future] = waiting.popleft()
                        future.add_done_callback(landed.put)
                    note = self.backend.watch(len(waiting) + len(flying))
                    try:
                        future = landed.get(timeout=0.5)
                    except Empty:
                        progress.update(0, note)
                        continue
                    place = flying.pop(future)
                    if error := future.exception():
                        failures[place] = failures.get(place, 0) + 1
                        _give_up_if_due(error, items[place], failures[place])
                        waiting.appendleft(place)
                    else:
                        progress.update(1, note)
                        yield place, future.result()
            finally:
                for future in flying:
                    future.cancel()

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], seconds: float, label: str | None = None
    ) -> list[Result]:
        """`run`, with the results in the order of `items`."""
        results = dict(self.run(work, items, seconds, label))
        return [results[place] for place in range(len(items))]


@contextmanager
def open_pool(
    out: Where,
    backend: str = "local",
    workers: int | None = None,
    site: Where | None = None,
    progress: bool = False,
) -> Iterator[Pool | None]:
    """A pool for a run whose results go to `out`; None on an MPI rank that has served as a worker."""
    chosen = make_backend(out, backend, workers, site)
    with ExitStack() as stack:
        chosen.enter(stack)
        yield Pool(chosen, stack, progress) if chosen.is_driver else None


def make_backend(out: Where, backend: str, workers: int | None, site: Where | None) -> Backend:
    if workers is not None and workers < 1:
        raise InputError(f"{workers} workers can do nothing. Ask for at least 1.")
    match match_name(backend, ["local", "slurm", "mpi"], "backend"):
        case "slurm":
            from infosurf.execution.site import Site
            from infosurf.execution.slurm import Slurm

            return Slurm(workers, Site(site), out)
        case "mpi":
            from infosurf.execution.mpi import Mpi

            return Mpi()
        case _:
            from infosurf.execution.local import Local

            return Local(workers)


def _give_up_if_due(error: BaseException, item: object, failures: int) -> None:
    if isinstance(error, InfosurfError):  # A model's fault will not go away on another try.
        raise error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        raise RunError("the disk is full. Free some space and run again; finished work is kept.") from error
    if failures >= ATTEMPTS:
        raise RunError(
            f"{item} failed {failures} times: {type(error).__name__}: {error}. If its workers die, give them "
            "more memory or walltime. Finished work is kept."
        ) from error


def _perform(task: bytes | Callable[[Any], Any], item: Any) -> Any:
    work = _unpacked(task) if isinstance(task, bytes) else task
    with _thread_pools().limit(limits=1):  # Each worker has one core.
        return work(item)


@lru_cache(maxsize=2)
def _unpacked(task: bytes) -> Callable[[Any], Any]:
    return cloudpickle.loads(zlib.decompress(task))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
