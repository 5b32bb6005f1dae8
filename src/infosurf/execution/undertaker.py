"""A small program that cancels a driver's jobs once its input closes, which even `kill -9` brings about.

Its arguments are the jobs' name and the clusters that they may be on. Before each `sbatch` it is sent a
line "?", and afterwards the answer: "ID", "ID;CLUSTER", or an empty line. It exits with 0 if Slurm took
the cancellation. It uses the standard library alone.
"""

import os
import signal
import subprocess
import sys
import time

_PAUSES = (1, 2, 5, 15, 30, 60, 60)


def cancel(jobs: dict[str, list[str]], name: str) -> bool:
    """Cancel by id, and then by name for those whose id never came back. `jobs` is keyed by cluster."""
    taken = True
    for cluster, ids in jobs.items():
        command = ["scancel", "--quiet", *([f"--clusters={cluster}"] if cluster else [])]
        for which in filter(None, [ids, [f"--user={os.getuid()}", f"--name={name}"]]):
            try:
                taken &= subprocess.run([*command, *which], timeout=60).returncode == 0
            except (OSError, subprocess.TimeoutExpired):
                taken = False
    return taken


def main(name: str, *clusters: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    jobs: dict[str, list[str]] = {cluster: [] for cluster in clusters if cluster != "all"}
    submitting = False
    for line in sys.stdin:
        submitting = line.strip() == "?"
        job, _, cluster = line.strip().partition(";")
        if job.isdigit():
            jobs.setdefault(cluster, []).append(job)
    for pause in _PAUSES:
        taken = cancel(jobs, name)
        if taken and not submitting:  # An sbatch that outlives the driver may yet get its job in.
            break
        time.sleep(pause)
    return 0 if taken else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
