"""A job slow enough to interrupt, whose model logs each design that it is asked to compute."""

import contextlib
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
from studies import COMMAND, THREE, job_file, small_job, streamed

import infosurf

DESIGN = {"A": [2.5, 3.1, 3.7, 4.3], "pi": [0.35, 0.47, 0.62]}
MODEL = """
import os, sys, time
from infosurf.games import stop_go as game
from infosurf.games.stop_go import no_update as original

def no_update(role, situation, round, A, pi, epsilon, alpha, p):
    frame, in_block = sys._getframe(), False
    while frame:
        in_block, frame = in_block or frame.f_code.co_name == "_finish", frame.f_back
    if in_block and round == 1 and role == "blue":
        with open({log!r}, "a") as log:
            print(A, pi, os.getpid(), os.environ.get("SLURMD_NODENAME"), file=log)
        {action}
    return original(role, situation, round, A, epsilon, alpha, p)
"""


class Watched:
    def __init__(self, folder, action="time.sleep(0.4)"):
        self.out, self.log = Path(folder) / "the results", Path(folder) / "computed.log"
        (Path(folder) / "slow model.py").write_text(MODEL.format(log=str(self.log), action=action))
        models = [THREE[0], "slow model.py:no_update", THREE[2]]
        self.job = job_file(folder, "a job.toml", models=models, design=DESIGN, blocks={"A": 4, "pi": 3})
        self.arguments = ["grid", str(self.job), "--out", str(self.out)]

    @contextlib.contextmanager
    def started(self, *options, launcher=()):
        command = [*launcher, *COMMAND, *self.arguments, *map(str, options)]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
        ) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def finish(self, *options, launcher=()):
        with self.started(*options, launcher=launcher) as process:
            output = process.communicate(timeout=240)[0]
        return process.returncode, output

    def entries(self):
        return [line.split() for line in self.log.read_text().splitlines()] if self.log.exists() else []

    def finished(self):
        """Each finished block's file with its time of writing."""
        return {path: path.stat().st_mtime_ns for path in (self.out / "store" / "blocks").glob("0*.h5")}

    def wait_for_blocks(self, count):
        wait_until(lambda: len(self.finished()) >= count)
        return self.finished()

    def assert_right(self, kept=None, interrupted=0):
        """The surface is whole, earlier blocks stand, and only blocks cut short were begun twice."""
        found = infosurf.load_surface(self.out)["information"].values.ravel()
        assert np.abs(found - streamed(small_job(design=DESIGN))).max() < 1e-12
        assert (kept or {}).items() <= self.finished().items()
        begun = Counter((A, pi) for A, pi, *_ in self.entries())
        assert sum(begun.values()) - len(begun) <= interrupted


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "timed out"
        time.sleep(0.05)


def listening(pids):
    """The (host, port) on which any of these processes listens."""
    return [
        c.laddr for c in psutil.net_connections("inet") if c.pid in pids and c.status == psutil.CONN_LISTEN
    ]
