import os
import signal

import pytest
from studies import RANGED, job_file, learnt_job_file, small_job, spawn, staged_job_file, streamed
from watching import Watched

import infosurf

pytestmark = pytest.mark.usefixtures("mpi")
MPIEXEC = ["mpiexec", "-n", "3"]


def test_cuts_along_parameters_and_sampling(tmp_path):
    watched = Watched(tmp_path)
    for name, keys in {
        "cut": {"blocks": {"epsilon": 2, "alpha": 2, "delta": 3}},
        "mc": {"information": {"method": "monte_carlo"}},
    }.items():
        watched.arguments = ["grid", str(job_file(tmp_path, **keys)), "--out", str(tmp_path / name)]
        code, output = watched.finish("--backend", "mpi", launcher=MPIEXEC)
        assert code == 0 and output.count("Best design:") == 1, output
    assert infosurf.load_surface(tmp_path / "cut")["information"].values.ravel() == pytest.approx(
        streamed(small_job()), abs=1e-12
    )
    assert infosurf.load_surface(tmp_path / "mc").equals(
        infosurf.grid(tmp_path / "job.toml", tmp_path / "local")
    )


@pytest.mark.parametrize("method", ["exact", "monte_carlo", "learnt"])
def test_a_staged_game_or_a_learnt_prior(tmp_path, method):
    watched = Watched(tmp_path)
    path = learnt_job_file(tmp_path) if method == "learnt" else staged_job_file(tmp_path, method)
    watched.arguments = ["grid", str(path), "--out", str(tmp_path / "mpi")]
    assert watched.finish("--backend", "mpi", launcher=MPIEXEC)[0] == 0
    expected = infosurf.grid(path, tmp_path / "local", workers=2)["information"].values
    assert infosurf.load_surface(tmp_path / "mpi")["information"].values == pytest.approx(expected, abs=1e-12)


def test_a_search_gives_the_same_numbers(tmp_path):
    watched, path = Watched(tmp_path), job_file(tmp_path, search={"budget": 10, "stop": "budget"})
    watched.arguments = ["search", str(path), "--out", str(tmp_path / "mpi")]
    assert watched.finish("--backend", "mpi", launcher=MPIEXEC)[0] == 0
    assert infosurf.load_surface(tmp_path / "mpi").equals(infosurf.search(path, tmp_path / "local").surface)


@pytest.mark.parametrize("treatments", [None, {"players": "same", "count": 2}])
def test_searches_of_ranges_and_sets_give_the_same_numbers(tmp_path, treatments):
    watched, path = Watched(tmp_path), job_file(tmp_path, **RANGED, treatments=treatments)
    watched.arguments = ["search", str(path), "--out", str(tmp_path / "mpi")]
    assert watched.finish("--backend", "mpi", launcher=MPIEXEC)[0] == 0
    infosurf.search(path, tmp_path / "local")
    assert len({(tmp_path / name / "result.json").read_text() for name in ("mpi", "local")}) == 1


def test_a_killed_rank_and_a_finish_on_another_back_end(tmp_path):
    watched = Watched(tmp_path)
    with watched.started("--backend", "mpi", launcher=MPIEXEC) as process:
        kept = watched.wait_for_blocks(3)
        os.kill(int(watched.entries()[-1][2]), signal.SIGKILL)
        assert process.wait(60) != 0
    assert watched.finish()[0] == 0
    watched.assert_right(kept, interrupted=2)


def test_a_bad_job_ends_all_ranks_with_one_message(tmp_path):
    watched = Watched(tmp_path)
    watched.job.write_text("pair = 2")
    code, output = watched.finish("--backend", "mpi", launcher=MPIEXEC)
    assert code == 2 and output.count("Did you mean") == 1


def test_no_launcher_and_no_library(tmp_path):
    arguments = [*Watched(tmp_path).arguments, "--backend", "mpi"]
    alone = spawn(*arguments)
    assert alone.returncode == 2 and "mpiexec -n 3" in alone.stderr
    missing = spawn(*arguments, env=os.environ | {"MPI4PY_LIBMPI": str(tmp_path / "libmpi.so")})
    assert missing.returncode == 2 and "pip install mpich" in missing.stderr
    assert not (tmp_path / "the results").exists()


def test_ctrl_c_with_a_busy_rank_and_an_idle_one(tmp_path):
    watched = Watched(tmp_path, "(A, pi) == (2.5, 0.35) and time.sleep(200)")
    with watched.started("--backend", "mpi", launcher=MPIEXEC) as process:
        watched.wait_for_blocks(11)
        os.killpg(process.pid, signal.SIGINT)
        output = process.communicate(timeout=30)[0]
    assert process.returncode == 130 and "Traceback" not in output, output
