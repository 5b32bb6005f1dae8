"""What stays fixed through an adaptive experiment, checked once."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from pydantic import Field

from infosurf.adaptive.hypotheses import Function
from infosurf.errors import InputError, located
from infosurf.job.settings.base import Settings
from infosurf.study.axes import Floats, describe
from infosurf.study.functions import NamedCall
from infosurf.study.space import Space

STRATEGIES = ("information_per_cost", "information", "expected_ratio", "random")


class Stop(Settings):
    """The experiment is finished as soon as any of these is reached."""

    trials: int | None = Field(default=None, ge=1)
    budget: float | None = Field(default=None, gt=0)
    entropy: float | None = Field(default=None, ge=0)
    """In nats."""
    entropy_share: float | None = Field(default=None, gt=0, le=1)
    """Of the prior's entropy."""


class Options(Settings):
    learn: Literal["parameters", "model"]
    strategy: Literal["information_per_cost", "information", "expected_ratio", "random"]
    repeats: bool
    seed: int = Field(ge=0)


def allowed_designs(designs: Space, allowed: Function | None) -> np.ndarray:
    """Whether each design is allowed."""
    with located("allowed"):
        return designs.evaluate(allowed or (lambda: True)) != 0


def costs_of(designs: Space, cost: Any, responses: tuple[Hashable, ...], allowed: np.ndarray) -> Floats:
    """Shape (responses, designs), from a number or a function of design axes and `response`.

    A design that is not `allowed` need have no cost, and then gets NaN.
    """
    function = cost if callable(cost) else lambda: 1.0 if cost is None else cost
    if "response" in designs.axes and "response" in NamedCall(function).names:
        raise InputError("cost: its `response` could be the design axis of that name. Rename the axis.")
    with np.errstate(all="ignore"), located("cost"):
        costs = np.array([designs.evaluate(function, response=response) for response in responses])
    sound = (costs > 0) & np.isfinite(costs)
    if len(wrong := np.argwhere(~sound & allowed)):
        response, design = wrong[0]
        raise InputError(
            f"cost: it is {costs[response, design]:g} at {describe(designs[design])} for response "
            f"{responses[response]!r}. Every cost must be a number above 0; add a fee for each trial."
        )
    return np.where(sound, costs, np.nan)
