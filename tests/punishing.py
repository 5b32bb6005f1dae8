"""A small public goods game with a private draw and a punishment stage, as a user's file."""

from infosurf import Draw, Game, Model, Quantity, Stage, logit

game = Game(
    "punishing",
    players="size",
    stages=[
        Draw("wealth", {1: 0.5, 2: 0.5}, each="player"),
        Stage("gift", lambda wealth: range(wealth + 1), sees=lambda wealth: wealth),
        Stage(
            "fine", ["spare", "hit"], towards_each=True, sees=lambda gift, partner_gift: partner_gift < gift
        ),
    ],
    payoffs=lambda wealth, gift, total_gift, fine, others_fine, rate: (
        wealth - gift + rate * total_gift - 0.5 * fine.count("hit") - others_fine.count("hit")
    ),
    learns=["total_gift", "others_fine"],
    design={"size": Quantity(2, whole=True), "rate": Quantity(0, 1)},
    parameters={"precision": [0.5, 2]},
)


def mild(stage, actions, rate, precision):
    return logit({a: (rate - 1) * a if stage == "gift" else -1.0 * (a == "hit") for a in actions}, precision)


def enforce(stage, situation, actions, memory, precision):
    if stage == "gift":
        return logit({gift: gift if memory else 0 for gift in actions}, precision)
    return logit({"spare": 0, "hit": 1 if situation else -1}, precision)


strict = Model(enforce, start=False, remember=lambda match: "hit" in match.others_fine)

KEYS = {
    "game": f"{__file__}:game",
    "models": [f"{__file__}:strict", f"{__file__}:mild"],
    "groups": 1,
    "rounds": 2,
    "design": {"size": 2, "rate": [0.3, 0.6, 0.9], "continuation": 0.8},
}
