"""A fifth Stop-Go model: experience-weighted attraction (Camerer and Ho, Econometrica 1999)."""

from infosurf import Model, logit, stop_go

ACTIONS = {role.name: role.actions for role in stop_go.roles}


def would_earn(role, action, match, A):
    """What `action` would have paid against the partner's recorded move."""
    red, blue = (action, match.partner_action) if role == "red" else (match.partner_action, action)
    return stop_go.payoffs(match.world, red, blue, A)[role == "blue"]


def choose(role, situation, memory, A, imagination, decay, precision):
    experience, attraction = 1, dict.fromkeys(ACTIONS[role], 0)
    for match in (match for match in memory if match.situation == situation):
        for action in attraction:
            gain = (1 if action == match.action else imagination) * would_earn(role, action, match, A)
            attraction[action] = (decay * experience * attraction[action] + gain) / (decay * experience + 1)
        experience = decay * experience + 1
    return logit(attraction, precision)


share = {"from": 0, "to": 1, "points": 6}
ewa = Model(choose, parameters={"imagination": share, "decay": share, "precision": [0.25, 0.5, 1, 2, 4, 8]})
