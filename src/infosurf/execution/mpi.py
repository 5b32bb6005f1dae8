"""MPI ranks as workers: rank 0 drives, and the others serve it."""

import os
from concurrent.futures import Executor
from contextlib import ExitStack
from importlib.metadata import distributions
from typing import Any

from infosurf.errors import InputError
from infosurf.execution.backend import Backend

_LAUNCHED = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")


class Mpi(Backend):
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
            raise InputError(
                f"the launcher started {launched} processes, but each is rank 0 of a world of its own. Use "
                "`srun --mpi=pmi2` (or pmix), or the `mpiexec` of the MPI library that mpi4py loads."
            )
        if size == 1:
            raise InputError(
                "MPI needs a driver and at least one worker. Start it as `mpiexec -n 3 infosurf ...`."
            )
        self.workers = size - 1
        self._executor: Any = stack.enter_context(MPICommExecutor(MPI.COMM_WORLD))
        self.is_driver = self._executor is not None

    def executor(self, stack: ExitStack, tasks: int, seconds: float) -> Executor:
        return self._executor
