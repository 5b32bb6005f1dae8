"""Keeps a run's worker jobs up to strength, without flooding Slurm or waiting for what cannot come.

A job is followed through Dask while it has a worker connected, and through `squeue` only until then. It
holds its place in the fleet until Slurm has said that it ended or has taken its cancellation, so a
job that is merely out of sight is never doubled. Each kind of failure lengthens a pause, and in the end
stops the run, unless connected workers are carrying it on.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

from infosurf.errors import RunError
from infosurf.execution.backend import say
from infosurf.execution.controller import Controller, Listed, Refusal

# Seconds.
FIRST_LOOK, SLOWEST_LOOK = 3.0, 120.0
"""The wait between calls of `squeue` doubles from one to the other. Slurm lists ended jobs for 300 s."""
LONGEST_PAUSE = 600.0
_UNLISTED = 60.0
"""A new job may be missing from a listing for this long, since some sites answer from a cache."""
_UNHEARD = 1800.0
"""How long a job is waited for when `squeue` fails, or has never listed anything."""

_SUBMITS_AT_ONCE = 50
_FAILED_STARTS, _FAILED_ROUNDS = 3, 6
_REFUSALS, _PASSING_REFUSALS = 4, 12
_ENDED = {"BF", "CA", "CD", "CG", "DL", "F", "NF", "OOM", "PR", "RV", "SE", "TO"}
_HOPELESS = re.compile(
    r"Partition(TimeLimit|Config)|BadConstraints|DependencyNeverSatisfied|Invalid(Account|QOS)"
    r"|NotAllowed|Max\w*PerJob|Grp\w*(?<!Run)Minutes|GrpWall|requeued.held|JobHoldMaxRequeue"
)


@dataclass
class _Job:
    heard: float
    """When Slurm or Dask last showed that it exists."""
    listed: Listed | None = None
    joined: float | None = None


class Fleet:
    """`grace` is the seconds that a job may be without a worker before it is replaced."""

    def __init__(self, controller: Controller, script: str, host: str, grace: float) -> None:
        self.state = ""
        """A few words for the progress line."""
        self.life = math.inf
        """The seconds that workers turn out to get, once Slurm has ended one at its time limit."""
        self._controller, self._script, self._host, self._grace = controller, script, host, grace
        self._jobs: dict[str, _Job] = {}
        self._known: set[str] = set()
        self._to_cancel: set[str] = set()
        self._next_look = self._next_submit = self._next_cancel = self._longest_life = 0.0
        self._look_every = FIRST_LOOK
        self._squeue_works = self._script_works = self._timed_out = False
        self._array_size = self._largest_array = 1 << 20
        self._refusal: Refusal | None = None
        self._refusals = self._failed_starts = self._failed_rounds = self._failed_cancels = 0
        self._in_doubt_since: float | None = None
        self._doubts = self._doubted_size = 0
        self._said = False

    def tend(self, now: float, wanted: int, connected: Collection[str], arrived: Collection[str]) -> None:
        """Do what is due. `connected` jobs have a worker now, and `arrived` ones got one since last time."""
        self._follow_workers(now, set(connected), arrived)
        if wanted and now >= self._next_look:
            self._look(now)
        if self._to_cancel and now >= self._next_cancel:
            self._cancel(now)
        if now >= self._next_submit and not self._to_cancel and len(self._jobs) < wanted:
            self._submit(now, wanted)
        listed = [job.listed for job in self._jobs.values() if job.listed and job.joined is None]
        reasons = [reason for state, reason in listed if state == "PD"]
        self.state = f", {len(reasons)} jobs queued ({reasons[0]})" if reasons else ""
        if self._refusal and len(self._jobs) < wanted:
            self.state += ", sbatch refuses more"

    def _follow_workers(self, now: float, connected: set[str], arrived: Collection[str]) -> None:
        strays = (connected | set(arrived)) - self._known
        arrays = {name.partition("_")[0] for name in strays if "_" in name}
        self._adopt(now, strays | {f"{array}_{i}" for array in arrays for i in range(self._doubted_size)})
        for name, job in list(self._jobs.items()):
            if job.joined is None and (name in arrived or name in connected):
                job.joined = job.heard = now
                self._script_works, self._failed_starts, self._failed_rounds = True, 0, 0
            if job.joined is None:
                continue
            if name in connected:
                job.heard = now
                self._longest_life = max(self._longest_life, now - job.joined)
            elif now - job.heard >= self._grace:
                self._timed_out |= any(
                    "DUE TO TIME LIMIT" in row for row in self._controller.log_ending(name)
                )
                self._drop(name)
                if self._refusal and not self._refusal.unanswered:  # Its place may be all that was lacking.
                    self._next_submit = min(self._next_submit, now + SLOWEST_LOOK / 4)
        if self._timed_out:
            self.life = self._longest_life

    def _adopt(self, now: float, names: set[str]) -> None:
        """Take in the jobs of an `sbatch` whose answer was lost."""
        if strays := names - self._known:
            self._controller.adopt(strays)
            self._add(now, strays)
            self._refusal, self._refusals, self._doubts = None, 0, 0

    def _add(self, now: float, names: Collection[str]) -> None:
        if all(job.joined is not None for job in self._jobs.values()):
            self._next_look = max(self._next_look, now + FIRST_LOOK)
        self._jobs |= {name: _Job(now) for name in names}
        self._known.update(names)

    def _drop(self, name: str) -> None:
        """Even a job that seems to have ended is cancelled: Slurm may requeue it, or may be hiding it."""
        del self._jobs[name]
        self._to_cancel.add(name)

    def _cancel(self, now: float) -> None:
        if self._controller.cancel(self._to_cancel):
            self._to_cancel.clear()
            self._failed_cancels = 0
        else:
            self._failed_cancels += 1
        self._next_cancel = now + self._pause(self._failed_cancels)
        if self._failed_cancels >= _PASSING_REFUSALS and not self._jobs:
            raise RunError(
                "`scancel` keeps failing, so no more workers are submitted. Run again once Slurm answers; "
                "finished work is kept."
            )

    def _look(self, now: float) -> None:
        awaited = {name: job for name, job in self._jobs.items() if job.joined is None}
        if not awaited:
            return
        listing = self._controller.listing(awaited)
        self._look_every = min(2 * self._look_every, SLOWEST_LOOK)
        self._next_look = now + self._look_every
        self._squeue_works |= bool(listing)
        patience = _UNLISTED if self._squeue_works and listing is not None else _UNHEARD
        failed = {}
        for name, job in awaited.items():
            if listing and name in listing:
                job.listed, job.heard = listing[name], now
                if job.listed.state in _ENDED:
                    failed[name] = f"Slurm gives the state of job {name} as {job.listed.state}."
                elif job.listed.state == "PD" and _HOPELESS.search(job.listed.reason):
                    failed[name] = f"Slurm will never start job {name}: {job.listed.reason}."
            elif now - job.heard >= patience:
                failed[name] = f"`squeue` {'fails for' if listing is None else 'does not list'} job {name}."
        if failed:
            self._count_failed_starts(now, failed)

    def _count_failed_starts(self, now: float, causes: dict[str, str]) -> None:
        for name in causes:
            self._drop(name)
        # A job that never ran has no log, and its end is not the script's fault.
        logged = [name for name in causes if self._controller.log(name).exists()]
        self._failed_starts += len(logged)
        self._failed_rounds += 1
        self._next_submit = max(self._next_submit, now + self._pause(self._failed_rounds - 1))
        if any(job.joined is not None for job in self._jobs.values()):
            return
        starting = any(job.listed and job.listed.state == "R" for job in self._jobs.values())
        wrong_script = self._failed_starts >= _FAILED_STARTS and not (self._script_works or starting)
        if not wrong_script and self._failed_rounds < _FAILED_ROUNDS:
            return
        if logged:
            ending = " ".join(self._controller.log_ending(logged[-1])[-3:])
            cause = "Check `interface` and `job-script-prologue` in the site file. "
            cause += f"{self._controller.log(logged[-1])} ends: {ending}"
        else:
            cause = f"{causes.popitem()[1]} It left no log. Check the site file's account, queue and "
            cause += "walltime, and that the nodes can write to the results folder."
        raise RunError(f"worker jobs keep ending before they reach the driver at {self._host}. {cause}")

    def _submit(self, now: float, wanted: int) -> None:
        if self._in_doubt_since is not None and not self._settle_doubt(now, self._in_doubt_since):
            return
        if self._failed_rounds >= _FAILED_STARTS:  # One job at a time can show whether the trouble is over.
            wanted = min(wanted, 1 + sum(job.joined is not None for job in self._jobs.values()))
        self._next_submit = now + self._pause(0)
        for _ in range(_SUBMITS_AT_ONCE):
            count = min(wanted - len(self._jobs), self._array_size)
            if count < 1:
                return
            try:
                self._add(now, self._controller.submit(self._script, count))
            except Refusal as refusal:
                if refusal.unanswered or count == 1:
                    self._count_refusal(now, refusal, count)
                    return
                self._array_size = count // 2  # Fewer may fit the site's limits. One job needs no array.
                if "array" in str(refusal).lower():
                    self._largest_array = self._array_size
            else:
                self._refusal, self._refusals, self._doubts = None, 0, 0
                self._array_size = min(2 * self._array_size, self._largest_array)

    def _settle_doubt(self, now: float, since: float) -> bool:
        """Look for the jobs of an `sbatch` that gave no answer. Whether it is now safe to submit."""
        listing = self._controller.listing_by_name()
        self._squeue_works |= bool(listing)
        self._adopt(now, set(listing or ()))
        if listing is None and now - since < _UNHEARD:
            self._next_submit = now + min(max(FIRST_LOOK, now - since), SLOWEST_LOOK)
            return False
        if self._doubts >= _PASSING_REFUSALS or (self._doubts >= _REFUSALS and listing is None):
            self._next_submit = now + LONGEST_PAUSE
            self._stop_if_alone()
            if listing is None or not self._squeue_works:  # Each try might add jobs that cannot be seen.
                return False
        if not self._squeue_works and not self._jobs:
            self._controller.cancel_by_name()
        self._in_doubt_since = None
        return True

    def _count_refusal(self, now: float, refusal: Refusal, count: int) -> None:
        if not self._said and not refusal.unanswered:
            self._said = True
            say(f"Slurm takes no more than {len(self._jobs):,} worker jobs for now: {refusal}")
        self._refusal = refusal
        self._refusals += 1
        self._next_submit = now + self._pause(self._refusals)
        if refusal.unanswered:
            self._in_doubt_since, self._doubted_size = now, count
            self._doubts += 1
        elif self._refusals >= (_PASSING_REFUSALS if refusal.passing else _REFUSALS):
            self._stop_if_alone()

    def _stop_if_alone(self) -> None:
        if not self._jobs:
            raise RunError(
                f"no worker is left, and `sbatch` keeps failing: {self._refusal}. Check the account's "
                "allocation and limits, and the site file. Then run again; finished work is kept."
            )

    def _pause(self, failures: int) -> float:
        """A large fleet lets more ended jobs gather, and replaces them in one call."""
        return min((1 + len(self._jobs) / 50) * 2 ** min(failures, 10), LONGEST_PAUSE)
