"""A server's folder: its job, its key, and a journal for each participant."""

import os
import secrets
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.adaptive.job import AdaptiveJob
from infosurf.errors import InputError
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import sync_folder, write_atomically

TABLES = ("trials.csv", "estimates.csv")
_OUTPUTS = ("key", "participants", *TABLES)
_FREE_KEYS = ("server", "truth", "simulation", "models", "design", "cost", "allowed")
"""They may change, or count by what they give."""
_SHORTEST_KEY = 16


class ServerFolder(ResultsFolder):
    def __init__(self, path: Where) -> None:
        super().__init__(path, "serve")
        self.journals, self.key_file = self.path / "participants", self.path / "key"

    def check_job(self, job: AdaptiveJob) -> None:
        """Refuse a job that would choose or read trials otherwise than the folder's own."""
        self.check(_identity(job), _OUTPUTS)
        if (state := self.store / "experiment.json").exists():
            try:
                job.experiment.fresh(state=state.read_text(encoding="utf-8"))
            except InputError as error:
                raise InputError(f"{self.path}: {error} Undo the change, or use another folder.") from error

    def begin(self, job: AdaptiveJob) -> None:
        self.check_job(job)
        start = os.path.relpath(job.folder.resolve(), self.path.resolve())
        self.claim(_identity(job), _OUTPUTS, job=job.keys, job_folder=start)
        if not (self.store / "experiment.json").exists():
            write_atomically(self.store / "experiment.json", job.experiment.state())
        self.journals.mkdir(mode=0o700, exist_ok=True)

    def stored_job(self, moved: Where | None) -> AdaptiveJob:
        record, source = self.record(), f"{self.path} (if its files have moved, give the job with --job)"
        start = self.path.resolve() / record["job_folder"]
        job = AdaptiveJob.load(moved) if moved else AdaptiveJob(record["job"], start, source)
        self.check_job(job)
        return job

    def key(self) -> str:
        """Made on first use, for the owner alone."""
        if not self.key_file.exists():
            write_atomically(self.key_file, secrets.token_urlsafe(32), mode=0o600)
            sync_folder(self.path)
        self.key_file.chmod(0o600)
        if len(key := self.key_file.read_text(encoding="utf-8").strip()) < _SHORTEST_KEY:
            raise InputError(f"{self.key_file}: is too short for a key. Delete it, and a new one is made.")
        return key

    def journal(self, participant: str) -> Path:
        return self.journals / f"{participant}.jsonl"

    def participants(self) -> list[str]:
        return sorted(file.stem for file in self.journals.glob("*.jsonl"))


def _identity(job: AdaptiveJob) -> dict[str, Any]:
    """The designs and the models are in the state of an experiment without trials."""
    own = job.experiment
    costs = np.where(own.allowed, own.costs, 0)
    given = {key: value for key, value in job.keys.items() if key not in (*_FREE_KEYS, "parameters")}
    return given | {
        "cost or allowed": f"{(costs * np.linspace(1, 2, costs.size).reshape(costs.shape)).sum():.9g}"
    }
