"""A game: one match of a group, as stages in which players choose and nature draws."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from infosurf.errors import InputError, located, match_name
from infosurf.study.axes import Quantity
from infosurf.study.prior import Perception
from infosurf.study.protocol import SIZES, Matching, Protocol
from infosurf.study.script import Script
from infosurf.study.stages import Draw, Match, Role, Stage, Step, roles_in

MAX_STAGES = 200
RESERVED = ("role", "situation", "round", "memory", "match", "pairs", "rounds")
_ONE_WORLD = {"only": 1.0}


@dataclass(frozen=True, eq=False)
class Game:
    """What happens when one group meets once. Every function receives just the arguments that it names.

    Args:
        name: What results call the game.
        roles: The kinds of player, as names or `Role` objects. Leave them out if all players are alike.
        payoffs: Returns the player's payoff; or, in a game of roles, one for each role.
        design: The design axes: names, or by name a default axis or a `Quantity`.
        worlds: In a game without `stages`: the chances of a draw called `world`, which comes first.
        matching: Who meets whom, unless the job says. By default roles rotate, and like players stay.
        parameters: Default axes, or a `Quantity` each, for parameters that the models share.
        perception: A design axis as players misperceive it, drawn anew for each session.
        models: The models that jobs may give by name alone.
        players: In a game without `roles`: the size of a group, a number or the name of a design axis.
        stages: The `Stage` and `Draw` steps of a match, in order. By default each role moves once.
        learns: What a player is told afterwards, which models get as `match`: a list of argument names,
            or a function. By default it is the whole match.
        swap: Whether players change roles between rounds: "never", "alternate" or "random".

    >>> Game("guess", players=3, stages=[Stage("number", range(101))], payoffs=lambda number: -number).name
    'guess'
    """

    name: str
    roles: Sequence[Role | str] = ()
    payoffs: Callable[..., Any] | None = None
    design: Mapping[str, Any] | Sequence[str] = ()
    worlds: Mapping[str, Any] = field(default_factory=lambda: dict(_ONE_WORLD))
    matching: Matching | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    perception: Perception | None = None
    models: Sequence[Any] = ()
    _: KW_ONLY
    players: int | str | None = None
    stages: Sequence[Step] = ()
    learns: Sequence[str] | Callable[..., Hashable] | None = None
    swap: str = "never"

    def __post_init__(self) -> None:
        with located(f"game {self.name}"):
            self._check_players()
            self._check_steps()
            if not callable(self.payoffs):
                raise InputError("give `payoffs`, a function of the moves and the design.")
            _ = self.script, self.protocol
            if self.perception is not None:
                with located("perception"):
                    self._check_perception(self.perception)

    @cached_property
    def cast(self) -> tuple[Role, ...]:
        """The roles. Players who are all alike have one, called "player"."""
        if not self.roles:
            return (Role("player", players=1 if self.players is None else self.players),)
        return tuple(Role(role) if isinstance(role, str) else role for role in self.roles)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        moves = (
            Stage(r.name, r.actions, r.name, r.sees, r.moves) for r in self.cast if r.actions is not None
        )
        return tuple(self.stages) or (Draw("world", self.worlds), *moves)

    @cached_property
    def quantities(self) -> dict[str, Quantity]:
        """The game's own design axes. Those that count players are whole numbers."""
        if isinstance(self.design, Mapping):
            given = self.design.items()
            return {name: own if isinstance(own, Quantity) else Quantity(default=own) for name, own in given}
        counts = [role.players for role in self.cast]
        return {name: Quantity(1, whole=True) if name in counts else Quantity() for name in self.design}

    @cached_property
    def script(self) -> Script:
        learns = Match if self.learns is None and self.is_two_roles else self.learns
        sizes = [name for name in SIZES if name not in (step.name for step in self.steps)]
        return Script(self.cast, self.steps, self.payoffs, learns, [*self.design, *sizes])

    @cached_property
    def protocol(self) -> Protocol:
        """How the game is run, where a job does not say."""
        usual = "rotating" if len(self.cast) > 1 else "fixed"
        return Protocol.parse(usual if self.matching is None else self.matching, self.swap)

    @property
    def is_two_roles(self) -> bool:
        """Whether a match is a world and then one move, at most, for each of two players."""
        return not self.stages and [role.players for role in self.cast] == [1, 1]

    def _check_players(self) -> None:
        if isinstance(self.roles, str) or not all(isinstance(role, Role | str) for role in self.roles):
            raise InputError("`roles` must be a list of names or `Role` objects, the first mover first.")
        if bool(self.roles) == (self.players is not None):
            raise InputError("give either `players`, the size of a group of like players, or `roles`.")
        for count in (role.players for role in self.cast):
            if isinstance(count, str):
                _check_spelling(count, self.design, "design axis")
            elif type(count) is not int or count < 1:
                raise InputError(f"{count!r} players cannot fill a group. Give a whole number from 1.")

    def _check_steps(self) -> None:
        if not isinstance(self.stages, Sequence) or not all(isinstance(s, Stage | Draw) for s in self.stages):
            raise InputError("`stages` must be a list of `Stage` and `Draw` objects.")
        if self.stages and (self.worlds != _ONE_WORLD or any(r.actions is not None for r in self.cast)):
            raise InputError("with `stages`, give every move and draw as a stage: not in roles or `worlds`.")
        if not isinstance(self.worlds, Mapping) or {type(world) for world in self.worlds} != {str}:
            raise InputError("`worlds` must map each world's name to its probability.")
        if not any(isinstance(step, Stage) for step in self.steps):
            raise InputError("nobody has a move. Give it `stages`, or give a role its actions.")
        if len(self.steps) > MAX_STAGES:
            raise InputError(f"{len(self.steps):,} stages are past the limit of {MAX_STAGES}.")
        roles = [role.name for role in self.cast]
        for step in self.steps:
            with located(f"stage {step.name}"):
                for role in roles_in(step, self.cast):
                    _check_spelling(role, roles, "role")
        own = [step.name for step in self.steps] if self.stages else ["world", *roles]
        names = [*RESERVED, *self.design, *own, *([] if self.is_two_roles else ["payoff"])]
        if taken := [name for among in (names, roles) for name in among if among.count(name) > 1]:
            raise InputError(
                f"the name {taken[0]!r} has two meanings. Rename the role, stage or design axis."
            )

    def _check_perception(self, perception: Any) -> None:
        if not isinstance(perception, Perception):
            raise InputError('give one such as Perception("p", of="pi", spread="delta").')
        _check_spelling(perception.of, [*self.design, *SIZES], "design axis")
        names = {perception.name, perception.spread}
        if len(names) < 2 or names & {*RESERVED, *self.design}:
            raise InputError("its name and its spread are two parameters. Give each a name of its own.")
        if not perception.low <= perception.high:
            raise InputError("`low` must not be above `high`.")


def _check_spelling(name: str, known: Any, kind: str) -> None:
    if (meant := match_name(name, known, kind)) != name:
        raise InputError(f"spell the {kind} {meant!r}.")
