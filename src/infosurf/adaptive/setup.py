"""What stays fixed through an adaptive experiment, checked once."""

from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from infosurf.adaptive.hypotheses import Function
from infosurf.errors import InputError, located, match_keys
from infosurf.files.tabular import fold
from infosurf.job.designs import checked_design, rows_in, with_names
from infosurf.job.settings.base import Settings
from infosurf.study.axes import Floats, Quantity, describe
from infosurf.study.functions import NamedCall
from infosurf.study.space import Space

STRATEGIES = ("information_per_cost", "information", "expected_ratio", "random")


class Options(Settings):
    learn: Literal["parameters", "model"]
    strategy: Literal["information_per_cost", "information", "expected_ratio", "random"]
    repeats: bool
    seed: int = Field(ge=0)


def space_of(given: Any, arguments: Collection[str]) -> Space:
    """From axes or rows. A table's header is known, and its columns are spelt, by the models' `arguments`."""
    spellings = {fold(name): name for name in arguments}
    columns = [*map(fold, map(str, getattr(given, "columns", ())))]
    rows = rows_in(given, [*spellings, *columns], Path())
    if rows is None:
        axes = given.items() if isinstance(given, Mapping) else ()
        space = Space.parse(given, {name: with_names(Quantity(), [own]) for name, own in axes})
        space.check_listed("an adaptive experiment")
        return space
    names = [name if name in arguments else spellings.get(fold(name), name) for name in rows[0]]
    designs = []
    for number, row in enumerate(rows, 1):
        with located(f"design {number}"):
            designs.append(match_keys(row, names, "design axis"))
    quantities = {
        name: with_names(Quantity(), (own[name] for own in designs if name in own)) for name in names
    }
    for number, own in enumerate(designs, 1):
        with located(f"design {number}"):
            own |= checked_design(own, quantities)
    return Space.of_rows([{name: own[name] for name in names} for own in designs], quantities)


def allowed_designs(designs: Space, allowed: Function | None) -> np.ndarray:
    """Whether each design is allowed."""
    with located("allowed"):
        return designs.evaluate(allowed or (lambda: True)) != 0


def costs_of(
    designs: Space, points: Floats, cost: Any, responses: tuple[Hashable, ...], needed: np.ndarray | bool
) -> Floats:
    """Shape (responses, points), from a number or a function of design axes and `response`.

    A point that is not `needed` may have no cost, and then gets NaN.
    """
    function = cost if callable(cost) else lambda: 1.0 if cost is None else cost
    if "response" in designs.axes and "response" in NamedCall(function).names:
        raise InputError("cost: its `response` could be the design axis of that name. Rename the axis.")
    with np.errstate(all="ignore"), located("cost"):
        costs = np.array([designs.evaluate(function, points, response=response) for response in responses])
    sound = (costs > 0) & np.isfinite(costs)
    if len(wrong := np.argwhere(~sound & needed)):
        response, at = wrong[0]
        design = describe(designs.shown(designs.design(points[at])))
        raise InputError(
            f"cost: it is {costs[response, at]:g} at {design} for response {responses[response]!r}. "
            "Every cost must be a number above 0; add a fee for each trial."
        )
    return np.where(sound, costs, np.nan)
