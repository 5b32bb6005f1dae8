"""The search's regret on smooth and rough exact surfaces, and beside two Bayesian optimisers."""

import json
import time

import numpy as np
import pandas as pd

import infosurf
from benchmarks.harness import ROOT, THREE, peer_python, process, table
from infosurf.blocks.reduction import Values
from infosurf.job.settings.search import SearchSettings
from infosurf.searching.gpucbpe import gp_ucb_pe

PEER_SEEDS, PEER_BUDGET = 12, 24
BESIDE_PEERS = {
    "1 pair, the paper's grid": {
        "pairs": 1,
        "design": {"A": {"from": 2, "to": 6, "points": 20}, "pi": {"from": 0.2, "to": 0.8, "points": 20}},
    },
    "2 pairs, Model 3b, mutual, A to 9": {
        "pairs": 2,
        "models": [*THREE[:2], "fictitious_play_bayes"],
        "design": {"A": {"from": 2.1, "to": 9, "points": 20}, "pi": {"from": 0.1, "to": 0.9, "points": 20}},
        "information": {"criterion": "mutual"},
    },
}


def stop_go(a_points, pi_points, a=(2, 6), pi=(0.2, 0.8), **keys):
    design = {
        "A": {"from": a[0], "to": a[1], "points": a_points},
        "pi": {"from": pi[0], "to": pi[1], "points": pi_points},
    }
    return {"pairs": 1, "design": design} | keys


ROUGH = {
    "1 pair, 9 × 7": stop_go(9, 7),
    "1 pair, 12 × 12": stop_go(12, 12),
    "2 pairs, 9 × 7": stop_go(9, 7, pairs=2),
    "1 pair, 8 × 6, held out": stop_go(8, 6, a=(2.5, 6), pi=(0.3, 0.8)),
    "1 pair, 11 × 9, held out": stop_go(11, 9, a=(2, 7), pi=(0.1, 0.9)),
    "1 pair, 4 rounds, 9 × 7, held out": stop_go(9, 7, rounds=4),
    "3 pairs, 9 × 7, held out": stop_go(9, 7, pairs=3),
}


def surfaces(folder):
    """Each surface's name, grid, exact values and Monte Carlo error at its best design."""
    paper = infosurf.load_job(ROOT / "jobs" / "paper.toml")
    exact = {
        "5 pairs, the paper's grid": (
            paper,
            pd.read_csv(ROOT / "docs" / "results" / "paper_surface.csv")["information"].to_numpy(),
        )
    }
    for number, (name, keys) in enumerate((BESIDE_PEERS | ROUGH).items()):
        job = infosurf.Job(**{"rounds": 3, "models": THREE} | keys)
        exact[name] = job, infosurf.grid(job, folder / f"surface{number}")["information"].values.ravel()
    for number, (name, (job, values)) in enumerate(exact.items()):
        best = job.with_information(method="monte_carlo").replace(design=job.designs[int(values.argmax())])
        yield (
            name,
            job.designs,
            values,
            infosurf.grid(best, folder / f"error{number}")["standard_error"].item(),
        )


def ours(grid, values, error, seed, **settings):
    rng, started = np.random.default_rng(seed), time.process_time()

    def objective(points, batch):
        chosen, each = [grid.place(grid.design(own)) for own in points], np.ones(len(points))
        return points, Values(values[chosen] + error * rng.normal(size=len(chosen)), error * each, 0 * each)

    found = gp_ucb_pe(grid, objective, SearchSettings(**settings), seed)
    return (
        100 * (1 - values[found.mean.argmax()] / values.max()),
        len(found.trace),
        time.process_time() - started,
    )


def run(folder, baseline):
    alone, beside = [], []
    for name, grid, values, error in surfaces(folder):
        regret, count, _ = np.array([ours(grid, values, error, seed) for seed in range(50)]).T
        within = f"{np.sum(regret < 2)} of 50"
        alone.append([name, within, regret.mean(), regret.max(), np.median(count), count.mean()])
        if name in ROUGH:
            continue
        problem = json.dumps([values.reshape(grid.shape).tolist(), error, PEER_SEEDS, PEER_BUDGET])
        (folder / "problem.json").write_text(problem)
        runs = {
            "infosurf": [
                ours(grid, values, error, seed, stop="budget", budget=PEER_BUDGET)[::2]
                for seed in range(PEER_SEEDS)
            ]
        }
        runs |= json.loads(
            process(
                peer_python("current"),
                ROOT / "benchmarks" / "peers" / "optimisers.py",
                folder / "problem.json",
            ).output
        )
        beside += [[name, tool, *np.mean(own, axis=0).round(6)] for tool, own in runs.items()]
    yield table(
        [
            "default settings, 50 seeds",
            "regret under 2%",
            "mean regret (%)",
            "worst (%)",
            "median evaluations",
            "mean evaluations",
        ],
        alone,
    )
    yield table(
        [f"{PEER_BUDGET} evaluations, {PEER_SEEDS} seeds", "tool", "mean regret (%)", "its own CPU time (s)"],
        beside,
    )
