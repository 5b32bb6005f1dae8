"""A Dask cluster of processes on this machine."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from typing import Any

from infosurf.execution.backend import Backend

WORTH_STARTING = 8.0
"""Core-seconds of work below which the driver alone is done sooner than a cluster."""
_LEAVE_CTRL_C_TO_THE_DRIVER = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"


def available_cores() -> int:
    from dask.system import cpu_count

    return cpu_count()


class Local(Backend):
    """Without a number of workers it uses every core, once there is enough work to repay their start."""

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or available_cores()
        self._wanted = workers is not None
        self._offered = 0.0
        self._executor: Executor | None = None

    def executor(self, stack: ExitStack, tasks: int, seconds: float) -> Executor:
        self._offered += seconds * (tasks > 1)
        if not self._executor and (self._wanted or (self.workers > 1 and self._offered > WORTH_STARTING)):
            from distributed import Security

            from infosurf.execution.scheduler import LOOPBACK, start_scheduler

            stack.enter_context(_spawning_safely())
            workers: dict[str, Any] = {"n_workers": self.workers, "threads_per_worker": 1, "memory_limit": 0}
            workers["preload"] = [_LEAVE_CTRL_C_TO_THE_DRIVER]
            client = start_scheduler(stack, Security.temporary(), LOOPBACK, processes=True, **workers)
            self._executor = client.get_executor(pure=False)
        return self._executor or super().executor(stack, tasks, seconds)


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
