"""Where work runs: in this process, on Dask (local or Slurm), or on MPI ranks."""
