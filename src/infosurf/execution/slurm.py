"""Dask workers in Slurm jobs, kept up to strength until the work is done.

dask-jobqueue writes the worker script. The jobs are submitted and watched here, because its clusters
only log a rejected `sbatch`, and never replace a job that ends before its worker has connected.
"""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

from distributed import Security
from distributed.utils import get_ip_interface

from infosurf.errors import InputError, RunError
from infosurf.execution.backend import Backend
from infosurf.execution.crew import Crew
from infosurf.execution.limits import within_open_files
from infosurf.execution.scheduler import start_scheduler
from infosurf.execution.site import Site
from infosurf.files.results import Where

_LOOK_SECONDS = 2.0
_SUBMITS_A_LOOK = 50
_FAILED_STARTS = 3


class Slurm(Backend):
    """The nodes must see the results folder `out`; the workers' logs and the run's key go there."""

    def __init__(self, workers: int | None, site: Site, out: Where) -> None:
        self.site, self.folder = site, Path(out).resolve() / "store" / "workers"
        self.workers = workers or site.workers
        self.longest, self.memory = site.longest, site.memory
        self.name = f"infosurf-{uuid.uuid4().hex[:8]}"
        self._executor: Crew | None = None
        self._jobs: set[str] = set()
        self._connected: set[str] = set()
        self._failed_starts = self._looks = 0
        self._next_look, self._state = 0.0, ""

    def enter(self, stack: ExitStack) -> None:
        if not shutil.which("sbatch"):
            raise InputError("there is no `sbatch` here. Run this on a cluster, or use --backend local.")
        self.workers = within_open_files(self.workers, 5, self.site.cores)
        interface = self.site.slurm["interface"]
        try:
            self._host = (
                get_ip_interface(interface) if interface else socket.gethostbyname(socket.gethostname())
            )
        except (ValueError, OSError) as error:
            raise InputError(
                f"no address to listen on: {error}. Set `interface` in the site file."
            ) from error
        trial = _run("sbatch", "--test-only", script=self.dry_run())
        if trial.returncode:
            raise InputError(_rejection(trial))

    def dry_run(self) -> str:
        """The worker script, with stand-ins for what only a running driver knows."""
        return self.site.worker_script("tls://DRIVER:PORT", self.folder / "KEYS", self.name)

    def executor(self, stack: ExitStack, tasks: int, seconds: float, memory: float) -> Executor:
        if not self._executor:
            self.folder.mkdir(parents=True, exist_ok=True)
            keys = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keys-", dir=self.folder)))
            security = Security.temporary()
            (keys / "certificate.pem").write_text(security.tls_ca_file)
            (keys / "key.pem").write_text(security.tls_worker_key)
            self._client = start_scheduler(stack, security, self._host, self.site.dashboard)
            self._script = self.site.worker_script(self._client.scheduler.address, keys, self.name)
            stack.enter_context(self._undertaker())
            self._executor = Crew(self._client)
        self._next_look = 0
        return self._executor

    def room(self) -> int:
        return max(1, self._executor.size) if self._executor else 1

    def _undertaker(self) -> "subprocess.Popen[bytes]":
        """A process that cancels the workers once its input closes, which even `kill -9` brings about."""
        command = ["sh", "-c", 'trap "" INT TERM HUP; read -r _; scancel --user "$0" --name "$1"']
        return subprocess.Popen(
            [*command, getpass.getuser(), self.name], stdin=subprocess.PIPE, start_new_session=True
        )

    def watch(self, tasks: int) -> str:
        workers = self._client.cluster.scheduler.workers
        self._connected |= {str(worker.name).partition("-")[0] for worker in list(workers.values())}
        if time.monotonic() >= self._next_look:
            self._look(tasks)
            # Ask often at first, then spare the controller.
            self._looks += 1
            self._next_look = time.monotonic() + min(20, _LOOK_SECONDS * (1 + self._looks / 20))
        return f"{len(workers)} workers{self._state}"

    def _look(self, tasks: int) -> None:
        listing = _run("squeue", "-h", "--user", getpass.getuser(), "--name", self.name, "-o", "%i %t %r")
        if listing.returncode:  # A busy controller may not answer; the workers carry on meanwhile.
            return
        rows = [line.split(maxsplit=2) for line in listing.stdout.splitlines()]
        reasons = [reason for _, state, reason in rows if state == "PD"]
        self._state = f", {len(reasons)} jobs queued ({reasons[0]})" if reasons else ""
        ended = self._jobs - {job for job, state, _ in rows if state != "CG"}
        self._jobs -= ended
        # A job that never ran has no log, and its end is not the script's fault.
        logs = [log for job in sorted(ended - self._connected) if (log := self._log(job)).exists()]
        self._failed_starts = 0 if self._jobs & self._connected else self._failed_starts + len(logs)
        if logs and self._failed_starts >= _FAILED_STARTS:
            ending = " ".join(logs[-1].read_text(errors="replace").splitlines()[-3:])
            raise RunError(
                f"worker jobs keep ending before they reach the driver at {self._host}. "
                f"Check `interface` and "
                f"`job-script-prologue` in the site file. {logs[-1]} ends: {ending}"
            )
        wanted = -(-min(self.workers, tasks) // self.site.cores)
        for _ in range(min(wanted - len(self._jobs), _SUBMITS_A_LOOK)):
            # Slurm expands % in an output path, so the folder is given as the working directory.
            answer = _run("sbatch", "--parsable", "-D", str(self.folder), "-o", "%j.log", script=self._script)
            if answer.returncode:
                if not self._jobs and not self._connected:
                    raise InputError(_rejection(answer))
                break  # Most likely a limit on jobs a user: go on with those we have, and try again.
            self._jobs.add(answer.stdout.strip().partition(";")[0])

    def _log(self, job: str) -> Path:
        return self.folder / f"{job}.log"


def worker_script(out: Where = "results", site: Where | None = None) -> str:
    """The batch script that the Slurm backend would submit for each worker."""
    return Slurm(None, Site(site), out).dry_run()


def _run(*command: str, script: str = "") -> "subprocess.CompletedProcess[str]":
    # A batch driver's own allocation must not leak into its workers' requests.
    kept = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith("SLURM_") or k.startswith(("SLURM_CONF", "SLURM_CLUSTERS"))
    }
    return subprocess.run(command, input=script, capture_output=True, text=True, env=kept, check=False)


def _rejection(answer: "subprocess.CompletedProcess[str]") -> str:
    return (
        f"Slurm rejected the worker job: {' '.join(answer.stderr.split())}. Correct the site file "
        "(slurm/site.yaml); --dry-run prints the script."
    )
