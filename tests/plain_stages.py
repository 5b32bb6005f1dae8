"""A plain enumeration of every session of a staged game. It reads only what the game's author wrote."""

import inspect
import itertools
from collections import namedtuple
from functools import cache

import numpy as np

from infosurf import Draw

Move = namedtuple("Move", "stage seat target action")


def call(function, offered):
    if not callable(function):
        return function
    return function(**{name: offered[name] for name in parameters(function) if name in offered})


@cache
def parameters(function):
    return list(inspect.signature(function).parameters)


class PlainMatch:
    def __init__(self, game, design):
        self.game, self.design = game, design
        self.counts = {role.name: role.players for role in game.cast}
        self.roles = [name for name, n in self.counts.items() for _ in range(int(design.get(n, n)))]

    def movers(self, step):
        named = step.each if isinstance(step, Draw) else step.by or list(self.counts)
        named = [named] if isinstance(named, str) else named or []
        seats = [seat for seat, role in enumerate(self.roles) if role in named]
        if getattr(step, "towards_each", False):
            return [(seat, other) for seat in seats for other in range(len(self.roles)) if other != seat]
        return [(seat, None) for seat in seats] or [(None, None)]

    def known(self, moves, seat, target=None):
        known = {**self.design, "role": None if seat is None else self.roles[seat]}
        for stage in dict.fromkeys(move.stage for move in moves):
            made = [move for move in moves if move.stage == stage]
            own = [move for move in made if move.seat == seat and seat is not None]
            others = [
                move for move in made if move not in own and (seat is None or move.target in (None, seat))
            ]
            lone = made[0].seat is None or (
                len({self.roles[move.seat] for move in made}) == self.counts[self.roles[made[0].seat]] == 1
            )
            if own and own[0].target is not None:
                aimed = [move.action for move in own if move.target == target]
                known[stage] = aimed[0] if aimed else tuple(move.action for move in own)
            elif own or (lone and len(others) == 1):
                known[stage] = (own or others)[0].action
            else:
                known[stage] = tuple(move.action for move in others)
            known[f"others_{stage}"] = tuple(move.action for move in others)
            partners = [move.action for move in others if target in (None, move.seat)]
            known[f"partner_{stage}"] = partners[0] if len(partners) == 1 else "nobody"
            known[f"total_{stage}"] = sum(move.action or 0 for move in made)
        return known

    def outcomes(self, at=0, moves=(), chance=1.0, asked=()):
        """Each (chance, [(seat, stage, situation, actions, action)], what each seat learns, moves)."""
        if at == len(self.game.stages):
            views = [self.known(moves, seat) for seat in range(len(self.roles))]
            learnt = [call(self.game.learns, own | {"payoff": call(self.game.payoffs, own)}) for own in views]
            yield chance, asked, learnt, moves
            return
        step, options = self.game.stages[at], []
        for seat, target in self.movers(step):
            known = self.known(moves, seat, target)
            if not call(step.when or True, known):
                own = [(None, 1, ())]
            elif isinstance(step, Draw):
                own = [(result, call(p, known), ()) for result, p in call(step.chances, known).items()]
            else:
                actions, seen = tuple(call(step.actions, known)), call(step.sees, known)
                own = [(action, 1, ((seat, step.name, seen, actions, action),)) for action in actions]
            options.append([(Move(step.name, seat, target, action), *rest) for action, *rest in own])
        for chosen in itertools.product(*options):
            made, chances, questions = zip(*chosen, strict=True)
            yield from self.outcomes(
                at + 1, moves + made, chance * np.prod(chances), asked + sum(questions, ())
            )


def regroupings(groups, pool_of):
    """Every distinct set of seated groups in which each seat keeps a player of its pool."""
    players, size = [player for group in groups for player in group], len(groups[0])
    found = {
        tuple(sorted(order[at : at + size] for at in range(0, len(order), size)))
        for order in itertools.permutations(players)
        if all(pool_of(new) == pool_of(old) for new, old in zip(order, players, strict=True))
    }
    return sorted(found)


def schedules(job, design, roles):
    """Each (chance, [(round, groups)]) that a session can have."""
    matching, swap, size = job.protocol.matching, job.protocol.swap, len(roles)
    count = int(design[job.protocol.count])
    first = [tuple((seat, group) for seat in range(size)) for group in range(count)]
    step = np.gcd.reduce([roles.count(role) for role in roles])
    pool_of = {"never": lambda p: roles[p[0]], "alternate": lambda p: p[0] // step, "random": lambda p: 0}[
        swap
    ]

    def go_on(supergame, round_, groups, so_far, chance):
        if supergame == design.get("supergames", 1):
            yield chance, so_far
            return
        if matching == "rotating":
            options = [[tuple((s, (g + s * round_) % count) for s in range(size)) for g in range(count)]]
        elif so_far and (matching == "random" or round_ == 0):
            options = regroupings(first, pool_of)
        elif so_far and swap == "random":
            options = list(itertools.product(*map(itertools.permutations, groups)))
        else:
            options = [groups]
        further = design.get("continuation", 1) if round_ + 1 < design["rounds"] else 0
        for drawn in options:
            seated = (
                [tuple(map(tuple, np.roll(g, round_ * step, 0))) for g in drawn]
                if swap == "alternate"
                else drawn
            )
            for odds, following in ((further, (supergame, round_ + 1)), (1 - further, (supergame + 1, 0))):
                if odds:
                    yield from go_on(
                        *following, drawn, (*so_far, (round_, seated)), chance * odds / len(options)
                    )

    return list(go_on(0, 0, first, (), 1.0))


def dataset_count(job, design):
    match = PlainMatch(job.game, design)
    outcomes = sum(1 for _ in itertools.islice(match.outcomes(), 10_000))
    matches = (sum(len(groups) for _, groups in rounds) for _, rounds in schedules(job, design, match.roles))
    return sum(outcomes**count for count in matches)


def sessions(job, design):
    """Each session's chance of schedule and draws, [(round, group, moves)], and models' likelihoods."""
    match = PlainMatch(job.game, design)
    outcomes = list(match.outcomes())

    @cache
    def play(m, round_, memory, seat, number):
        model, (_, asked, learnt, _), row = job.models[m], outcomes[number], 1.0
        known = {**design, "role": match.roles[seat], "memory": memory, "round": round_ + 1}
        for _, stage, situation, actions, action in (own for own in asked if own[0] == seat):
            context = {"stage": stage, "situation": situation, "actions": actions}
            row = row * call(model.choose.function, known | context | job.priors[m].grid.mesh())[action]
        return row, call(model.remember.function, known | {"match": learnt[seat]})

    def go_on(matches, states, chance, so_far):
        if not matches:
            yield chance, so_far, [weights.sum() for weights, _ in states]
            return
        round_, group = matches[0]
        for number, (nature, _, _, moves) in enumerate(outcomes):
            after = []
            for m, (weights, memories) in enumerate(states):
                memories = dict(memories)
                for seat, player in enumerate(group):
                    memory = memories[player] if round_ else job.models[m].start
                    row, memories[player] = play(m, round_, memory, seat, number)
                    weights = weights * row
                after.append((weights, memories))
            yield from go_on(matches[1:], after, chance * nature, (*so_far, (round_, group, moves)))

    for chance, rounds in schedules(job, design, match.roles):
        matches = [(round_, group) for round_, groups in rounds for group in groups]
        yield from go_on(matches, [(prior.weights, {}) for prior in job.priors], chance, ())


def likelihoods(job, design):
    """Shape (models, datasets)."""
    return np.array([chance * np.array(own) for chance, _, own in sessions(job, design)]).T
