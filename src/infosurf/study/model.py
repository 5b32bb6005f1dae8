"""A model of behaviour: what a player remembers, and how likely each action then is."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

from infosurf.errors import InputError
from infosurf.study.functions import NamedCall

CONTEXT = ("role", "situation", "round", "memory", "pairs", "rounds")
ON_REQUEST = ("stage", "actions", "groups", "supergames", "continuation")
"""A function gets these unless it has a default, a parameter or a design axis of the same name."""


def whole_history(memory: tuple[Hashable, ...], match: Hashable) -> tuple[Hashable, ...]:
    """The default memory: the player's own earlier matches, oldest first."""
    return (*memory, match)


class Model:
    """A model is a plain function, with an optional memory.

    Args:
        choose: Returns a dict from action to probability. One action may be left out, and takes the
            rest. It receives the arguments that it names: `role`, `stage`, `situation`, `actions`, `round`
            (from 1), `memory`, any design axis (a number), and its parameters (arrays that broadcast
            against each other).
        remember: Returns the next memory after a match, which must be hashable. It may name `memory`,
            `match`, `role` and any design axis. The fewer memories there are, the faster everything runs.
        start: The memory as a supergame begins.
        parameters: A default axis, or a `Quantity`, for each parameter.
        name: What jobs and results call the model. By default the name of `choose`.

    >>> def copycat(memory, noise):
    ...     return {"defect": 1 - noise if memory == "defect" else noise}
    >>> Model(copycat, remember=lambda match: match.partner_action, parameters={"noise": [0.1, 0.2]})
    Model('copycat')
    """

    def __init__(
        self,
        choose: Callable[..., Mapping[Any, Any]],
        *,
        remember: Callable[..., Hashable] = whole_history,
        start: Hashable = (),
        parameters: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(start, Hashable):
            raise InputError(f"the first memory, {start!r}, must be hashable. Use a tuple.")
        self.choose = NamedCall(choose)
        self.remember = NamedCall(remember)
        self.start = start
        self.parameters = dict(parameters or {})
        self.name = name or str(getattr(choose, "__name__", "model"))

    @property
    def has_memory(self) -> bool:
        return "memory" in self.choose.names

    def offered(self, values: Mapping[str, Any], axes: Collection[str]) -> dict[str, Any]:
        """`values`, without those `ON_REQUEST` that are neither required nor among the design's `axes`."""
        wanted = [*axes, *self.choose.required, *self.remember.required]
        return {name: value for name, value in values.items() if name not in ON_REQUEST or name in wanted}

    def __repr__(self) -> str:
        return f"Model({self.name!r})"
