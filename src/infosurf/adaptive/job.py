"""The job file of `adapt`: an adaptive experiment, a true participant, and how often to simulate."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from infosurf.adaptive import models
from infosurf.adaptive.experiment import AdaptiveExperiment
from infosurf.adaptive.setup import STRATEGIES
from infosurf.errors import InputError, located, match_keys, match_name
from infosurf.files.results import Where
from infosurf.files.toml import read_toml
from infosurf.job.fingerprint import fingerprint
from infosurf.job.settings.base import Settings
from infosurf.job.user_code import UserCode, is_reference
from infosurf.study.axes import Grid, parse_number
from infosurf.study.functions import NamedCall

_PASSED_ON = ("parameters", "responses", "model_priors", "learn", "repeats")
_KEYS = ("models", "design", "cost", "allowed", "stop", "truth", "simulation", *_PASSED_ON)
_DEFAULT_STOP = {"entropy_share": 0.5, "trials": 2000}


class Simulation(Settings):
    runs: int = Field(default=16, ge=1, le=10_000)
    seed: int = Field(default=0, ge=0)
    strategies: list[str] = Field(default=list(STRATEGIES), min_length=1)


class AdaptiveJob:
    """`true_chances` has shape (responses, designs)."""

    def __init__(self, file: Where) -> None:
        path = Path(file)
        with located(path):
            keys, self._code = match_keys(read_toml(path)[0], _KEYS, "key"), UserCode(path.parent)
            self.identity: dict[str, Any] = dict(keys, code_digest={})
            listed = keys.get("models") or []
            with located("models"):
                named = dict(
                    self._function(name, models.MODELS)
                    for name in (listed if isinstance(listed, list) else [listed])
                )
            with located("[stop]"):
                stop = match_keys(
                    keys.get("stop", _DEFAULT_STOP), [*_DEFAULT_STOP, "entropy", "budget"], "key"
                )
            self.experiment = AdaptiveExperiment(
                named,
                keys.get("design", {}),
                cost=self._cost(keys.get("cost")),
                allowed=self._function(keys["allowed"], {})[1] if "allowed" in keys else None,
                stop={"trials": _DEFAULT_STOP["trials"]} | stop,
                **{key: keys[key] for key in _PASSED_ON if key in keys},
            )
            with located("[simulation]"):
                self.simulation = Simulation.parse(keys.get("simulation"))
                self.strategies = list(
                    dict.fromkeys(match_name(s, STRATEGIES, "strategy") for s in self.simulation.strategies)
                )
            with located("[truth]"):
                self._truth(keys.get("truth", {}))

    def _function(self, given: Any, offered: Mapping[str, Any]) -> tuple[str, Any]:
        if not is_reference(given):
            name = match_name(given, offered, "function")
            return name, offered[name]
        (file, name), function = self._code.split(given), self._code.load(given)
        self.identity["code_digest"][name] = fingerprint(function, file)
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

    def _truth(self, given: Any) -> None:
        own = self.experiment.hypotheses
        table = match_keys(
            given, ["model", *{name: 0 for p in own.priors.values() for name in p.grid.axes}], "key"
        )
        self.true_model = match_name(table.pop("model", next(iter(own.models))), own.models, "model")
        axes = own.priors[self.true_model].grid.axes
        values = {name: axis[0] for name, axis in axes.items() if len(axis) == 1} | match_keys(
            table, axes, "parameter"
        )
        if missing := [name for name in axes if name not in values]:
            raise InputError(f"give the simulated participant's true {missing[0]}.")
        self.true_parameters = {name: parse_number(values[name]) for name in axes}
        point = Grid({name: np.array([value]) for name, value in self.true_parameters.items()})
        answered = np.setdiff1d(np.arange(len(own.designs)), list(own.unanswered))
        self.true_chances = np.full((len(own.responses), len(own.designs)), np.nan)
        self.true_chances[:, answered] = own.evaluate(self.true_model, own.designs.points()[answered], point)[
            ..., 0
        ]
