"""The job that follows a fit; and `next.toml` with its priors, which are the user's to edit once written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from infosurf.files.writing import write_atomically
from infosurf.fitting.digest import digest
from infosurf.job.job import Job
from infosurf.job.prior_file import prior_as_csv
from infosurf.job.priors import POSTERIOR
from infosurf.study.axes import Floats
from infosurf.study.mixture import Mixture
from infosurf.study.posterior import normalise
from infosurf.study.prior import Prior

OUTPUTS = ("next.toml", "priors")
_HEADER = """\
# The next experiment: its priors are the posteriors of this fit, and its reference is the winner.
# A model added to `models` starts from its own prior, and gets 1/n of the weight unless you list it
# under [model_priors].
"""
_LEAST_WEIGHT, _LEAST_RUNNER_UP = 1e-300, 1e-280


def following(job: Job, log_odds: Floats, posteriors: Sequence[Prior], marks: Sequence[str]) -> Job:
    """The job with the posteriors as its priors, and the winner as its reference.

    A job about parameters keeps its reference, and one of a single model becomes such a job.
    """
    weights, runner_up = normalise(log_odds), np.sort([-np.inf, *log_odds])[-2]
    if np.isfinite(runner_up) and np.exp(runner_up) < _LEAST_WEIGHT:
        # Models that have lost by more than a double can hold are still rivals, at their own odds.
        weights = np.where(log_odds == 0, 1, _LEAST_RUNNER_UP * np.exp((log_odds - runner_up).clip(max=0)))
    changes = dict[str, str]()
    if len(job.models) == 1 and (job.priors[0].names or len(job.types) > 1):
        changes["criterion"] = "parameters"
        changes |= {"method": "monte_carlo"} if job.information.method == "histogram" else {}
    if job.information.criterion != "parameters":
        changes["reference"] = job.names[log_odds.argmax()]
    job = job.with_information(weights.clip(min=_LEAST_WEIGHT).tolist(), **changes)
    # The next experiment's files will be of another design.
    data = {key: value for key, value in job.data.plain().items() if key != "design"}
    return job.with_priors(posteriors, data | {"fitted": [*job.data.fitted, *marks]})


def stems(values: Iterable[str]) -> list[str]:
    """What each part of a divided fit adds to its files' names."""
    plain = [f"_{_plain(value)[:40]}" for value in values]
    return (
        plain
        if len({own.casefold() for own in plain}) == len(plain)
        else [f"_{at}{own}" for at, own in enumerate(plain, 1)]
    )


def next_files(job: Job, folder: Path, stem: str = "") -> dict[str, str]:
    """The text of each file that gives `job`, by its path within `folder`."""
    keys: dict[str, Any] = {
        key: value for key, value in job.resolved(folder).items() if value or value in (False, 0)
    }
    # Objects from a notebook have yet to be put in a file.
    keys = {"game": "my_study.py:game"} | keys
    keys["models"] = [
        own or f"my_study.py:{name}" for own, name in zip(keys["models"], job.names, strict=True)
    ]
    for mixture in (model for model in job.models if isinstance(model, Mixture)):
        table = keys["mixtures"][mixture.name]
        table["types"] = [
            own or f"my_study.py:{kind.name}" for own, kind in zip(table["types"], mixture.types, strict=True)
        ]
    keys["model_priors"] = dict(zip(job.names, job.model_priors.tolist(), strict=True))
    keys["parameters"], files = job.shared_axes(), {}
    for number, (model, prior) in enumerate(zip(job.models, job.priors, strict=True), 1):
        file, own = f"priors/{number}_{_plain(model.name)}{stem}", dict[str, Any]()
        if prior.grid.axes:
            files[f"{file}.csv"], own["file"] = prior_as_csv(prior), f"{file}.csv"
            if spread := job.needs[model.name].spread:
                own[spread] = prior.grid.axes[spread].tolist()
        if prior.copula:
            files[f"{file}.toml"], own[POSTERIOR] = tomli_w.dumps(prior.copula.as_table()), f"{file}.toml"
        if own := own | {parameter.name: parameter.as_table() for parameter in prior.others}:
            keys["parameters"][model.name] = own
    return files | {f"next{stem}.toml": _HEADER + tomli_w.dumps(keys)}


def write_unless_edited(files: Mapping[str, str], folder: Path, written: Mapping[str, str]) -> list[str]:
    """Write the files, and return those that were left alone. `written` has the digests of an earlier fit."""
    edited = []
    for name, text in files.items():
        path = folder / name
        if path.exists() and digest(path.read_bytes()) not in (written.get(name), digest(text.encode())):
            edited.append(name)
        else:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, text)
    return edited


def _plain(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "_", name)
