#!/usr/bin/env bash
# sbatch --ntasks=N slurm/grid_mpi.sh [JOB [DIR]]
# One allocation, in which rank 0 drives and the other ranks work. Set MPI_TYPE if pmi2 is wrong here.
#SBATCH --job-name=infosurf-mpi
#SBATCH --ntasks=21
#SBATCH --time=01:00:00
#SBATCH --mem-per-cpu=2000M
#SBATCH --requeue
#SBATCH --signal=B:USR1@90
#SBATCH --open-mode=append
set -u

trap 'scontrol requeue "$SLURM_JOB_ID"; exit' USR1

job=${1:-jobs/paper.toml}
PATH=$PATH:${SLURM_SUBMIT_DIR:-.}/.venv/bin
# MPI cannot replace a lost rank, so all ranks start again and resume. Exit codes 1 and 2 are
# infosurf's own verdicts, which another try would only repeat.
for _ in 1 2 3 4 5; do
    srun --mpi="${MPI_TYPE:-pmi2}" --kill-on-bad-exit=1 \
        infosurf grid "$job" --out "${2:-results/$(basename "$job" .toml)}" --backend mpi &
    wait $!
    code=$?
    ((code > 2)) || break
done
exit "$code"
