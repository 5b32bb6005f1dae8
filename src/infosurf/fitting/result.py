"""What a fit found, and the job that follows from it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from infosurf.data.session import SCORED, Session
from infosurf.data.sessions import Data
from infosurf.errors import InputError
from infosurf.fitting import cautions
from infosurf.fitting.counts import choice_count, gaps
from infosurf.fitting.model_fit import PLAYER_COLUMNS, ModelFit
from infosurf.fitting.next_job import following
from infosurf.inference import check, estimates
from infosurf.inference.odds import odds_curves
from infosurf.inference.settings import Settings
from infosurf.job.job import Job
from infosurf.study.axes import Floats, describe
from infosurf.study.posterior import log_of, normalise
from infosurf.study.prior import Prior

TABLES = ("models", "estimates", "check", "players", "sessions", "parameters", "odds", "left_out")
POOLED = "all sessions"
_PANELS = 5


class Fit:
    """The tables that docs/fit.md describes, each worked out when it is first wanted.

    `cautions` say where the results may mislead, and `notes` what was assumed about the data.
    """

    def __init__(self, settings: Settings, data: Data, sessions: Sequence[Session]) -> None:
        self.job, self.notes = settings.job, data.remarks.notes
        self._settings, self._data, self._sessions = settings, data, sessions
        self.fits = [ModelFit(settings, m, sessions) for m in range(len(self.job.models))]
        logs = np.array([[own.posterior.log_evidence for own in self.fits]])
        if not np.isfinite(logs + log_of(self.job.model_priors)).any():
            raise InputError(
                f"{self.job.source}: every model gives these data probability 0. Let the models tremble."
            )
        self.evidence = self._weighed(logs, np.array([own.posterior.error for own in self.fits]))

    @property
    def winner(self) -> str:
        return self.job.names[self.evidence["posterior"].argmax()]

    @property
    def tied(self) -> list[str]:
        """The other models that are as probable as the winner, within the numerical errors."""
        errors = self.evidence["log_likelihood_error"]
        is_level = self.evidence["log_odds"] > -1e-9 - 2 * np.hypot(
            errors, errors[self.job.names.index(self.winner)]
        )
        return [name for name in self.evidence["model"][is_level] if name != self.winner]

    @property
    def posteriors(self) -> tuple[Prior, ...]:
        """Each model's joint posterior."""
        return tuple(own.posterior.as_prior for own in self.fits)

    @property
    def next_job(self) -> Job:
        """The job with the posteriors as its priors."""
        return following(self.job, self.evidence["log_odds"].to_numpy(), self.posteriors, self._data.marks)

    @cached_property
    def size(self) -> dict[str, int]:
        """The numbers of sessions, players and choices that count."""
        players = sum(len(np.unique(own.players[own.unscored == SCORED])) for own in self._sessions)
        return {
            "sessions": len(self._sessions),
            "players": players,
            "choices": choice_count(self._settings, self._sessions),
        }

    @cached_property
    def models(self) -> pd.DataFrame:
        _ = self.estimates  # Their intervals may raise a maximum.
        best = np.array([own.estimates.log_likelihood for own in self.fits])
        free = np.array([own.estimates.ranges.free for own in self.fits])
        criteria = {"aic": 2 * free - 2 * best, "bic": free * np.log(max(self.size["choices"], 1)) - 2 * best}
        return self.evidence.assign(max_log_likelihood=best, free_parameters=free, **criteria)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return self._table(estimates.COLUMNS, (own.estimates.rows() for own in self.fits))

    @cached_property
    def check(self) -> pd.DataFrame:
        rates = (own.check.rates.itertuples(index=False) if own.is_possible else () for own in self.fits)
        return self._table(check.COLUMNS, rates)

    @cached_property
    def players(self) -> pd.DataFrame:
        return self._table(PLAYER_COLUMNS, (own.players() for own in self.fits))

    @cached_property
    def sessions(self) -> pd.DataFrame:
        logs, errors = np.array([[line[:2] for line in own.by_session] for own in self.fits]).T
        lines = [(own.name, self._design(own), len(own)) for own in self._sessions for _ in self.fits]
        return pd.DataFrame(lines, columns=["session", "design", "matches"]).join(self._weighed(logs, errors))

    @cached_property
    def parameters(self) -> pd.DataFrame:
        lines = []
        for own in self.fits:
            each = [
                (session.name, found)
                for session, (*_, found) in zip(self._sessions, own.by_session, strict=True)
            ]
            for name, found in (*each, (POOLED, list(own.posterior.summaries()))):
                lines += [{"session": name, "model": own.name} | line for line in found]
        return pd.DataFrame(
            lines, columns=["session", "model", "parameter", "mean", "sd", "mode", "low", "high"]
        )

    @cached_property
    def odds(self) -> pd.DataFrame:
        panels: dict[str, list[Session]] = defaultdict(list)
        for session in self._sessions:
            panels[self._design(session)].append(session)
        panels = {POOLED: list(self._sessions)} | (panels if 1 < len(panels) <= _PANELS else {})
        is_listed = len(self.fits) > 1 and not any(len(own.posterior.scores) for own in self.fits)
        lines = [
            (label, name, resample, *point)
            for m, name in enumerate(self.job.names if is_listed else ())
            for label, sessions in panels.items()
            for counts, curves in [odds_curves(self._settings, m, sessions)]
            for resample, logs in enumerate(curves)
            for point in zip(counts, logs, strict=True)
        ]
        return pd.DataFrame(lines, columns=["data", "model", "resample", "matches", "log_likelihood"])

    @cached_property
    def left_out(self) -> pd.DataFrame:
        lines = [(n, *gap, "left out") for gap, n in self._data.remarks.left_out.items()]
        lines += [(n, *gap) for gap, n in Counter(gaps(self._settings, self._sessions)).items()]
        return pd.DataFrame(lines, columns=["count", "what", "why", "treatment"])

    @cached_property
    def cautions(self) -> list[str]:
        return list(cautions.of(self.fits, self.winner))

    @property
    def findings(self) -> list[str]:
        """The lines that the command prints, but for what it says of the data."""
        table = self.models.sort_values("log_odds", ascending=False, kind="stable")
        table = table.drop(columns=[] if table["log_likelihood_error"].any() else ["log_likelihood_error"])
        formats = dict.fromkeys(table.columns.drop(["model", "free_parameters"]), "{:.3f}".format)
        lines = [table.to_string(index=False, formatters=formats | {"posterior": "{:.4g}".format})]
        lines.append(
            f"Best model: {self.winner}" + (f", tied with {', '.join(self.tied)}" if self.tied else "")
        )
        if len(own := self.estimates[self.estimates["model"] == self.winner]):
            lines.append(
                own.drop(columns="model").to_string(index=False, float_format="{:.4f}".format, na_rep="")
            )
        return [*lines, *self.cautions]

    @property
    def remarks(self) -> list[str]:
        left_out = (
            f"{row.count} {row.what} ({row.why}): {row.treatment}." for row in self.left_out.itertuples()
        )
        return [*left_out, *self.notes]

    def __str__(self) -> str:
        return "\n".join([*self.findings, *self.remarks])

    def _table(self, columns: Sequence[str], by_model: Iterable[Iterable[tuple]]) -> pd.DataFrame:
        lines = [(name, *line) for name, own in zip(self.job.names, by_model, strict=True) for line in own]
        return pd.DataFrame(lines, columns=["model", *columns])

    def _weighed(self, log_evidence: Floats, errors: Floats) -> pd.DataFrame:
        """From shape (datasets, models). `log_odds` is the posterior's, against the best model."""
        joint = log_evidence + log_of(self.job.model_priors)
        with np.errstate(invalid="ignore"):
            columns = {
                "log_likelihood": log_evidence,
                "posterior": normalise(joint),
                "log_odds": joint - joint.max(axis=1, keepdims=True),
                "log_likelihood_error": errors,
            }
        names = np.tile(self.job.names, len(joint))
        return pd.DataFrame({"model": names} | {name: own.ravel() for name, own in columns.items()})

    def _design(self, session: Session) -> str:
        designs = [session.designs[at] for at in np.unique(session.design)] or session.designs
        axes = (*self.job.game.design, "continuation")
        own = describe({name: value for name, value in self.job.shown(designs[0]).items() if name in axes})
        return own if len(designs) == 1 else f"{len(designs)} designs"
