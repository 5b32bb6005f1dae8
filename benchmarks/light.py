"""A simulated cluster on loopback: stand-in `sbatch`, `squeue` and `scancel`, and light workers.

Each job of an array becomes one real Dask worker with a thread of its own, and a hundred of them share a
process. So they suit tasks that sleep. They have no walltime, and ignore the cancellation of a single job.

    with light_cluster(folder) as site, open_pool(out, "slurm", 400, site) as pool:
        ...
"""

import asyncio
import contextlib
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

A_PROCESS = 100
CROWDED = {"distributed.comm.timeouts.connect": "120s", "distributed.worker.use-file-locking": False}


@contextlib.contextmanager
def light_cluster(folder):
    """Put the stand-ins first on the PATH, and yield a site file. `calls.log` in `folder` lists their use."""
    folder = Path(folder).resolve()
    (folder / "bin").mkdir(parents=True)
    for name in ("sbatch", "squeue", "scancel"):
        command = shlex.join([sys.executable, "-P", __file__, name, str(folder)])
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    site = folder / "site.yaml"
    site.write_text('jobqueue: {slurm: {walltime: "24:00:00", scheduler-options: {host: 127.0.0.1}}}')
    with mock.patch.dict(os.environ, PATH=f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"):
        try:
            yield site
        finally:
            scancel(folder, "--name=any")


def sbatch(folder, *options):
    words = shlex.split(sys.stdin.read().strip().splitlines()[-1])
    if "--test-only" in options:
        return
    address = next(word for word in words if word.startswith("tls://"))
    keys = [words[words.index(option) + 1] for option in ("--tls-cert", "--tls-key")]
    job = len(list(folder.glob("*.jobs"))) + 1
    array = re.search(r"--array=0-(\d+)", " ".join(options))
    names = [f"{job}_{task}" for task in range(int(array[1]) + 1)] if array else [str(job)]
    with (folder / "workers.log").open("a") as log:
        for first in range(0, len(names), A_PROCESS):
            own = names[first : first + A_PROCESS]
            command = [sys.executable, "-P", __file__, "serve", str(folder), address, *keys, *own]
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
            (folder / f"{process.pid}.jobs").write_text(" ".join(own))
    print(job)


def squeue(folder, *options):
    for _, jobs in _processes(folder):
        for job in jobs:
            print(job, "R", "None")


def scancel(folder, *options):
    everything = any(option.startswith("--name=") for option in options)
    for pid, jobs in _processes(folder):
        if everything or jobs[0].partition("_")[0] in options:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def _processes(folder):
    """Each living process of this cluster, with its jobs."""
    for file in folder.glob("*.jobs"):
        with contextlib.suppress(OSError):
            if str(folder) in Path(f"/proc/{file.stem}/cmdline").read_text():
                yield int(file.stem), file.read_text().split()


def serve(folder, address, certificate, key, *jobs):
    import dask
    from distributed import Security, Worker

    from infosurf.execution.scheduler import LOOPBACK, SETTINGS

    sys.path.insert(0, str(Path(__file__).parents[1]))  # Tasks may come from any benchmark.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    security = Security(
        tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=key, require_encryption=True
    )
    common = {"nthreads": 1, "memory_limit": 0, "security": security, "local_directory": str(folder)}
    common |= {"host": LOOPBACK, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}

    async def live():
        workers = [await Worker(address, name=f"job-{job}", **common) for job in jobs]
        await asyncio.gather(*(worker.finished() for worker in workers))

    with dask.config.set(SETTINGS | CROWDED):
        asyncio.run(live())


if __name__ == "__main__":
    program, home, *arguments = sys.argv[1:]
    if program != "serve":
        with Path(home, "calls.log").open("a") as calls:
            print(program, *arguments, file=calls)
    {"sbatch": sbatch, "squeue": squeue, "scancel": scancel, "serve": serve}[program](Path(home), *arguments)
