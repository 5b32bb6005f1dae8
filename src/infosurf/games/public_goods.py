"""The linear public goods game: every point given pays each member `mpcr`."""

from typing import NamedTuple

from infosurf.games.common import PRECISION, Choice
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import logit
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Stage


class Feedback(NamedTuple):
    contribution: int
    others_mean: float
    payoff: float


def payoffs(contribution: int, total_contribution: int, endowment: int, mpcr: float) -> float:
    return endowment - contribution + mpcr * total_contribution


def learns(contribution: int, total_contribution: int, group_size: int, payoff: float) -> Feedback:
    return Feedback(contribution, (total_contribution - contribution) / (group_size - 1), payoff)


def selfish(actions: tuple[int, ...], endowment: int, mpcr: float, precision: Floats) -> Choice:
    """Weighs its own payoff alone."""
    return logit({given: (mpcr - 1) * given / endowment for given in actions}, precision)


def altruist(
    actions: tuple[int, ...],
    group_size: int,
    endowment: int,
    mpcr: float,
    precision: Floats,
    altruism: Floats,
) -> Choice:
    """Also weighs what its gift earns the others."""
    gain = (mpcr - 1 + altruism * (group_size - 1) * mpcr) / endowment
    return logit({given: gain * given for given in actions}, precision)


def conditional(actions: tuple[int, ...], memory: float | None, endowment: int, precision: Floats) -> Choice:
    """Aims at the others' last mean, and at first at half the endowment."""
    aim = endowment / 2 if memory is None else memory
    return logit({given: -abs(given - aim) / endowment for given in actions}, precision)


public_goods = Game(
    name="public_goods",
    players="group_size",
    stages=[Stage("contribution", lambda endowment: range(endowment + 1))],
    payoffs=payoffs,
    learns=learns,
    design={
        "group_size": Quantity(low=2, whole=True, label="players in a group"),
        "endowment": Quantity(low=1, whole=True, label="endowment", unit="points"),
        "mpcr": Quantity(low=0, label="marginal per-capita return"),
    },
    parameters={"precision": PRECISION, "altruism": Quantity(default=[0.25, 0.5, 1], label="altruism")},
    models=[
        Model(selfish),
        Model(altruist),
        Model(conditional, start=None, remember=lambda match: match.others_mean),
    ],
)
