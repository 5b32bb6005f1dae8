"""A fit for each value of one column."""

from functools import cached_property

import numpy as np
import pandas as pd

from infosurf.data.sessions import Data
from infosurf.errors import located
from infosurf.fitting.result import TABLES, Fit
from infosurf.inference.settings import Settings
from infosurf.job.job import Job
from infosurf.study.posterior import log_of, log_sum_exp

_DECISIVE = 3.0
"""In log evidence."""


class DividedFit:
    """`parts` has the `Fit` of each value of the column `by`, and `pooled` that of all the data.

    It has a fit's tables, each led by that column.
    """

    def __init__(self, settings: Settings, data: Data, by: str) -> None:
        self.job, self.by, self.notes, self.parts = settings.job, by, data.remarks.notes, dict[str, Fit]()
        for value, sessions in data.parts().items():
            with located(f"{by} {value}"):
                self.parts[value] = Fit(settings, data, sessions)
        self.pooled = Fit(settings, data, data.sessions)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise AttributeError(name)
        tables = {value: getattr(own, name) for value, own in self.parts.items()}
        table = pd.concat(
            [own for own in tables.values() if len(own)] or [*tables.values()], ignore_index=True
        )
        values = np.repeat(list(tables), [*map(len, tables.values())])
        table.insert(0, f"by_{self.by}" if self.by in table else self.by, values)
        return table

    @property
    def next_job(self) -> Job:
        """With the posteriors from all the data as its priors."""
        return self.pooled.next_job

    @cached_property
    def comparison(self) -> str:
        """Whether the parts are better explained apart or together."""
        pooled, *parts = (
            float(log_sum_exp(own.evidence["log_likelihood"].to_numpy() + log_of(self.job.model_priors)))
            - own.fits[0].likelihood.log_nature.sum()
            for own in (self.pooled, *self.parts.values())
        )
        gain = sum(parts) - pooled
        verdict = "do not clearly differ"
        if gain > _DECISIVE:
            verdict = "differ, and next.toml, which pools them, is surer than it should be"
        return (
            f"Separate fits gain {gain:.1f} in log evidence over one, so the values of {self.by} {verdict}."
        )

    def __str__(self) -> str:
        parts = ("\n".join([f"{self.by} = {value}", *own.findings, ""]) for value, own in self.parts.items())
        return "\n".join([*parts, *([self.comparison] if len(self.parts) > 1 else []), *self.pooled.remarks])
