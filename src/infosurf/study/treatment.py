"""A game as it is run at one design."""

from functools import cached_property
from typing import Any

from infosurf.errors import InputError, located
from infosurf.study.axes import Design, describe
from infosurf.study.game import Game
from infosurf.study.protocol import SIZES, Protocol
from infosurf.study.rules import Rules
from infosurf.study.schedule import Schedule

MAX_SESSION_MOVES = 10_000_000


class Treatment:
    """`rules` are those of one match, and `schedule` is the course of a session.

    `given` is the design as users' functions get it: with whole numbers as ints, names, and every size.
    """

    def __init__(self, game: Game, protocol: Protocol, design: Design) -> None:
        self.game, self.protocol = game, protocol
        quantities = SIZES | game.quantities
        self.design = {name: int(v) if quantities[name].whole else v for name, v in design.items()}
        groups = self.design[protocol.count]
        self.given: dict[str, Any] = {
            "continuation": 1.0,
            "supergames": 1,
            "groups": groups,
            "pairs": groups,
        } | self.design
        named = {name: own[int(design[name])] for name, own in protocol.names}
        self.given |= named
        self.rules = Rules(game, self.given, f"game {game.name} at {describe({**design, **named})}")

    @cached_property
    def schedule(self) -> Schedule:
        groups, rounds, supergames = (
            int(self.given[k]) for k in (self.protocol.count, "rounds", "supergames")
        )
        continuation = self.given["continuation"] if self.protocol.stopping else 1.0
        with located(self.rules.place):
            schedule = Schedule(
                self.protocol, self.rules.turns.counts, groups, rounds, supergames, continuation
            )
            if (moves := schedule.matches * self.rules.turns.moves) > MAX_SESSION_MOVES:
                raise InputError(f"a session of {moves:,} moves is past the limit of {MAX_SESSION_MOVES:,}.")
        return schedule
