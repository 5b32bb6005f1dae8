"""The local Dask cluster, and what may befall a run on any back end."""

import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest
from studies import ROOT, small_job, spawn, streamed
from watching import Watched, listening, wait_until

import infosurf


def test_workers_listen_on_loopback_and_a_killed_one_is_replaced(tmp_path):
    watched = Watched(tmp_path)
    with watched.started("--workers", 2) as process:
        kept = watched.wait_for_blocks(2)
        addresses = listening({process.pid, *(c.pid for c in psutil.Process(process.pid).children(True))})
        os.kill(int(watched.entries()[-1][2]), signal.SIGKILL)
        assert process.wait(120) == 0
    assert len(addresses) >= 3 and {address.ip for address in addresses} == {"127.0.0.1"}
    watched.assert_right(kept, interrupted=1)


def test_a_worker_that_is_killed_as_it_starts_is_replaced(tmp_path):
    watched = Watched(tmp_path, "pass")
    with watched.started("--workers", 1) as process:

        def workers():
            return [c for c in psutil.Process(process.pid).children() if "spawn_main" in str(c.cmdline())]

        wait_until(workers)
        workers()[0].kill()
        assert process.wait(120) == 0, process.stdout.read()
    watched.assert_right()


def test_ctrl_c_then_another_number_of_workers(tmp_path):
    watched = Watched(tmp_path)
    with watched.started("--workers", 2) as process:
        kept = watched.wait_for_blocks(2)
        children = psutil.Process(process.pid).children(True)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=60)[0]
        assert not psutil.wait_procs(children, timeout=20)[1] or all(
            c.status() == "zombie" for c in children if c.is_running()
        )
    assert process.returncode == 130 and "Traceback" not in output, output
    assert not (watched.out / "surface.csv").exists()
    assert watched.finish()[0] == 0
    watched.assert_right(kept, interrupted=4)


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_kill_9_at_random_moments(tmp_path, kills):
    rng, killed, runs = random.Random(0), 0, 0
    while killed < kills:
        runs += 1
        (tmp_path / str(runs)).mkdir()
        watched, kept = Watched(tmp_path / str(runs), "time.sleep(0.03)"), {}
        while True:
            with watched.started(*["--workers", 2] * (killed % 3 == 2)) as process:
                # Most of a short run is start-up, so two kills in three wait for a block to begin.
                begun = len(watched.entries())
                while (
                    killed % 3
                    and len(kept) < 12
                    and len(watched.entries()) == begun
                    and process.poll() is None
                ):
                    time.sleep(0.005)
                try:
                    code = process.wait(120 if killed >= kills else rng.uniform(0, 0.2 if killed % 3 else 5))
                except subprocess.TimeoutExpired:
                    code, killed = None, killed + 1
            if code is not None:
                break
            assert kept.items() <= watched.finished().items()
            kept = watched.finished()
        assert code == 0
        watched.assert_right(kept, interrupted=2 * kills)


def test_two_drivers_on_one_folder(tmp_path):
    watched = Watched(tmp_path, "time.sleep(0.05)")
    with watched.started() as first, watched.started() as second:
        assert (first.wait(120), second.wait(120)) == (0, 0)
    watched.assert_right(interrupted=12)
    assert not infosurf.status(watched.out).missing


def test_a_full_disk_once_freed(tmp_path):
    disk = tmp_path / "the results"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("a small disk cannot be mounted without root")
    try:
        (tmp_path / "fill.sh").write_text('touch full; cat /dev/zero > "the results/hog"')
        fill = "os.system('[ -e full ] || [ $(wc -l < computed.log) != 4 ] || sh fill.sh')"
        watched = Watched(tmp_path, fill)
        done = spawn(*watched.arguments, cwd=tmp_path)
        assert done.returncode == 1 and "the disk is full" in done.stderr, done.stderr
        kept = watched.finished()
        assert len(kept) == 3
        (disk / "hog").unlink()
        assert spawn(*watched.arguments, cwd=tmp_path).returncode == 0
        watched.assert_right(kept, interrupted=1)
    finally:
        subprocess.run(["umount", disk], check=True)


def test_a_model_that_fails_in_a_worker_stops_the_run(tmp_path):
    code, output = Watched(tmp_path, "assert A != 3.1, 'out of luck'").finish("--workers", 2)
    assert code == 2
    assert "model no_update at A = 3.1" in output and "out of luck" in output


def test_a_block_that_keeps_killing_its_worker_stops_the_run(tmp_path):
    watched = Watched(tmp_path, "(A, pi) == (2.5, 0.35) and os._exit(9)")
    code, output = watched.finish("--workers", 2)
    assert code == 1
    assert all(part in output for part in ("A = 2.5, pi = 0.35", "KilledWorker", "no_update")), output


def test_a_script_without_a_main_guard_and_with_its_own_model(tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'tests')!r})\n"
        "import infosurf, studies\n"
        "print('once')\n"
        "job = studies.small_job(models=['no_update', lambda role: {'go' if role == 'red' else 'left': "
        "0.3}])\n"
        "print(abs(infosurf.grid(job, 'out', workers=2).information.values.ravel() - "
        "studies.streamed(job)).max())\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    once, error = done.stdout.split()
    assert (once, done.stderr) == ("once", "") and float(error) < 1e-12


def test_workers_and_cuts_change_no_number(tmp_path):
    cut = small_job(blocks={"epsilon": 2, "alpha": 2, "delta": 3})
    assert infosurf.grid(cut, tmp_path / "a", workers=3)["information"].values.ravel() == pytest.approx(
        streamed(cut), abs=1e-12
    )
    sampled = small_job(information={"method": "monte_carlo", "samples": 500, "criterion": "mutual"})
    alone = infosurf.grid(sampled, tmp_path / "b")
    assert infosurf.grid(sampled.replace(blocks={"A": 3, "epsilon": 2}), tmp_path / "c", workers=2).equals(
        alone
    )
