#!/usr/bin/env bash
# sbatch slurm/grid.sh [JOB [DIR [OPTION...]]]
# This job is the driver. It submits the workers, which slurm/site.yaml describes.
#SBATCH --job-name=infosurf
#SBATCH --ntasks=1
#SBATCH --time=04:00:00
#SBATCH --mem=4G
#SBATCH --requeue
#SBATCH --signal=B:USR1@90
#SBATCH --open-mode=append
set -u

# Shortly before its walltime the driver goes back into the queue, and later resumes from the store.
trap 'scontrol requeue "$SLURM_JOB_ID"; wait' USR1
trap 'kill $!; wait' TERM

job=${1:-jobs/paper.toml}
PATH=$PATH:${SLURM_SUBMIT_DIR:-.}/.venv/bin
infosurf grid "$job" --out "${2:-results/$(basename "$job" .toml)}" --backend slurm "${@:3}" &
wait $!
