"""The narrow interface behind which every way of running stands."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from typing import Any


class Backend:
    """This one runs each task at once, in the driver's own process."""

    workers = 1
    """How many workers plans should be made for."""
    is_driver = True
    """False in a process that only served as a worker, and has nothing more to do."""

    def enter(self, stack: ExitStack) -> None:
        """Check that the backend can run. Whatever needs closing goes on `stack`."""

    def executor(self, stack: ExitStack, tasks: int, seconds: float) -> Executor:
        """An executor for this many tasks, of about this many core-seconds in all."""
        return InlineExecutor()

    def watch(self, tasks: int) -> str:
        """Look after the workers while tasks remain, and say in a few words how they are."""
        return ""


class InlineExecutor(Executor):
    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*arguments, **keywords))
        except Exception as error:
            future.set_exception(error)
        return future
