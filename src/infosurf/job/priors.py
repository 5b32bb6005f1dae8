"""The `[parameters]` table and `model_priors`, resolved to a prior for each model."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from infosurf.errors import InputError, located, match_keys
from infosurf.files.results import ResultsFolder
from infosurf.study.axes import Axis, Floats, Grid, Quantity, parse_axis, parse_weights
from infosurf.study.game import Game
from infosurf.study.joint import joint_prior
from infosurf.study.model import CONTEXT, ON_REQUEST, Model
from infosurf.study.prior import Prior


class Needs(NamedTuple):
    """What the prior of one model must span: its parameters, of which the `optional` may go without an axis.

    `spread` is the one whose axis also gives the steps of a perceived value, if there is one.
    """

    parameters: dict[str, Quantity]
    optional: Collection[str]
    spread: str | None = None


def needs_of(game: Game, model: Model, axes: Collection[str], listed: Collection[str] = ()) -> Needs:
    """Every argument that is not one of the design's `axes`, nor given some other way, is a parameter.

    `listed` are the names that a job's `[parameters]` gives an axis.
    """
    declared, perception = {**game.parameters, **model.parameters}, game.perception
    context = [*CONTEXT, *axes, *(name for name in ON_REQUEST if name not in (*declared, *listed))]
    names, spread = [name for name in model.names if name not in context], None
    if perception and perception.name in names:
        spread = perception.spread
        names = [spread if name == perception.name else name for name in names]
    quantities = {name: declared.get(name) for name in names}
    optional = [name for name in names if name in model.names and name not in model.required]
    return Needs(
        {name: q if isinstance(q, Quantity) else Quantity(default=q) for name, q in quantities.items()},
        optional,
        spread,
    )


def priors_of_job(
    given: Any, game: Game, models: Sequence[Model], axes: Collection[str], folder: Path
) -> tuple[dict[str, Needs], tuple[Prior, ...]]:
    """Each axis comes from `[parameters.MODEL]`, else `[parameters]`, else the model, else the game."""
    tables = [given, *given.values()] if isinstance(given, Mapping) else []
    listed = {name for table in tables if isinstance(table, Mapping) for name in table}
    needs = {model.name: needs_of(game, model, axes, listed) for model in models}
    if clash := {*game.parameters, *(name for own in needs.values() for name in own.parameters)} & {*needs}:
        raise InputError(f"{min(clash)!r} names both a model and a parameter. Rename one.")
    table = _checked_table(given, needs, game.parameters)
    priors = tuple(_prior(name, own, table, folder) for name, own in needs.items())
    for model, prior in zip(models, priors, strict=True):
        unset = [name for name in needs[model.name].optional if name not in prior.grid.axes]
        for name in model.parameters.keys() - needs[model.name].parameters.keys():
            if meant := get_close_matches(name.casefold(), unset, 1):
                raise InputError(
                    f"model {model.name} has an axis for {name!r}, but takes {meant[0]!r}. Use one name."
                )
    return needs, priors


def _checked_table(given: Any, needs: Mapping[str, Needs], declared: Mapping[str, Any]) -> dict[str, Any]:
    """`[parameters]` with its names spelt right. Even an axis that these models do not use is checked."""
    used = [name for own in needs.values() for name in own.parameters]
    known = dict.fromkeys([*declared, *used, *needs])
    table = match_keys({} if given is None else given, known, "parameter or model")
    for name in (name for name in table if name not in needs):
        with located(name):
            quantity = None if name in used else declared[name]
            parse_axis(table[name], quantity if isinstance(quantity, Quantity) else None)
    return table


def _prior(model: str, needs: Needs, table: Mapping[str, Any], folder: Path) -> Prior:
    with located(model):
        own = match_keys(
            table.get(model, {}), dict.fromkeys([*needs.parameters, "file", "joint_weights"]), "parameter"
        )
    if "file" not in own or "file" in needs.parameters:
        return prior_of(model, needs, table, own, own.get("joint_weights"))
    optional = [name for name in needs.optional if name not in _axes(model, needs, table, own)]
    with located(model):
        return _from_file(needs._replace(optional=optional), folder / str(own["file"]), own, table)


def prior_of(model: str, needs: Needs, table: Mapping[str, Any], own: Mapping[str, Any], joint: Any) -> Prior:
    """From the `table` of all models' axes, the model's `own` table, and any `joint` weights."""
    axes = _axes(model, needs, table, own)
    if lacking := [name for name in needs.parameters if name not in (*axes, *needs.optional)]:
        raise InputError(
            f"model {model} takes {lacking[0]!r}, which is not a design axis or one of "
            f"{', '.join(CONTEXT)}. If it is a parameter, give its axis here."
        )
    if joint is None:
        return Prior.independent(axes)
    listed = own if axes.keys() <= own.keys() else [n for k in table for n in (own if k == model else [k])]
    with located(f"{model}.joint_weights" if "joint_weights" in own else f"model {model}: prior"):
        return joint_prior(joint, axes, listed)


def _axes(model: str, needs: Needs, table: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Axis]:
    axes = {}
    for name, quantity in needs.parameters.items():
        if (given := own.get(name, table.get(name, quantity.default))) is not None:
            with located(f"{model}.{name}" if name in own else name):
                axes[name] = parse_axis(given, quantity)
    return axes


def _from_file(needs: Needs, path: Path, own: Mapping[str, Any], table: Mapping[str, Any]) -> Prior:
    """Rows of weight 0 change nothing. So a spread's axis is the job's, or else the values with weight."""
    from infosurf.job.prior_file import read_prior

    spread = needs.spread
    if others := own.keys() - {"file", spread}:
        raise InputError(f"`file` gives the whole prior. Remove `{min(others)}`.")
    prior = read_prior(path, needs.parameters, needs.optional)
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
