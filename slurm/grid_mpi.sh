#!/usr/bin/env bash
# sbatch --ntasks=N slurm/grid_mpi.sh [JOB [DIR [OPTION...]]]
# One allocation, in which rank 0 drives and the other ranks work. MPI_TYPE sets srun's --mpi.
#SBATCH --job-name=infosurf-mpi
#SBATCH --ntasks=21
#SBATCH --time=01:00:00
#SBATCH --mem-per-cpu=2000M
#SBATCH --requeue
#SBATCH --signal=B:USR1@90
#SBATCH --open-mode=append
set -u

job=${1:-jobs/paper.toml}
out=${2:-results/$(basename "$job" .toml)}
PATH=$PATH:${SLURM_SUBMIT_DIR:-.}/.venv/bin
notes=$PWD/.infosurf-${SLURM_JOB_ID:-$$}

# The names of the finished blocks, as one checksum.
blocks() { find -H "$(realpath -m -- "$out")/store" -name '[0-9]*.h5' 2>/dev/null | sort | cksum; }

# Shortly before its walltime the job goes back into the queue, and later resumes from the store.
# After three runs in a row that finish no block, it stops.
requeue() {
    local run=$((${SLURM_RESTART_COUNT:-0} + 1)) fruitful
    [[ $(blocks) == "$at_start" ]] || echo "$run" >"$notes.progress"
    fruitful=$(cat "$notes.progress" 2>/dev/null)
    if ((run - ${fruitful:-0} >= 3)); then
        echo "error: three runs in a row finished no block. Submit the job again with a longer --time," \
            "or cut it finer in [blocks]." >&2
        stop 1
    elif scontrol requeue "$SLURM_JOB_ID"; then
        stop 143
    else
        echo "error: this job cannot be requeued. If its time runs out, submit it again." >&2
    fi
}

# stop CODE: end the work, and exit with CODE.
stop() {
    stopped=${stopped:-$1}
    kill "$pid" 2>/dev/null
}

# Set `code` to the work's exit code. A signal cuts `wait` short, so it is repeated.
wait_for_work() {
    [[ -z $stopped ]] || kill "$pid"
    while kill -0 "$pid" 2>/dev/null; do wait "$pid"; done
    wait "$pid"
    code=$?
}

at_start=$(blocks) pid='' stopped=''
trap requeue USR1
trap 'stop 143' TERM
trap 'stop 130' INT

# Open MPI needs PMIx, and MPICH and its kin mostly PMI-2. If the first guess leaves each rank on its own,
# the second is tried.
if [[ -n ${MPI_TYPE:-} ]]; then
    types=("$MPI_TYPE")
elif [[ $(srun --mpi=list 2>&1) != *pmix* ]]; then
    types=(pmi2)
elif [[ ${SLURM_MPI_TYPE:-} == pmix* || $(mpiexec --version 2>&1) =~ Open\ ?(MPI|RTE) ]]; then
    types=(pmix pmi2)
else
    types=(pmi2 pmix)
fi

# MPI cannot replace a lost rank, so all ranks start again and resume. When infosurf itself gives up it
# leaves a verdict, which another try would only repeat. srun's exit code cannot tell the two apart.
export INFOSURF_VERDICT=$notes.verdict
fruitless=0
while true; do
    rm -f "$INFOSURF_VERDICT"
    before=$(blocks)
    srun --mpi="${types[0]}" --kill-on-bad-exit=1 --export=ALL \
        infosurf grid "$job" --out "$out" --backend mpi "${@:3}" &
    pid=$!
    wait_for_work
    [[ -z $stopped && $code != 0 ]] || break
    verdict=$(cat "$INFOSURF_VERDICT" 2>/dev/null)
    if [[ $verdict == LauncherError && ${#types[@]} -gt 1 ]]; then
        types=("${types[@]:1}")
        echo "Trying again with --mpi=${types[0]}." >&2
        continue
    fi
    [[ -z $verdict && $code != 2 ]] || break
    [[ $(blocks) == "$before" ]] || fruitless=-1
    if ((++fruitless >= 5)); then
        echo "error: five starts in a row lost a rank and finished no block; srun exited with $code." \
            "If ranks run out of memory, raise --mem-per-cpu. If MPI does not start, set MPI_TYPE." >&2
        break
    fi
done

rm -f "$INFOSURF_VERDICT"
[[ $stopped == 143 ]] || rm -f "$notes.progress" # A job that Slurm has ended may run again.
exit "${stopped:-$code}"
