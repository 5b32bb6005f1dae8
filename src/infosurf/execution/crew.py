"""Dask's workers as an executor that gives each worker one task at a time.

Left to itself, Dask queues tasks behind busy workers, and silently reruns those of a worker that retires.
Here each task is pinned to an idle worker, and fails with `KilledWorker` if that worker goes away.
"""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import distributed
from distributed import Client, Scheduler, SchedulerPlugin, Worker

from infosurf.execution.backend import KilledWorker

_SETTLE_SECONDS = 1.0
"""Workers often go together. A loss is reported this late, so that its task misses the others' end."""
_AT_ONCE_SECONDS = 1.0
_FETCH_SECONDS = 300.0
_functions: WeakKeyDictionary[Worker, Callable[..., Any]] = WeakKeyDictionary()


class _Task(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    future: Future[Any]


@dataclass
class _Member:
    name: str
    address: str
    joined: float
    function: Callable[..., Any] | None = None
    """The function that the worker holds, and need not be sent again."""
    running: "asyncio.Task[None] | None" = None
    retired: bool = False


class Crew(Executor, SchedulerPlugin):
    """Its state changes only in the event loop that the client shares with its scheduler."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._members: dict[str, _Member] = {}
        self._idle: dict[str, _Member] = {}
        self._waiting: deque[_Task] = deque()
        self._arrived: deque[str] = deque(maxlen=100_000)
        client.sync(self._attach, client.cluster.scheduler)

    @property
    def size(self) -> int:
        """The number of connected workers."""
        return len(self._members)

    def names(self) -> list[str]:
        """The names of the connected workers."""
        return [member.name for member in self._members.copy().values()]

    def arrivals(self) -> list[str]:
        """The names of the workers that have connected since the last call, however briefly."""
        return [self._arrived.popleft() for _ in range(len(self._arrived))]

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        task = _Task(partial(function, **keywords) if keywords else function, arguments, Future())
        self._waiting.append(task)
        self._loop.call_soon_threadsafe(self._hand_out)
        return task.future

    async def _attach(self, scheduler: Scheduler) -> None:
        self._loop = asyncio.get_running_loop()
        scheduler.add_plugin(self)
        for address in scheduler.workers:
            self.add_worker(scheduler, address)

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        member = _Member(str(scheduler.workers[worker].name), worker, time.monotonic())
        self._members[worker] = self._idle[worker] = member
        self._arrived.append(member.name)
        self._hand_out()

    def remove_worker(self, scheduler: Scheduler, worker: str, *, stimulus_id: str, **details: Any) -> None:
        member = self._members.pop(worker)
        self._idle.pop(worker, None)
        member.retired = stimulus_id.startswith("worker-close-gracefully")
        if member.running:
            # `_run` must have begun before it is cancelled, or it could not report the loss.
            self._loop.call_soon(member.running.cancel)

    def _hand_out(self) -> None:
        while self._waiting and self._idle:
            task = self._waiting.popleft()
            if task.future.set_running_or_notify_cancel():
                _, member = self._idle.popitem()
                member.running = asyncio.create_task(self._run(member, task))

    async def _run(self, member: _Member, task: _Task) -> None:
        started = time.monotonic()
        try:
            result = await self._result(member, task)
        except asyncio.CancelledError:
            whole_life = started - member.joined < _AT_ONCE_SECONDS
            loss = KilledWorker(member.name, time.monotonic() - started, member.retired, whole_life)
            self._loop.call_later(_SETTLE_SECONDS, task.future.set_exception, loss)
        except BaseException as error:
            task.future.set_exception(error)
        else:
            member.function = task.function
            task.future.set_result(result)
        member.running = None
        if member.address in self._members:
            self._idle[member.address] = member
            self._hand_out()

    async def _result(self, member: _Member, task: _Task) -> Any:
        function = None if member.function == task.function else task.function
        member.function = None
        call = partial(_call, function, task.arguments)  # Dask would search bare arguments for its own keys.
        remote = self._client.submit(call, key=f"task-{uuid.uuid4().hex}", workers=[member.address])
        ended = asyncio.Event()
        remote.add_done_callback(lambda _: self._loop.call_soon_threadsafe(ended.set))
        try:
            await ended.wait()
            if remote.status == "finished" and remote.type is type(None):
                return None  # Fetching it would cost the driver as much again, and a connection.
            async with asyncio.timeout(_FETCH_SECONDS):  # Dask would try for ever.
                return await self._client.gather(remote, asynchronous=True)
        except TimeoutError as error:
            if remote.status == "error":  # It is the task's own.
                raise
            raise ConnectionError(
                f"the driver cannot fetch results from {member.address}. Check `interface` in the site file"
            ) from error
        finally:
            remote.release()


def _call(function: Callable[..., Any] | None, arguments: tuple[Any, ...]) -> Any:
    """Call `function`, or else the one that this worker was last sent."""
    worker = distributed.get_worker()
    if function is not None:
        _functions[worker] = function
    return _functions[worker](*arguments)
