"""The repeated prisoner's dilemma of Dal Bó and Fréchette (American Economic Review 2011)."""

from collections.abc import Callable
from typing import Any

from infosurf.games.common import NOISE, Choice, slip
from infosurf.study.axes import Floats, Quantity
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Stage

ACTIONS = ("cooperate", "defect")


def payoffs(action: str, partner_action: str, reward: float) -> float:
    if action == "cooperate":
        return reward if partner_action == "cooperate" else 12
    return 50 if partner_action == "cooperate" else 25


def always_defect(noise: Floats) -> Choice:
    return slip(ACTIONS, 0, noise)


def always_cooperate(noise: Floats) -> Choice:
    return slip(ACTIONS, 1, noise)


def cooperate_when_calm(memory: int, noise: Floats) -> Choice:
    """`memory` is 0 while the player means to cooperate."""
    return slip(ACTIONS, 1 if memory == 0 else 0, noise)


def strategy(name: str, remember: Callable[..., int]) -> Model:
    return Model(cooperate_when_calm, start=0, remember=remember, name=name)


def either_defected(match: Any) -> bool:
    return "defect" in (match.action, match.partner_action)


def rounds_of_punishment(memory: int, match: Any) -> int:
    if memory:
        return memory - 1
    return 2 if either_defected(match) else 0


dilemma = Game(
    name="dilemma",
    players=2,
    stages=[Stage("action", ACTIONS)],
    payoffs=payoffs,
    design={
        "reward": Quantity(label="reward for mutual cooperation", unit="points"),
        "continuation": Quantity(0, 1, default=1, label="chance of another round"),
    },
    parameters={"noise": NOISE},
    models=[
        Model(always_defect),
        Model(always_cooperate),
        strategy("grim", lambda memory, match: int(memory or either_defected(match))),
        strategy("tit_for_tat", lambda match: int(match.partner_action == "defect")),
        strategy("pavlov", lambda match: int(match.action != match.partner_action)),
        strategy("punish_twice", rounds_of_punishment),
    ],
)
