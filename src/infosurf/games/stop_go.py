"""The Stop-Go game of El-Gamal and Palfrey, with the models of Balietti, Klein and Riedl.

docs/method.md gives the formulas, and the points at which they depart from the paper.
"""

from typing import Any

import numpy as np

from infosurf.games.common import Choice
from infosurf.study.axes import Floats, Quantity
from infosurf.study.choice import TIE, step, tremble
from infosurf.study.game import Game
from infosurf.study.model import Model
from infosurf.study.prior import Perception
from infosurf.study.stages import Match, Role

ACTIONS = {"red": ("go", "stop"), "blue": ("left", "right")}
Counts = tuple[int, int, int, int]
Gains = tuple[float, float, float, float]


def payoffs(world: str, red: str, blue: str, A: float) -> tuple[float, float]:
    if red == "stop":
        return 1, 1
    if world == "a":
        return (0, 2) if blue == "left" else (A, 0)
    return (2, 0) if blue == "left" else (0, A)


def _rate(epsilon: Floats, alpha: Floats, round: int) -> Floats:
    return epsilon * np.exp(-alpha * round)


def _play(role: str, intended: Any, rate: Floats) -> Choice:
    """`intended` is the probability of the role's first action: go, or left."""
    first, second = ACTIONS[role]
    return tremble({first: intended, second: 1 - intended}, rate)


def equilibrium(situation: str | None, A: float, p: Floats, e: Floats) -> Floats:
    """The intended probability of go in world `situation`, or of left, when everyone trembles by e."""
    h = A / (2 + A)
    spread = h + p - 2 * h * p
    high = p > h + TIE
    modest = high & (e <= 2 / A + TIE)
    # At e = 1 nothing is left of the intention, and the mixed strategies would divide by 0.
    steady = e < 1
    mixes_a = modest & steady & (e <= 2 * h * (1 - p) / spread + TIE)
    mixes_b = ~high & steady & (e <= 2 * p * (1 - h) / spread + TIE)
    if situation is None:
        return np.where(mixes_a, ((A - 1) / A - e / 2) / (1 - e), np.where(mixes_b, 0.5, high))
    shift = ((A + 2) * p - A) * (e / (2 * (1 - e)))
    if situation == "a":
        return np.where(mixes_a, _pure_at_ties((A * (1 - p) - shift) / (2 * p)), ~modest)
    return np.where(mixes_b, _pure_at_ties((2 * p + shift) / (A * (1 - p))), high)


def _pure_at_ties(mixed: Floats) -> Floats:
    """Where one case meets the next, a mixed strategy is pure, and rounding must leave no chance over."""
    return np.where(mixed > 1 - TIE, 1.0, np.where(mixed < TIE, 0.0, mixed))


def best_reply(situation: str | None, A: float, left: Any) -> Any:
    """Red's intended probability of go, when it expects left with probability `left`."""
    return step((1 - left) * A, 1) if situation == "a" else step(2 * left, 1)


def guess(A: float, belief: Any) -> Any:
    """Blue's intended probability of left, when it gives world a the probability `belief`."""
    return step(2 * belief, A * (1 - belief))


def bayes_nash(
    role: str, situation: str | None, round: int, A: float, epsilon: Floats, alpha: Floats, p: Floats
) -> Choice:
    """Model 1: the Bayes-Nash equilibrium of the game with trembles."""
    e = _rate(epsilon, alpha, round)
    return _play(role, equilibrium(situation, A, p, e), e)


def no_update(
    role: str, situation: str | None, round: int, A: float, epsilon: Floats, alpha: Floats, p: Floats
) -> Choice:
    """Model 2: Blue learns nothing from Red's going, and Red knows it."""
    e, q = _rate(epsilon, alpha, round), guess(A, p)
    if role == "blue":
        return _play(role, q, e)
    go = best_reply(situation, A, (1 - e) * q + e / 2)
    return _play(role, np.where(q == 0.5, 1.0, go) if situation == "a" else go, e)


def count_moves(role: str, memory: Counts, match: Match) -> Counts:
    """Red counts (lefts, goes) among its goes; Blue counts (goes, matches) in world a, then in b."""
    if role == "red":
        if match.action == "stop":
            return memory
        return memory[0] + (1 if match.partner_action == "left" else 0), memory[1] + 1, 0, 0
    went = 1 if match.partner_action == "go" else 0
    if match.world == "a":
        return memory[0] + went, memory[1] + 1, memory[2], memory[3]
    return memory[0], memory[1], memory[2] + went, memory[3] + 1


def _fictitious(situation: str | None, memory: Counts, A: float, base_rate: Any) -> Any:
    first, second = (0.5 + memory[0]) / (1 + memory[1]), (0.5 + memory[2]) / (1 + memory[3])
    if situation is not None:
        return best_reply(situation, A, first)
    return guess(A, first * base_rate / (first * base_rate + second * (1 - base_rate)))


def fictitious_play(
    role: str, situation: str | None, round: int, memory: Counts, A: float, epsilon: Floats, alpha: Floats
) -> Choice:
    """Model 3: best replies to past frequencies. As published, Blue ignores the worlds' base rate."""
    return _play(role, _fictitious(situation, memory, A, 0.5), _rate(epsilon, alpha, round))


def fictitious_play_bayes(
    role: str,
    situation: str | None,
    round: int,
    memory: Counts,
    A: float,
    epsilon: Floats,
    alpha: Floats,
    p: Floats,
) -> Choice:
    """Model 3b: Model 3, with Blue's belief by Bayes' rule."""
    return _play(role, _fictitious(situation, memory, A, p), _rate(epsilon, alpha, round))


def add_payoff(role: str, memory: Gains, match: Match) -> tuple[float, ...]:
    """Total payoffs by action: Blue's, or Red's in world a, then Red's in world b."""
    earned = (2 if match.situation == "b" else 0) + (1 if match.action == ACTIONS[role][1] else 0)
    # Rounding makes sums in any order one memory.
    return tuple(round(gain + match.payoff, 13) if i == earned else gain for i, gain in enumerate(memory))


def reinforcement(
    role: str, situation: str | None, round: int, memory: Gains, epsilon: Floats, alpha: Floats, p: Floats
) -> Choice:
    """Model 4 (Roth-Erev): choices in proportion to propensities, which payoffs raise."""
    first, second = memory[2:] if situation == "b" else memory[:2]
    total = 20 * p + alpha * (first + second)
    intended = np.where(total > 0, (10 * p + alpha * first) / total, 0.5)
    return _play(role, intended, _rate(epsilon, alpha, round))


stop_go = Game(
    name="stop_go",
    roles=[Role("red", ACTIONS["red"], sees=lambda world: world), Role("blue", ACTIONS["blue"])],
    payoffs=payoffs,
    design={
        "A": Quantity(low=2, label="payoff A", unit="points"),
        "pi": Quantity(0, 1, open=True, label="probability π of world a"),
    },
    worlds={"a": lambda pi: pi, "b": lambda pi: 1 - pi},
    parameters={
        "epsilon": Quantity(0, 1, default={"from": 0, "to": 0.99, "points": 34}, label="tremble ε"),
        "alpha": Quantity(low=0, default={"from": 0, "to": 0.99, "points": 34}, label="learning rate α"),
        "delta": Quantity(0, 1, default={"from": 0, "to": 0.18, "points": 7}, label="misperception δ"),
    },
    perception=Perception("p", of="pi", spread="delta"),
    models=[
        Model(bayes_nash),
        Model(no_update),
        Model(fictitious_play, remember=count_moves, start=(0, 0, 0, 0)),
        Model(fictitious_play_bayes, remember=count_moves, start=(0, 0, 0, 0)),
        Model(reinforcement, remember=add_payoff, start=(0.0, 0.0, 0.0, 0.0)),
    ],
)
