"""A job: everything that decides a result, checked once and then left alone."""

import copy
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from infosurf.errors import InputError, located, match_keys
from infosurf.files.toml import read_toml
from infosurf.job.about import about_of
from infosurf.job.cast import Cast
from infosurf.job.designs import (
    allowing,
    block_pieces,
    candidate_space,
    checked_design,
    design_space,
    protocol_of,
    rows_of,
    spelt,
)
from infosurf.job.information import information_of
from infosurf.job.priors import prior_as_table, priors_of_job, resolve_model_priors
from infosurf.job.settings.data import DataSettings
from infosurf.job.settings.limits import LimitSettings
from infosurf.job.settings.money import MoneySettings
from infosurf.job.settings.search import SearchSettings
from infosurf.job.settings.treatments import TreatmentSettings
from infosurf.job.trial import try_game, try_models
from infosurf.job.user_code import is_reference, relative
from infosurf.study.axes import Design, Floats
from infosurf.study.criteria import Divergence, divergences
from infosurf.study.game import Game
from infosurf.study.mixture import Mixture, types_of
from infosurf.study.model import Model
from infosurf.study.parameters import Parameter
from infosurf.study.population import Population
from infosurf.study.prior import Prior
from infosurf.study.probes import differ, probe_game, probe_model
from infosurf.study.protocol import Matching
from infosurf.study.space import Space
from infosurf.study.table import Table
from infosurf.study.treatment import Treatment

KEYS = (
    *("game", "models", "mixtures", "model_priors", "groups", "pairs", "rounds", "supergames"),
    *("continuation", "matching", "swap", "stopping", "design", "allowed", "parameters", "information"),
    *("blocks", "named", "treatments", "search", "data", "money", "limits"),
)
Keys = Mapping[str, Any] | None


class Job:
    """The keys of a job file as keyword arguments. The game and every model are tried at once.

    Args:
        game: A built-in game's name, "file.py:name", or a `Game`. By default "stop_go".
        models: Each a name, "file.py:name", a `Model`, a bare function, or the name of a mixture.
        mixtures: By name, the `types` of each mixture and, if they are known, their `shares`.
        model_priors: A weight for each model, as a list or by name. By default they are equal.
        groups: Groups in a session. This and the next four may be axes, as in `design`.
        pairs: The same as `groups`, for a game of two players.
        rounds: Rounds in a supergame; with `continuation`, the most that it can have.
        supergames: How often the rounds are played anew, with fresh memories. By default once.
        continuation: The chance, after each round, that another follows.
        matching: "fixed", "rotating", "random", or each round's groups. By default the game's own.
        swap: Whether players change roles: "never", "alternate" or "random". By default as the game says.
        stopping: With False every round is played, whatever the `continuation`.
        design: For each of the game's design axes a value, a list or a range. Or the designs as rows: a list
            of tables, a table's file, or a DataFrame.
        allowed: A function of design axes, or "file.py:name", that says which designs exist.
        parameters: Axes for the models' parameters, and tables of such axes for single models.
        information: The criterion, the method and its settings.
        blocks: How to cut the work, in place of the planner's choice.
        named: Designs, or sets of them, by name, for `evaluate` and `compare`.
        treatments: How a set of designs is run, and how `search` chooses one.
        search: Settings of `search`.
        data: How a lab's files map onto the game.
        money: What a session costs.
        limits: How much exact work the job may ask for.
        folder: Where relative paths start.
        other: Any of these keys in another letter case.

    docs/jobs.md describes the tables' own keys.

    >>> job = Job(pairs=1, rounds=3, models=["bayes_nash", "no_update"], design={"A": [2, 4], "pi": 0.5})
    >>> job.design_at(1)
    {'A': 4.0, 'pi': 0.5, 'pairs': 1.0, 'rounds': 3.0}
    """

    def __init__(
        self,
        *,
        game: Game | str | None = None,
        models: Sequence[Model | Callable[..., Any] | str] | None = None,
        mixtures: Keys = None,
        model_priors: Any = None,
        groups: Any = None,
        pairs: Any = None,
        rounds: Any = None,
        supergames: Any = None,
        continuation: Any = None,
        matching: Matching | None = None,
        swap: str | None = None,
        stopping: bool | None = None,
        design: Any = None,
        allowed: Callable[..., Any] | str | None = None,
        parameters: Keys = None,
        information: Keys = None,
        blocks: Keys = None,
        named: Keys = None,
        treatments: Keys = None,
        search: Keys = None,
        data: Keys = None,
        money: Keys = None,
        limits: Keys = None,
        folder: str | PathLike[str] = ".",
        **other: Any,
    ) -> None:
        given = {key: value for key, value in locals().items() if key in KEYS and value is not None}
        self.folder = Path(folder).resolve()
        self.source = "the job"
        """What messages call the job: its file, if it has one."""
        self.text = ""
        """The job file as it was written, if there was one."""
        self._keys = keys = match_keys(given | other, KEYS, "key")
        cast = Cast(keys.get("game", "stop_go"), keys.get("models"), keys.get("mixtures", {}), self.folder)
        self.game, self.models = cast.game, cast.models
        self.references, self.fingerprints = cast.references, cast.fingerprints
        self.names = tuple(model.name for model in self.models)
        with located("model_priors"):
            self.model_priors = resolve_model_priors(keys.get("model_priors"), self.names)
        with located("[design]"):
            rows = rows_of(keys, self.game, self.folder)
        self.protocol, self.quantities = protocol_of(keys, self.game, rows)
        """How the game is run; and every entry of a design, `rounds` last."""
        with located("[parameters]"):
            self.needs, self.priors = priors_of_job(
                keys.get("parameters"), self.game, self.models, self.quantities, self.folder
            )
        self.designs, self.fixed = design_space(keys, self.quantities, rows)
        """The designs, and the sizes that are not among their axes."""
        with located("[information]"):
            self.information = information_of(keys.get("information"), self.models, self.priors)
        with located("[blocks]"):
            self.blocks = block_pieces(keys.get("blocks", {}), self.designs, self.priors)
        with located("[search]"):
            self.search = SearchSettings.parse(keys.get("search"))
        with located("[search] candidates"):
            self.candidates = candidate_space(self.search.candidates, self.designs, self.quantities)
        with located("allowed"):
            allowed, is_same = cast.function("allowed", keys.get("allowed")), self.candidates is self.designs
            self.designs = allowing(allowed, self.designs, self.fixed)
            self.candidates = self.designs if is_same else allowing(allowed, self.candidates, self.fixed)
        with located("[treatments]"):
            self.treatments = TreatmentSettings.parse(keys["treatments"]) if "treatments" in keys else None
            self.kept = self._set(self.treatments.fixed) if self.treatments and self.treatments.fixed else []
            """The designs that every set which `search` chooses must hold."""
        with located("[named]"):
            self.named = self._named(keys.get("named", {}))
            """Each as a list of designs, without the `fixed` sizes."""
        with located("[data]"):
            self.data = DataSettings.parse(keys.get("data"))
        with located("[money]"):
            self.money = MoneySettings.parse(keys["money"]) if "money" in keys else None
        with located("[limits]"):
            self.limits = LimitSettings.parse(keys.get("limits"))
        try_game(self.designs, lambda at: self.treatment(self.design_at(at)), "game" in self.fingerprints)
        for index in sorted({0, len(self.designs) // 2, len(self.designs) - 1}):
            try_models(self.tables(self.design_at(index)))

    @property
    def sizes(self) -> dict[str, float]:
        """`fixed`, with whole numbers as ints."""
        return {name: int(size) if self.quantities[name].whole else size for name, size in self.fixed.items()}

    def values_of(self, name: str) -> list[float]:
        """The values that the job gives one entry of its designs."""
        return [self.fixed[name]] if name in self.fixed else self.designs.axes[name].tolist()

    def design_at(self, index: int) -> dict[str, float]:
        """A design of the grid, with all its sizes."""
        return self.designs[index] | self.fixed

    def design_of(self, point: ArrayLike) -> dict[str, float]:
        """The complete design that has these values on the axes."""
        return self.designs.design(np.asarray(point)) | self.fixed

    def complete(self, design: Mapping[str, Any]) -> dict[str, float]:
        """Check a design, on the grid or off it. Axes that have one value in the job may be left out."""
        single = self.shown(
            {name: float(v[0]) for name, v in self.designs.axes.items() if len(v) == 1} | self.fixed
        )
        return checked_design(single | spelt(design, self.quantities), self.quantities)

    def shown(self, design: Design) -> dict[str, Any]:
        """A design as users write it, with names in place of their numbers."""
        return self.designs.shown(design)

    def treatment(self, design: Design) -> Treatment:
        """The game as it is run at a complete design."""
        return Treatment(self.game, self.protocol, design)

    def populations(self, design: Design) -> list[Population]:
        """Each model at a complete design."""
        treatment = self.treatment(design)
        return [self.population(treatment, m) for m in range(len(self.models))]

    def population(self, treatment: Treatment, m: int) -> Population:
        return Population(treatment, self.models[m], self.priors[m], self.information.points)

    def compared(self, design: Design) -> list[Population]:
        """What the `divergences` are between: the models, or the reference given `about` and not."""
        if self.information.criterion != "parameters":
            return self.populations(design)
        reference = self.population(self.treatment(design), self.reference)
        return [reference.knowing(self.about), reference]

    def tables(self, design: Design) -> list[Table]:
        """The table of each of the models' `types`."""
        return [table for population in self.populations(design) for table in population.tables]

    @property
    def types(self) -> list[Model]:
        """The models, with a mixture's types in its place."""
        return [kind for model in self.models for kind in types_of(model)]

    @property
    def reference(self) -> int:
        return self.names.index(str(self.information.reference))

    @property
    def about(self) -> list[str]:
        """The reference's parameters that are to be learnt."""
        return about_of(self.information.about, self.models[self.reference], self.priors[self.reference])

    def uses(self, name: str) -> bool:
        """Whether the game or any model takes an argument of this name."""
        calls = [call for model in self.types for call in (model.choose, model.remember)]
        return name in self.game.script.names or any(name in call.names for call in calls)

    @property
    def same_players(self) -> bool:
        """Whether all the designs of a set go to the same players."""
        return self.treatments is not None and self.treatments.players == "same"

    @property
    def remembers(self) -> bool:
        """Whether any model has a memory."""
        return any(model.has_memory for model in self.types)

    @property
    def own_code(self) -> str:
        """The game and models that are not built in, in words."""
        return " or ".join("the game" if name == "game" else f"model {name}" for name in self.fingerprints)

    def probe(self, design: Design) -> Floats:
        """Shape (1 + types, 3): what the game and each model return at a design. Built-in ones give 0."""
        probes = np.zeros((1 + len(self.types), 3))
        tables = self.tables(design) if self.fingerprints else []
        if "game" in self.fingerprints:
            probes[0] = probe_game(tables[0].treatment, self.fingerprints["game"])
        for at, table in enumerate(tables, 1):
            if table.model.name in self.fingerprints:
                probes[at] = probe_model(table, self.fingerprints[table.model.name])
        return probes

    def changed(self, old: Floats, new: Floats) -> str:
        """The game or the first model whose probes differ, in words; empty if none does."""
        subjects = [f"game {self.game.name}", *(f"model {model.name}" for model in self.types)]
        return next((name for name, has in zip(subjects, differ(old, new), strict=True) if has), "")

    def __getstate__(self) -> tuple[dict[str, Any], Floats]:
        return vars(self), self.probe(self.design_at(0))

    def __setstate__(self, state: tuple[dict[str, Any], Floats]) -> None:
        """A worker imports modules and reads files for itself, so it may see others than the driver."""
        vars(self).update(state[0])
        if changed := self.changed(state[1], self.probe(self.design_at(0))):
            raise InputError(
                f"{changed} answers otherwise in a worker than in the driver. It must not draw random "
                "numbers, nor rely on a file or an imported module that was changed after it was loaded."
            )

    def __copy__(self) -> "Job":
        other = object.__new__(Job)
        vars(other).update(vars(self))
        return other

    @property
    def divergences(self) -> tuple[Divergence, ...]:
        """The terms of the job's criterion."""
        self.check_criterion()
        if self.information.criterion == "parameters":
            return divergences("one_sided", 0, [1, 1])
        return divergences(self.information.criterion, self.reference, self.model_priors.tolist())

    def check_criterion(self) -> None:
        """A job with one model can be fitted and simulated, but has nothing to tell apart."""
        if len(self.models) < 2 and self.information.criterion != "parameters":
            raise InputError(
                'models: list at least two models to tell apart, or set criterion = "parameters".'
            )

    def with_information(self, model_priors: Any = None, **changes: Any) -> "Job":
        """This job with other model priors or `[information]` settings. Nothing is loaded or tried again."""
        job = copy.copy(self)
        job.information = information_of(self.information.chosen() | changes, self.models, self.priors)
        if model_priors is not None:
            with located("model_priors"):
                job.model_priors = resolve_model_priors(model_priors, self.names)
        job._keys = self._keys | {"information": job.information, "model_priors": job.model_priors}
        return job

    def with_designs(self, designs: Space) -> "Job":
        """This job on other values of the same design axes."""
        job = copy.copy(self)
        job.designs = designs
        job._keys = {k: v for k, v in self._keys.items() if k not in designs.axes} | {
            "design": designs.as_table()
        }
        return job

    def with_priors(self, priors: Sequence[Prior], data: Mapping[str, Any] | None = None) -> "Job":
        """This job with another prior for each model and, if given, another `[data]` table."""
        job = copy.copy(self)
        job.priors, job.data = tuple(priors), self.data if data is None else DataSettings.parse(data)
        parameters = self.shared_axes() | job.resolved()["parameters"]
        job._keys = self._keys | {"parameters": parameters, "data": job.data}
        return job

    def shared_axes(self) -> dict[str, Any]:
        """The axes of `[parameters]` that hold for any model, as plain data."""
        given = self._keys.get("parameters") or {}
        own = [name.casefold() for name in self.names]
        return {
            name: Parameter.parse(name, given[name]).as_table()
            for name in given
            if name.casefold() not in own
        }

    def replace(self, **keys: Any) -> "Job":
        """A new job in which whole keys are replaced."""
        counts = {"pairs", "groups"} if keys.keys() & {"pairs", "groups"} else set()
        return Job(folder=self.folder, **({k: v for k, v in self._keys.items() if k not in counts} | keys))

    def resolved(self, folder: Path | None = None) -> dict[str, Any]:
        """The job as plain data, with users' code named relative to `folder`, or else to the job's own.

        `Job(folder=folder, **job.resolved(folder))` makes it again, unless it holds bare objects.
        """
        start = (folder or self.folder).resolve()
        named = {k: relative(str(r), start) if is_reference(r) else r for k, r in self.references.items()}
        mixtures = {
            own.name: {"types": [named[kind.name] for kind in own.types]}
            | ({} if own.shares is None else {"shares": own.shares.tolist()})
            for own in self.models
            if isinstance(own, Mixture)
        }
        optional = {
            "treatments": self.treatments,
            "search": self.search,
            "data": self.data,
            "money": self.money,
            "limits": self.limits,
        }
        return {
            "game": named["game"],
            **self.sizes,
            **{
                key: getattr(self.protocol, key)
                for key in ("matching", "swap", "stopping")
                if key in self._keys
            },
            "models": [named[name] for name in self.names],
            **({"mixtures": mixtures} if mixtures else {}),
            "model_priors": self.model_priors.tolist(),
            "design": self.designs.as_table(),
            **({"allowed": named["allowed"]} if named.get("allowed") else {}),
            "parameters": dict(zip(self.names, map(prior_as_table, self.priors), strict=True)),
            "information": self.information.chosen(),
            "blocks": self.blocks,
            "named": {
                label: [*map(self.shown, own)] if len(own) > 1 else self.shown(own[0])
                for label, own in self.named.items()
            },
            **{key: table.plain() for key, table in optional.items() if table},
        }

    def _named(self, given: Any) -> dict[str, list[dict[str, float]]]:
        if not isinstance(given, Mapping):
            raise InputError("expected lines such as `favourite = { A = 6, pi = 0.5 }`.")
        named = {}
        for label, designs in given.items():
            with located(label):
                named[label] = self._set(designs if isinstance(designs, list | tuple) else [designs])
                if len(named[label]) > 1 and not self.treatments:
                    raise InputError('a set needs [treatments], with `players = "same"` or "fresh".')
        return named

    def _set(self, given: Sequence[Any]) -> list[dict[str, float]]:
        if not given:
            raise InputError("the set is empty. List at least one design.")
        designs = [*map(self.complete, given)]
        if other := [name for own in designs for name, size in self.fixed.items() if own[name] != size]:
            raise InputError(f"its {other[0]} are not the job's. Make `{other[0]}` an axis of [design].")
        return [{name: own[name] for name in self.designs.axes} for own in designs]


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
