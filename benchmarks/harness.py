"""Running things in processes of their own, and laying out what they cost."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import tomli_w

ROOT = Path(__file__).parents[1]
THREE = ["bayes_nash", "no_update", "fictitious_play"]
PAPER_GRID = {"A": {"from": 2, "to": 6, "points": 20}, "pi": {"from": 0.2, "to": 0.8, "points": 20}}
PEERS = {
    "current": ["questplus", "bayesian-optimization", "scikit-optimize"],
    "jax": ["jax"],
    "adopy": ["adopy", "numpy==1.23.5", "pandas==1.5.3", "scipy==1.10.1"],
}


class Cost(NamedTuple):
    """Seconds, and the peak megabytes of the largest process."""

    wall: float
    cpu: float
    megabytes: float
    output: object


def process(*command, cwd=None):
    # A child's peak memory starts from its parent's size at the fork, so a small process stands between.
    with tempfile.TemporaryFile("w+") as output, tempfile.NamedTemporaryFile("r") as usage:
        waiter = (
            "import os, subprocess, sys; child = subprocess.Popen(sys.argv[2:]); "
            "_, code, used = os.wait4(child.pid, 0); "
            "print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=open(sys.argv[1], 'w')); "
            "sys.exit(bool(code))"
        )
        started = time.perf_counter()
        words = [sys.executable, "-S", "-c", waiter, usage.name, *map(str, command)]
        done = subprocess.run(words, stdout=output, stderr=subprocess.PIPE, text=True, cwd=cwd)
        wall = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{command} failed: {done.stderr[-2000:]}")
        output.seek(0)
        cpu, kilobytes = map(float, usage.read().split())
        return Cost(wall, cpu, kilobytes / 1e3, output.read())


def command(*arguments):
    return process(sys.executable, "-m", "infosurf", *arguments)


def call(function, *arguments, warm_up=None):
    """A library call in a fresh process, after `warm_up` (its own arguments) has loaded the kernels."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, cloudpickle.dumps((function, arguments, warm_up))).result()


def _timed(task):
    function, arguments, warm_up = cloudpickle.loads(task)
    if warm_up is not None:
        function(*warm_up)
    wall, cpu = time.perf_counter(), time.process_time()
    output = function(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    return Cost(wall, cpu, float(peak.split()[1]) / 1e3, output)


def job_file(folder, name, **keys):
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps({"pairs": 5, "rounds": 3, "models": THREE, "design": PAPER_GRID} | keys))
    return path


def peer_python(name):
    """The interpreter of a peer's own environment, which is made on first use."""
    python = ROOT / ".peers" / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name]], check=True)
    return python


def figure(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"


def table(header, rows):
    lines = [header, ["---"] * len(header), *([figure(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
