"""Gets worker jobs into the queue of a controller that may be busy, or may limit or refuse them."""

from collections.abc import Collection

from infosurf.errors import RunError
from infosurf.execution.backend import say
from infosurf.execution.controller import Controller, Refusal

TRIES, PATIENT_TRIES = 4, 12
"""How often a command is tried after a plain refusal, and after trouble that tends to pass."""
UNHEARD_SECONDS = 1800.0
"""How long jobs are waited for when `squeue` cannot show them."""
_LONGEST_PAUSE = 600.0
_SUBMITS_AT_ONCE = 50
_ANY_SIZE = 1 << 20


def pause(jobs: int, failures: int = 0) -> float:
    """Seconds between calls. A large fleet lets more ended jobs gather, and replaces them in one call."""
    return min((1 + jobs / 50) * 2 ** min(failures, 10), _LONGEST_PAUSE)


class Submitter:
    """An `sbatch` that gives no answer leaves a doubt: Slurm may have taken its jobs all the same.

    No more are submitted until they have been looked for.
    """

    def __init__(self, controller: Controller, script: str) -> None:
        self.next_try = 0.0
        self.refusal: Refusal | None = None
        self._controller, self._script = controller, script
        self._known: set[str] = set()
        self._array_size = self._largest_array = _ANY_SIZE
        self._refusals = self._doubts = self._doubted_size = 0
        self._in_doubt_since: float | None = None
        self._said = False

    def top_up(self, now: float, held: int, wanted: int) -> set[str]:
        """New jobs for a fleet that holds too few. Raises if it holds none, and none can be had."""
        if self._in_doubt_since is not None:
            found = self._settle_doubt(now, now - self._in_doubt_since, held)
            if found or self._in_doubt_since is not None:
                return found
        jobs: set[str] = set()
        for _ in range(_SUBMITS_AT_ONCE):
            count = min(wanted - held - len(jobs), self._array_size)
            if count < 1:
                break
            try:
                jobs |= self._accept(self._controller.submit(self._script, count))
            except Refusal as refusal:
                if refusal.unanswered or count == 1:
                    self._count_refusal(now, refusal, count, held + len(jobs))
                    return jobs
                self._array_size = count // 2  # Fewer may fit the site's limits. One job needs no array.
                if "array" in str(refusal).lower():
                    self._largest_array = self._array_size
            else:
                self._array_size = min(2 * self._array_size, self._largest_array)
        self.next_try = now + pause(held + len(jobs))
        return jobs

    def strays(self, connected: set[str]) -> set[str]:
        """The jobs of an unanswered `sbatch` that these connected ones bring to light."""
        unknown = connected - self._known
        arrays = {job.partition("_")[0] for job in unknown if "_" in job}
        return self._adopt(unknown | {f"{array}_{i}" for array in arrays for i in range(self._doubted_size)})

    def _adopt(self, jobs: Collection[str]) -> set[str]:
        unknown = set(jobs) - self._known
        self._controller.adopt(unknown)
        return self._accept(unknown)

    def _accept(self, jobs: Collection[str]) -> set[str]:
        if jobs:
            self._known.update(jobs)
            self.refusal, self._refusals, self._doubts = None, 0, 0
        return set(jobs)

    def _settle_doubt(self, now: float, waited: float, held: int) -> set[str]:
        """The doubtful jobs that Slurm lists. The doubt stays for as long as it is unsafe to submit."""
        listing = self._controller.listing_by_name()
        found = self._adopt(listing or ())
        if listing is None and waited < UNHEARD_SECONDS:
            self.next_try = now + min(max(waited, pause(held)), _LONGEST_PAUSE)
            return found
        if self._doubts >= (TRIES if listing is None else PATIENT_TRIES):
            self._stop_if_none(held)
            if listing is None or not self._controller.has_listed:  # Each try might add jobs unseen.
                self.next_try = now + _LONGEST_PAUSE
                return found
        if not self._controller.has_listed and not held:
            self._controller.cancel_by_name()
        self._in_doubt_since = None
        return found

    def _count_refusal(self, now: float, refusal: Refusal, count: int, held: int) -> None:
        self.refusal = refusal
        self._refusals += 1
        self.next_try = now + pause(held, self._refusals)
        if refusal.unanswered:
            self._in_doubt_since, self._doubted_size = now, count
            self._doubts += 1
            return
        if not self._said:
            self._said = True
            say(f"Slurm takes no more than {held:,} worker jobs for now: {refusal}")
        if self._refusals >= (PATIENT_TRIES if refusal.passing else TRIES):
            self._stop_if_none(held)

    def _stop_if_none(self, held: int) -> None:
        if not held:
            raise RunError(
                f"no worker is left, and `sbatch` keeps failing: {self.refusal}. Check the account's "
                "allocation and limits, and the site file. Then run again; finished work is kept."
            )
