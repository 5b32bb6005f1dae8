"""How a game is run: how many groups, who meets whom, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from infosurf.errors import InputError, match_name
from infosurf.study.axes import Quantity

Matching = str | Sequence[Sequence[Any]]

SIZES = {
    "continuation": Quantity(0, 1, label="chance of another round"),
    "supergames": Quantity(1, 1000, whole=True, label="supergames"),
    "groups": Quantity(1, 1000, whole=True, label="groups"),
    "pairs": Quantity(1, 1000, whole=True, label="pairs of players"),
    "rounds": Quantity(1, 1000, whole=True, label="rounds"),
}
"""The design axes that any job may have beside its game's. `pairs` is `groups` for two players."""


@dataclass(frozen=True)
class Protocol:
    """What holds at every design. A listed `matching` has shape (rounds, groups, seats).

    `count` is the job's word for its number of groups. Without `stopping`, a design's `continuation` is
    only told to the players, and every round is played. `names` are those of each axis that has any.
    """

    matching: str | tuple[Any, ...]
    swap: str
    count: str = "pairs"
    stopping: bool = True
    names: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def parse(cls, matching: Any, swap: Any, count: str = "pairs", stopping: Any = True) -> "Protocol":
        swap = match_name(swap, ["never", "alternate", "random"], "swap")
        if isinstance(matching, str):
            matching = match_name(matching, ["fixed", "rotating", "random"], "matching")
        else:
            matching = _listed(matching)
        if swap == "random" and matching not in ("fixed", "random"):
            raise InputError('swap = "random" needs the matching "fixed" or "random".')
        if not isinstance(stopping, bool):
            raise InputError(f"stopping is {stopping!r}. Give true or false.")
        return cls(matching, swap, count, stopping)


def _listed(given: Any) -> tuple[Any, ...]:
    """Each round's groups, from those or, for two roles, from each first-role player's partner.

    >>> _listed([[1, 0]])
    (((0, 3), (1, 2)),)
    """
    try:
        listed = np.array(given)
    except ValueError:
        listed = np.zeros(0)
    if listed.ndim == 2 and listed.dtype.kind == "i":
        listed = np.stack(np.broadcast_arrays(np.arange(listed.shape[1]), listed + listed.shape[1]), axis=-1)
    sound = listed.ndim == 3 and listed.size and listed.dtype.kind == "i"
    if not sound or (np.sort(listed.reshape(len(listed), -1)) != np.arange(listed[0].size)).any():
        raise InputError(
            "each round of a listed matching must hold groups of one size, with the players 0, 1, 2 and so "
            "on once each; or, for two players, the partners 0 to pairs - 1 once each."
        )
    return tuple(tuple(map(tuple, groups)) for groups in listed.tolist())
