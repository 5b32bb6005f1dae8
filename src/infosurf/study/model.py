"""A model of behaviour: what a player remembers, and how likely each action then is."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any

from infosurf.errors import InputError
from infosurf.study.functions import NamedCall
from infosurf.study.skeleton import split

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
        remember: Returns the next memory after a match. It may name `memory`, `match`, `role`, any design
            axis, and parameters. Without parameters the memory must be hashable, and the fewer there are,
            the faster everything runs. With them it is tuples, lists or dicts of arrays and plain values.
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
        remember: Callable[..., Any] = whole_history,
        start: Any = (),
        parameters: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if split(start, point_axes=64)[1]:
            raise InputError(
                f"the first memory, {start!r}, holds an array. Use a tuple or a dict of numbers."
            )
        self.choose = NamedCall(choose)
        self.remember = NamedCall(remember)
        self.start = start
        self.parameters = dict(parameters or {})
        self.name = name or str(getattr(choose, "__name__", "model"))

    @property
    def has_memory(self) -> bool:
        return "memory" in self.choose.names

    @property
    def names(self) -> list[str]:
        """The arguments that may be parameters: those of `choose`, then any others of `remember`."""
        learnt = [name for name in self.remember.names if name != "match"] if self.has_memory else []
        return list(dict.fromkeys([*self.choose.names, *learnt]))

    @property
    def required(self) -> set[str]:
        """The arguments that have no default."""
        return {*self.choose.required, *self.remember.required}

    def offered(self, values: Mapping[str, Any], axes: Collection[str]) -> dict[str, Any]:
        """`values`, without those `ON_REQUEST` that are neither required nor among the design's `axes`."""
        wanted = [*axes, *self.required]
        return {name: value for name, value in values.items() if name not in ON_REQUEST or name in wanted}

    def __repr__(self) -> str:
        return f"Model({self.name!r})"
