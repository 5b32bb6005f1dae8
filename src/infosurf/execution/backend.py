"""The narrow interface behind which every way of running stands."""

import math
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any


class Backend:
    """This one runs each task at once, in the driver's own process."""

    workers = 1
    """How many workers plans should be made for."""
    longest = math.inf
    """The seconds that one task may last on a worker."""
    memory = math.inf
    """The bytes that one worker may use."""
    is_driver = True
    """False in a process that only served as a worker, and has nothing more to do."""
    more_memory = "Run it where there is more memory"
    """What the user can do about a task that needs too much."""

    def enter(self, stack: ExitStack) -> None:
        """Check that the backend can run. Whatever needs closing goes on `stack`."""

    def executor(self, stack: ExitStack, tasks: int, seconds: float, memory: float) -> Executor:
        """An executor for this many tasks, of about this many core-seconds in all and bytes a worker."""
        return InlineExecutor()

    def room(self) -> int:
        """How many tasks the executor should hold at this moment."""
        return 1

    def watch(self, tasks: int) -> str:
        """Note how many tasks remain, and say in a few words how the workers are. It must not block."""
        return ""

    def evicted(self, worker: str) -> bool:
        """Whether this lost worker is known to have been stopped from outside."""
        return False


@dataclass
class KilledWorker(Exception):
    """A worker went away after it had run a task for `seconds`."""

    worker: str
    seconds: float
    retired: bool = False
    """It left of its own accord, at the end of its life."""
    whole_life: bool = False
    """It had been at this task since it connected."""

    def __str__(self) -> str:
        return f"worker {self.worker} went away after {self.seconds:.1f} s"


class InlineExecutor(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future


def say(text: str) -> None:
    """Tell the user of something that changes the run but does not stop it."""
    print(f"note: {text}", file=sys.stderr, flush=True)
