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
from infosurf.execution.controller import Controller, Listed
from infosurf.execution.submitter import PATIENT_TRIES, UNHEARD_SECONDS, Submitter, pause

# Seconds.
FIRST_LOOK, SLOWEST_LOOK = 3.0, 120.0
"""The wait between calls of `squeue` doubles from one to the other. Slurm lists ended jobs for 300 s."""
_UNLISTED = 60.0
"""A new job may be missing from a listing for this long, since some sites answer from a cache."""
_VACANT = 30.0
"""The longest that a worker's place stays empty before `sbatch` is tried."""

_FAILED_STARTS, _FAILED_ROUNDS = 3, 6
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
        self._controller, self._host, self._grace = controller, host, grace
        self._submitter = Submitter(controller, script)
        self._jobs: dict[str, _Job] = {}
        self._to_cancel: set[str] = set()
        self._next_look = self._next_cancel = self._longest_life = 0.0
        self._look_every = FIRST_LOOK
        self._script_works = self._timed_out = False
        self._failed_starts = self._failed_rounds = self._failed_cancels = 0

    def tend(self, now: float, wanted: int, connected: Collection[str], arrived: Collection[str]) -> None:
        """Do what is due. `connected` jobs have a worker now, and `arrived` ones got one since last time."""
        self._follow_workers(now, set(connected), arrived)
        if wanted and now >= self._next_look:
            self._look(now)
        if self._to_cancel and now >= self._next_cancel:
            self._cancel(now)
        if now >= self._submitter.next_try and not self._to_cancel:
            self._top_up(now, wanted)
        listed = [job.listed for job in self._jobs.values() if job.listed and job.joined is None]
        reasons = [reason for state, reason in listed if state == "PD"]
        self.state = f", {len(reasons)} jobs queued ({reasons[0]})" if reasons else ""
        if self._submitter.refusal and len(self._jobs) < wanted:
            self.state += ", sbatch refuses more"

    def _follow_workers(self, now: float, connected: set[str], arrived: Collection[str]) -> None:
        self._add(now, self._submitter.strays(connected | set(arrived)))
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
                self._timed_out |= "DUE TO TIME LIMIT" in " ".join(self._controller.log_ending(name))
                self._drop(name)
                # Its place in the queue may be all that a refused job lacked.
                self._submitter.next_try = min(self._submitter.next_try, now + _VACANT)
        if self._timed_out:
            self.life = self._longest_life

    def _add(self, now: float, names: Collection[str]) -> None:
        if names and all(job.joined is not None for job in self._jobs.values()):
            self._next_look = max(self._next_look, now + FIRST_LOOK)
        self._jobs |= {name: _Job(now) for name in names}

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
        self._next_cancel = now + pause(len(self._jobs), self._failed_cancels)
        if self._failed_cancels >= PATIENT_TRIES and not self._jobs:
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
        patience = _UNLISTED if self._controller.has_listed and listing is not None else UNHEARD_SECONDS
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
        not_before = now + pause(len(self._jobs), self._failed_rounds - 1)
        self._submitter.next_try = max(self._submitter.next_try, not_before)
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

    def _top_up(self, now: float, wanted: int) -> None:
        if self._failed_rounds >= _FAILED_STARTS:  # One job at a time can show whether the trouble is over.
            wanted = min(wanted, 1 + sum(job.joined is not None for job in self._jobs.values()))
        if len(self._jobs) < wanted:
            self._add(now, self._submitter.top_up(now, len(self._jobs), wanted))
