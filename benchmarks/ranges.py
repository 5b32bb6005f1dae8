"""The search in 3, 6 and 9 continuous dimensions, beside bayesian-optimization and random search."""

import json
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.optimize import minimize

import infosurf
from benchmarks.harness import ROOT, peer_python, table
from infosurf.blocks.reduction import Values
from infosurf.information.sets import exact
from infosurf.job.settings.search import SearchSettings
from infosurf.searching.continuous import maximise

SEEDS, AN_AXIS, NOISE = {3: 18, 6: 8, 9: 6}, 15, 0.01
UNIT, CELLS = {"from": 0, "to": 1}, [f"u{own}{other}" for own in "123" for other in "123"]
MATRIX = {"game": "matrix", "pairs": 1, "rounds": 3}
QUESTION = {
    "prize": {"from": 50, "to": 100},
    "chance": {"from": 0.01, "to": 0.99},
    "sure": {"from": 1, "to": 50},
}
LOTTERY = {"game": "lottery", "groups": 1, "rounds": 1, "models": ["prospect_theory", "expected_utility"]}
JOBS = {
    "a lottery question": LOTTERY | {"design": QUESTION},
    "a set of 2": LOTTERY | {"design": QUESTION, "treatments": {"players": "same", "count": 2}},
    "a set of 3": LOTTERY | {"design": QUESTION, "treatments": {"players": "same", "count": 3}},
    "bandit, 3 chances": {
        "game": "bandit",
        "groups": 1,
        "rounds": 4,
        "models": ["sticky_greedy", "win_stay"],
        "design": dict.fromkeys(["p1", "p2", "p3"], UNIT),
    },
    "matrix, 6 payoffs": {
        **MATRIX,
        "models": ["reinforcement", "belief"],
        "design": dict.fromkeys(CELLS[:6], UNIT) | dict.fromkeys(CELLS[6:], 0.5),
    },
    "matrix, 9 payoffs": {**MATRIX, "models": ["ewa", "belief"], "design": dict.fromkeys(CELLS, UNIT)},
}


class Surface:
    """Exact values in the unit box. Those of single designs are drawn with simulated noise."""

    def __init__(self, name):
        self.job = job = infosurf.Job(**JOBS[name], information={"criterion": "mutual"})
        self.ranges = job.designs.ranges
        self.axes = len(self.ranges) * (job.treatments.count if job.treatments else 1)
        typical = [self(own) for own in np.random.default_rng(0).random((20, self.axes))]
        self.error, self.spread = (1e-3 if job.treatments else NOISE) * max(typical), np.std(typical)

    def __call__(self, shares):
        compared = []
        for own in np.reshape(shares, (-1, len(self.ranges))):
            ranges = zip(self.ranges.items(), own, strict=True)
            design = {name: axis.low + share * (axis.high - axis.low) for (name, axis), share in ranges}
            compared.append(self.job.compared(self.job.design_at(0) | design))
        return exact.information(compared, self.job.divergences, True)

    def shares(self, designs):
        return [axis.shares(own[name]) for own in designs for name, axis in self.ranges.items()]

    def draw(self, shares, rng):
        return self(shares) + (0 if self.job.treatments else self.error * rng.normal())


def ours(surface, rng, seed):
    job, budget, started = surface.job, AN_AXIS * surface.axes, time.process_time()
    if job.treatments:
        with tempfile.TemporaryDirectory() as folder:
            found = infosurf.search(job, folder, seed=seed, budget=budget)
        assert found.evaluations <= budget
        return [surface.shares(found.designs)], time.process_time() - started

    def objective(points, batch):
        values = np.array([surface.draw(surface.shares([job.design_of(own)]), rng) for own in points])
        return points, Values(values, np.full(len(points), surface.error), 0 * values)

    trace = maximise(job.designs, objective, SearchSettings(stop="budget", budget=budget), seed).trace
    return [surface.shares([job.design_of(trace.recommended[-1])])], trace.seconds.sum()


def peer(surface, rng, seed):
    budget, noise = AN_AXIS * surface.axes, (surface.error / surface.spread) ** 2
    words = [peer_python("current"), ROOT / "benchmarks" / "peers" / "ranges.py"]
    words.append(json.dumps([surface.axes, 4 * surface.axes, budget, noise, seed]))
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        for _ in range(budget):
            print(surface.draw(json.loads(child.stdout.readline()), rng), file=child.stdin, flush=True)
        return json.loads(child.stdout.readline())


def random(surface, rng, seed):
    points = rng.random((AN_AXIS * surface.axes, surface.axes))
    return [max(points, key=partial(surface.draw, rng=rng))], 0


TOOLS = {"infosurf": ours, "bayesian-optimization": peer, "random search": random}


def trial(name, tool, seed):
    surface = Surface(name)
    points, seconds = TOOLS[tool](surface, np.random.default_rng(seed), seed)
    return [(surface(own), list(own)) for own in points], seconds


def run(folder, baseline):
    rows = []
    for name in JOBS:
        seeds = SEEDS[(surface := Surface(name)).axes]
        with ProcessPoolExecutor(2) as pool:
            runs = {tool: [*pool.map(partial(trial, name, tool), range(seeds))] for tool in TOOLS}
        leaders = sorted((each for own in runs.values() for found, _ in own for each in found), reverse=True)
        climb = partial(minimize, lambda shares, at=surface: -at(shares), bounds=[(0, 1)] * surface.axes)
        best = max(leaders[0][0], *(-climb(point).fun for _, point in leaders[:3]))
        regrets, seconds = [], []
        for own in runs.values():
            values = np.array([[value for value, _ in found] for found, _ in own])
            regrets.append(100 * (1 - values.mean(axis=0).max() / best))
            seconds.append(np.mean([spent for _, spent in own]))
        rows.append([name, surface.axes, seeds, *np.round(np.clip(regrets, 0, None), 2), *seconds[:2]])
    times = [f"{tool}: own CPU time (s)" for tool in list(TOOLS)[:2]]
    yield table(["mean regret (%)", "dimensions", "seeds", *TOOLS, *times], rows)
