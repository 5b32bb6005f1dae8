"""The four-node centipede game of McKelvey and Palfrey (Econometrica 1992)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from infosurf.games.common import NOISE, PRECISION, Choice, slip
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import logit, step
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Stage

ACTIONS = ("take", "pass")
NODES = range(4)
Rule = Callable[[int, Any, Any], Choice]
"""A mover's play, from the node and its own expected payoffs for taking and for passing."""


def split(node: int, growth: float, share: float) -> tuple[float, float]:
    """Both roles' payoffs if the game ends at a node. Node 4 follows four passes."""
    pot = 0.5 * growth**node
    return (pot * share, pot * (1 - share)) if node % 2 == 0 else (pot * (1 - share), pot * share)


def payoffs(
    node0: str, node1: str, node2: str, node3: str, growth: float, share: float
) -> tuple[float, float]:
    return split([node0, node1, node2, node3, "take"].index("take"), growth, share)


def backward(rule: Rule, growth: float, share: float) -> list[Choice]:
    """The play at each node, by backward induction."""
    ahead: tuple[Any, ...] = split(4, growth, share)
    plan: list[Choice] = []
    for node in reversed(NODES):
        now = split(node, growth, share)
        play = rule(node, now[node % 2], ahead[node % 2])
        ahead = tuple(
            play["take"] * own + play["pass"] * later for own, later in zip(now, ahead, strict=True)
        )
        plan.insert(0, play)
    return plan


def agent_qre(situation: int, growth: float, share: float, precision: Floats) -> Choice:
    """At each node, a logit of the mover's expected payoffs, given that later movers do the same."""
    plan = backward(lambda _, take, wait: logit({"take": take, "pass": wait}, precision), growth, share)
    return plan[situation]


def best_reply(node: int, others: list[float], growth: float, share: float) -> float:
    """The chance of taking at a node, if the other role takes with the chances `others`."""

    def rule(at: int, take: float, wait: float) -> Choice:
        chance = step(take, wait) if at % 2 == node % 2 else others[at]
        return {"take": chance, "pass": 1 - chance}

    return float(backward(rule, growth, share)[node]["take"])


def level_k(situation: int, growth: float, share: float, level: Floats, noise: Floats) -> Choice:
    """Level 0 tosses a coin, and each other level plays best against the one below."""
    plans = [[0.5] * len(NODES)]
    while len(plans) <= np.max(level):
        plans.append([best_reply(node, plans[-1], growth, share) for node in NODES])
    return slip(ACTIONS, np.array(plans)[np.asarray(level, int), situation], noise)


centipede = Game(
    name="centipede",
    roles=["first", "second"],
    stages=[
        Stage("node0", ACTIONS, by="first", sees=lambda: 0),
        Stage("node1", ACTIONS, by="second", sees=lambda: 1, when=lambda node0: node0 == "pass"),
        Stage("node2", ACTIONS, by="first", sees=lambda: 2, when=lambda node1: node1 == "pass"),
        Stage("node3", ACTIONS, by="second", sees=lambda: 3, when=lambda node2: node2 == "pass"),
    ],
    payoffs=payoffs,
    design={
        "growth": Quantity(low=0, open=True, label="growth of the pot"),
        "share": Quantity(0, 1, label="the taker's share"),
    },
    parameters={
        "precision": PRECISION,
        "noise": NOISE,
        "level": Quantity(0, 100, whole=True, default=[0, 1, 2, 3], label="level of reasoning"),
    },
    models=[Model(agent_qre), Model(level_k)],
)
