"""Dask workers in Slurm jobs.

dask-jobqueue writes the worker script. The jobs are submitted and watched by `Fleet`, because its clusters
only log a rejected `sbatch`, and never replace a job that ends before its worker has connected.
"""

import math
import re
import shutil
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Security
from distributed.utils import get_ip_interface

from infosurf.errors import InputError
from infosurf.execution.backend import Backend
from infosurf.execution.controller import Controller
from infosurf.execution.crew import Crew
from infosurf.execution.fleet import Fleet
from infosurf.execution.limits import within_open_files
from infosurf.execution.scheduler import start_scheduler
from infosurf.execution.site import Site
from infosurf.files.results import Where

_FILES_A_WORKER = 4
"""The driver's connections: a stream, heartbeats, results, and one for a worker that comes or goes."""
_TEND_SECONDS = 0.25
_GRACE_SECONDS, _NANNY_SECONDS = 2.0, 30.0


class Slurm(Backend):
    """The nodes must see the results folder `out`; the workers' logs and the run's key go there."""

    more_memory = "Raise `memory` in the site file"

    def __init__(self, workers: int | None, site: Site, out: Where) -> None:
        self.site, self.folder = site, Path(out).resolve() / "store" / "workers"
        self.workers, self.longest, self.memory = workers or site.workers, site.longest, site.memory
        self.name = "-".join(filter(None, [site.job_name, "infosurf", uuid.uuid4().hex[:8]]))
        self._controller = Controller(site, self.name, self.folder)
        self._crew: Crew | None = None
        self._tasks, self._state = 0, ""
        self._error: Exception | None = None

    def enter(self, stack: ExitStack) -> None:
        if not shutil.which("sbatch"):
            raise InputError("there is no `sbatch` here. Run this on a cluster, or use --backend local.")
        interface = self.site.scheduler.interface
        try:
            host = get_ip_interface(interface) if interface else self.site.scheduler.host
            self._host = socket.gethostbyname(socket.gethostname()) if host is None else host
        except (ValueError, OSError) as error:
            raise InputError(
                f"no address to listen on: {error}. Set `interface` in the site file."
            ) from error
        self._controller.check(self.dry_run())
        files = _FILES_A_WORKER + 1 if self.site.nannies else _FILES_A_WORKER
        self.workers = within_open_files(self.workers, files, self.site.cores)

    def dry_run(self) -> str:
        """The worker script, with stand-ins for what only a running driver knows."""
        return self.site.worker_script("tls://DRIVER:PORT", self.folder / "KEYS", self.name)

    def executor(self, stack: ExitStack, tasks: int, seconds: float, memory: float) -> Executor:
        if not self._crew:
            self.folder.mkdir(parents=True, exist_ok=True)
            keys = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="keys-", dir=self.folder)))
            security = Security.temporary()
            (keys / "certificate.pem").write_text(security.tls_ca_file)
            (keys / "key.pem").write_text(security.tls_worker_key)
            options = self.site.scheduler
            client = start_scheduler(stack, security, self._host, options.dashboard, options.others)
            address = options.others.get("contact_address") or client.scheduler.address
            script = self.site.worker_script(address, keys, self.name)
            grace = _NANNY_SECONDS if self.site.nannies else _GRACE_SECONDS
            self._crew = Crew(client)
            stack.enter_context(self._controller.cancelling_at_exit())
            stack.enter_context(self._tending(Fleet(self._controller, script, self._host, grace), self._crew))
        return self._crew

    def room(self) -> int:
        return max(1, self._crew.size) if self._crew else 1

    def watch(self, tasks: int) -> str:
        self._tasks = tasks
        if self._error and tasks:
            raise self._error
        return f"{self._crew.size if self._crew else 0} workers{self._state}"

    def evicted(self, worker: str) -> bool:
        """Slurm writes to a job's log before it cancels it, pre-empts it or ends it at its time limit."""
        ending = "\n".join(line for job in _jobs_of([worker]) for line in self._controller.log_ending(job))
        return " CANCELLED AT " in ending and not re.search("oom.kill|memory limit", ending, re.I)

    @contextmanager
    def _tending(self, fleet: Fleet, crew: Crew) -> Iterator[None]:
        """Slurm's commands can hang for minutes, so they run beside the driver loop."""
        stop = threading.Event()

        def tend() -> None:
            try:
                while not stop.wait(_TEND_SECONDS):
                    wanted = math.ceil(min(self.workers, self._tasks) / self.site.cores)
                    fleet.tend(time.monotonic(), wanted, _jobs_of(crew.names()), _jobs_of(crew.arrivals()))
                    self._state, self.longest = fleet.state, min(self.site.longest, 0.8 * fleet.life)
            except Exception as error:
                self._error = error

        thread = threading.Thread(target=tend, name="infosurf-fleet", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(3)


def worker_script(out: Where = "results", site: Where | None = None) -> str:
    """The batch script that the Slurm backend would submit for each worker.

    Args:
        out: The results folder, which also holds the workers' logs.
        site: The site file.
    """
    return Slurm(None, Site(site), out).dry_run()


def _jobs_of(workers: Iterable[str]) -> set[str]:
    """A worker is named "job-" and its job's id, and then "-" and a number if the job has several."""
    return {name.split("-")[1] for name in workers if name.startswith("job-")}
