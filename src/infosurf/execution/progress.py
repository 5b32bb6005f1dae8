"""Progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from types import TracebackType
from typing import Self

_LINE_SECONDS = 10


def duration(seconds: float) -> str:
    """A time in words.

    >>> duration(0.42), duration(75), duration(4000), duration(1e6)
    ('0.4 s', '75 s', '67 min', '11.6 days')
    """
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 172800 else f"{seconds / 86400:.1f} days"


class Progress:
    """Counts from `done`, up to a `total` if that is known. With no label it shows nothing."""

    def __init__(self, label: str | None, total: int | None, done: int = 0) -> None:
        self.label, self.total, self.done = label, total, done
        self._before, self._started = done, time.monotonic()
        self._printed = -float("inf")
        self._bar = None
        if label and sys.stderr.isatty():
            from rich import console, progress

            columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
            self._bar = progress.Progress(*columns[::-1], console=console.Console(stderr=True))
            self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        self.update(0)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def seconds_left(self) -> float | None:
        """From the pace so far, as if all steps were equally long."""
        if self.done == self._before or self.total is None:
            return None
        return (time.monotonic() - self._started) / (self.done - self._before) * (self.total - self.done)

    def update(self, finished: int, note: str = "") -> None:
        self.done += finished
        now = time.monotonic()
        if self.done == self._before and "queued" in note:
            self._started = now  # Time in the queue says nothing of the pace.
        is_due = now - self._printed > _LINE_SECONDS or (finished and self.done == self.total)
        if self._bar:
            self._bar.update(self._task, completed=self.done, description=self._line(note))
        elif self.label and is_due:
            self._printed = now
            print(self._line(note), file=sys.stderr, flush=True)

    def _line(self, note: str) -> str:
        line = f"{self.label}: {self.done}" + ("" if self.total is None else f"/{self.total}")
        if self.done != self.total and (left := self.seconds_left()) is not None:
            line += f", {duration(left)} left"
        return f"{line}; {note}" if note else line
