"""`next.toml` and its priors, which are the user's to edit once they are written."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from infosurf.files.writing import write_atomically
from infosurf.job.job import Job
from infosurf.job.prior_file import prior_as_csv
from infosurf.study.mixture import Mixture

OUTPUTS = ("next.toml", "priors")
_HEADER = """\
# The next experiment: its priors are the posteriors of this fit, and its reference is the winner.
# A model added to `models` starts from its own prior, and gets 1/n of the weight unless you list it
# under [model_priors].
"""


def next_files(job: Job, folder: Path) -> dict[str, str]:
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
        if prior.grid.axes:
            file = f"priors/{number}_{re.sub('[^A-Za-z0-9]+', '_', model.name)}.csv"
            files[file], keys["parameters"][model.name] = prior_as_csv(prior), {"file": file}
            if spread := job.needs[model.name].spread:
                keys["parameters"][model.name][spread] = prior.grid.axes[spread].tolist()
        if prior.others:
            keys["parameters"].setdefault(model.name, {}).update(
                {own.name: own.as_table() for own in prior.others}
            )
    return files | {"next.toml": _HEADER + tomli_w.dumps(keys)}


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


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
