"""Seeded random games of one to three players and up to three stages, under every protocol."""

import inspect
import random

import numpy as np
import plain_stages
from studies import pick

from infosurf import Draw, Game, Job, Model, Role, Stage

CASTS = [
    {"player": 1},
    {"player": 2},
    {"player": 3},
    {"a": 1, "b": 1},
    {"a": 1, "b": 2},
    {"a": 1, "b": 1, "c": 1},
]


def function_of(names, body):
    """A function that takes these arguments, and passes their values on."""

    def function(**given):
        return body(*given.values())

    function.__signature__ = inspect.Signature(
        [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY) for n in names]
    )
    return function


def random_game(rng, seed):
    cast, stages, offered = rng.choice(CASTS), [], ["role"]
    seats = sum(cast.values())

    def some(body):
        return function_of(rng.sample(offered, min(len(offered), rng.randint(1, 2))), body)

    count = rng.randint(1, 3)
    choosing = rng.randrange(count)
    for at in range(count):
        name, by = f"s{at}", rng.choice([None, *cast])
        when = some(lambda *seen, at=at: pick(3, seed, at, seen) > 0) if at and rng.random() < 0.4 else None
        if at != choosing and rng.random() < 0.5:
            chances = function_of(
                ["x", rng.choice(offered)],
                lambda x, seen: {0: (p := x / (1 + pick(2, seed, seen))), 1: 1 - p},
            )
            stages.append(Draw(name, chances, each=by, when=when))
        else:
            actions = rng.choice(
                [(0, 1), (0, 1), (0, 1, 2), some(lambda *seen: range(2 + pick(2, seed, seen)))]
            )
            sees = some(lambda *seen: pick(2, seed, seen)) if rng.random() < 0.6 else None
            stages.append(Stage(name, actions, by, sees, when, seats > 1 and rng.random() < 0.15))
        offered += rng.sample([name, name, f"total_{name}", f"others_{name}"], 2)
        offered = list(dict.fromkeys(offered))
    learns = function_of(rng.sample(offered, min(len(offered), 3)), lambda *seen: seen)
    players = (
        {"players": seats} if len(cast) == 1 else {"roles": [Role(r, players=n) for r, n in cast.items()]}
    )
    return Game("random", payoffs=lambda role: 1, design=["x"], stages=stages, learns=learns, **players)


def random_model(name, seed, states):
    def choose(role, stage, situation, actions, round, memory, u, v):
        kind = pick(4, seed, role, stage, situation, round, memory)
        first = [u, 0.3 + 0 * u, np.where(v > 0.5, u, 0.2), u * v][kind]
        favourite = actions[pick(len(actions), seed, memory, situation)]
        return {
            action: first if action == favourite else (1 - first) / (len(actions) - 1) for action in actions
        }

    return Model(choose, remember=lambda memory, match: pick(states, seed, memory, match), start=0, name=name)


def random_job(seed, most=6000):
    """The largest of some random protocols for the seed's game that has no more than `most` datasets."""
    rng = random.Random(seed)
    while True:
        game, found = random_game(rng, seed), []
        models = [random_model(f"m{m}", seed + m, rng.randint(2, 3)) for m in range(rng.randint(2, 3))]
        matching = rng.choice(["fixed", "rotating", "random", "random"])
        swaps = ["never", "alternate", *([] if matching == "rotating" else ["random"])]
        keys = {"matching": matching, "swap": rng.choice(swaps) if game.roles else "never"}
        keys |= {"supergames": rng.choice([1, 1, 2]), "continuation": rng.choice([1, 1, 0.6])}
        parameters = {"u": {"values": [0.1, 0.2, 0.8], "weights": [1, 3, 2]}, "v": [0.3, 0.9]}
        for groups, rounds in [(1, 2), (1, 3), (2, 2), (2, 3)]:
            job = Job(
                game=game,
                models=models,
                groups=groups,
                rounds=rounds,
                design={"x": 0.7},
                parameters=parameters,
                **keys,
            )
            if plain_stages.dataset_count(job, job.design_at(0)) > most:
                break
            found.append(job)
        if found:
            return found[-1]
