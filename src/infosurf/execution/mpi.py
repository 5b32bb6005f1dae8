"""MPI ranks as workers: rank 0 drives, and the others serve it."""

import math
import os
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from importlib.metadata import distributions
from typing import Any

from infosurf.errors import InputError
from infosurf.execution.backend import Backend

_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_OVERHEAD_SECONDS = 180
"""grid_mpi.sh requeues up to 150 s before the walltime, and the ranks take time to start."""


class LauncherError(InputError):
    """The launcher and the MPI library do not speak the same protocol. grid_mpi.sh then tries another."""


class Mpi(Backend):
    more_memory = "Give each rank more memory (`sbatch --mem-per-cpu`)"

    def enter(self, stack: ExitStack) -> None:
        if "SLURM_STEP_ID" in os.environ and any(distributions(name="mpich")):
            # The mpich wheel's default transport sends addresses too long for Slurm's PMI-2, and hangs.
            os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")
        try:
            from mpi4py import MPI
            from mpi4py.futures import MPICommExecutor
        except (ImportError, RuntimeError) as error:
            raise InputError(
                f"MPI cannot be loaded ({str(error).splitlines()[0]}). "
                f"Install infosurf with its [mpi] extra, "
                "then load your site's MPI module or run `pip install mpich`."
            ) from error
        size = MPI.COMM_WORLD.Get_size()
        launched = next((int(os.environ[name]) for name in _LAUNCHED if name in os.environ), size)
        if size == 1 < launched:
            raise LauncherError(
                f"the launcher started {launched} processes, but each is rank 0 of a world of its own. Use "
                "`srun --mpi=pmi2` (or pmix), or the `mpiexec` of the MPI library that mpi4py loads."
            )
        if size == 1:
            raise InputError(
                "MPI needs a driver and at least one worker. Start it as `mpiexec -n 3 infosurf ...`."
            )
        self.workers, self.longest, self.memory = size - 1, _longest(), _memory()
        with _aborting_if_interrupted(MPI.COMM_WORLD):  # A worker rank serves inside this call.
            self._executor: Any = stack.enter_context(MPICommExecutor(MPI.COMM_WORLD))
        stack.enter_context(_aborting_if_interrupted(MPI.COMM_WORLD))
        self.is_driver = self._executor is not None

    def executor(self, stack: ExitStack, tasks: int, seconds: float, memory: float) -> Executor:
        return self._executor

    def room(self) -> int:
        return 2 * self.workers  # They wait in one queue, from which each idle rank takes the first.


@contextmanager
def _aborting_if_interrupted(world: Any) -> Iterator[None]:
    """An orderly end needs every rank, and would wait for ever for one that has already left."""
    try:
        yield
    except KeyboardInterrupt:
        world.Abort(130)
        os._exit(130)  # MPICH can return from Abort before its launcher has ended this rank.


def _longest() -> float:
    """A task must end within one run of the Slurm job. Slurm gives its times from version 23.02."""
    start, end = _slurm("JOB_START_TIME"), _slurm("JOB_END_TIME")
    if not 0 < start < end:
        return math.inf
    return max(end - start - _OVERHEAD_SECONDS, (end - start) / 4)


def _memory() -> float:
    if megabytes := _slurm("MEM_PER_CPU"):
        return megabytes * (_slurm("CPUS_PER_TASK") or 1) * 2**20
    if megabytes := _slurm("MEM_PER_NODE"):
        # Slurm writes two nodes of four ranks and one of three as "4(x2),3".
        ranks = re.findall(r"(?:^|,)(\d+)", os.environ.get("SLURM_TASKS_PER_NODE", ""))
        return megabytes * 2**20 / max(map(int, ranks), default=1)
    return math.inf


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdigit() else 0
