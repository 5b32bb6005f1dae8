"""The job file of `adapt` and `serve`: an adaptive experiment, and what each of those needs beside it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from infosurf.adaptive import models
from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.adaptive.setup import STRATEGIES
from infosurf.adaptive.stopping import Stop
from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.files.results import Where
from infosurf.files.toml import read_toml
from infosurf.job.fingerprint import fingerprint
from infosurf.job.settings.base import Settings
from infosurf.job.settings.server import ServerSettings
from infosurf.job.user_code import UserCode, is_reference
from infosurf.study.axes import Floats, Grid, parse_number
from infosurf.study.functions import NamedCall
from infosurf.study.prior import Prior

_PASSED_ON = ("parameters", "responses", "model_priors", "learn", "about", "points", "repeats", "strategy")
_KEYS = ("models", "design", "cost", "allowed", "stop", "truth", "simulation", "server", *_PASSED_ON)
_DEFAULT_STOP = {"entropy_share": 0.5, "trials": 2000}


class Simulation(Settings):
    runs: int = Field(default=16, ge=1, le=10_000)
    seed: int = Field(default=0, ge=0)
    strategies: list[str] = Field(default=list(STRATEGIES), min_length=1)


class Truth(NamedTuple):
    """A simulated participant. `chances` has shape (responses, designs)."""

    model: str
    parameters: dict[str, float]
    chances: Floats


class AdaptiveJob:
    """From a job's `keys`, whose paths start in `folder`. Messages call it `source`."""

    def __init__(self, keys: Mapping[str, Any], folder: Path, source: object) -> None:
        self.folder, self.source, self._code = folder, source, UserCode(folder)
        self.code_digest: dict[str, str] = {}
        with located(source):
            self.keys = keys = match_keys(keys, _KEYS, "key")
            listed, design = keys.get("models") or [], keys.get("design", {})
            with located("models"):
                names = listed if isinstance(listed, list) else [listed]
                named = dict(self._function(name, models.MODELS) for name in names)
            with located("[stop]"):
                stop = match_keys(keys.get("stop", _DEFAULT_STOP), Stop.model_fields, "key")
            with located("[server]"):
                self.server = ServerSettings.parse(keys.get("server"))
            with located("[simulation]"):
                self.simulation = Simulation.parse(keys.get("simulation"))
                strategies = (match_name(own, STRATEGIES, "strategy") for own in self.simulation.strategies)
                self.strategies = list(dict.fromkeys(strategies))
            self.experiment = AdaptiveExperiment(
                named,
                folder / design if isinstance(design, str) else design,
                cost=self._cost(keys.get("cost")),
                allowed=self._function(keys["allowed"], {})[1] if "allowed" in keys else None,
                stop={"trials": _DEFAULT_STOP["trials"]} | stop,
                **{key: keys[key] for key in _PASSED_ON if key in keys},
            )
        self.experiment.warns = False  # Nobody watches each run. The tables hold the cautions.

    @classmethod
    def load(cls, file: Where) -> "AdaptiveJob":
        with located(path := Path(file)):
            keys = read_toml(path)[0]
        return cls(keys, path.parent, path)

    def truth(self) -> Truth:
        own = self.experiment.hypotheses
        with located(self.source), located("[truth]"):
            names = {name: 0 for prior in own.priors.values() for name in prior.grid.axes}
            table = match_keys(self.keys.get("truth", {}), ["model", *names], "key")
            model = match_name(table.pop("model", next(iter(own.models))), own.models, "model")
            axes = own.priors[model].grid.axes
            values = {name: axis[0] for name, axis in axes.items() if len(axis) == 1}
            values |= match_keys(table, axes, "parameter")
            if missing := [name for name in axes if name not in values]:
                raise InputError(f"give the simulated participant's true {missing[0]}.")
            parameters = {name: parse_number(values[name]) for name in axes}
            point = Grid({name: np.array([value]) for name, value in parameters.items()})
            answered = np.setdiff1d(np.arange(len(own.designs)), list(own.unanswered))
            chances = np.full((len(own.responses), len(own.designs)), np.nan)
            sure = Prior(point, np.ones(point.shape))
            chances[:, answered] = own.evaluate(model, own.designs.points()[answered], sure)[..., 0]
        return Truth(model, parameters, chances)

    def _function(self, given: Any, offered: Mapping[str, Any]) -> tuple[str, Any]:
        if not is_reference(given):
            name = match_name(given, offered, "function")
            return name, offered[name]
        (file, name), function = self._code.split(given), self._code.load(given)
        self.code_digest[name] = fingerprint(function, file)
        return name, function

    def _cost(self, given: Any) -> Any:
        """A number, a function's name, or a table with `function` and values for its other arguments."""
        if not isinstance(given, str | Mapping):
            return given
        with located("cost"):
            table = {"function": given} if isinstance(given, str) else dict(given)
            key = next((key for key in table if key.casefold() == "function"), "function")
            function = self._function(table.pop(key, ""), models.COSTS)[1]
            constants = match_keys(table, NamedCall(function).names, "argument")
            return partial(function, **{name: parse_number(value) for name, value in constants.items()})
