"""What the system lets this process use: cores, memory and open files."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from infosurf.execution.backend import say

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_SPARE_FILES = 100
_MOST_FILES = 1 << 20


def available_cores() -> int:
    """The cores within this process's affinity and its cgroups' quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def total_memory() -> int:
    """The bytes of the machine, or of this process's tightest cgroup."""
    limits = [psutil.virtual_memory().total]
    for folder in _cgroups("memory"):
        limits += _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
    return min(limits)


def free_memory() -> int:
    """The bytes that new processes can take beside this one."""
    return min(psutil.virtual_memory().available, total_memory() - psutil.Process().memory_info().rss)


def within_open_files(workers: int, files_each: int, together: int = 1) -> int:
    """As many of `workers` as the driver has open files for, once its limit is raised as far as it goes.

    Workers come in groups of `together`.
    """
    if sys.platform == "win32":
        return workers
    import resource

    spare = _SPARE_FILES + psutil.Process().num_fds()
    needed = spare + files_each * together * math.ceil(workers / together)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return workers
    higher = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    while higher > soft:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (higher, hard))
            soft = higher
        except (ValueError, OSError):  # macOS allows less than its hard limit says.
            higher //= 2
    allowed = min(workers, together * max(1, (soft - spare) // (files_each * together)))
    if allowed < workers:
        say(
            f"running {allowed:,} workers, not {workers:,}, because this process may open only {soft:,} "
            f"files. All of them need a hard limit (`ulimit -Hn`) of {needed:,}."
        )
    return allowed


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, whose limits all hold. Either version."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                yield from (_CGROUPS / controllers / group for group in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist. "max" and -1, which mean no limit, are left out."""
    words = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
