import json
import os
import re
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time

import pytest
from studies import RANGED, job_file, learnt_job_file, small_job, spawn, staged_job_file, streamed
from watching import Watched, listening, wait_until

import infosurf
from infosurf.execution.failures import DEATHS
from infosurf.execution.pool import open_pool


def slurm_says(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout.strip()


def submit(script, watched, *options):
    return slurm_says("sbatch", "--parsable", *options, f"slurm/{script}", watched.job, watched.out)


def workers():
    listing = slurm_says("squeue", "-h", "-o", "%i %j").splitlines()
    return [line.split()[0] for line in listing if re.search("infosurf-[0-9a-f]{8}$", line)]


def assert_completes(job, project, seconds=120):
    wait_until(lambda: not slurm_says("squeue", "-h"), seconds)
    log = (project / f"slurm-{job}.out").read_text()
    assert "JobState=COMPLETED" in slurm_says("scontrol", "show", "job", job), log
    assert "Best design" in log and "Traceback" not in log


def set_site(project, **settings):
    site = project / "slurm" / "site.yaml"
    for key, value in settings.items():
        site.write_text(
            re.sub(f"{key.replace('_', '-')}: .*", f"{key.replace('_', '-')}: {value}", site.read_text())
        )


def test_sbatch_on_two_nodes_with_a_cancelled_worker(slurm):
    set_site(slurm, memory="5GB")  # Two such workers cannot share a node.
    watched = Watched(slurm, "time.sleep(1)")
    job = submit("grid.sh", watched, "--mem=1G")
    wait_until(lambda: len({node for *_, node in watched.entries()}) == 2)
    kept, first = watched.wait_for_blocks(1), workers()
    slurm_says("scancel", first[0])
    wait_until(lambda: set(workers()) - set(first))
    assert_completes(job, slurm)
    watched.assert_right(kept, interrupted=1)


def test_cuts_along_parameters_from_a_login_node_with_two_workers_a_job(slurm):
    set_site(slurm, cores=2)
    path = job_file(slurm, blocks={"epsilon": 2, "alpha": 2, "delta": 3})
    done = spawn("grid", path, "--out", "100% done", "--backend", "slurm")
    assert done.returncode == 0, done.stderr
    assert infosurf.load_surface("100% done")["information"].values.ravel() == pytest.approx(
        streamed(small_job()), abs=1e-12
    )
    wait_until(lambda: not workers(), 20)


@pytest.mark.parametrize("is_learnt", [False, True])
def test_a_staged_game_or_a_learnt_prior(slurm, is_learnt):
    path = learnt_job_file(slurm) if is_learnt else staged_job_file(slurm, "exact")
    found = infosurf.grid(path, "slurm_results", backend="slurm", site="slurm/site.yaml")[
        "information"
    ].values
    assert found == pytest.approx(infosurf.grid(path, "local")["information"].values, abs=1e-12)


def test_a_search_gives_the_same_numbers(slurm):
    job = small_job(search={"budget": 10, "stop": "budget"})
    assert infosurf.search(job, "there", backend="slurm").surface.equals(infosurf.search(job, "here").surface)


def test_a_search_of_sets_gives_the_same_numbers(slurm):
    job = small_job(**RANGED, treatments={"players": "fresh", "count": 2})
    assert infosurf.search(job, "there", backend="slurm").sizes.equals(infosurf.search(job, "here").sizes)


def test_strangers_are_kept_out_and_workers_die_with_a_killed_driver(slurm, mpi):
    set_site(slurm, workers=3, memory="5GB")  # The third worker stays in the queue.
    watched = Watched(slurm, "time.sleep(0.7)")
    with watched.started("--backend", "slurm") as driver:
        kept = watched.wait_for_blocks(2)
        addresses = listening({driver.pid, *(int(pid) for _, _, pid, _ in watched.entries())})
        assert len(addresses) >= 4 and {address.ip for address in addresses} == {"127.0.0.1"}
        script = slurm_says("scontrol", "write", "batch_script", workers()[0], "-")
        stranger = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        stranger.check_hostname, stranger.verify_mode = False, ssl.CERT_NONE
        port = int(re.search(r"tls://127.0.0.1:(\d+)", script)[1])
        with (
            pytest.raises(OSError),
            stranger.wrap_socket(socket.create_connection(("127.0.0.1", port), 5)) as line,
        ):
            if not line.recv(1):
                raise ConnectionResetError
        (keys,) = (watched.out / "store" / "workers").glob("keys-*")
        assert keys.stat().st_mode & 0o077 == 0
        os.killpg(driver.pid, signal.SIGKILL)
    wait_until(lambda: not workers(), 20)
    assert watched.finish("--backend", "mpi", launcher=["mpiexec", "-n", "4"])[0] == 0
    watched.assert_right(kept, interrupted=2)


def test_a_driver_near_its_walltime_requeues_itself(slurm):
    watched = Watched(slurm, "time.sleep(0.7)")
    job = submit("grid.sh", watched)
    kept = watched.wait_for_blocks(2)
    slurm_says("scancel", "--batch", "--signal=USR1", job)
    wait_until(lambda: slurm_says("squeue", "-h", "-o", "%i %t") == f"{job} PD", 30)
    slurm_says("scontrol", "update", f"JobId={job}", "StartTime=now")
    assert_completes(job, slurm, 240)
    assert "Restarts=1" in slurm_says("scontrol", "show", "job", job)
    watched.assert_right(kept, interrupted=2)


@pytest.mark.slow
def test_real_walltimes_of_driver_and_workers(slurm):
    set_site(slurm, walltime='"00:00:25"')
    watched = Watched(slurm, "time.sleep(7)")
    job = submit("grid.sh", watched, "--time=2")
    kept = watched.wait_for_blocks(1)
    assert_completes(job, slurm, 900)
    assert "Restarts=0" not in slurm_says("scontrol", "show", "job", job)
    assert len({pid for _, _, pid, _ in watched.entries()}) > 2
    watched.assert_right(kept, interrupted=12)


def test_a_long_queue_is_no_failure(slurm):
    set_site(slurm, job_extra_directives='["--hold"]', death_timeout=1)
    watched = Watched(slurm, "pass")
    with watched.started("--backend", "slurm") as driver:
        assert any("jobs queued (JobHeldUser)" in line for line in driver.stdout)
        slurm_says("scontrol", "release", ",".join(workers()))
        assert driver.wait(120) == 0
    watched.assert_right()


@pytest.mark.parametrize(
    ("settings", "code", "message"),
    [
        ({"queue": "nowhere"}, 2, "invalid partition"),
        ({"walltime": "1:30:00"}, 2, "in quotes"),
        ({"job_script_prologue": '["echo no such module; exit 1"]'}, 1, "no such module"),
    ],
)
def test_wrong_site_settings_fail_promptly(slurm, settings, code, message):
    set_site(slurm, **settings)
    found, output = Watched(slurm).finish("--backend", "slurm")
    assert found == code and message in output and "site" in output, output


def test_a_dry_run_prints_the_worker_script(slurm):
    set_site(
        slurm, account="lab", job_directives_skip='["--mem"]', job_script_prologue='["module load python"]'
    )
    code, script = Watched(slurm).finish("--backend", "slurm", "--dry-run")
    assert (
        code == 0 and "#SBATCH -A lab" in script and "module load python" in script and "--mem=" not in script
    )
    assert not (slurm / "the results").exists() and not workers()


def test_srun_survives_a_killed_rank(slurm, mpi):
    watched = Watched(slurm)
    job = submit("grid_mpi.sh", watched, "--ntasks=3", "--nodes=2")
    kept = watched.wait_for_blocks(2)
    os.kill(int(watched.entries()[-1][2]), signal.SIGKILL)
    assert_completes(job, slurm)
    watched.assert_right(kept, interrupted=2)


def test_a_launcher_that_starts_many_rank_0s(slurm, mpi):
    watched = Watched(slurm)
    code, output = watched.finish("--backend", "mpi", launcher=["srun", "--mpi=none", "-n", "2"])
    assert code == 2 and "--mpi=pmi2" in output
    assert not watched.out.exists()


def test_an_awkward_site_and_ctrl_c(slurm, stand_in, monkeypatch, request):
    """Everything here would hide the workers, multiply them, or keep `sbatch` from answering."""
    slurm_says("scontrol", "update", "PartitionName=debug", "Hidden=YES")
    request.addfinalizer(lambda: slurm_says("scontrol", "update", "PartitionName=debug", "Hidden=NO"))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    settings = {
        "memory": "5GB",  # The third worker stays in the queue.
        "interface": "lo",
        "job-extra-directives": ["--job-name=mine"],
        "python": f"env CHOSEN=yes {shlex.quote(sys.executable)} -u",
        "log-directory": "100%j logs",
        "scheduler-options": {"port": port},
    }
    (slurm / "slurm" / "site.yaml").write_text(json.dumps({"jobqueue": {"slurm": settings}}))
    # The first real submission goes through, but its answer is lost.
    stand_in(
        "sbatch",
        f'echo "$1" >>calls; echo Welcome; {shutil.which("sbatch")} "$@" >answer || exit\n'
        '[ $(wc -l <calls) != 2 ] || { echo "Socket timed out on send/recv operation" >&2; exit 1; }\n'
        "cat answer",
    )
    habits = {"SQUEUE_ACCOUNT": "other", "SQUEUE_PARTITION": "other", "SCANCEL_PARTITION": "other"}
    habits |= {"SCANCEL_INTERACTIVE": "true", "SBATCH_WAIT": "1", "SBATCH_ARRAY_INX": "1-9"}
    habits |= {"SBATCH_JOB_NAME": "other", "SBATCH_TIMELIMIT": "1", "SBATCH_MEM_PER_NODE": "1"}
    watched = Watched(slurm, "assert os.environ['CHOSEN']; time.sleep(2)")
    launcher = ["env", *(f"{name}={value}" for name, value in habits.items())]
    with watched.started("--backend", "slurm", "--workers", 3, launcher=launcher) as driver:
        watched.wait_for_blocks(3)
        jobs = slurm_says("squeue", "--all", "-h", "-r", "-o", "%t %l %j").splitlines()
        assert sorted(job[:-9] for job in jobs) == [f"{t} 30:00 mine-infosurf" for t in ("PD", "R", "R")]
        assert port in {address.port for address in listening({driver.pid})}
        driver.send_signal(signal.SIGINT)
        output = driver.communicate(timeout=60)[0]
    assert driver.returncode == 130 and "Traceback" not in output, output
    assert not slurm_says("squeue", "--all", "-h", "--states=PD,R")
    wait_until(lambda: not slurm_says("squeue", "--all", "-h"), 20)
    assert (slurm / "calls").read_text().split() == ["--test-only", "--parsable"]
    assert len(list((slurm / "100%j logs").glob("*.log"))) == 2


def test_a_task_that_outlasts_a_worker_is_set_aside(slurm):
    set_site(slurm, walltime='"00:00:04"', workers=1)
    with open_pool("out", "slurm") as pool:
        aside = []
        finished = dict(pool.run(time.sleep, [600, 0.1], 1, set_aside=lambda place, _: aside.append(place)))
    assert aside == [0] and finished == {1: None}
    wait_until(lambda: not workers(), 20)


def test_a_cancelled_driver_takes_its_workers_along_and_is_no_success(slurm):
    set_site(slurm, workers=3, memory="5GB")  # The third worker stays in the queue.
    watched = Watched(slurm, "time.sleep(60)")
    job = submit("grid.sh", watched, "--mem=1G")
    wait_until(watched.entries)
    slurm_says("scancel", job)
    wait_until(lambda: not slurm_says("squeue", "-h"), 30)
    assert "ExitCode=143:0" in slurm_says("scontrol", "show", "job", job)


@pytest.mark.slow
def test_a_block_is_not_blamed_for_cancelled_workers(slurm):
    set_site(slurm, workers=1)
    watched = Watched(slurm, "os.path.exists('../../../calm') or time.sleep(100)")
    with watched.started("--backend", "slurm") as driver:
        for begun in range(1, DEATHS + 2):
            wait_until(lambda begun=begun: len(watched.entries()) == begun)
            slurm_says("scancel", *workers())
        (slurm / "calm").touch()
        assert driver.wait(120) == 0
    watched.assert_right(interrupted=DEATHS + 1)


@pytest.mark.slow
def test_workers_that_connect_and_always_die(slurm):
    watched = Watched(slurm, "os._exit(9)")
    code, output = watched.finish("--backend", "slurm")
    assert code == 1 and "Raise `memory`" in output, output
    assert len(list((watched.out / "store" / "workers").glob("*.log"))) <= 2 * DEATHS + 2
    wait_until(lambda: not workers(), 20)
