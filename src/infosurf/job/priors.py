"""The `[parameters]` table and `model_priors`, resolved to a prior for each model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.errors import InputError, located
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import Axis, Floats, Grid, Quantity, parse_axis, parse_weights
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.prior import Prior

_CONTEXT = ("role", "situation", "round", "memory")


def parameters_of(game: Game, model: Model) -> dict[str, Quantity]:
    """The parameters that a model's prior spans: every argument that is not given some other way."""
    names = [name for name in model.choose.names if name not in (*_CONTEXT, *game.quantities)]
    if (perception := game.perception) and perception.name in names:
        names = [perception.spread if name == perception.name else name for name in names]
    declared = {name: model.parameters.get(name, game.parameters.get(name)) for name in names}
    return {name: q if isinstance(q, Quantity) else Quantity(default=q) for name, q in declared.items()}


def resolve_priors(given: Any, game: Game, models: Sequence[Model], folder: Path) -> tuple[Prior, ...]:
    """Each axis comes from `[parameters.MODEL]`, else `[parameters]`, else the model, else the game."""
    wanted = {model.name: parameters_of(game, model) for model in models}
    names = dict.fromkeys([*game.parameters, *(name for own in wanted.values() for name in own)])
    if clash := names.keys() & wanted.keys():
        raise InputError(f"{min(clash)!r} names both a model and a parameter. Rename one.")
    table = match_keys({} if given is None else given, [*names, *wanted], "parameter or model")
    for name in table.keys() & names.keys():  # Check even an axis that these models do not use.
        with located(name):
            declared = game.parameters.get(name)
            unused = not any(name in own for own in wanted.values())
            parse_axis(table[name], declared if unused and isinstance(declared, Quantity) else None)
    return tuple(_prior(model, wanted[model.name], table, folder) for model in models)


def _prior(model: Model, wanted: Mapping[str, Quantity], table: Mapping[str, Any], folder: Path) -> Prior:
    with located(model.name):
        own = match_keys(table.get(model.name, {}), [*wanted, "file", "joint_weights"], "parameter")
        if "file" in own:
            if len(own) > 1:
                raise InputError("`file` gives the whole prior. Remove the other keys.")
            from infosurf.job.prior_file import read_prior

            return read_prior(folder / str(own["file"]), wanted)
    axes: dict[str, Axis] = {}
    for name, quantity in wanted.items():
        spec = own.get(name, table.get(name, quantity.default))
        if spec is not None:
            with located(f"{model.name}.{name}" if name in own else name):
                axes[name] = parse_axis(spec, quantity)
        elif name in model.choose.required or name not in model.choose.names:
            raise InputError(
                f"model {model.name} takes {name!r}, which is not a design axis or one of "
                f"{', '.join(_CONTEXT)}. If it is a parameter, give its axis here."
            )
    prior = Prior.independent(axes)
    if "joint_weights" not in own:
        return prior
    with located(f"{model.name}.joint_weights"):
        weights = parse_weights(np.ravel(own["joint_weights"]), len(prior.grid))
    return Prior(prior.grid, weights.reshape(prior.grid.shape))


def prior_as_table(prior: Prior) -> dict[str, Any]:
    """The `[parameters.MODEL]` table that gives this prior."""
    grid: Grid = prior.grid
    table: dict[str, Any] = {name: values.tolist() for name, values in grid.axes.items()}
    if np.ptp(prior.weights):
        table["joint_weights"] = prior.weights.ravel().tolist()
    return table


def resolve_model_priors(given: Any, names: Sequence[str]) -> Floats:
    """A list with one weight a model, or a table by name, in which each unlisted model gets 1/n."""
    count = len(names)
    if isinstance(given, Mapping) and given:
        table = match_keys(given, names, "model")
        shares = parse_weights(list(table.values()), len(table)) * len(table) / count
        listed = dict(zip(table, shares, strict=True))
        given = [listed.get(name, 1 / count) for name in names]
    weights = parse_weights(np.ones(count) if given is None or isinstance(given, Mapping) else given, count)
    if np.count_nonzero(weights) < 2:
        raise InputError("only one model has any weight, so there is nothing to tell apart. Raise another.")
    return weights
