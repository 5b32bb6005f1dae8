"""The `[parameters]` table and `model_priors`, resolved to a prior for each model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from infosurf.errors import InputError, located, match_keys
from infosurf.files.results import ResultsFolder
from infosurf.files.toml import read_toml
from infosurf.study.axes import Floats, Grid, Quantity, parse_axis, parse_weights
from infosurf.study.copula import Copula
from infosurf.study.game import Game
from infosurf.study.joint import joint_prior
from infosurf.study.mesh import continuous_prior
from infosurf.study.mixture import SHARES, TYPE, Mixture, types_of
from infosurf.study.model import CONTEXT, ON_REQUEST, Model
from infosurf.study.parameters import STUDY, Parameter
from infosurf.study.prior import Prior

POSTERIOR = "posterior"


class Needs(NamedTuple):
    """What the prior of one model must span: its parameters, of which the `optional` may go without an axis.

    `spread` is the one whose axis also gives the steps of a perceived value, if there is one. `declared`
    are all the defaults, which distributions may take their settings from.
    """

    parameters: dict[str, Quantity]
    optional: Collection[str]
    spread: str | None = None
    declared: Mapping[str, Any] = {}


def needs_of(
    game: Game, model: Model | Mixture, axes: Collection[str], listed: Collection[str] = ()
) -> Needs:
    """Every argument that is not one of the design's `axes`, nor given some other way, is a parameter.

    `listed` are the names that a job's `[parameters]` gives an axis.
    """
    types, perception = types_of(model), game.perception
    declared = {**game.parameters, **{name: q for kind in types[::-1] for name, q in kind.parameters.items()}}
    context = [*CONTEXT, *axes, *(name for name in ON_REQUEST if name not in (*declared, *listed))]
    taken = [name for kind in types for name in kind.names if name not in context]
    names, spread = taken, None
    if perception and perception.name in names:
        spread = perception.spread
        names = [spread if name == perception.name else name for name in names]
    quantities = {name: declared.get(name) for name in names}
    optional = [name for name in taken if not any(name in kind.required for kind in types)]
    if isinstance(model, Mixture) and (clash := {TYPE, SHARES, *model.share_names} & {*names}):
        raise InputError(f"mixture {model.name} has its own {min(clash)!r}. Rename that parameter.")
    return Needs({name: _as_quantity(own) for name, own in quantities.items()}, optional, spread, declared)


def _as_quantity(declared: Any) -> Quantity:
    return declared if isinstance(declared, Quantity) else Quantity(default=declared)


def priors_of_job(
    given: Any, game: Game, models: Sequence[Model | Mixture], axes: Collection[str], folder: Path
) -> tuple[dict[str, Needs], tuple[Prior, ...]]:
    """Each axis comes from `[parameters.MODEL]`, else `[parameters]`, else the model, else the game."""
    tables = [given, *given.values()] if isinstance(given, Mapping) else []
    listed = {name for table in tables if isinstance(table, Mapping) for name in table}
    needs = {model.name: needs_of(game, model, axes, listed) for model in models}
    if clash := {*game.parameters, *(name for own in needs.values() for name in own.parameters)} & {*needs}:
        raise InputError(f"{min(clash)!r} names both a model and a parameter. Rename one.")
    table = _checked_table(given, needs, game.parameters)
    priors = tuple(_learnt_prior(model, needs[model.name], table, folder) for model in models)
    for model, prior in zip(models, priors, strict=True):
        unset = [name for name in needs[model.name].optional if name not in prior.names]
        for name in {name for kind in types_of(model) for name in kind.parameters}.difference(prior.names):
            if name not in unset and (meant := get_close_matches(name.casefold(), unset, 1)):
                raise InputError(
                    f"model {model.name} has an axis for {name!r}, but takes {meant[0]!r}. Use one name."
                )
    return needs, priors


def _settings_named(given: Any) -> list[str]:
    """The parameters from which any distribution in some tables takes its settings."""
    if isinstance(given, Quantity):
        return _settings_named(given.default)
    if not isinstance(given, Mapping):
        return []
    if "distribution" not in (str(key).casefold() for key in given):
        return [name for own in given.values() for name in _settings_named(own)]
    settings = (value for key, value in given.items() if str(key).casefold() not in ("distribution", "per"))
    return [value for value in settings if isinstance(value, str) and value.isidentifier()]


def _checked_table(given: Any, needs: Mapping[str, Needs], declared: Mapping[str, Any]) -> dict[str, Any]:
    """`[parameters]` with its names spelt right. Even an axis that these models do not use is checked."""
    used = [name for own in needs.values() for name in own.parameters]
    used += _settings_named({"job": given, **{name: own.declared for name, own in needs.items()}})
    known = dict.fromkeys([*declared, *used, *needs])
    table = match_keys({} if given is None else given, known, "parameter or model")
    for name in (name for name in table if name not in needs):
        with located(name):
            quantity = None if name in used else declared[name]
            Parameter.parse(name, table[name], quantity if isinstance(quantity, Quantity) else None)
    return table


def _learnt_prior(model: Model | Mixture, needs: Needs, table: Mapping[str, Any], folder: Path) -> Prior:
    """With any `posterior` that a fit has left: a table, or the name of a file that holds one."""
    own = table.get(model.name)
    if not isinstance(own, Mapping) or POSTERIOR not in own or POSTERIOR in needs.parameters:
        return _prior(model.name, needs, table, folder)
    rest = {key: value for key, value in own.items() if key != POSTERIOR}
    prior = _prior(model.name, needs, {**table, model.name: rest}, folder)
    with located(f"{model.name}.{POSTERIOR}"):
        given = own[POSTERIOR]
        copula = Copula.parse(read_toml(folder / given)[0] if isinstance(given, str) else given)
        if copula.prior != continuous_prior(model, prior) or {*copula.listed} - {*prior.grid.axes}:
            raise InputError(
                f"it was learnt under other priors or types ({'; '.join([*copula.prior, *copula.listed])}). "
                "Undo the change, or remove it to start from the priors as they stand."
            )
    return replace(prior, copula=copula)


def _prior(model: str, needs: Needs, table: Mapping[str, Any], folder: Path) -> Prior:
    with located(model):
        known = [
            *needs.parameters,
            *_settings_named({"job": table, "own": needs.declared}),
            "file",
            "joint_weights",
        ]
        own = match_keys(table.get(model, {}), dict.fromkeys(known), "parameter")
    if "file" not in own or "file" in needs.parameters:
        return prior_of(model, needs, table, own, own.get("joint_weights"))
    parameters = _parameters(model, needs, table, own)
    others = tuple(each for each in parameters.values() if not _is_listed(each))
    apart = [each.name for each in others]
    in_file = {
        name: q
        for name, q in (dict.fromkeys(parameters, Quantity()) | needs.parameters).items()
        if name not in apart
    }
    in_file = {name: in_file[name] for name in [*needs.parameters, *in_file] if name in in_file}
    optional = [name for name in needs.optional if name not in parameters]
    with located(model):
        rest = {key: value for key, value in own.items() if key not in apart}
        listed = _from_file(Needs(in_file, optional, needs.spread), folder / str(own["file"]), rest, table)
    return replace(listed, others=others)


def prior_of(model: str, needs: Needs, table: Mapping[str, Any], own: Mapping[str, Any], joint: Any) -> Prior:
    """From the `table` of all models' parameters, the model's `own` table, and any `joint` weights."""
    parameters = _parameters(model, needs, table, own)
    if lacking := [name for name in needs.parameters if name not in (*parameters, *needs.optional)]:
        raise InputError(
            f"model {model} takes {lacking[0]!r}, which is not a design axis or one of "
            f"{', '.join(CONTEXT)}. If it is a parameter, give its axis here."
        )
    axes = {name: each.axis for name, each in parameters.items() if each.axis and _is_listed(each)}
    others = tuple(each for each in parameters.values() if not _is_listed(each))
    if joint is None:
        return replace(Prior.independent(axes), others=others)
    listed = own if axes.keys() <= own.keys() else [n for k in table for n in (own if k == model else [k])]
    with located(f"{model}.joint_weights" if "joint_weights" in own else f"model {model}: prior"):
        return replace(joint_prior(joint, axes, listed), others=others)


def _parameters(
    model: str, needs: Needs, table: Mapping[str, Any], own: Mapping[str, Any]
) -> dict[str, Parameter]:
    """Those that the model takes and has a prior for, and then those that they take their settings from."""
    found, wanted = dict[str, Parameter](), list(needs.parameters)
    quantities = {
        name: _as_quantity(declared) for name, declared in needs.declared.items()
    } | needs.parameters
    for name in wanted:
        quantity = quantities.get(name, Quantity())
        if (given := own.get(name, table.get(name, quantity.default))) is not None:
            with located(f"{model}.{name}" if name in own else name):
                found[name] = Parameter.parse(name, given, quantity)
            wanted += [parent for parent in found[name].parents if parent not in wanted]
    for name, parameter in sorted(found.items(), key=lambda item: item[1].level):
        with located(f"{model}.{name}" if name in own else name):
            if lacking := [parent for parent in parameter.parents if parent not in found]:
                raise InputError(f"it takes a setting from {lacking[0]!r}, which has no prior. Give it one.")
            parameter.check(quantities.get(name, Quantity()), found)
            if name == needs.spread and not _is_listed(parameter):
                raise InputError(
                    "its values are the steps of a perceived value. List them, for the whole study."
                )
    return found


def _is_listed(parameter: Parameter) -> bool:
    return parameter.level == STUDY and parameter.axis is not None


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
    table |= {parameter.name: parameter.as_table() for parameter in prior.others}
    return table | ({POSTERIOR: prior.copula.as_table()} if prior.copula else {})


def resolve_model_priors(given: Any, names: Sequence[str]) -> Floats:
    """A list with one weight a model, or a table by name, in which each unlisted model gets 1/n."""
    count = len(names)
    if hasattr(given, "to_numpy"):  # pandas and xarray label their weights, by name or by number.
        series = given.to_series() if hasattr(given, "dims") else given
        given = series.sort_index() if series.index.dtype.kind == "i" else series.to_dict()
    if isinstance(given, Mapping) and given:
        table = match_keys(given, names, "model")
        if len(table) == 1 < count:
            raise InputError("one weight alone says nothing. Give one for each model.")
        shares = parse_weights(list(table.values()), len(table)) * len(table) / count
        listed = dict(zip(table, shares, strict=True))
        given = [listed.get(name, 1 / count) for name in names]
    weights = parse_weights(np.ones(count) if given is None or isinstance(given, Mapping) else given, count)
    if np.count_nonzero(weights) < min(2, count):
        raise InputError("only one model has any weight, so there is nothing to tell apart. Raise another.")
    return weights
