"""A Dask cluster of processes on this machine."""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING

from infosurf.errors import RunError
from infosurf.execution.backend import Backend, InlineExecutor, say
from infosurf.execution.limits import available_cores, free_memory, total_memory, within_open_files

if TYPE_CHECKING:
    from infosurf.execution.crew import Crew

WORTH_STARTING = 8.0
"""Core-seconds of work below which the driver alone is done sooner than a cluster."""
_IDLE_BYTES = 250 << 20
_FILES_A_WORKER = 16
_RESTART_SECONDS = 300


class Local(Backend):
    """Without a number of workers it uses every core, once there is enough work to repay their start.

    Either way, no more workers run at once than fit in memory.
    """

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or available_cores()
        self._wanted = workers is not None
        self._offered = self._last_seen = 0.0
        self._crew: Crew | None = None

    def enter(self, stack: ExitStack) -> None:
        self.memory, self._free = total_memory(), free_memory()
        self.workers = self._at_once = within_open_files(self.workers, _FILES_A_WORKER)

    def executor(self, stack: ExitStack, tasks: int, seconds: float, memory: float) -> Executor:
        if tasks > 1:
            self._offered += seconds
        if not (self._crew or self._wanted or (self.workers > 1 and self._offered > WORTH_STARTING)):
            return InlineExecutor()
        self._fit(max(memory, _IDLE_BYTES))
        if not self._crew:
            self._crew = self._start(stack)
        self._processes.raise_to(self._at_once)
        self._last_seen = time.monotonic()
        return self._crew

    def room(self) -> int:
        return max(1, min(self._at_once, self._crew.size)) if self._crew else 1

    def watch(self, tasks: int) -> str:
        if not self._crew or self._crew.size:
            self._last_seen = time.monotonic()
        elif tasks and (self._processes.error or time.monotonic() - self._last_seen > _RESTART_SECONDS):
            raise RunError(
                f"no worker could be started ({self._processes.error or 'none has connected'}). Check the "
                "machine's free memory, and run again; finished work is kept."
            )
        return ""

    def _fit(self, memory: float) -> None:
        fitting = max(1, min(self.workers, int(self._free // memory)))
        if fitting < self._at_once:
            say(
                f"running {fitting:,} of {self.workers:,} workers, because each needs {memory / 1e9:.1f} GB "
                f"of memory and {self._free / 1e9:.1f} GB are free."
            )
        self._at_once = fitting

    def _start(self, stack: ExitStack) -> "Crew":
        from distributed import Security

        from infosurf.execution.crew import Crew
        from infosurf.execution.processes import Processes
        from infosurf.execution.scheduler import LOOPBACK, start_scheduler

        stack.enter_context(_spawning_safely())
        client = start_scheduler(stack, Security.temporary(), LOOPBACK)
        self._processes = Processes(client)
        stack.callback(self._processes.close)
        return Crew(client)


@contextmanager
def _spawning_safely() -> Iterator[None]:
    """Keep new workers from running the user's script again, and undo Dask's edits to the environment."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    # multiprocessing imports the main module in each child, unless its spec is named "__main__".
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
        os.environ.clear()
        os.environ.update(environment)
