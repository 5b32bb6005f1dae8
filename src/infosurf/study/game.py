"""A repeated two-role game, as data."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from infosurf.errors import InputError, ModelError, located, match_name
from infosurf.study.axes import Design, Floats, Quantity, describe
from infosurf.study.functions import NamedCall
from infosurf.study.prior import Perception

Ints = NDArray[np.int64]

NO_CHOICE = -1
SIZES = {
    "pairs": Quantity(1, 1000, whole=True, label="pairs of players"),
    "rounds": Quantity(1, 1000, whole=True, label="rounds"),
}
RESERVED = ("role", "situation", "round", "memory", "match", "world", *SIZES)


@dataclass(frozen=True)
class Role:
    """One side of a match.

    `sees` returns the role's situation: any hashable label for what it knows when it moves. It may
    name `world` and, for the second role, the first role (whose action it then receives). Without it
    the role sees nothing, and its situation is None. `moves`, for the second role, takes the same
    arguments and says whether the role has a choice at all.
    """

    name: str
    actions: Sequence[str]
    sees: Callable[..., Hashable] | None = None
    moves: Callable[..., bool] | None = None


class Match(NamedTuple):
    """A finished match as one player knows it. An action is None where there was no choice."""

    world: str
    situation: Hashable
    action: str | None
    partner_action: str | None
    payoff: float
    partner_payoff: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Every way in which one match can go, numbered by world, then first action, then second.

    `world[o]`, `action[role, o]` and `situation[role, o]` are positions in the game's lists and in
    `situations[role]`; the last two are NO_CHOICE where the role does not move.
    `number[world, first action, second action]` is the inverse; without a second move, every second
    action gives the same outcome.
    """

    world: Ints
    action: Ints
    situation: Ints
    situations: tuple[tuple[Hashable, ...], ...]
    number: Ints

    def __len__(self) -> int:
        return len(self.world)


@dataclass(frozen=True, eq=False)
class Game:
    """Nature draws a world, the first role moves, then the second; both then learn the whole match.

    Functions receive the arguments that they name. `payoffs` may name `world`, each role (its
    action) and the design axes, and returns one payoff for each role. `worlds` maps each world to its
    probability, a number or a function of design axes. `design` lists the design axes, or maps them
    to a `Quantity`. `parameters` holds default axes for the parameters that the game's models share.
    `matching` is "rotating", "fixed", or for each round a list of the second-role player (counted
    from 0) whom each first-role player meets. `models` are the ones that jobs can give by name.
    """

    name: str
    roles: Sequence[Role]
    payoffs: Callable[..., Sequence[float]]
    design: Mapping[str, Quantity] | Sequence[str] = ()
    worlds: Mapping[str, Any] = field(default_factory=lambda: {"only": 1.0})
    matching: str | Sequence[Sequence[int]] = "rotating"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    perception: Perception | None = None
    models: Sequence[Any] = ()

    def __post_init__(self) -> None:
        with located(f"game {self.name}"):
            if len(self.roles) != 2 or not all(isinstance(role, Role) for role in self.roles):
                raise InputError("`roles` must be two `Role` objects, the first mover first.")
            for role in self.roles:
                labels = [] if isinstance(role.actions, str) else list(role.actions)
                texts = {label.casefold() for label in labels if isinstance(label, str)}
                if not labels or len(texts) < len(labels):
                    raise InputError(f"give role {role.name} a list of distinct names as its actions.")
            if self.roles[0].moves:
                raise InputError("the first role always moves. Give `moves` to the second alone.")
            if not isinstance(self.worlds, Mapping) or {type(world) for world in self.worlds} != {str}:
                raise InputError("`worlds` must map each world's name to its probability.")
            names = [*RESERVED, *self.design, *(role.name for role in self.roles)]
            if taken := [name for name in names if names.count(name) > 1]:
                raise InputError(f"the name {taken[0]!r} has two meanings. Rename the role or design axis.")
            self._payoffs.check(["world", *(role.name for role in self.roles), *self.quantities])
            for chance in self._chances:
                chance.check(self.quantities)
            _check_matching(self.matching)
            if self.perception is not None:
                with located("perception"):
                    _check_perception(self.perception, list(self.design), [*RESERVED, *self.design])

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """Every entry of a design: the game's own axes, then `pairs` and `rounds`."""
        own = self.design if isinstance(self.design, Mapping) else dict.fromkeys(self.design, Quantity())
        return {**own, **SIZES}

    @cached_property
    def outcomes(self) -> Outcomes:
        first, second = self.roles
        situations: tuple[dict[Hashable, int], ...] = ({}, {})

        def situation(side: int, known: dict[str, str]) -> int:
            role = self.roles[side]
            if role.moves and not self._ask(role.moves, known):
                return NO_CHOICE
            label = self._ask(role.sees, known) if role.sees else None
            return situations[side].setdefault(label, len(situations[side]))

        found: list[tuple[int, ...]] = []
        number = np.empty((len(self.worlds), len(first.actions), len(second.actions)), np.int64)
        for w, world in enumerate(self.worlds):
            for a, action in enumerate(first.actions):
                seen = situation(0, {"world": world}), situation(1, {"world": world, first.name: action})
                replies = [NO_CHOICE] if seen[1] == NO_CHOICE else range(len(second.actions))
                number[w, a] = len(found) + np.arange(len(replies))
                found += [(w, a, b, *seen) for b in replies]
        columns = np.array(found).T.copy()
        return Outcomes(columns[0], columns[1:3], columns[3:], tuple(map(tuple, situations)), number)

    @property
    def calls(self) -> list[NamedCall]:
        """The game's functions of a design."""
        return [self._payoffs, *self._chances]

    def allows(self, design: Design) -> bool:
        """Whether each axis lies in its range, and the worlds have probabilities there."""
        if not all(quantity.allows(design[name]) for name, quantity in self.quantities.items()):
            return False
        try:
            self.chances(design)
        except ModelError:
            return False
        return True

    def chances(self, design: Design) -> Floats:
        """The probability of each world."""
        chances = np.array([self._run(chance, design) for chance in self._chances], float)
        if not (chances.min() >= 0 and abs(chances.sum() - 1) < 1e-9):
            raise ModelError(
                f"game {self.name} at {describe(design)}: the worlds have probabilities {chances.tolist()}. "
                "They must be 0 or more and sum to 1."
            )
        return chances

    def matches(self, design: Design) -> tuple[list[Match], list[Match]]:
        """Each outcome as each role experiences it: `matches(design)[role][outcome]`."""
        outcomes, worlds = self.outcomes, list(self.worlds)
        views: tuple[list[Match], list[Match]] = ([], [])
        for o, w in enumerate(outcomes.world):
            moves = {
                role.name: None if action == NO_CHOICE else role.actions[action]
                for role, action in zip(self.roles, outcomes.action[:, o], strict=True)
            }
            paid = self._paid({**design, "world": worlds[w], **moves})
            actions = list(moves.values())
            for side, seen in enumerate(outcomes.situation[:, o]):
                label = None if seen == NO_CHOICE else outcomes.situations[side][seen]
                own, other = actions[side], actions[1 - side]
                views[side].append(Match(worlds[w], label, own, other, paid[side], paid[1 - side]))
        return views

    def partners(self, design: Design) -> Ints:
        """Shape (rounds, pairs): the second-role player whom each first-role player meets."""
        pairs, rounds = int(design["pairs"]), int(design["rounds"])
        if isinstance(self.matching, str):
            shift = np.arange(rounds)[:, None] * (self.matching == "rotating")
            return (np.arange(pairs) + shift) % pairs
        listed = np.array(self.matching, np.int64)
        if listed.shape[1] != pairs or len(listed) < rounds:
            raise InputError(
                f"game {self.name} lists a matching for {listed.shape[1]} pairs and {len(listed)} rounds, "
                f"but the design has {pairs} and {rounds}. Make them agree."
            )
        return listed[:rounds]

    @cached_property
    def _payoffs(self) -> NamedCall:
        return NamedCall(self.payoffs)

    @cached_property
    def _chances(self) -> list[NamedCall]:
        return [NamedCall(p if callable(p) else lambda _fixed=p: _fixed) for p in self.worlds.values()]

    def _paid(self, known: Mapping[str, Any]) -> tuple[float, ...]:
        paid = self._run(self._payoffs, known)
        if not (isinstance(paid, Sequence | np.ndarray) and len(paid) == 2 and all(map(_is_finite, paid))):
            raise ModelError(f"game {self.name}: `payoffs` gave {paid!r} for {known}. Return two numbers.")
        return tuple(map(float, paid))

    def _ask(self, function: Callable[..., Any], known: Mapping[str, str]) -> Any:
        call = NamedCall(function)
        with located(f"game {self.name}"):
            call.check(known)
        return self._run(call, known)

    def _run(self, call: NamedCall, known: Mapping[str, Any]) -> Any:
        try:
            return call(known)
        except Exception as error:
            raise ModelError(f"game {self.name} raised {error!r} for {dict(known)}.") from error


def _is_finite(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and bool(np.isfinite(value))


def _check_perception(perception: Any, axes: Sequence[str], taken: Sequence[str]) -> None:
    if not isinstance(perception, Perception):
        raise InputError('give one such as Perception("p", of="pi", spread="delta").')
    if (meant := match_name(perception.of, [*axes, *SIZES], "design axis")) != perception.of:
        raise InputError(f"spell the design axis {meant!r}.")
    if perception.name == perception.spread or {perception.name, perception.spread} & {*taken}:
        raise InputError("its name and its spread are two parameters. Give each a name of its own.")
    if not perception.low <= perception.high:
        raise InputError("`low` must not be above `high`.")


def _check_matching(matching: str | Sequence[Sequence[int]]) -> None:
    if isinstance(matching, str):
        if (meant := match_name(matching, ["rotating", "fixed"], "matching")) != matching:
            raise InputError(f"spell the matching {meant!r}.")
    elif not len(matching) or any(sorted(row) != list(range(len(matching[0]))) for row in matching):
        raise InputError("each round of a listed matching must hold the numbers 0 to pairs - 1, once each.")
