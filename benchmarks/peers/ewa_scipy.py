"""EWA by maximum likelihood, as a careful user would write it: pandas, a vectorised likelihood, and SciPy."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize

NAMES = ("imagination", "cumulation", "decay", "precision")


def read(path):
    """Own and partners' actions, of shape (rounds, players), and the payoffs."""
    table = pd.read_csv(path)
    action = table["action"] - 1
    table["partner"] = (
        action.groupby([table["session"], table["round"], table["group"]]).transform("sum") - action
    )
    wide = table.assign(own=action).pivot(
        index="round", columns=["session", "player"], values=["own", "partner"]
    )
    payoffs = table.loc[0, [f"u{j}{k}" for j in "123" for k in "123"]].to_numpy(float).reshape(3, 3)
    return wide["own"].to_numpy(), wide["partner"].to_numpy(), payoffs


def fit(own, partner, payoffs, bounds):
    """The estimates and the log-likelihood, from one start in the middle, with no errors or intervals."""
    chosen = (own[:, None] == np.arange(3)[:, None]).astype(float)
    would_pay = np.ascontiguousarray(payoffs[:, partner].swapaxes(0, 1))
    paid, forgone = chosen * would_pay, (1 - chosen) * would_pay

    def loss(point):
        imagination, cumulation, decay, precision = point
        attractions, experience, total = np.zeros(chosen.shape[1:]), 1.0, 0.0
        for t in range(len(own)):
            scores = precision * attractions
            scores -= scores.max(axis=0)
            total += np.vdot(scores, chosen[t]) - np.log(np.exp(scores).sum(axis=0)).sum()
            kept, experience = decay * experience, decay * (1 - cumulation) * experience + 1
            attractions = (kept * attractions + paid[t] + imagination * forgone[t]) / experience
        return -total

    found = minimize(loss, np.mean(bounds, axis=1), method="L-BFGS-B", bounds=bounds)
    return dict(zip(NAMES, found.x, strict=True)), -found.fun
