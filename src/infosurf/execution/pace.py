"""The time that a run has left, for its progress line and for `status`."""

import contextlib
import json
import time
from pathlib import Path

from infosurf.execution.pool import Pool
from infosurf.execution.progress import Progress
from infosurf.files.writing import write_atomically

_FILE = "pace.json"
_WRITE_SECONDS = 10
_TRUSTED_SECONDS = 5.0
"""The forecast counts as this much measured work, so that one odd block does not upset the pace."""


def pace_of(measured: float, forecast: float) -> float:
    """The time that blocks take, as a multiple of their forecast."""
    return (measured + _TRUSTED_SECONDS) / (forecast + _TRUSTED_SECONDS)


class Countdown(Progress):
    """Progress through blocks of unequal length. `seconds` is the forecast for those still to come.

    With a `folder`, it leaves the time left there for other processes to read.
    """

    def __init__(
        self,
        label: str | None,
        total: int,
        done: int,
        seconds: float,
        pace: float,
        pool: Pool,
        folder: Path | None,
    ) -> None:
        super().__init__(label if pool.progress else None, total, done)
        self.total: int = total
        self._seconds, self._pace, self._pool, self._folder = seconds, pace, pool, folder
        self._measured = self._forecast = 0.0
        self._landed, self._written = time.monotonic(), -float("inf")

    def landed(self, forecast: float, measured: float) -> None:
        self._seconds -= forecast
        self._forecast += forecast
        self._measured += measured
        self._landed = time.monotonic()

    def seconds_left(self) -> float:
        """At the workers that are there; or, until a first block is in, at those that were asked for."""
        pace = self._pace * pace_of(self._measured, self._pace * self._forecast)
        workers = min(self._pool.workers, self._pool.backend.room()) if self._forecast else self._pool.workers
        blocks = max(1, self.total - self.done)
        left = pace * self._seconds / min(workers, blocks)
        a_block = pace * self._seconds / blocks
        return max(left - min(time.monotonic() - self._landed, a_block / 2), 0)

    def update(self, finished: int, note: str = "") -> None:
        super().update(finished, note)
        if self._folder and time.monotonic() - self._written > _WRITE_SECONDS:
            self._written = time.monotonic()
            silence = max(60, 3 * self._pace * self._seconds / max(1, self.total - self.done))
            record = {"ends": time.time() + self.seconds_left(), "holds_until": time.time() + silence}
            with contextlib.suppress(OSError):  # A full disk is for the blocks to report.
                write_atomically(self._folder / _FILE, json.dumps(record))

    def close(self) -> None:
        super().close()
        if self._folder:
            (self._folder / _FILE).unlink(missing_ok=True)


def seconds_left_in(folder: Path) -> float | None:
    """What a running driver last said; None if none is at work on this store."""
    try:
        record = json.loads((folder / _FILE).read_text())
    except (OSError, ValueError):
        return None
    return max(record["ends"] - time.time(), 0) if time.time() < record["holds_until"] else None
