"""A game of tossing a coin, whose likelihoods and posteriors have closed forms."""

import numpy as np
import pandas as pd
from scipy import special

from infosurf import Game, Job, Stage

COIN = Game("coin", players=1, stages=[Stage("side", ["heads", "tails"])], payoffs=lambda: 0)
UNIFORM = {"distribution": "uniform", "from": 0, "to": 1}


def leaning(lean):
    return {"heads": lean, "tails": 1 - lean}


def probit(taste):
    return {"heads": special.ndtr(taste), "tails": special.ndtr(-taste)}


def coin_job(model, parameters, about=None, **keys):
    information = {"criterion": "parameters", "about": about}
    return Job(
        game=COIN, models=[model], parameters=parameters, information=information, **{"groups": 1} | keys
    )


def tosses(*counts, session="s"):
    """A player for each (heads, tails), who tosses those in a seeded order."""
    rng = np.random.default_rng(0)
    rows = [
        (session, f"name{player}", round_, side)
        for player, own in enumerate(counts)
        for round_, side in enumerate(rng.permutation(np.repeat(["heads", "tails"], own)), 1)
    ]
    return pd.DataFrame(rows, columns=["session", "player", "round", "side"])
