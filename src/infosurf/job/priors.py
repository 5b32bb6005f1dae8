"""The `[parameters]` table and `model_priors`, resolved to a prior for each model."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from infosurf.errors import InputError, located
from infosurf.files.results import ResultsFolder
from infosurf.job.settings.base import match_keys
from infosurf.study.axes import Axis, Floats, Grid, Quantity, parse_axis, parse_weights
from infosurf.study.game import Game
from infosurf.study.joint import joint_prior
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
    return tuple(_prior(game, model, table, folder) for model in models)


def _prior(game: Game, model: Model, table: Mapping[str, Any], folder: Path) -> Prior:
    wanted = parameters_of(game, model)
    with located(model.name):
        own = match_keys(
            table.get(model.name, {}), dict.fromkeys([*wanted, "file", "joint_weights"]), "parameter"
        )
    axes: dict[str, Axis] = {}
    for name, quantity in wanted.items():
        if (spec := own.get(name, table.get(name, quantity.default))) is not None:
            with located(f"{model.name}.{name}" if name in own else name):
                axes[name] = parse_axis(spec, quantity)
    optional = [name for name in model.choose.names if name not in (*axes, *model.choose.required)]
    for name in model.parameters.keys() - wanted.keys():
        if meant := get_close_matches(name.casefold(), [other for other in optional if other in wanted], 1):
            raise InputError(
                f"model {model.name} has an axis for {name!r}, but takes {meant[0]!r}. Use one name."
            )
    if "file" in own and "file" not in wanted:
        with located(model.name):
            return _from_file(game, model, folder / str(own["file"]), optional, own, table)
    if lacking := [name for name in wanted if name not in (*axes, *optional)]:
        raise InputError(
            f"model {model.name} takes {lacking[0]!r}, which is not a design axis or one of "
            f"{', '.join(_CONTEXT)}. If it is a parameter, give its axis here."
        )
    if "joint_weights" not in own:
        return Prior.independent(axes)
    listed = (
        own if axes.keys() <= own.keys() else [n for k in table for n in (own if k == model.name else [k])]
    )
    with located(f"{model.name}.joint_weights"):
        return joint_prior(own["joint_weights"], axes, listed)


def spread_of(game: Game, model: Model) -> str | None:
    """The parameter whose axis also gives the steps of the model's perceived value, if it has one."""
    perception = game.perception
    return perception.spread if perception and perception.name in model.choose.names else None


def _from_file(
    game: Game,
    model: Model,
    path: Path,
    optional: list[str],
    own: Mapping[str, Any],
    table: Mapping[str, Any],
) -> Prior:
    """Rows of weight 0 change nothing. So a spread's axis is the job's, or else the values with weight."""
    from infosurf.job.prior_file import read_prior

    spread = spread_of(game, model)
    if others := own.keys() - {"file", spread}:
        raise InputError(f"`file` gives the whole prior. Remove `{min(others)}`.")
    prior = read_prior(path, parameters_of(game, model), optional)
    if spread is None:
        return prior
    if spread in own:
        with located(spread):
            on_own = prior.along(spread, parse_axis(own[spread], weighted=False).values)
            if on_own is None:
                raise InputError(f"{path} has weight on other values. List them all.")
        return on_own
    if path.parent.name == "priors" and ResultsFolder(path.parents[1], "fit").is_own():
        return prior  # A fit of format 1 lists the whole axis in the file, and not in its next job.
    on_shared = prior.along(spread, np.sort(parse_axis(table[spread]).values)) if spread in table else None
    return on_shared or prior.along(spread, prior.grid.axes[spread][prior.marginal(spread) > 0]) or prior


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
    if hasattr(given, "to_numpy"):  # pandas and xarray label their weights, by name or by number.
        series = given.to_series() if hasattr(given, "dims") else given
        given = series.sort_index() if series.index.dtype.kind == "i" else series.to_dict()
    if isinstance(given, Mapping) and given:
        table = match_keys(given, names, "model")
        if len(table) == 1:
            raise InputError("one weight alone says nothing. Give one for each model.")
        shares = parse_weights(list(table.values()), len(table)) * len(table) / count
        listed = dict(zip(table, shares, strict=True))
        given = [listed.get(name, 1 / count) for name in names]
    weights = parse_weights(np.ones(count) if given is None or isinstance(given, Mapping) else given, count)
    if np.count_nonzero(weights) < 2:
        raise InputError("only one model has any weight, so there is nothing to tell apart. Raise another.")
    return weights
