"""Trials as JSON records: a header that describes the experiment, then one record a trial."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from infosurf.adaptive.hypotheses import Hypotheses, Place
from infosurf.errors import InputError
from infosurf.files.results import differences
from infosurf.study.probes import differ, sums
from infosurf.study.space import Space

FORMAT = 2
Record = dict[str, Any]


class Trial(NamedTuple):
    """The response is given by its place."""

    design: Place
    response: int
    cost: float


class Codec:
    """Writes and reads the records of one kind of experiment."""

    def __init__(self, designs: Space, hypotheses: Hypotheses) -> None:
        self._designs, self._hypotheses = designs, hypotheses
        self._responses = [*map(str, hypotheses.responses)]

    @cached_property
    def header(self) -> Record:
        """`probes` stand for each model's parameter values, prior and probabilities."""
        own, probes = self._hypotheses, {}
        for m, (name, prior) in enumerate(own.priors.items()):
            part = slice(*own.starts[m : m + 2])
            lines = (own.likelihood(*at)[part] for at in np.ndindex(len(own.designs), len(own.responses)))
            values = map(np.arcsinh, prior.grid.axes.values())
            probes[name] = [*sums(itertools.chain(values, [own.weights[part]])), *sums(lines)]
        setup = {
            "designs": own.designs.as_table(),
            "responses": self._responses,
            "parameters": {
                model: {name: [len(values), float(values.sum())] for name, values in prior.grid.axes.items()}
                for model, prior in own.priors.items()
            },
        }
        return {"format": FORMAT, "setup": setup, "probes": probes}

    def record(self, number: int, trial: Trial) -> Record:
        """`number` counts from 1."""
        record: Record = {
            "trial": number,
            "design": self.design(trial.design),
            "response": self._responses[trial.response],
        }
        return record | {"cost": trial.cost} | ({} if isinstance(trial.design, int) else {"off_grid": True})

    def design(self, at: Place) -> dict[str, Any]:
        """As users write it."""
        space = self._designs
        return space.shown(space[at] if isinstance(at, int) else space.design(np.array(at)))

    def dumps(self, trials: Sequence[Trial]) -> str:
        return json.dumps([self.header, *(self.record(*each) for each in enumerate(trials, 1))])

    def loads(self, saved: str | Sequence[Record]) -> list[Trial]:
        """The trials of a whole state or journal, which must be of this experiment."""
        with _understood():
            header, *records = json.loads(saved) if isinstance(saved, str) else saved
            self._check(header)
        return self.trials(records, 0)

    def _check(self, header: Record) -> None:
        if header["format"] > FORMAT:
            raise InputError("it was saved by a newer infosurf. Upgrade.")
        setup = dict(header["setup"])
        averages = setup.pop("priors_and_predictions", None)
        changes = differences(setup, self.header["setup"])
        if not changes and header["format"] == 1 and not np.allclose(averages, self._averages, 2e-7, 0):
            changes = [f"the prior or the predictions of {' or '.join(self._hypotheses.models)} have changed"]
        for name, probes in header.get("probes", {}).items() if not changes else ():
            apart = differ(np.reshape(probes, (2, 2)), np.reshape(self.header["probes"][name], (2, 2)))
            changes += [
                f"the {what} of model {name} changed" for what in np.array(["prior", "predictions"])[apart]
            ]
        if changes:
            raise InputError(f"it belongs to another experiment: {'; '.join(changes[:3])}.")

    @cached_property
    def _averages(self) -> tuple[float, float]:
        """What format 1 holds in place of probes, in single precision."""
        weights = self._hypotheses.weights * np.linspace(1, 2, len(self._hypotheses.weights))
        return weights.sum(), np.linspace(1, 2, len(self._designs)) @ self._hypotheses.table[0] @ weights

    def trials(self, records: Sequence[Record], before: int) -> list[Trial]:
        """The trials in records that follow `before` others."""
        with _understood():
            for header in (r for r in records if "format" in r):  # Two processes may both write one.
                self._check(header)
            records = [r for r in records if "format" not in r]
            if any(record["trial"] > number for number, record in enumerate(records, before + 1)):
                raise InputError("a trial is missing from it. Restore it from a copy.")
            return [*map(self._trial, records)]

    def _trial(self, record: Record) -> Trial:
        space, design = self._designs, record["design"]
        at = space.point(design) if record.get("off_grid") else space.place(design)
        return Trial(at, self._responses.index(record["response"]), record["cost"])


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"it is not a saved experiment ({error!r}).") from error
