"""Whether a task that failed is tried again, is too big for a worker, or stops the run."""

import errno
from collections import Counter

from infosurf.errors import InfosurfError, RunError
from infosurf.execution.backend import Backend, KilledWorker
from infosurf.execution.progress import duration

ATTEMPTS = 3
DEATHS = 8
"""Workers that must die under one task before the task is blamed. Fewer would blame bad luck."""
_DEATHS_AFTER_A_KILLER = 2
_SPARE_LOSSES, _LOSSES_A_WORKER = 30, 10


class Failures:
    """The failures of one run's tasks, which are known by their places."""

    def __init__(self, backend: Backend, tasks: int) -> None:
        self._backend = backend
        self._errors: Counter[int] = Counter()
        self._deaths: Counter[int] = Counter()
        self._survived = 0
        self._after_a_killer = False
        self._losses_in_a_row = 0
        self._most_losses = _SPARE_LOSSES + _LOSSES_A_WORKER * min(backend.workers, tasks)

    def finished(self, place: int) -> None:
        self._survived = max(self._survived, self._deaths.pop(place, 0))
        self._after_a_killer, self._losses_in_a_row = False, 0

    def too_big(self, place: int, item: object, error: BaseException) -> str | None:
        """Why the task is too big, with the remedy; None to try it again. Raises if the run must stop."""
        if isinstance(error, KilledWorker):
            return self._lost(place, item, error)
        if isinstance(error, MemoryError):
            return f"{item} ran out of memory. {self._backend.more_memory}, or cut the job finer in [blocks]."
        if isinstance(error, InfosurfError):  # A model's fault will not go away on another try.
            raise error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RunError(
                "the disk is full. Free some space and run again; finished work is kept."
            ) from error
        self._errors[place] += 1
        if self._errors[place] >= ATTEMPTS:
            raise RunError(
                f"{item} failed {ATTEMPTS} times: {type(error).__name__}: {error}. Finished work is kept."
            ) from error
        return None

    def _lost(self, place: int, item: object, loss: KilledWorker) -> str | None:
        if loss.seconds >= self._backend.longest or (loss.retired and loss.whole_life):
            self._losses_in_a_row = 0
            return (
                f"{item} was still running after {duration(loss.seconds)}, which is all that a worker has. "
                "Raise `walltime` in the site file, or cut the job finer in [blocks]."
            )
        self._losses_in_a_row += 1
        if self._losses_in_a_row > self._most_losses:
            raise RunError(
                f"{self._losses_in_a_row} workers in a row were lost before any task finished, the last at "
                f"{item}: {loss}. They are pre-empted, crash or run out of memory. "
                f"{self._backend.more_memory}, or where workers last longer. Finished work is kept."
            ) from loss
        if loss.retired or self._backend.evicted(loss.worker):
            return None
        self._deaths[place] += 1
        # Deaths that finished tasks have survived show how often workers die here for no fault of a task.
        allowed = (_DEATHS_AFTER_A_KILLER if self._after_a_killer else DEATHS) + 3 * self._survived
        if self._deaths[place] < allowed:
            return None
        self._after_a_killer = True
        return (
            f"{item} lost its worker {self._deaths[place]} times ({type(loss).__name__}: {loss}). It crashes "
            f"or runs out of memory. {self._backend.more_memory}, or cut the job finer in [blocks]."
        )
