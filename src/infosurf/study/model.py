"""A model of behaviour: what a player remembers, and how likely each action then is."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from infosurf.errors import InputError
from infosurf.study.functions import NamedCall
from infosurf.study.game import Match


def whole_history(memory: tuple[Match, ...], match: Match) -> tuple[Match, ...]:
    """The default memory: the player's own earlier matches, oldest first."""
    return (*memory, match)


class Model:
    """A model is a plain function, with an optional memory.

    `choose` receives the arguments that it names: `role`, `situation`, `round` (from 1), `memory`,
    any design axis (a number), and its parameters (arrays that broadcast against each other). It
    returns a dict from action to probability; one action may be left out, and takes the rest.

    `memory` begins as `start`. After each match `remember` returns the next one; it may name
    `memory`, `match`, `role` and any design axis. Memories must be hashable. The fewer there are, the
    more datasets the exact method can lump together.

    `parameters` maps a parameter to its default axis or to a `Quantity`.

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

    def __repr__(self) -> str:
        return f"Model({self.name!r})"
