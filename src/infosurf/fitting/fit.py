"""`fit`: which model explains the data, with what parameters, and what the next experiment should assume."""

from collections.abc import Sequence
from pathlib import Path
from typing import overload

from infosurf.data.sessions import Data
from infosurf.errors import InputError
from infosurf.files.reading import Source
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import check_writable
from infosurf.fitting import next_job
from infosurf.fitting.digest import data_digest, digest
from infosurf.fitting.divided import DividedFit
from infosurf.fitting.result import Fit
from infosurf.inference.settings import Settings
from infosurf.job.job import JobLike, load_job
from infosurf.job.stored import study_identity

_MOST_NEXT_JOBS = 12


@overload
def fit(job: JobLike, data: "Source | Sequence[Source]", out: Where | None = None) -> Fit: ...
@overload
def fit(
    job: JobLike, data: "Source | Sequence[Source]", out: Where | None = None, *, by: str | None
) -> Fit | DividedFit: ...
def fit(
    job: JobLike, data: "Source | Sequence[Source]", out: Where | None = None, *, by: str | None = None
) -> Fit | DividedFit:
    """Fit the job's models to data: their evidence, posteriors and estimates, and a check of their fit.

    Args:
        job: A `Job`, or the path of a job file.
        data: One or more files or DataFrames, in any of the forms of docs/data.md.
        out: A folder for the tables, a report and `next.toml`. Without it nothing is written.
        by: A column of the data. Each of its values then gets a fit of its own.
    """
    job = load_job(job)
    if out is not None:
        check_writable(Path(out))
    sources = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
    read, settings = Data(job, sources, by), Settings(job)
    _check_not_in_format_1_priors(settings, read)

    def fitted() -> Fit | DividedFit:
        return DividedFit(settings, read, by) if by else Fit(settings, read, read.sessions)

    if out is None:
        return fitted()

    from infosurf.fitting import report

    folder, outputs = ResultsFolder(out, "fit"), [*report.OUTPUTS, *next_job.OUTPUTS]
    identity = (
        study_identity(job)
        | {"data_digest": data_digest(settings, read.sessions)}
        | ({"by": by} if by else {})
    )
    folder.check(identity, outputs)
    result = fitted()
    files = next_job.next_files(result.next_job, folder.path)
    if isinstance(result, DividedFit) and 1 < len(result.parts) <= _MOST_NEXT_JOBS:
        for stem, own in zip(next_job.stems(result.parts), result.parts.values(), strict=True):
            files |= next_job.next_files(own.next_job, folder.path, stem)
    tables = report.tables_of(result)  # Whatever can fail does so before anything is written.
    written = folder.record().get("written", {}) if folder.exists() else {}
    folder.claim(identity, outputs, written=written)
    edited = next_job.write_unless_edited(files, folder.path, written)
    written |= {name: digest(text.encode()) for name, text in files.items() if name not in edited}
    folder.claim(identity, outputs, written=written)
    result.notes.extend(
        f"{name} has been edited, and was kept. Delete it to have it written anew." for name in edited
    )
    report.save(result, tables, folder.path)
    return result


def _check_not_in_format_1_priors(settings: Settings, data: Data) -> None:
    """A `next.toml` of format 1 has no marks of its sessions, but its folder has a digest of them all."""
    job, earlier = settings.job, ResultsFolder(settings.job.folder, "fit")
    is_next = Path(job.source).name == "next.toml" and not job.data.fitted and earlier.is_own()
    if is_next and earlier.record()["identity"]["data_digest"] == data_digest(settings, data.sessions):
        raise InputError(
            f"{job.source}: these sessions are already in its priors, so they would count twice. "
            "Give new sessions only, or fit them all with the original job."
        )
