"""The parts that a game is described with. docs/games.md lists what their functions may name."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Actions = Iterable[Hashable] | Callable[..., Iterable[Hashable]]


@dataclass(frozen=True)
class Role:
    """One kind of player in a group.

    Args:
        name: What models and data files call the role.
        actions: With these the role has one stage, named after it, and the roles move in their order.
            Leave them out if the game lists its `stages`, or if the role has no move.
        sees: As for a `Stage`.
        moves: As a `Stage`'s `when`.
        players: How many of a group have this role: a number, or the name of a design axis.
    """

    name: str
    actions: Actions | None = None
    sees: Callable[..., Hashable] | None = None
    moves: Callable[..., bool] | None = None
    players: int | str = 1


@dataclass(frozen=True)
class Stage:
    """A step of a match in which some players choose, all at once.

    Args:
        name: The argument by which later functions get the action, and its column in data files.
        actions: Distinct names or numbers; or a function of design axes and earlier stages that gives them.
        by: The role, or roles, that move. By default everybody does.
        sees: Returns the mover's situation: any hashable label for what it knows of this match.
            Without it the mover sees nothing, and its situation is None.
        when: Returns whether the mover has a choice at all. Without one, its action is None.
        towards_each: Each mover chooses once for every other member of its group, as in punishing.
    """

    name: str
    actions: Actions
    by: str | Sequence[str] | None = None
    sees: Callable[..., Hashable] | None = None
    when: Callable[..., bool] | None = None
    towards_each: bool = False


@dataclass(frozen=True)
class Draw:
    """A step of a match in which nature draws.

    Args:
        name: As for a `Stage`.
        chances: A dict from each result to its probability, a number or a function; or a function
            that returns such a dict. Functions may name design axes and earlier stages.
        each: A role, or roles, whose players each get a draw of their own. By default the group has one.
        when: Returns whether there is a draw at all. Without one, its result is None.
    """

    name: str
    chances: Mapping[Any, Any] | Callable[..., Mapping[Any, float]]
    each: str | Sequence[str] | None = None
    when: Callable[..., bool] | None = None


Step = Stage | Draw


class Match(NamedTuple):
    """A finished match of two roles, as one player knows it. An action is None where there was no choice."""

    world: str
    situation: Hashable
    action: Any
    partner_action: Any
    payoff: float
    partner_payoff: float


def roles_in(step: Step, roles: Sequence[Role]) -> list[str]:
    """The roles whose players each have a move or a draw in a step."""
    named = step.by if isinstance(step, Stage) else step.each
    if named is None:
        return [role.name for role in roles] if isinstance(step, Stage) else []
    return [named] if isinstance(named, str) else list(named)


def is_single(step: Step, roles: Sequence[Role]) -> bool:
    """Whether one player, or nature for the group, acts in a step, at every design."""
    return [role.players for role in roles if role.name in roles_in(step, roles)] in ([], [1])


def is_directed(step: Step) -> bool:
    return isinstance(step, Stage) and step.towards_each
