"""A fifth Stop-Go model: experience-weighted attraction (Camerer and Ho, Econometrica 1999)."""

from infosurf import Model, logit, stop_go

ACTIONS = {role.name: role.actions for role in stop_go.roles}


def would_earn(role, action, match, A):
    """What `action` would have paid against the partner's recorded move."""
    red, blue = (action, match.partner_action) if role == "red" else (match.partner_action, action)
    return stop_go.payoffs(match.world, red, blue, A)[role == "blue"]


def fresh(role):
    """The experience, and each action's attraction."""
    return 1, dict.fromkeys(ACTIONS[role], 0)


def choose(role, situation, memory, precision):
    return logit(memory.get(situation, fresh(role))[1], precision)


def learn(role, memory, match, A, imagination, decay):
    """Players learn for each situation apart."""
    experience, attractions = memory.get(match.situation, fresh(role))
    kept = decay * experience
    for action, old in attractions.items():
        weight = 1 if action == match.action else imagination
        attractions[action] = (kept * old + weight * would_earn(role, action, match, A)) / (kept + 1)
    return memory | {match.situation: (kept + 1, attractions)}


share = {"from": 0, "to": 1, "points": 6}
ewa = Model(
    choose,
    remember=learn,
    start={},
    parameters={"imagination": share, "decay": share, "precision": [0.25, 0.5, 1, 2, 4, 8]},
)
