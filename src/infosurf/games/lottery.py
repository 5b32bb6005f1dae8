"""One choice between a lottery and a sure amount."""

import numpy as np

from infosurf.games.common import Choice
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import logit
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Stage


def payoffs(action: str, prize: float, chance: float, sure: float) -> float:
    """The lottery is played out only after the session, so it counts at its expected value."""
    return chance * prize if action == "risky" else sure


def expected_utility(
    prize: float, chance: float, sure: float, curvature: Floats, precision: Floats
) -> Choice:
    """Utility is a power of the amount, scaled so that the prize's is 1."""
    return logit({"risky": chance, "safe": (sure / prize) ** curvature}, precision)


def prospect_theory(
    prize: float, chance: float, sure: float, curvature: Floats, weighting: Floats, precision: Floats
) -> Choice:
    """The same, with the chance weighted as by Prelec (Econometrica 1998)."""
    return expected_utility(prize, np.exp(-((-np.log(chance)) ** weighting)), sure, curvature, precision)


lottery = Game(
    name="lottery",
    players=1,
    stages=[Stage("action", ["risky", "safe"])],
    payoffs=payoffs,
    learns=["action"],
    design={
        "prize": Quantity(low=0, open=True, label="prize", unit="points"),
        "chance": Quantity(0, 1, label="chance of the prize"),
        "sure": Quantity(low=0, label="sure amount", unit="points"),
    },
    parameters={
        "curvature": Quantity(low=0, default=[0.4, 0.6, 0.8, 1], label="curvature of utility"),
        "weighting": Quantity(low=0, default=[0.4, 0.6, 0.8], label="probability weighting"),
        "precision": Quantity(low=0, default=[5, 10, 20], label="precision"),
    },
    models=[Model(expected_utility), Model(prospect_theory)],
)
