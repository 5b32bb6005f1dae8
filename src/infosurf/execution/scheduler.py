"""A Dask scheduler that strangers cannot use: mutual TLS, and no HTTP beyond loopback."""

import logging
from contextlib import ExitStack
from functools import wraps
from typing import Any

import dask
from distributed import Client, LocalCluster, Scheduler, Security
from distributed.utils import silence_logging_cmgr

LOOPBACK = "127.0.0.1"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The driver places every task, and judges every loss. Workers hold no results to be moved about.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.allowed-failures": 3,
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.no-workers-timeout": None,
    # Workers hold no results, so Dask's spilling and pausing could only stall a block.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": False,
    "distributed.worker.profile.enabled": False,
    # Dask looks at itself fifty times a second in every process, which takes time from the blocks.
    "distributed.admin.tick.interval": "5s",
    "distributed.admin.tick.cycle": "60s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    # Dask's default makes glibc hand every freed array back to the system, and fault it in again.
    "distributed.nanny.pre-spawn-environ": {
        "MALLOC_TRIM_THRESHOLD_": 256 << 20,
        "MALLOC_MMAP_THRESHOLD_": 32 << 20,
        **ONE_THREAD,
    },
    # Dask keeps these histories for its dashboard; they would grow with the number of blocks.
    "distributed.admin.low-level-log-length": 10,
    "distributed.admin.log-length": 10,
}
_FOR_DASHBOARD = (
    "distributed.scheduler.http.routes",
    "distributed.admin.system-monitor.interval",
    "distributed.admin.low-level-log-length",
    "distributed.admin.log-length",
)


def start_scheduler(
    stack: ExitStack,
    security: Security,
    host: str,
    dashboard: str | None = None,
    options: dict[str, Any] | None = None,
) -> Client:
    """A client of a new scheduler on `host`, made with these further `options`.

    `dashboard` is an address to serve it on, if wanted.
    """
    settings = {key: value for key, value in SETTINGS.items() if not (dashboard and key in _FOR_DASHBOARD)}
    stack.enter_context(dask.config.set(settings))
    stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # Dask logs a traceback for each lost worker.
    cluster = LocalCluster(
        host=host,
        protocol="tls://",
        security=security,
        dashboard_address=dashboard or f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": bool(dashboard), **(options or {})},
        silence_logs=logging.CRITICAL,
        scheduler_sync_interval=3600,
        n_workers=0,
    )
    stack.enter_context(cluster)
    if not dashboard:
        _slow_heartbeats(cluster.scheduler)
    return stack.enter_context(Client(cluster, security=security, set_as_default=False))


def _slow_heartbeats(scheduler: Scheduler) -> None:
    """Dask asks for up to 200 a second, to feed its dashboard. Its patience is ten of its own intervals."""
    answer = scheduler.heartbeat_worker

    @wraps(answer)
    def slower(**heartbeat: Any) -> dict[str, Any]:
        reply = answer(**heartbeat)
        if "heartbeat-interval" in reply:
            reply["heartbeat-interval"] *= 4
        return reply

    scheduler.handlers["heartbeat_worker"] = slower
