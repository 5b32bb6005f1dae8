"""A job as a results folder records it."""

from typing import Any

from infosurf.errors import InputError, located
from infosurf.files.results import ResultsFolder, differences
from infosurf.job.job import Job, JobLike, load_job

_SAMPLING = ("samples", "seed", "target_error")
_PROBED = "probed"


def study_identity(job: Job) -> dict[str, Any]:
    """The game, the models and their priors. Code counts by its content, not by where it lies."""
    resolved = job.resolved()
    return {
        "game": job.game.name,
        "models": job.names,
        "code_digest": job.fingerprints,
        **{key: resolved[key] for key in ("model_priors", "parameters")},
    }


def identity(job: Job, folder: ResultsFolder) -> dict[str, Any]:
    """All that decides a surface's numbers and blocks, as `folder` records it.

    Users' code counts by what it returns, which a `Ledger` holds. In a folder that was begun in format 1,
    which has no probes of its earliest work, its digest counts too.
    """
    before = folder.record()["identity"]["code_digest"] if folder.exists() else {}
    code = {
        name: _PROBED if before.get(name, _PROBED) == _PROBED else digest
        for name, digest in job.fingerprints.items()
    }
    resolved = job.resolved()
    unused = _SAMPLING if job.information.method == "exact" else ()
    return study_identity(job) | {
        "code_digest": code,
        **{key: resolved.get(key) for key in ("pairs", "rounds", "design", "blocks")},
        "information": {key: value for key, value in resolved["information"].items() if key not in unused},
    }


def recorded(job: Job, folder: ResultsFolder) -> dict[str, Any]:
    """What `stored_job` needs."""
    return {"job": job.resolved(folder.path), "job_text": job.text}


def stored_job(folder: ResultsFolder, given: JobLike | None = None) -> Job:
    """The job whose surface a folder holds, made again from its record unless it is given."""
    record = folder.record()
    if given is not None:
        job = load_job(given)
    elif None in (record["job"]["game"], *record["job"]["models"]):
        raise InputError(f"{folder.path}: its game or models were objects in memory. Pass the job as `job=`.")
    else:
        with located(f"{folder.path} (if its files have moved, give the job with --job)"):
            job = Job(folder=folder.path, **record["job"])
        job.text = record["job_text"]
    if changes := differences(record["identity"], identity(job, folder)):
        raise InputError(
            f"{folder.path}: its job has changed since the run: {'; '.join(changes[:4])}. Undo that."
        )
    return job
