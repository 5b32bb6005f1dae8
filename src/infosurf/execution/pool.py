"""The one driver loop, which serves every backend."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from infosurf.errors import InputError, RunError, match_name
from infosurf.execution.backend import Backend, InlineExecutor
from infosurf.execution.failures import Failures
from infosurf.execution.packing import Packed, perform
from infosurf.execution.progress import Progress
from infosurf.files.results import Where

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Runs tasks on a backend. Workers start when they are first needed, and stop with the pool."""

    def __init__(self, backend: Backend, stack: ExitStack, progress: bool) -> None:
        self.backend, self.workers, self.progress = backend, backend.workers, progress
        self.longest, self.memory = backend.longest, backend.memory
        """The seconds that one task may last, and the bytes that one worker may use; inf if unknown."""
        self._stack = stack

    def run(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        seconds: float,
        label: str | Progress | None = None,
        *,
        memory: float = 0.0,
        set_aside: Callable[[int, str], None] | None = None,
    ) -> Iterator[tuple[int, Result]]:
        """Yield (place in `items`, result) as tasks finish. They start in the order of `items`.

        `seconds` is a guess at the CPU time in all, and `memory` at the bytes that a worker needs. A task
        that proves too big for a worker stops the run, unless `set_aside` takes its place and the reason.
        """
        if not items:
            return
        executor = self.backend.executor(self._stack, len(items), seconds, memory)
        inline = isinstance(executor, InlineExecutor)
        task = partial(perform, work) if inline else Packed.of(work)
        waiting, failures = list(range(len(items))), Failures(self.backend, len(items))
        flying: dict[Future[Result], int] = {}
        landed: SimpleQueue[Future[Result]] = SimpleQueue()
        with (
            label
            if isinstance(label, Progress)
            else Progress(label if self.progress else None, len(items)) as progress
        ):
            try:
                while waiting or flying:
                    while waiting and len(flying) < (1 if inline else self.backend.room()):
                        place = heapq.heappop(waiting)
                        future = executor.submit(task, items[place])
                        flying[future] = place
                        future.add_done_callback(landed.put)
                    note = self.backend.watch(len(waiting) + len(flying))
                    try:
                        future = landed.get(timeout=0.1)
                    except Empty:
                        progress.update(0, note)
                        continue
                    place, error = flying.pop(future), future.exception()
                    if error is None:
                        failures.finished(place)
                        yield place, future.result()
                        progress.update(1, note)
                    elif not (reason := failures.too_big(place, items[place], error)):
                        heapq.heappush(waiting, place)
                    elif set_aside is None:
                        raise RunError(f"{reason} Finished work is kept.") from error
                    else:
                        # The backend may have learnt that the site gives workers less time than was asked.
                        self.longest = min(self.longest, self.backend.longest)
                        set_aside(place, reason)
            finally:
                for future in flying:
                    future.cancel()
        self.backend.watch(0)

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        seconds: float,
        label: str | None = None,
        *,
        memory: float = 0.0,
    ) -> list[Result]:
        """`run`, with the results in the order of `items`."""
        results = dict(self.run(work, items, seconds, label, memory=memory))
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
    backend = match_name(backend, ["local", "slurm", "mpi"], "backend")
    if site is not None and backend != "slurm":
        raise InputError(
            f"{site}: the {backend} back end reads no site file. Add --backend slurm, or leave out --site."
        )
    if workers is not None and backend == "mpi":
        raise InputError(
            "under MPI the launcher sets the number of workers. Leave out --workers, and start one rank "
            f"more than you want workers: `mpiexec -n {workers + 1}`, or `sbatch --ntasks={workers + 1}`."
        )
    match backend:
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
