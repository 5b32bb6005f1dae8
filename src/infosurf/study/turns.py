"""The moves of a match at one design, in a fixed order, and which of them each argument stands for."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from infosurf.errors import InputError
from infosurf.study.axes import Design, Ints
from infosurf.study.game import Game
from infosurf.study.script import PREFIXES
from infosurf.study.stages import Draw, Step, is_directed, is_single, roles_in

MAX_SEATS = 1_000
MAX_MOVES = 10_000
NOBODY = -1


@dataclass(frozen=True, eq=False)
class Askers:
    """Those for whom a function is called: `seats` of one role, each perhaps with a target.

    Nature's draw for the group has no role, and the seat NOBODY.
    """

    role: str | None
    seats: Ints
    targets: Ints


class Turn(NamedTuple):
    """One role's `moves` in step number `step`: one for each asker."""

    step: int
    moves: slice
    askers: Askers
    is_nature: bool


class Argument(NamedTuple):
    """`moves` has shape (values, askers). Its `kind` is "value", "tuple" or "total"."""

    name: str
    kind: str
    moves: Ints


class Turns:
    """Moves are numbered by step, then seat, then target. `step`, `seat` and `target` give each move's."""

    def __init__(self, game: Game, counts: tuple[int, ...]) -> None:
        self.game, self.counts = game, counts
        self.arguments = cache(self._arguments)
        self.seats = sum(self.counts)
        if self.seats > MAX_SEATS:
            raise InputError(f"groups of {self.seats:,} players are past the limit of {MAX_SEATS:,}.")
        by_role = np.split(np.arange(self.seats), np.cumsum(self.counts)[:-1])
        self.roles = [
            Askers(role.name, seats, np.full(len(seats), NOBODY))
            for role, seats in zip(game.cast, by_role, strict=True)
        ]
        self.all: list[Turn] = []
        self.moves = 0
        for number, step in enumerate(game.steps):
            for askers in self._askers(step):
                moves = slice(self.moves, self.moves + len(askers.seats))
                self.all.append(Turn(number, moves, askers, isinstance(step, Draw)))
                self.moves = moves.stop
                if self.moves > MAX_MOVES:
                    raise InputError(f"a match has over {MAX_MOVES:,} moves, which is past the limit.")
        self.step = np.concatenate([np.full(len(turn.askers.seats), turn.step) for turn in self.all])
        self.seat = np.concatenate([turn.askers.seats for turn in self.all])
        self.target = np.concatenate([turn.askers.targets for turn in self.all])
        self.is_choice = np.array([not isinstance(step, Draw) for step in game.steps])[self.step]
        """Whether each move is a player's, and not nature's."""

    @cached_property
    def listed(self) -> list[tuple[int, int, int]]:
        """Each move's step, seat and target."""
        return list(zip(self.step.tolist(), self.seat.tolist(), self.target.tolist(), strict=True))

    @cached_property
    def choices(self) -> list[int]:
        """The moves that are players'."""
        return np.flatnonzero(self.is_choice).tolist()

    @cached_property
    def idle(self) -> list[int]:
        """The seats that never choose."""
        return np.setdiff1d(np.arange(self.seats), self.seat[self.is_choice]).tolist()

    def _arguments(self, names: tuple[str, ...], askers: Askers) -> list[Argument]:
        """Those of `names` that stand for moves."""
        steps = list(enumerate(self.game.steps))
        meanings = {prefix + step.name: (prefix, at) for prefix in PREFIXES[::-1] for at, step in steps}
        names = tuple(name for name in names if name in meanings and name not in self.game.design)
        return [Argument(name, *self._moves_of(name, *meanings[name], askers)) for name in names]

    def _moves_of(self, name: str, prefix: str, number: int, askers: Askers) -> tuple[str, Ints]:
        step, moves = self.game.steps[number], np.flatnonzero(self.step == number)
        if prefix == "total_":
            return "total", moves[:, None]
        seat, target, asker = self.seat[moves], self.target[moves], askers.seats[:, None]
        aimed = askers.targets[0] != NOBODY
        received = (asker == NOBODY) | ((seat != asker) & ((target == asker) | (target == NOBODY)))
        if prefix == "others_":
            kind, chosen = "tuple", received
        elif prefix == "partner_":
            kind, chosen = "value", received & (seat == askers.targets[:, None]) if aimed else received
        elif askers.role not in roles_in(step, self.game.cast):
            single = is_single(step, self.game.cast) and not (is_directed(step) and askers.role is None)
            kind, chosen = "value" if single else "tuple", received
        elif is_directed(step) and aimed:
            kind, chosen = "value", (seat == asker) & (target == askers.targets[:, None])
        else:
            kind, chosen = "tuple" if is_directed(step) else "value", seat == asker
        if kind == "value" and (chosen.sum(axis=1) != 1).any():
            raise InputError(
                f"{name} must stand for one other player's move, but {askers.role or 'nature'} has "
                f"{chosen.sum(axis=1).min()} of those. Use others_{step.name}, which is a tuple."
            )
        return kind, moves[np.nonzero(chosen)[1]].reshape(len(askers.seats), -1).T

    def _askers(self, step: Step) -> list[Askers]:
        acting = [askers for askers in self.roles if askers.role in roles_in(step, self.game.cast)]
        if not acting:
            return [Askers(None, np.array([NOBODY]), np.array([NOBODY]))]
        if not is_directed(step):
            return acting
        if self.seats == 1:
            raise InputError(f"stage {step.name} is towards each other player, but a group has only one.")
        pairs = [np.nonzero(own.seats[:, None] != np.arange(self.seats)) for own in acting]
        return [
            Askers(own.role, own.seats[at], other) for own, (at, other) in zip(acting, pairs, strict=True)
        ]


def turns_at(game: Game, design: Design) -> Turns:
    return _shared_turns(game, tuple(_count(role.players, design) for role in game.cast))


_shared_turns = lru_cache(maxsize=16)(Turns)


def _count(players: int | str, design: Design) -> int:
    count = design[players] if isinstance(players, str) else players
    if count % 1 or count < 1:
        raise InputError(f"{players} = {count:g} players cannot fill a group. Use a whole number from 1.")
    return int(count)
