"""A cluster's own settings, and the worker script that dask-jobqueue makes of them."""

import os
import shlex
import sys
from pathlib import Path
from typing import Any

import dask
import yaml
from dask.utils import parse_bytes
from dask_jobqueue.slurm import SLURMJob

from infosurf.errors import InputError, located, match_name
from infosurf.execution.scheduler import LOOPBACK, ONE_THREAD, SETTINGS
from infosurf.job.settings.base import match_keys

DEFAULT_FILE = Path("slurm/site.yaml")
_OWN: dict[str, Any] = {"workers": 20, "dashboard": None}
_MEMORY_A_CORE = 2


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
            self.workers, self.dashboard = own["workers"], own["dashboard"]
            self.cores = self.slurm["cores"] or 1
            for name, count in (("workers", self.workers), ("cores", self.cores)):
                if type(count) is not int or count < 1:
                    raise InputError(f"{name}: {count!r} is not allowed. Use a whole number from 1.")
            for name in (
                "job-script-prologue",
                "job-extra-directives",
                "job-directives-skip",
                "worker-extra-args",
            ):
                if isinstance(self.slurm[name], str):
                    self.slurm[name] = [self.slurm[name]]
            self.seconds = walltime_seconds(self.slurm["walltime"])
        # Workers follow a batch driver into its account and partition.
        self.slurm["account"] = self.slurm["account"] or os.environ.get("SLURM_JOB_ACCOUNT")
        self.slurm["queue"] = self.slurm["queue"] or os.environ.get("SLURM_JOB_PARTITION")
        self.slurm["memory"] = self.slurm["memory"] or f"{_MEMORY_A_CORE * self.cores}GB"
        self.memory = parse_bytes(self.slurm["memory"]) / self.cores
        lifetime = max(self.seconds - 45, 0.8 * self.seconds)
        self.longest = max(lifetime - 30, 0.8 * lifetime)

    def worker_script(self, scheduler: str, keys: Path, name: str) -> str:
        """The batch script of one worker job. `keys` is the folder with the run's certificate and key."""
        certificate, key = (shlex.quote(str(keys / file)) for file in ("certificate.pem", "key.pem"))
        exports = {_variable(setting): shlex.quote(repr(value)) for setting, value in SETTINGS.items()}
        exports |= ONE_THREAD
        arguments = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
        arguments += ["--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", "--memory-limit", "0"]
        # Retiring early lets a block start again elsewhere before Slurm kills it.
        arguments += ["--lifetime", f"{max(self.seconds - 45, 0.8 * self.seconds):.0f}s"]
        with dask.config.set({"jobqueue.slurm": self.slurm}):
            try:
                job = SLURMJob(
                    scheduler,
                    name='"$SLURM_JOB_ID"',
                    job_name=name,
                    cores=self.cores,
                    processes=self.cores,
                    nanny=self.cores > 1,
                    python="exec " + shlex.quote(self.slurm["python"] or sys.executable),
                    job_script_prologue=[
                        *self.slurm["job-script-prologue"],
                        *(f"export {variable}={value}" for variable, value in exports.items()),
                    ],
                    worker_extra_args=[*arguments, *self.slurm["worker-extra-args"]],
                )
            except (ValueError, TypeError) as error:
                raise InputError(f"the site's settings are wrong: {error}. See docs/clusters.md.") from error
        return str(job.job_script())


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


def _variable(setting: str) -> str:
    return "DASK_" + setting.upper().replace(".", "__").replace("-", "_")
