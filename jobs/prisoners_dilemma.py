"""A repeated prisoner's dilemma, and three strategies that players follow with some noise."""

from infosurf import Game, Model, Quantity, Role, tremble

ACTIONS = ["cooperate", "defect"]


def payoffs(row, column, temptation, reward):
    def earns(own, other):
        if own == "cooperate":
            return reward if other == "cooperate" else 0
        return temptation if other == "cooperate" else 1

    return earns(row, column), earns(column, row)


game = Game(
    name="prisoners_dilemma",
    roles=[Role("row", ACTIONS), Role("column", ACTIONS)],  # Neither sees anything: they move at once.
    payoffs=payoffs,
    design={"temptation": Quantity(low=1, unit="points"), "reward": Quantity(low=1, unit="points")},
    matching="fixed",
    parameters={"noise": Quantity(0, 1, default={"from": 0.02, "to": 0.4, "points": 20})},
)


def noisily(cooperates, noise):
    return tremble({"cooperate": cooperates, "defect": 1 - cooperates}, noise)


def follow_plan(memory, noise):
    """`memory` is whether the player means to cooperate."""
    return noisily(memory, noise)


def stay_if_content(memory, noise, aspiration):
    """Repeat the last action if it paid at least the aspiration, and otherwise switch."""
    if memory is None:
        return noisily(1, noise)
    action, payoff = memory
    return noisily((payoff >= aspiration) == (action == "cooperate"), noise)


tit_for_tat = Model(follow_plan, start=True, remember=lambda match: match.partner_action == "cooperate")

grim_trigger = Model(
    follow_plan, start=True, remember=lambda memory, match: memory and match.partner_action == "cooperate"
)

win_stay_lose_shift = Model(
    stay_if_content,
    start=None,
    remember=lambda match: (match.action, match.payoff),
    parameters={"aspiration": [1.25, 1.75, 2.25, 2.75, 3.25]},
)
