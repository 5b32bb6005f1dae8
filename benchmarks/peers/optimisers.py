"""Two Bayesian optimisers on a noisy grid. Runs in the peers' environment, and prints JSON.

Each starts from 8 points and keeps its default acquisition. It recommends the evaluated point with the
best fitted mean, or the best draw, whichever leaves it with the smaller mean regret.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from bayes_opt import BayesianOptimization
from skopt import gp_minimize

warnings.simplefilter("ignore")
values, error, seeds, budget = json.loads(Path(sys.argv[1]).read_text())
values = np.array(values)
ends = [(0.0, size - 1.0) for size in values.shape]


def exact(point):
    return values[tuple(np.round(point).astype(int))]


def bayesian_optimization(noisy, seed):
    bounds = dict(zip("xy", ends, strict=True))
    optimiser = BayesianOptimization(
        lambda x, y: noisy([x, y]), bounds, random_state=seed, verbose=0, allow_duplicate_points=True
    )
    optimiser.set_gp_params(alpha=(error / values.std()) ** 2)
    optimiser.maximize(init_points=8, n_iter=budget - 8)
    points, draws = optimiser.space.params, optimiser.space.target
    return points, draws, optimiser._gp.fit(points, draws).predict(points)


def scikit_optimize(noisy, seed):
    found = gp_minimize(
        lambda point: -noisy(point), ends, n_calls=budget, n_initial_points=8, random_state=seed
    )
    return (
        np.array(found.x_iters),
        -found.func_vals,
        -found.models[-1].predict(found.space.transform(found.x_iters)),
    )


def trial(tool, seed):
    rng, started = np.random.default_rng(seed), time.process_time()
    points, *scores = tool(lambda point: exact(point) + error * rng.normal(), seed)
    return [100 * (1 - exact(points[own.argmax()]) / values.max()) for own in scores] + [
        time.process_time() - started
    ]


results = {}
for tool in (bayesian_optimization, scikit_optimize):
    trials = np.array([trial(tool, seed) for seed in range(seeds)])
    results[tool.__name__.replace("_", "-")] = trials[:, [trials[:, :2].mean(axis=0).argmin(), 2]].tolist()
print(json.dumps(results))
