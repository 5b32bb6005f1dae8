"""A job: everything that decides a result, checked once and then left alone."""

import copy
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.errors import InputError, located, match_name
from infosurf.files.toml import read_toml
from infosurf.games import GAMES
from infosurf.job.fingerprint import fingerprint
from infosurf.job.priors import prior_as_table, resolve_model_priors, resolve_priors
from infosurf.job.settings.base import match_keys
from infosurf.job.settings.data import DataSettings
from infosurf.job.settings.information import InformationSettings
from infosurf.job.settings.money import MoneySettings
from infosurf.job.settings.search import SearchSettings
from infosurf.job.trial import try_models
from infosurf.job.user_code import UserCode, is_reference
from infosurf.study.axes import Design, Grid, parse_axis, parse_number
from infosurf.study.criteria import Divergence, divergences
from infosurf.study.game import SIZES, Game
from infosurf.study.model import Model
from infosurf.study.prior import Prior
from infosurf.study.table import Table

MAX_DESIGNS = 1_000_000
KEYS = (
    *("game", "pairs", "rounds", "models", "model_priors"),
    *("design", "parameters", "information", "blocks", "named", "search", "data", "money"),
)


class Job:
    """The keys of a job file as keyword arguments; docs/jobs.md describes them.

    `game` and `models` may also be objects, and a model may be a bare function. Relative paths start
    at `folder`. Every model is tried before the constructor returns.

    >>> job = Job(pairs=1, rounds=3, models=["bayes_nash", "no_update"], design={"A": [2, 4], "pi": 0.5})
    >>> job.design_at(1)
    {'A': 4.0, 'pi': 0.5, 'pairs': 1.0, 'rounds': 3.0}
    """

    def __init__(self, *, folder: str | PathLike[str] = ".", **keys: Any) -> None:
        self.folder = Path(folder).resolve()
        self.source = "the job"
        """What messages call the job: its file, if it has one."""
        self.text = ""
        """The job file as it was written, if there was one."""
        self.references: dict[str, str | None] = {}
        """How a job file names the game (under "game") and each model; None for a bare object."""
        self.fingerprints: dict[str, str] = {}
        """A digest of each game or model that is not built in."""
        self._keys = keys = match_keys(keys, KEYS, "key")
        code = UserCode(self.folder)
        with located("game"):
            self.game = self._game(keys.get("game", "stop_go"), code)
        with located("models"):
            self.models = self._models(keys.get("models"), code)
        self.names = tuple(model.name for model in self.models)
        with located("model_priors"):
            self.model_priors = resolve_model_priors(keys.get("model_priors"), self.names)
        with located("[parameters]"):
            self.priors = resolve_priors(keys.get("parameters"), self.game, self.models, self.folder)
        self.designs, self.fixed = self._designs(keys)
        """The grid of designs, and `pairs` and `rounds` where they are not among its axes."""
        with located("[information]"):
            self.information = self._information(keys.get("information"))
        with located("[blocks]"):
            self.blocks = self._blocks(keys.get("blocks", {}))
        with located("[named]"):
            self.named = self._named(keys.get("named", {}))
        with located("[search]"):
            self.search = SearchSettings.parse(keys.get("search"))
            self.candidates = self._candidates(self.search.candidates)
        with located("[data]"):
            self.data = DataSettings.parse(keys.get("data"))
        with located("[money]"):
            self.money = MoneySettings.parse(keys["money"]) if "money" in keys else None
        for index in sorted({0, len(self.designs) // 2, len(self.designs) - 1}):
            try_models(self.tables(self.design_at(index)))

    def design_at(self, index: int) -> dict[str, float]:
        """A design of the grid, with `pairs` and `rounds`."""
        return self.designs[index] | self.fixed

    def complete(self, design: Mapping[str, Any]) -> dict[str, float]:
        """Check a design, on the grid or off it. Axes that have one value in the job may be left out."""
        single = {name: float(v[0]) for name, v in self.designs.axes.items() if len(v) == 1} | self.fixed
        given = single | match_keys(design, self.game.quantities, "design axis")
        checked = {}
        for name, quantity in self.game.quantities.items():
            with located(name):
                if name not in given:
                    raise InputError("the design lacks this axis. Give its value.")
                checked[name] = parse_number(given[name])
                quantity.check(np.array([checked[name]]))
        return checked

    def tables(self, design: Design) -> list[Table]:
        """Each model's table at a complete design."""
        return [Table(self.game, *pair, design) for pair in zip(self.models, self.priors, strict=True)]

    @property
    def divergences(self) -> tuple[Divergence, ...]:
        """The terms of the job's criterion."""
        reference = self.names.index(str(self.information.reference))
        return divergences(self.information.criterion, reference, self.model_priors.tolist())

    def with_information(self, model_priors: Any = None, **changes: Any) -> "Job":
        """This job with other model priors or `[information]` settings. Nothing is loaded or tried again."""
        job = copy.copy(self)
        job.information = self._information(self.information.model_dump() | changes)
        if model_priors is not None:
            with located("model_priors"):
                job.model_priors = resolve_model_priors(model_priors, self.names)
        job._keys = self._keys | {"information": job.information, "model_priors": job.model_priors}
        return job

    def with_designs(self, designs: Grid) -> "Job":
        """This job on other values of the same design axes."""
        job = copy.copy(self)
        job.designs = designs
        job._keys = {k: v for k, v in self._keys.items() if k not in designs.axes} | {"design": designs.axes}
        return job

    def with_priors(self, priors: Sequence[Prior]) -> "Job":
        """This job with another prior for each model."""
        job = copy.copy(self)
        job.priors = tuple(priors)
        job._keys = self._keys | {"parameters": self.shared_axes() | job.resolved()["parameters"]}
        return job

    def shared_axes(self) -> dict[str, Any]:
        """The axes of `[parameters]` that hold for any model, as plain data."""
        given = self._keys.get("parameters") or {}
        own = [name.casefold() for name in self.names]
        axes = {name: parse_axis(axis) for name, axis in given.items() if name.casefold() not in own}
        return {
            name: {"values": a.values.tolist(), "weights": a.weights.tolist()} for name, a in axes.items()
        }

    def replace(self, **keys: Any) -> "Job":
        """A new job in which whole keys are replaced."""
        return Job(folder=self.folder, **(self._keys | keys))

    def resolved(self) -> dict[str, Any]:
        """The job as plain data that needs no file but users' code. `Job(**job.resolved())` remakes it."""
        optional = {"search": self.search, "data": self.data, "money": self.money}
        return {
            "game": self.references["game"],
            **{name: int(size) for name, size in self.fixed.items()},
            "models": [self.references[name] for name in self.names],
            "model_priors": self.model_priors.tolist(),
            "design": {name: values.tolist() for name, values in self.designs.axes.items()},
            "parameters": dict(zip(self.names, map(prior_as_table, self.priors), strict=True)),
            "information": self.information.model_dump(exclude_none=True),
            "blocks": self.blocks,
            "named": self.named,
            **{key: table.plain() for key, table in optional.items() if table},
        }

    def _game(self, given: Any, code: UserCode) -> Game:
        game = given
        if isinstance(given, str):
            game = code.load(given) if is_reference(given) else GAMES[match_name(given, GAMES, "game")]
        if not isinstance(game, Game):
            raise InputError(f'{given!r} is not a Game. Name one, as "stop_go" or "my_study.py:game".')
        self._note("game", given, game, game in GAMES.values(), code)
        return game

    def _models(self, given: Any, code: UserCode) -> tuple[Model, ...]:
        if isinstance(given, str) or not isinstance(given, Sequence) or len(given) < 2:
            raise InputError('list at least two models to tell apart, as ["bayes_nash", "no_update"].')
        offered = {m.name: m for m in (m if isinstance(m, Model) else Model(m) for m in self.game.models)}
        built_in = [model for game in GAMES.values() for model in game.models]
        models: dict[str, Model] = {}
        for entry in given:
            model = entry
            if isinstance(entry, str):
                model = (
                    code.load(entry) if is_reference(entry) else offered[match_name(entry, offered, "model")]
                )
            model = model if isinstance(model, Model) else Model(model)
            if is_reference(entry):  # A job file knows the model by the name that it wrote.
                model = copy.copy(model)
                model.name = code.split(entry)[1]
            if model.name in models or model.name == "game":
                raise InputError(f"the name {model.name!r} is taken. Give each model a name of its own.")
            with located(model.name):
                model.remember.check(["memory", "match", "role", *self.game.quantities])
            models[model.name] = model
            by_name = model is offered.get(model.name)
            self._note(
                model.name, model.name if by_name else entry, model, by_name and model in built_in, code
            )
        return tuple(models.values())

    def _note(self, key: str, given: Any, thing: Game | Model, built_in: bool, code: UserCode) -> None:
        file, name = code.split(given) if is_reference(given) else (None, thing.name)
        named = built_in or isinstance(given, str)
        self.references[key] = f"{file}:{name}" if file else name if named else None
        if not built_in:
            self.fingerprints[key] = fingerprint(thing, file)

    def _designs(self, keys: Mapping[str, Any]) -> tuple[Grid, dict[str, float]]:
        with located("[design]"):
            table = match_keys(keys.get("design", {}), self.game.quantities, "design axis")
        axes, fixed = {}, {}
        for name, quantity in self.game.quantities.items():
            on_top = name in SIZES and name not in table
            with located(name if on_top else f"[design] {name}"):
                given = keys.get(name) if on_top else table.get(name, quantity.default)
                if given is None:
                    raise InputError(f"this key is missing. Add a line such as `{name} = 2`.")
                if name in table and name in keys:
                    raise InputError("it is also set at the top of the job. Keep one.")
                values = parse_axis(given, quantity, weighted=False).sorted().values
            if on_top and len(values) == 1:
                fixed[name] = float(values[0])
            else:
                axes[name] = values
        if not axes:  # A surface needs an axis, even if it has one point.
            axes["pairs"] = np.array([fixed.pop("pairs")])
        if (count := math.prod(map(len, axes.values()))) > MAX_DESIGNS:
            raise InputError(
                f"[design]: {count:,} designs are past the limit of {MAX_DESIGNS:,}. Use fewer points; "
                "`infosurf search` can look between them, by monte_carlo."
            )
        return Grid(axes), fixed

    def _candidates(self, given: Mapping[str, Any]) -> Grid:
        axes = dict(self.designs.axes)
        for name, axis in match_keys(given, axes, "design axis").items():
            with located(f"candidates: {name}"):
                axes[name] = parse_axis(axis, self.game.quantities[name], weighted=False).sorted().values
        if math.prod(map(len, axes.values())) > MAX_DESIGNS:
            raise InputError(f"candidates: there are over {MAX_DESIGNS:,}. Use fewer points.")
        return Grid(axes)

    def _information(self, given: Any) -> InformationSettings:
        settings = InformationSettings.parse(given)
        with located("reference"):
            reference = match_name((settings.reference or self.names[0]).split(":")[-1], self.names, "model")
        return settings.model_copy(update={"reference": reference})

    def _blocks(self, given: Any) -> dict[str, int]:
        lengths = {name: len(values) for name, values in self.designs.axes.items()}
        for prior in self.priors:
            lengths |= {name: max(len(v), lengths.get(name, 0)) for name, v in prior.grid.axes.items()}
        pieces = match_keys(given, [*lengths, "datasets"], "axis")
        for name, count in pieces.items():
            most = lengths.get(name, 100_000)
            if type(count) is not int or not 1 <= count <= most:
                raise InputError(f"{name}: {count!r} pieces cannot be cut. Use a whole number, 1 to {most}.")
        return pieces

    def _named(self, given: Any) -> dict[str, dict[str, float]]:
        if not isinstance(given, Mapping):
            raise InputError("expected lines such as `favourite = { A = 6, pi = 0.5 }`.")
        named = {}
        for label, design in given.items():
            with located(label):
                checked = self.complete(design)
                named[label] = {name: checked[name] for name in self.designs.axes}
        return named


JobLike = Job | str | PathLike[str]


def load_job(job: JobLike) -> Job:
    """Read a job file. A `Job` passes through."""
    if isinstance(job, Job):
        return job
    path = Path(job)
    with located(path):
        keys, text = read_toml(path)
        loaded = Job(folder=path.parent, **match_keys(keys, KEYS, "key"))
    loaded.source, loaded.text = str(path), text
    return loaded
