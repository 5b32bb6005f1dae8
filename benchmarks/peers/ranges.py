"""bayesian-optimization in the unit box. It prints each point, and reads the value there.

At the end it prints the evaluated points with the best draw and with the best fitted mean, and its CPU time.
"""

import io
import json
import sys
import time
import warnings

from bayes_opt import BayesianOptimization

warnings.simplefilter("ignore")
axes, start, budget, noise, seed = json.loads(sys.argv[1])
channel, sys.stdout = sys.stdout, io.StringIO()  # The optimiser prints remarks of its own.


def ask(**point):
    print(json.dumps([point[name] for name in sorted(point)]), file=channel, flush=True)
    return float(input())


started, bounds = time.process_time(), {f"x{axis}": (0.0, 1.0) for axis in range(axes)}
optimiser = BayesianOptimization(ask, bounds, random_state=seed, verbose=0, allow_duplicate_points=True)
optimiser.set_gp_params(alpha=noise)
optimiser.maximize(init_points=start, n_iter=budget - start)
points, draws = optimiser.space.params, optimiser.space.target
means = optimiser._gp.fit(points, draws).predict(points)
print(
    json.dumps([points[[draws.argmax(), means.argmax()]].tolist(), time.process_time() - started]),
    file=channel,
    flush=True,
)
