"""A bandit of three arms, each of which pays 1 with its own chance."""

from typing import Any

from infosurf.games.common import PRECISION, Choice, share
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import logit
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.stages import Draw, Stage

ARMS = (1, 2, 3)
Counts = tuple[int | None, tuple[int, ...], tuple[int, ...]]
"""The last arm, and each arm's wins and pulls."""


def chances(arm: int, p1: float, p2: float, p3: float) -> dict[int, float]:
    chance = (p1, p2, p3)[arm - 1]
    return {0: 1 - chance, 1: chance}


def q_learning(memory: Choice, precision: Floats) -> Choice:
    """A logit of each arm's value."""
    return logit(memory, precision)


def move_value(memory: Choice, match: Any, rate: Floats) -> Choice:
    return memory | {match.arm: memory[match.arm] + rate * (match.reward - memory[match.arm])}


def count_pull(memory: Counts, match: Any) -> Counts:
    wins, pulls = list(memory[1]), list(memory[2])
    wins[match.arm - 1] += match.reward
    pulls[match.arm - 1] += 1
    return match.arm, tuple(wins), tuple(pulls)


def sticky_greedy(memory: Counts, epsilon: Floats, stickiness: Floats) -> Choice:
    """Valentin and others (eLife 2024): consider all arms or only the best, and lean to the last."""
    last, wins, pulls = memory
    rates = {arm: (1 + won) / (1 + pulled) for arm, won, pulled in zip(ARMS, wins, pulls, strict=True)}
    best = tuple(arm for arm in ARMS if rates[arm] == max(rates.values()))

    def among(arms: tuple[int, ...], arm: int) -> Any:
        evenly = 1 / len(arms) if arm in arms else 0
        if last not in arms:
            return evenly
        return (1 - stickiness) * evenly + (stickiness if arm == last else 0)

    return {arm: epsilon * among(ARMS, arm) + (1 - epsilon) * among(best, arm) for arm in ARMS}


def win_stay(memory: Any, stay: Floats, shift: Floats) -> Choice:
    """Stays with the chance `stay` after a win, and leaves with the chance `shift` after a loss."""
    if memory is None:
        return dict.fromkeys(ARMS, 1 / 3)
    stays, leaves = (stay, 1 - stay) if memory.reward else (1 - shift, shift)
    return {arm: stays if arm == memory.arm else leaves / 2 for arm in ARMS}


bandit = Game(
    name="bandit",
    players=1,
    stages=[Stage("arm", ARMS), Draw("reward", chances)],
    payoffs=lambda reward: reward,
    design={f"p{arm}": Quantity(0, 1, label=f"chance that arm {arm} pays") for arm in ARMS},
    parameters={
        "rate": share("learning rate"),
        "precision": PRECISION,
        "epsilon": share("chance of exploring"),
        "stickiness": share("stickiness"),
        "stay": share("chance of staying after a win"),
        "shift": share("chance of shifting after a loss"),
    },
    models=[
        Model(q_learning, start=dict.fromkeys(ARMS, 0.5), remember=move_value),
        Model(sticky_greedy, start=(None, (0, 0, 0), (0, 0, 0)), remember=count_pull),
        Model(win_stay, start=None, remember=lambda match: match),
    ],
)
