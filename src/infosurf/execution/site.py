"""A cluster's own settings, and the worker script that dask-jobqueue makes of them."""

import inspect
import math
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import dask
import yaml
from dask.utils import parse_bytes
from distributed import Scheduler

from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.execution.backend import say
from infosurf.execution.directives import directives, slurm_bytes, slurm_seconds
from infosurf.execution.scheduler import LOOPBACK, ONE_THREAD, SETTINGS

# On import dask-jobqueue would make Ctrl-C exit with 0, and would fail outside the main thread.
with mock.patch("signal.signal"):
    from dask_jobqueue.slurm import SLURMJob

DEFAULT_FILE = Path("slurm/site.yaml")
_OWN: dict[str, Any] = {"workers": 20, "dashboard": None}
_MEMORY_A_CORE = 2
_LISTS = ("job-script-prologue", "job-extra-directives", "job-directives-skip", "worker-extra-args")
_REFUSED = {
    "array": "the driver makes the arrays, of `workers` workers in all",
    "wait": "the driver must get the job's id at once",
    "test-only": "no worker would start",
    "wrap": "no worker would start",
}
# Slurm lets these variables override a script's directives.
_VARIABLES = {
    "account": ["SBATCH_ACCOUNT"],
    "partition": ["SBATCH_PARTITION"],
    "qos": ["SBATCH_QOS"],
    "constraint": ["SBATCH_CONSTRAINT"],
    "reservation": ["SBATCH_RESERVATION"],
    "time": ["SBATCH_TIMELIMIT"],
    "mem": ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"],
    "mem-per-cpu": ["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"],
}
_NOT_FOR_WORKERS = ("SQUEUE_", "SCANCEL_", "SLURM_", "SBATCH_ARRAY_INX", "SBATCH_SIGNAL")
_WORKER_NAME = '"job-${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"'


class SchedulerOptions(NamedTuple):
    host: str | None
    interface: str | None
    dashboard: str | None
    others: dict[str, Any]


class Site:
    """`jobqueue.slurm` of Dask's configuration, overlaid with a site file."""

    def __init__(self, file: str | os.PathLike[str] | None) -> None:
        path = Path(file or DEFAULT_FILE)
        self.slurm: dict[str, Any] = dict(dask.config.get("jobqueue.slurm"))
        own = dict(_OWN)
        with located(path):
            if file or path.exists():
                given = _read(path)
                own |= _set(given.get("infosurf"), own)
                self.slurm |= _set(
                    match_keys(given.get("jobqueue") or {}, ["slurm"], "key").get("slurm"), self.slurm
                )
            self.workers, self.cores = own["workers"], self.slurm["cores"] or 1
            for name, count in (("workers", self.workers), ("cores", self.cores)):
                if type(count) is not int or count < 1:
                    raise InputError(f"{name}: {count!r} is not allowed. Use a whole number from 1.")
            self.nannies = self.cores > 1
            for name in _LISTS:
                if isinstance(self.slurm[name], str):
                    self.slurm[name] = [self.slurm[name]]
            with located("scheduler-options"):
                self.scheduler = self._scheduler_options(own["dashboard"])
            logs, self.slurm["log-directory"] = self.slurm["log-directory"], None
            self.logs = Path(_expanded(str(logs))).resolve() if logs else None
            # Workers follow a batch driver into its account and partition.
            for key, name in (("account", "ACCOUNT"), ("queue", "PARTITION")):
                inherited = os.environ.get(f"SBATCH_{name}") or os.environ.get(f"SLURM_JOB_{name}")
                self.slurm[key] = self.slurm[key] or inherited
            self._read_directives()

    def lets_through(self, variable: str) -> bool:
        """Whether Slurm's commands may see this variable of the driver's environment.

        The driver's own allocation and the user's filters must not change what they ask for or list.
        """
        if variable.startswith("SLURM_CONF") or variable == "SLURM_JWT":
            return True
        overridden = [name for option in self._asked for name in _VARIABLES.get(option, [])]
        return not variable.startswith(_NOT_FOR_WORKERS) and variable not in ("SBATCH_WAIT", *overridden)

    def worker_script(self, scheduler: str, keys: Path, name: str) -> str:
        """The batch script of one worker job. `keys` is the folder with the run's certificate and key."""
        certificate, key = (shlex.quote(str(keys / file)) for file in ("certificate.pem", "key.pem"))
        arguments = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
        arguments += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", "--memory-limit", "0"]
        arguments += ["--lifetime", f"{self._lifetime:.0f}s"]
        return self._script(shlex.quote(scheduler), shlex.quote(name), arguments)

    def _script(self, scheduler: str, name: str | None, arguments: list[str]) -> str:
        exports = {
            _variable(setting): shlex.quote(repr(value))
            for setting, value in SETTINGS.items()
            if not setting.startswith("distributed.scheduler.")
        }
        exports |= ONE_THREAD
        with dask.config.set({"jobqueue.slurm": self.slurm}):
            try:
                job = SLURMJob(
                    scheduler,
                    name=_WORKER_NAME,
                    job_name=name,
                    cores=self.cores,
                    processes=self.cores,
                    memory=self.slurm["memory"] or f"{_MEMORY_A_CORE * self.cores}GB",
                    nanny=self.nannies,
                    python="exec " + _command(str(self.slurm["python"] or sys.executable)),
                    job_script_prologue=[
                        *self.slurm["job-script-prologue"],
                        *(f"export {variable}={value}" for variable, value in exports.items()),
                    ],
                    worker_extra_args=[*arguments, *self.slurm["worker-extra-args"]],
                )
            except (ValueError, TypeError) as error:
                raise InputError(f"the site's settings are wrong: {error}. See docs/clusters.md.") from error
        return str(job.job_script())

    def _read_directives(self) -> None:
        """Learn what a worker job really asks for, once directives have been skipped and added."""
        seconds = walltime_seconds(self.slurm["walltime"])
        self._asked = asked = directives(self._script("", None, []))
        for option, reason in _REFUSED.items():
            if option in asked:
                raise InputError(f"remove --{option} from `job-extra-directives`: {reason}.")
        if asked.keys() & {"output", "error"}:
            say("the driver names the workers' logs, not --output or --error. `log-directory` moves them.")
        self.job_name = "" if asked.get("job-name") == "dask-worker" else asked.get("job-name", "")
        if "," in self.job_name:
            raise InputError(f"the job name {self.job_name!r} would be a list to squeue. Remove its commas.")
        named = asked.get("clusters") or os.environ.get("SBATCH_CLUSTERS") or os.environ.get("SLURM_CLUSTERS")
        self.clusters = named.split(",") if named else []

        seconds = slurm_seconds(asked.get("time", os.environ.get("SBATCH_TIMELIMIT", ""))) or seconds
        # Retiring early lets a block start again elsewhere before Slurm kills it.
        self._lifetime = max(seconds - 45, 0.8 * seconds)
        self.longest = max(self._lifetime - 30, 0.8 * self._lifetime)
        """The seconds left for one task by a worker that must first load the job and its kernels."""
        if a_core := slurm_bytes(asked.get("mem-per-cpu", "")):
            in_all: float = a_core * int(self.slurm["job-cpu"] or self.cores)
        else:
            in_all = slurm_bytes(asked.get("mem", "")) or parse_bytes(self.slurm["memory"] or 0) or math.inf
        self.memory = in_all / self.cores

    def _scheduler_options(self, dashboard: str | None) -> SchedulerOptions:
        known = dict.fromkeys(name.replace("_", "-") for name in inspect.signature(Scheduler).parameters)
        given = {k.replace("-", "_"): v for k, v in _set(self.slurm["scheduler-options"], known).items()}
        if "security" in given or given.pop("protocol", "tls") not in ("tls", "tls://"):
            raise InputError("every run uses TLS with a key of its own. Remove `security` and `protocol`.")
        if "contact_address" in given:
            given["contact_address"] = "tls://" + str(given["contact_address"]).rpartition("://")[2]
        host, address = given.pop("host", None), given.pop("dashboard_address", None)
        interface = given.pop("interface", None if host else self.slurm["interface"])
        shown = given.pop("dashboard", True)
        return SchedulerOptions(host, interface, dashboard or (address if shown else None), given)


def walltime_seconds(walltime: Any) -> int:
    """Read Slurm's "hours:minutes:seconds", with "days-" in front if wanted.

    >>> walltime_seconds("1-00:30:00")
    88200
    """
    days, _, clock = str(walltime).rpartition("-")
    parts = [days or "0", *clock.split(":")]
    if len(parts) != 4 or not all(map(str.isdigit, parts)) or not any(map(int, parts)):
        raise InputError(f'walltime: {walltime!r} is not a time. Write it in quotes, as "01:30:00".')
    return sum(int(part) * unit for part, unit in zip(parts, (86400, 3600, 60, 1), strict=True))


def _read(path: Path) -> dict[str, Any]:
    try:
        return match_keys(yaml.safe_load(path.read_bytes()) or {}, ["infosurf", "jobqueue"], "key")
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot be read: {error}") from error


def _set(given: Any, known: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(given or {}, dict):
        raise InputError(f"expected indented `key: value` lines, not {given!r}.")
    spelt = {str(key).replace("_", "-"): value for key, value in (given or {}).items() if value is not None}
    return {match_name("queue" if key == "partition" else key, known, "key"): v for key, v in spelt.items()}


def _command(python: str) -> str:
    """`python` as words for the shell. It is a path, which may hold spaces, or a command with arguments."""
    if shutil.which(_expanded(python)):
        return shlex.quote(_expanded(python))
    return shlex.join(_expanded(word) for word in shlex.split(python))


def _expanded(text: str) -> str:
    return os.path.expandvars(os.path.expanduser(text))


def _variable(setting: str) -> str:
    return "DASK_" + setting.upper().replace(".", "__").replace("-", "_")
