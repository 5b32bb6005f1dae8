"""A site's settings and the system's limits."""

import math
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest
import yaml
from watching import wait_until

from infosurf.errors import InputError
from infosurf.execution import controller, limits, local, mpi
from infosurf.execution.site import Site
from infosurf.execution.slurm import Slurm

GB = 2**30


@pytest.fixture
def site(tmp_path):
    def make(**settings):
        (tmp_path / "site.yaml").write_text(yaml.dump({"jobqueue": {"slurm": settings}}))
        return Site(tmp_path / "site.yaml")

    return make


@pytest.mark.parametrize(
    ("settings", "longest", "memory"),
    [
        ({}, 1725, 2 * GB),
        ({"cores": 4, "memory": "12GiB", "walltime": "01:00:00"}, 3525, 3 * GB),
        ({"job-extra-directives": ["--time 10", "--mem=1G"]}, 525, GB),
        ({"job-directives-skip": "--mem", "job-extra-directives": "--mem-per-cpu=512"}, 1725, GB / 2),
        ({"job-directives-skip": "--mem"}, 1725, math.inf),
    ],
)
def test_what_a_slurm_worker_can_hold(site, settings, longest, memory):
    backend = Slurm(None, site(**settings), "out")
    assert (backend.longest, backend.memory) == (longest, memory)


def test_what_an_mpi_rank_can_hold(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    assert mpi._longest() == mpi._memory() == math.inf
    os.environ.update(SLURM_JOB_START_TIME="1000", SLURM_JOB_END_TIME="4600")
    os.environ.update(SLURM_MEM_PER_NODE="8192", SLURM_TASKS_PER_NODE="3(x12),4")
    assert (mpi._longest(), mpi._memory()) == (3420, 2 * GB)
    os.environ.update(SLURM_MEM_PER_CPU="512", SLURM_CPUS_PER_TASK="2")
    assert mpi._memory() == GB


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"job-extra-directives": "--array=1-50"}, "remove --array"),
        ({"job-extra-directives": "--qos=low -a1-50"}, "remove --array"),
        ({"job-script-prologue": "#SBATCH -W"}, "remove --wait"),
        ({"scheduler-options": {"protocol": "tcp"}}, "TLS"),
        ({"scheduler-options": {"prot": 1}}, "Did you mean 'port'"),
    ],
)
def test_settings_that_cannot_be_used_are_refused(site, settings, message):
    with pytest.raises(InputError, match=message):
        site(**settings)


def test_python_is_a_path_or_a_command(site, tmp_path):
    spaced = tmp_path / "my python"
    spaced.symlink_to(sys.executable)
    for python, words in {str(spaced): [str(spaced)], "run 'a b' python;": ["run", "a b", "python;"]}.items():
        command = Slurm(None, site(python=python), "out").dry_run().strip().splitlines()[-1]
        assert command.startswith(f"exec {shlex.join(words)} -m ")


@pytest.mark.parametrize(
    ("ending", "evicted"),
    [
        ("error: *** JOB 7 ON n1 CANCELLED AT 2025-01-01T12:00:00 DUE TO PREEMPTION ***", True),
        ("error: Detected 1 oom_kill event\n*** JOB 7 ON n1 CANCELLED AT 2025-01-01T12:00:00 ***", False),
        ("Segmentation fault", False),
    ],
)
def test_a_log_tells_pre_emption_from_a_crash(site, tmp_path, ending, evicted):
    (tmp_path / "5_2.log").write_text(ending)
    assert Slurm(None, site(**{"log-directory": str(tmp_path)}), "out").evicted("job-5_2-0") is evicted


def test_jobs_are_cancelled_on_their_cluster_through_a_hanging_squeue_and_a_busy_scancel(
    site, stand_in, tmp_path, monkeypatch
):
    stand_in("sbatch", 'echo "Welcome"; echo "41;far"')
    stand_in("squeue", "exec sleep 60")
    stand_in("scancel", f'cd "{tmp_path}"; [ -e busy ] || {{ touch busy; exit 1; }}; echo "$@" >>cancelled')
    slurm = controller.Controller(site(**{"job-extra-directives": "-M near,far"}), "ours", tmp_path)
    with slurm.cancelling_at_exit():
        assert slurm.submit("script", 2) == ["41_0", "41_1"]
        monkeypatch.setattr(controller, "TIMEOUT", 0.1)
        assert slurm.listing(["41_0"]) is None
    cancelled = (tmp_path / "cancelled").read_text().splitlines()
    assert "--quiet --clusters=far 41" in cancelled
    assert f"--quiet --clusters=near --user={os.getuid()} --name=ours" in cancelled


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/memory.max": GB, "job/step/memory.max": "max", "job/cpu.max": "90 100"}),
        (
            "4:memory:/job/step\n3:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": GB,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 90,
                "cpu,cpuacct/job/cpu.cfs_period_us": 100,
            },
        ),
    ],
)
def test_the_limits_of_a_simulated_cgroup_and_those_above_it(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    assert (limits.available_cores(), limits.total_memory()) == (1, GB) and limits.free_memory() < GB


def test_many_cores_and_little_memory(monkeypatch, capsys):
    monkeypatch.setattr(local, "available_cores", lambda: 16)
    monkeypatch.setattr(local, "free_memory", lambda: 2.5 * GB)
    backend = local.Local(None)
    with ExitStack() as stack:
        backend.enter(stack)
        crew = backend.executor(stack, 100, 1000, GB)
        wait_until(lambda: crew.size == 2)
        assert backend.room() == 2
        assert "running 2 of 16 workers" in capsys.readouterr().err
        backend.executor(stack, 100, 1000, 2 * GB)
        assert backend.room() == 1
        backend.executor(stack, 100, 1000, 0.8 * GB)
        wait_until(lambda: backend.room() == 3)


@pytest.mark.parametrize(("backend", "workers"), [("local", 100), ("slurm", 1000)])
def test_the_limit_on_open_files_is_raised_or_obeyed(stand_in, tmp_path, backend, workers):
    stand_in("sbatch", "")
    program = f"""
import resource
from infosurf.execution.pool import open_pool
for hard in (5000, 1024):
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    with open_pool("out", {backend!r}, {workers}) as pool:
        print(pool.workers, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    everyone, raised, fewer, _ = map(int, done.stdout.split())
    assert (everyone, raised) == (workers, 5000) and 50 < fewer < min(workers, 250)
    assert done.stderr.count("note:") == 1 and f"running {fewer} workers" in done.stderr
    assert "ulimit -Hn" in done.stderr
