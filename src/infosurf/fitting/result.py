"""What a fit found, and the job that follows from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from infosurf.job.job import Job
from infosurf.study.prior import Prior

TABLES = ("models", "sessions", "parameters", "odds", "left_out")
_LEAST_WEIGHT, _LEAST_RUNNER_UP = 1e-300, 1e-280


@dataclass(frozen=True, eq=False)
class Fit:
    """The tables that docs/data.md describes, and each model's joint posterior.

    `notes` say what was assumed about the data, and `marks` know its sessions again.
    """

    job: Job
    models: pd.DataFrame
    sessions: pd.DataFrame
    parameters: pd.DataFrame
    odds: pd.DataFrame
    left_out: pd.DataFrame
    posteriors: tuple[Prior, ...]
    notes: list[str]
    marks: list[str]

    @property
    def winner(self) -> str:
        return self.job.names[self.models["posterior"].argmax()]

    @property
    def tied(self) -> list[str]:
        """The other models that are as probable as the winner."""
        level = self.models["model"][self.models["log_odds"] > -1e-9]
        return [name for name in level if name != self.winner]

    @property
    def next_job(self) -> Job:
        """The job with the posteriors as its priors, and the winner as its reference.

        A job about parameters keeps its reference, and one of a single model becomes such a job.
        """
        weights, log_odds = self.models["posterior"].to_numpy(), self.models["log_odds"].to_numpy()
        runner_up = np.sort([-np.inf, *log_odds])[-2]
        if np.isfinite(runner_up) and np.exp(runner_up) < _LEAST_WEIGHT:
            # Models that have lost by more than a double can hold are still rivals, at their own odds.
            weights = np.where(
                log_odds == 0, 1, _LEAST_RUNNER_UP * np.exp((log_odds - runner_up).clip(max=0))
            )
        job, changes = self.job, dict[str, str]()
        if len(job.models) == 1 and (job.priors[0].names or len(job.types) > 1):
            changes["criterion"] = "parameters"
        if job.information.criterion != "parameters":
            changes["reference"] = self.winner
        job = job.with_information(weights.clip(min=_LEAST_WEIGHT).tolist(), **changes)
        # The next experiment's files will be of another design.
        data = {key: value for key, value in job.data.plain().items() if key != "design"}
        return job.with_priors(self.posteriors, data | {"fitted": [*job.data.fitted, *self.marks]})

    def __str__(self) -> str:
        table = self.models.sort_values("log_odds", ascending=False, kind="stable").to_string(
            index=False, float_format="{:.6g}".format
        )
        best = f"Best model: {self.winner}" + (f", tied with {', '.join(self.tied)}" if self.tied else "")
        gaps = [f"{row.count} {row.what} ({row.why}): {row.treatment}." for row in self.left_out.itertuples()]
        return "\n".join([table, best, *gaps, *self.notes])
