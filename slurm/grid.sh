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
        echo "error: three runs in a row finished no block. Workers wait too long in the queue, or blocks" \
            "outlast this job. Submit it again with a longer --time." >&2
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

infosurf grid "$job" --out "$out" --backend slurm "${@:3}" &
pid=$!
wait_for_work
# A driver that was killed leaves a process to cancel its workers, which would end with this job.
((code != 137)) || sleep 5

[[ $stopped == 143 ]] || rm -f "$notes.progress" # A job that Slurm has ended may run again.
exit "${stopped:-$code}"
