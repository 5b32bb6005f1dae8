"""A job as a results folder records it."""

import zlib
from typing import Any

import numpy as np

from infosurf.errors import InputError, located
from infosurf.files.results import ResultsFolder, differences
from infosurf.job.job import Job, JobLike, load_job
from infosurf.study.mixture import Mixture
from infosurf.study.protocol import SIZES

_SAMPLING = ("samples", "seed", "target_error", "points")
_PROBED = "probed"


def study_identity(job: Job) -> dict[str, Any]:
    """The game, how it is run, the models and their priors. Code counts by its content alone."""
    resolved, protocol, usual = job.resolved(), job.protocol, job.game.protocol
    return {
        "game": job.game.name,
        "models": job.names,
        "code_digest": job.fingerprints,
        **{key: resolved[key] for key in ("model_priors", "parameters")},
        "mixtures": {
            own.name: [[kind.name for kind in own.types], None if own.shares is None else own.shares.tolist()]
            for own in job.models
            if isinstance(own, Mixture)
        }
        or None,
        "matching": None if protocol.matching == usual.matching else np.array(protocol.matching).tolist(),
        "swap": None if protocol.swap == usual.swap else protocol.swap,
        "stopping": protocol.stopping and "continuation" in job.quantities or None,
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
    resolved, settings = job.resolved(), job.information.model_dump(exclude_none=True)
    unused = _SAMPLING if job.information.method == "exact" else ()
    return study_identity(job) | {
        "code_digest": code,
        **{key: resolved.get(key) for key in (*SIZES, "design", "blocks")},
        "allowed": None if job.designs.is_whole else zlib.crc32(job.designs.points().round(9).tobytes()),
        "information": {key: value for key, value in settings.items() if key not in unused},
    }


def as_begun(job: Job, folder: ResultsFolder) -> Job:
    """The job with the method that `folder` was begun with, if it leaves that open."""
    if not (job.information.is_open and folder.exists()):
        return job
    method = folder.record()["identity"]["information"]["method"]
    return job if method == "histogram" else job.with_information(method=method)


def recorded(job: Job, folder: ResultsFolder) -> dict[str, Any]:
    """What `stored_job` needs."""
    return {"job": job.resolved(folder.path), "job_text": job.text}


def stored_job(folder: ResultsFolder, given: JobLike | None = None) -> Job:
    """The job whose surface a folder holds, made again from its record unless it is given."""
    record = folder.record()
    types = [name for own in record["job"].get("mixtures", {}).values() for name in own["types"]]
    if given is not None:
        job = as_begun(load_job(given), folder)
    elif None in (record["job"]["game"], *record["job"]["models"], *types):
        raise InputError(f"{folder.path}: its game or models were objects in memory. Pass the job as `job=`.")
    else:
        with located(f"{folder.path} (if its files have moved, give the job with --job)"):
            # In format 1 an axis called `continuation` stopped nothing.
            never_stops = "continuation" in record["job"]["design"] and not record["identity"].get("stopping")
            job = Job(folder=folder.path, **record["job"] | ({"stopping": False} if never_stops else {}))
        job.text = record["job_text"]
    if changes := differences(record["identity"], identity(job, folder)):
        raise InputError(
            f"{folder.path}: its job has changed since the run: {'; '.join(changes[:4])}. Undo that."
        )
    return job
