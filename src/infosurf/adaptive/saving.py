"""Trials as JSON records: a header that describes the experiment, then one record a trial."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from infosurf.adaptive.hypotheses import Hypotheses
from infosurf.adaptive.setup import Designs
from infosurf.errors import InputError
from infosurf.files.results import differences

FORMAT = 1
Record = dict[str, Any]


class Trial(NamedTuple):
    """Places in the grid of designs and in the responses."""

    design: int
    response: int
    cost: float


class Codec:
    """Writes and reads the records of one kind of experiment."""

    def __init__(self, designs: Designs, hypotheses: Hypotheses) -> None:
        self._designs, self._responses = designs, [*map(str, hypotheses.responses)]
        # Two uneven averages stand for the priors and the models' code, rounded so that machines agree.
        probe = hypotheses.weights * np.linspace(1, 2, len(hypotheses.weights))
        averages = probe.sum(), np.linspace(1, 2, len(designs.grid)) @ hypotheses.table[0] @ probe
        setup = {
            "designs": {name: values.tolist() for name, values in designs.grid.axes.items()},
            "responses": self._responses,
            "parameters": {
                model: {name: [len(values), float(values.sum())] for name, values in prior.grid.axes.items()}
                for model, prior in hypotheses.priors.items()
            },
            "priors_and_predictions": [float(np.float32(average)) for average in averages],
        }
        self.header = {"format": FORMAT, "setup": setup}

    def record(self, number: int, trial: Trial) -> Record:
        """`number` counts from 1."""
        response = self._responses[trial.response]
        return {
            "trial": number,
            "design": self._designs[trial.design],
            "response": response,
            "cost": trial.cost,
        }

    def dumps(self, trials: Sequence[Trial]) -> str:
        return json.dumps([self.header, *(self.record(*each) for each in enumerate(trials, 1))])

    def loads(self, saved: str | Sequence[Record]) -> list[Trial]:
        """The trials of a whole state or journal, which must be of this experiment."""
        with _understood():
            header, *records = json.loads(saved) if isinstance(saved, str) else saved
            if header["format"] > FORMAT:
                raise InputError("it was saved by a newer infosurf. Upgrade.")
            if changes := differences(header["setup"], self.header["setup"]):
                raise InputError(f"it belongs to another experiment: {'; '.join(changes[:3])}.")
        return self.trials(records, 0)

    def trials(self, records: Sequence[Record], before: int) -> list[Trial]:
        """The trials in records that follow `before` others."""
        with _understood():
            records = [r for r in records if "format" not in r]  # Two processes may both write a header.
            if any(record["trial"] > number for number, record in enumerate(records, before + 1)):
                raise InputError("a trial is missing from it. Restore it from a copy.")
            return [
                Trial(self._designs.place(r["design"]), self._responses.index(r["response"]), r["cost"])
                for r in records
            ]


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"it is not a saved experiment ({error!r}).") from error
