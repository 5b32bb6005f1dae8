"""A symmetric game of three actions, with experience-weighted attraction (Camerer and Ho 1999)."""

from functools import partial, wraps
from typing import Any, NamedTuple

from infosurf.games.common import PRECISION, Choice, share
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import logit
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Stage

ACTIONS = (1, 2, 3)
Memory = tuple[Any, list[Any]]
"""The experience, and each action's attraction."""


class Feedback(NamedTuple):
    """`would_pay` is what each own action would have paid against the partner's."""

    action: int
    partner_action: int
    would_pay: tuple[float, float, float]

    @property
    def payoff(self) -> float:
        return self.would_pay[self.action - 1]


def learns(
    action: int,
    partner_action: int,
    u11: float,
    u12: float,
    u13: float,
    u21: float,
    u22: float,
    u23: float,
    u31: float,
    u32: float,
    u33: float,
) -> Feedback:
    against = {1: (u11, u21, u31), 2: (u12, u22, u32), 3: (u13, u23, u33)}
    return Feedback(action, partner_action, against[partner_action])


@wraps(learns)
def payoffs(**arguments: Any) -> float:
    return learns(**arguments).payoff


def choose(memory: Memory, precision: Floats) -> Choice:
    return logit(dict(zip(ACTIONS, memory[1], strict=True)), precision)


def update(memory: Memory, match: Feedback, imagination: Any, cumulation: Any, decay: Floats) -> Memory:
    """Attractions fade, and then gain what each action paid, or by `imagination` what it would have paid."""
    kept, experience = decay * memory[0], decay * (1 - cumulation) * memory[0] + 1
    weights = [1 if action == match.action else imagination for action in ACTIONS]
    gains = [weight * payoff for weight, payoff in zip(weights, match.would_pay, strict=True)]
    return experience, [(kept * old + gain) / experience for old, gain in zip(memory[1], gains, strict=True)]


def ewa(name: str, **fixed: Any) -> Model:
    return Model(choose, remember=partial(update, **fixed), start=(1, [0, 0, 0]), name=name)


matrix = Game(
    name="matrix",
    players=2,
    stages=[Stage("action", ACTIONS)],
    payoffs=payoffs,
    learns=learns,
    matching="random",
    design={
        f"u{own}{other}": Quantity(label=f"payoff of {own} against {other}", unit="points")
        for own in ACTIONS
        for other in ACTIONS
    },
    parameters={
        "imagination": share("weight of forgone payoffs", [0.25, 0.5, 0.75]),
        "cumulation": share("cumulation", [0, 0.5, 1]),
        "decay": share("share of the past that is kept", [0.5, 0.7, 0.9]),
        "precision": PRECISION,
    },
    models=[
        ewa("ewa"),
        ewa("reinforcement", imagination=0, cumulation=1),
        ewa("belief", imagination=1, cumulation=0),
    ],
)
