"""The two batch scripts, on stand-ins for `infosurf`, `srun` and `scontrol`."""

import os
import subprocess

import pytest
from studies import ROOT, spawn

both = pytest.mark.parametrize("script", ["grid.sh", "grid_mpi.sh"])
BLOCK = "mkdir -p 'the out/store/blocks'; touch \"the out/store/blocks/0$$.h5\""
WAIT = "exec sleep 60"


@pytest.fixture
def start(stand_in, tmp_path):
    """Run a script as Slurm would, with `work` in place of infosurf. Each start adds a line to `starts`."""
    stand_in("scontrol", 'echo "$@" >>requeued')
    stand_in("mpiexec", "echo HYDRA build details")
    stand_in(
        "srun",
        '[ "$1" = --mpi=list ] && { echo none pmi2 pmix; exit; }\n'
        'export TYPE="${1#--mpi=}"; while [ "$1" != infosurf ]; do shift; done; exec "$@"',
    )

    def start(script, work, **variables):
        stand_in("infosurf", f'echo "${{TYPE:-driver}}" >>starts\n{work}')
        return subprocess.run(
            ["bash", ROOT / "slurm" / script, "job.toml", "the out"],
            cwd=tmp_path,
            env=os.environ | {"SLURM_JOB_ID": "7", **variables},
            capture_output=True,
            text=True,
            timeout=30,
        )

    return start


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


@both
def test_requeues_go_on_while_blocks_get_finished_and_then_stop(start, tmp_path, script):
    for restarts, work in enumerate([":", ":", BLOCK, BLOCK, ":", BLOCK, ":", ":", ":"]):
        done = start(script, f"{work}; kill -USR1 $PPID; {WAIT}", SLURM_RESTART_COUNT=str(restarts))
        assert done.returncode != 0
    assert lines(tmp_path / "requeued") == ["requeue 7"] * 8
    assert done.returncode == 1 and "finished no block" in done.stderr and "--time" in done.stderr
    assert not list(tmp_path.glob(".infosurf*"))


@both
@pytest.mark.parametrize("code", [0, 2])
def test_a_job_that_cannot_be_requeued_works_on(start, stand_in, script, code):
    stand_in("scontrol", "exit 1")
    done = start(script, f"kill -USR1 $PPID; sleep 0.3; exit {code}")
    assert done.returncode == code and "cannot be requeued" in done.stderr


@both
def test_sigterm_is_never_a_success(start, tmp_path, script):
    done = start(script, "trap 'exit 0' TERM; kill -TERM $PPID; while :; do sleep 0.05; done")
    assert done.returncode == 143 and len(lines(tmp_path / "starts")) == 1


def test_a_rank_out_of_memory_is_told_from_a_verdict(start, tmp_path):
    done = start("grid_mpi.sh", "exit 1")
    assert done.returncode == 1 and "--mem-per-cpu" in done.stderr and len(lines(tmp_path / "starts")) == 5
    done = start("grid_mpi.sh", 'echo RunError >"$INFOSURF_VERDICT"; exit 1')
    assert done.returncode == 1 and not done.stderr and len(lines(tmp_path / "starts")) == 6


def test_ranks_start_again_for_as_long_as_blocks_get_finished(start, tmp_path):
    done = start("grid_mpi.sh", f"{BLOCK}; [ $(wc -l <starts) = 9 ]")
    assert done.returncode == 0 and len(lines(tmp_path / "starts")) == 9


def test_infosurf_leaves_its_verdict(tmp_path):
    done = spawn("status", tmp_path, env=os.environ | {"INFOSURF_VERDICT": str(tmp_path / "verdict")})
    assert done.returncode == 2 and lines(tmp_path / "verdict") == ["InputError"]


@pytest.mark.parametrize(
    ("version", "variables", "tried", "code"),
    [
        ("mpiexec (Open MPI) 5.0.3", {}, ["pmix"], 0),
        ("", {}, ["pmi2", "pmix"], 0),
        ("mpiexec (Open MPI) 5.0.3", {"MPI_TYPE": "pmi2"}, ["pmi2"], 2),
    ],
)
def test_an_mpi_that_speaks_only_pmix(start, stand_in, tmp_path, version, variables, tried, code):
    stand_in("mpiexec", f"echo '{version}'")
    work = '[ $TYPE = pmix ] || { echo LauncherError >"$INFOSURF_VERDICT"; exit 2; }'
    assert start("grid_mpi.sh", work, **variables).returncode == code
    assert lines(tmp_path / "starts") == tried
