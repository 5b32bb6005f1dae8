"""`fit`: which model explains the data, and what the next experiment should assume."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from infosurf.data.records import Moves, Remarks
from infosurf.data.sessions import Session, read_sessions
from infosurf.errors import InputError, located
from infosurf.files.results import ResultsFolder, Where
from infosurf.files.writing import check_writable
from infosurf.fitting import next_job
from infosurf.fitting.evidence import Evidence, Matches
from infosurf.fitting.odds import OddsCurve
from infosurf.fitting.result import TABLES, Fit
from infosurf.job.job import Job, JobLike, load_job
from infosurf.job.stored import study_identity
from infosurf.study.axes import Floats, describe
from infosurf.study.outcomes import spread
from infosurf.study.posterior import log_of, normalise, summary, update
from infosurf.study.prior import Prior

POOLED = "all sessions"
_PANELS = 5
_AT_ONCE = 128


def fit(job: JobLike, data: Where | Sequence[Where], out: Where | None = None) -> Fit:
    """Fit the job's models to data. Sessions share the parameters, and each draws its own perceived value.

    Args:
        job: A `Job`, or the path of a job file.
        data: One or more files, in any of the forms of docs/data.md.
        out: A folder for the tables, a report and `next.toml`. Without it nothing is written.
    """
    job, remarks = load_job(job), Remarks()
    if out is not None:
        check_writable(Path(out))
    sessions = read_sessions(job, [data] if isinstance(data, str | PathLike) else data, remarks)
    content = _digest(job, sessions)
    _check_not_in_format_1_priors(job, content)
    if out is None:
        return fit_sessions(job, sessions, remarks)

    from infosurf.fitting import report
    from infosurf.reporting.pages import report_files

    folder, outputs = ResultsFolder(out, "fit"), [*report_files(TABLES), *next_job.OUTPUTS]
    identity = study_identity(job) | {"data_digest": content}
    folder.check(identity, outputs)
    result = fit_sessions(job, sessions, remarks)
    written = folder.record().get("written", {}) if folder.exists() else {}
    folder.claim(identity, outputs, written=written)
    files = next_job.next_files(result.next_job, folder.path)
    edited = next_job.write_unless_edited(files, folder.path, written)
    written |= {name: next_job.digest(text.encode()) for name, text in files.items() if name not in edited}
    folder.claim(identity, outputs, written=written)
    result.notes.extend(
        f"{name} has been edited, and was kept. Delete it to have it written anew." for name in edited
    )
    report.save(result, {name: getattr(result, name) for name in TABLES}, folder.path)
    return result


def _digest(job: Job, sessions: Sequence[Session]) -> str:
    """Of the data. In a game of two roles an outcome stands as its number, as it does in format 1."""

    @cache
    def numbers(*design: tuple[str, float]) -> dict[Moves, int]:
        rules = job.treatment(dict(design)).rules
        return {tuple(moves): at for at, moves in enumerate(rules.actions(spread(rules).choices).T.tolist())}

    def numbered(session: Session) -> Session:
        known = numbers(*session.design.items())
        matches = (replace(m, possible=tuple(known.get(o, o) for o in m.possible)) for m in session.matches)  # type: ignore[misc]
        return replace(session, matches=tuple(matches))

    return next_job.digest(repr([*map(numbered, sessions)] if job.game.is_two_roles else sessions).encode())


def _check_not_in_format_1_priors(job: Job, content: str) -> None:
    """A `next.toml` of format 1 has no marks of its sessions, but its folder has a digest of them all."""
    earlier = ResultsFolder(job.folder, "fit")
    is_next = Path(job.source).name == "next.toml" and earlier.is_own()
    if is_next and not job.data.fitted and earlier.record()["identity"]["data_digest"] == content:
        raise InputError(
            f"{job.source}: these sessions are already in its priors, so they would count twice. "
            "Give new sessions only, or fit them all with the original job."
        )


def fit_sessions(job: Job, sessions: Sequence[Session], remarks: Remarks) -> Fit:
    panels: dict[str, list[Session]] = defaultdict(list)
    for session in sessions:
        panels[_design_label(job, session)].append(session)
    panels = {POOLED: list(sessions)} | (panels if 1 < len(panels) <= _PANELS else {})
    each, pooled, posteriors, parameters, odds = zip(
        *(_fit_model(job, m, panels) for m in range(len(job.models))), strict=True
    )
    if not np.isfinite(pooled + log_of(job.model_priors)).any():
        raise InputError(f"{job.source}: every model gives these data probability 0. Let the models tremble.")
    by_session = pd.DataFrame(
        {
            "session": np.repeat([session.name for session in sessions], len(job.names)),
            "design": np.repeat([_design_label(job, session) for session in sessions], len(job.names)),
            "matches": np.repeat([len(session.matches) for session in sessions], len(job.names)),
        }
    )
    return Fit(
        job=job,
        models=_weighed(job, np.array([pooled])),
        sessions=by_session.join(_weighed(job, np.array(each).T)),
        parameters=pd.DataFrame([row for own in parameters for row in own], columns=_PARAMETER_COLUMNS),
        odds=pd.concat(odds, ignore_index=True),
        left_out=pd.DataFrame(
            [(n, *gap, "left out") for gap, n in remarks.left_out.items()]
            + [(n, *gap) for gap, n in Counter(_gaps(job, sessions)).items()],
            columns=["count", "what", "why", "treatment"],
        ),
        posteriors=posteriors,
        notes=remarks.notes,
        marks=[session.mark for session in sessions],
    )


_PARAMETER_COLUMNS = ["session", "model", "parameter", "mean", "sd", "mode", "low", "high"]


def _fit_model(
    job: Job, m: int, panels: dict[str, list[Session]]
) -> tuple[list[float], float, Prior, list[dict], pd.DataFrame]:
    """Each session's log evidence, the pooled one, the pooled posterior, and lines of two tables."""
    model, prior, sessions = job.models[m], job.priors[m], panels[POOLED]
    curves = {label: OddsCurve(own, prior, job.information.seed) for label, own in panels.items()}
    total, each, parameters = np.zeros(prior.weights.shape), [0.0] * len(sessions), []

    def learn(name: str, log_likelihood: Floats) -> tuple[float, Prior]:
        log_evidence, posterior = update(prior, log_likelihood)
        for parameter in prior.grid.axes if np.isfinite(log_evidence) else ():
            parameters.append(
                {"session": name, "model": model.name, "parameter": parameter} | summary(posterior, parameter)
            )
        return log_evidence, posterior

    alike: dict[tuple[float, ...], list[int]] = defaultdict(list)
    for at, session in enumerate(sessions):
        alike[*session.design.values()].append(at)
    for places in alike.values():  # Sessions of one design share a table.
        evidence = Evidence(
            job.population(job.treatment(sessions[places[0]].design), m), job.information.seed
        )
        for at, matches, logs in _scored(evidence, {at: sessions[at] for at in places}):
            total += logs
            each[at] = learn(sessions[at].name, logs)[0]
            for label in curves.keys() & {POOLED, _design_label(job, sessions[at])}:
                curves[label].add(sessions[at], evidence, matches, logs)
    lines = [
        pd.DataFrame(
            {
                "data": label,
                "model": model.name,
                "resample": r,
                "matches": curve.counts,
                "log_likelihood": logs,
            }
        )
        for label, curve in curves.items()
        for r, logs in enumerate(curve.log_evidence())
    ]
    return each, *learn(POOLED, total), parameters, pd.concat(lines)


def _scored(evidence: Evidence, sessions: dict[int, Session]) -> Iterator[tuple[int, Matches, Floats]]:
    """Each session with its log likelihood. Those without gaps are scored many at a time."""
    waiting: dict[int, Matches] = {}
    for count, (at, session) in enumerate(sessions.items(), 1):
        with located(f"session {session.name}"):
            waiting[at] = evidence.matches(session.matches)
            if count == len(sessions) or len(waiting) == _AT_ONCE or not waiting[at].is_whole:
                yield from zip(
                    waiting, waiting.values(), evidence.log_likelihoods([*waiting.values()]), strict=True
                )
                waiting = {}


def _weighed(job: Job, log_evidence: Floats) -> pd.DataFrame:
    """From shape (datasets, models). `log_odds` is the posterior's, against the best model."""
    joint = log_evidence + log_of(job.model_priors)
    with np.errstate(invalid="ignore"):
        columns = {
            "log_likelihood": log_evidence,
            "posterior": normalise(joint),
            "log_odds": joint - joint.max(axis=1, keepdims=True),
        }
    return pd.DataFrame(
        {"model": np.tile(job.names, len(joint))} | {name: c.ravel() for name, c in columns.items()}
    )


def _design_label(job: Job, session: Session) -> str:
    return describe(
        {name: session.design[name] for name in session.design if name in (*job.game.design, "continuation")}
    )


def _gaps(job: Job, sessions: Sequence[Session]) -> Iterator[tuple[str, str, str]]:
    turns_at = cache(lambda *design: job.treatment(dict(design)).rules.turns)
    for session in sessions:
        turns = turns_at(*session.design.items())
        for match in (match for match in session.matches if len(match.possible) > 1 or any(match.unscored)):
            for move, (_, seat, _) in enumerate(turns.listed):
                taken = {outcome[move] for outcome in match.possible} - {None}
                if turns.is_choice[move] and taken and match.unscored[seat]:
                    yield "choices", match.unscored[seat], "left out, but remembered by the players"
                elif len(taken) > 1:
                    what = "choices" if turns.is_choice[move] else "draws" if job.game.stages else "worlds"
                    yield what, "not recorded", "summed out"
