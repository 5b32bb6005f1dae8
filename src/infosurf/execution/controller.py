"""Slurm's commands, for the worker jobs of one run."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from infosurf.errors import InputError
from infosurf.execution import undertaker
from infosurf.execution.backend import say
from infosurf.execution.site import Site

TIMEOUT = 150.0
"""Seconds that a command may take. sbatch itself tries a full controller again for two minutes."""
_TRIAL_PAUSES = (1, 2, 4)
_UNDERTAKER_SECONDS = 10
_NO_ANSWER = re.compile(
    r"timed? ?out|unable to contact|temporarily|try again|connection (refused|reset)|zero bytes"
    r"|communication|standby mode|unexpected message",
    re.I,
)
_JOB = re.compile(r"^\s*(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$", re.M)
_ROW = re.compile(r"^\s*(\d+(?:_\d+)?) ([A-Z]+) (.*)$", re.M)


class Refusal(Exception):
    """Slurm's own words for why no job came of an `sbatch`."""

    def __init__(self, words: str, unanswered: bool = False) -> None:
        super().__init__(words)
        self.unanswered = unanswered or bool(_NO_ANSWER.search(words))
        """If so, the controller may have taken the job all the same."""
        self.passing = self.unanswered or bool(re.search("(Max|Grp)Submit", words))
        """A busy controller, or a limit on jobs in the queue."""


class Listed(NamedTuple):
    state: str
    reason: str


class Controller:
    """Jobs are known by id: "12", or "12_3" in an array. `name` finds those whose id was lost."""

    def __init__(self, site: Site, name: str, folder: Path) -> None:
        self.has_listed = False
        """Until `squeue` has shown one of these jobs, its silence about another says nothing."""
        self._name, self._folder = name, folder
        self._logs = site.logs or folder
        self._environment = {key: value for key, value in os.environ.items() if site.lets_through(key)}
        self._clusters = site.clusters or [""]
        self._undertaker: subprocess.Popen[bytes] | None = None

    def check(self, script: str) -> None:
        """Raise if Slurm will never take this script."""
        for pause in (*_TRIAL_PAUSES, 0):
            answer = self._run("sbatch", "--test-only", *_on(",".join(self._clusters)), script=script)
            refusal = Refusal(_words(answer))
            if not answer.returncode or refusal.passing:
                return
            if "invalid" in str(refusal).lower():
                break
            time.sleep(pause)
        raise InputError(
            f"Slurm rejected the worker job: {refusal}. Correct the site file (slurm/site.yaml); "
            "--dry-run prints the script."
        )

    @contextmanager
    def cancelling_at_exit(self) -> Iterator[None]:
        """Every job submitted inside is cancelled afterwards, however this process ends."""
        self._logs.mkdir(parents=True, exist_ok=True)
        self._undertaker = process = subprocess.Popen(
            [sys.executable, "-I", "-S", undertaker.__file__, self._name, *self._clusters],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env=self._environment,
            start_new_session=True,
        )
        try:
            yield
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_UNDERTAKER_SECONDS)
            if process.returncode != 0:
                command = shlex.join(["scancel", *_on(self._clusters[0]), f"--name={self._name}"])
                say(f"Slurm has not confirmed that the workers are cancelled. To be sure, run: {command}")

    def submit(self, script: str, count: int) -> list[str]:
        """The ids of `count` new jobs, which are one array if there are several. Raises `Refusal`."""
        # The command line overrides both the script's directives and the environment.
        log = str(self._logs).replace("%", "%%") + ("/%A_%a.log" if count > 1 else "/%j.log")
        options = ["--parsable", f"--job-name={self._name}", f"--chdir={self._folder}"]
        options += [f"--output={log}", f"--error={log}", *_on(",".join(self._clusters))]
        if count > 1:
            options.append(f"--array=0-{count - 1}")
        try:
            self._tell("?")
        except (OSError, ValueError) as error:
            raise Refusal("the process that would cancel the jobs has ended") from error
        answer = self._run("sbatch", *options, script=script)
        # A site's wrapper may print banners around the id.
        found = [] if answer.returncode else _JOB.findall(answer.stdout)
        if len(found) != 1:
            self._tell("")
            raise Refusal(_words(answer), unanswered=answer.returncode <= 0)
        job, cluster = found[0]
        if cluster:  # Ids are unique only within a cluster, so the other jobs follow the first.
            self._clusters = [cluster]
        self._tell(f"{job};{self._clusters[0]}")
        return [f"{job}_{task}" for task in range(count)] if count > 1 else [job]

    def listing(self, jobs: Collection[str]) -> dict[str, Listed] | None:
        """What Slurm says of these jobs, and of the rest of their arrays; None if it does not answer."""
        return self._squeue("--jobs=" + ",".join(sorted({job.partition("_")[0] for job in jobs})))

    def listing_by_name(self) -> dict[str, Listed] | None:
        return self._squeue(f"--user={os.getuid()}", f"--name={self._name}")

    def adopt(self, jobs: Collection[str]) -> None:
        """Have these cancelled at exit too, although `sbatch` never gave their ids."""
        for job in {job.partition("_")[0] for job in jobs}:
            self._tell(f"{job};{self._clusters[0]}")

    def cancel(self, jobs: Collection[str]) -> bool:
        return not self._run("scancel", "--quiet", *_on(self._clusters[0]), *sorted(jobs)).returncode

    def cancel_by_name(self) -> None:
        for cluster in self._clusters:
            self._run("scancel", "--quiet", *_on(cluster), f"--user={os.getuid()}", f"--name={self._name}")

    def log(self, job: str) -> Path:
        return self._logs / f"{job}.log"

    def log_ending(self, job: str) -> list[str]:
        """The last lines of a job's log, if it has one."""
        try:
            with self.log(job).open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - 16384))
                return log.read().decode(errors="replace").splitlines()
        except OSError:
            return []

    def _squeue(self, *which: str) -> dict[str, Listed] | None:
        options = ["--noheader", "--all", "--array", "--states=all", "--format=%i %t %r"]
        answer = self._run("squeue", *options, *_on(",".join(self._clusters)), *which)
        if answer.returncode and "Invalid job id" not in answer.stderr:  # That is, it ended long ago.
            return None
        rows = _ROW.findall(answer.stdout)
        self.has_listed |= bool(rows)
        return {job: Listed(state, reason.strip()) for job, state, reason in rows}

    def _tell(self, line: str) -> None:
        if self._undertaker and self._undertaker.stdin:
            self._undertaker.stdin.write(f"{line}\n".encode())

    def _run(self, *command: str, script: str = "") -> "subprocess.CompletedProcess[str]":
        try:
            return subprocess.run(
                command,
                input=script,
                capture_output=True,
                text=True,
                errors="replace",
                env=self._environment,
                timeout=TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            trouble = str(error) if isinstance(error, OSError) else "timed out"
            return subprocess.CompletedProcess(command, 1, "", f"{command[0]}: {trouble}")


def _on(clusters: str) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


def _words(answer: "subprocess.CompletedProcess[str]") -> str:
    return " ".join((answer.stderr or answer.stdout).split())[-600:] or "sbatch printed no job id"
