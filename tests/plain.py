"""A plain enumeration of every dataset, which shares no code with the product's tables or kernels."""

import inspect
import itertools

import numpy as np

from infosurf import Match


def call(function, **offered):
    return function(**{k: v for k, v in offered.items() if k in inspect.signature(function).parameters})


def match_outcomes(game, design):
    """Each (chance of the world, the first role's Match, the second's)."""
    first, second = game.roles
    for (world, chance), a in itertools.product(game.worlds.items(), first.actions):
        known = {"world": world, first.name: a}
        moves = not second.moves or call(second.moves, **known)
        seen = call(first.sees, **known) if first.sees else None
        replied_to = call(second.sees, **known) if second.sees and moves else None
        for b in second.actions if moves else [None]:
            x, y = map(float, call(game.payoffs, **known, **{second.name: b}, **design))
            p = call(chance, **design) if callable(chance) else chance
            yield p, Match(world, seen, a, b, x, y), Match(world, replied_to, b, a, y, x)


def partner(game, round_, player, pairs):
    if game.matching in (None, "rotating"):
        return (player + round_) % pairs
    return player if game.matching == "fixed" else game.matching[round_][player]


def likelihoods(job, design):
    """Shape (models, datasets), with the first round's first match varying slowest."""
    game, pairs, rounds = job.game, int(design["pairs"]), int(design["rounds"])
    outcomes = list(match_outcomes(game, design))

    def of_model(model, prior):
        def walk(at, memories, weights):
            if at == pairs * rounds:
                yield weights.sum()
                return
            round_, i = divmod(at, pairs)
            players = [(0, i), (1, partner(game, round_, i, pairs))]
            for chance, *views in outcomes:
                after, product = dict(memories), weights * chance
                for player, match in zip(players, views, strict=True):
                    known = design | {
                        "role": game.roles[player[0]].name,
                        "memory": memories.get(player, model.start),
                    }
                    if match.action is not None:
                        asked = (
                            known | prior.grid.mesh() | {"situation": match.situation, "round": round_ + 1}
                        )
                        answer = model.choose(asked)
                        product = product * answer.get(match.action, 1 - sum(answer.values()))
                    after[player] = model.remember(known | {"match": match})
                yield from walk(at + 1, after, product)

        return list(walk(0, {}, prior.weights))

    return np.array([of_model(*pair) for pair in zip(job.models, job.priors, strict=True)])


def criteria(L, w):
    def divergence(own, other):
        with np.errstate(all="ignore"):
            return np.where(own > 0, own * np.log(own / other), 0).sum()

    rivals = [np.delete(w, m) @ np.delete(L, m, 0) / (1 - w[m]) for m in range(len(L))]
    one_sided = np.array(list(map(divergence, L, rivals)))
    mutual = w @ [divergence(own, w @ L) for own in L]
    return {"one_sided": one_sided[0], "average": w @ one_sided, "mutual": mutual}
