"""Monte Carlo at one design, beside the baseline."""

import sys

from benchmarks.harness import THREE, call, process, table
from infosurf import Job, plan
from infosurf.information.sampled.estimators import monte_carlo

BASELINE = """
import time, numpy, monte_carlo, oracle
started = time.process_time()
rng = numpy.random.default_rng(0)
logs = monte_carlo.log_likelihoods(oracle.Design(3.33, 0.5), "1", "123", 5, 3, 10000, rng)
monte_carlo.one_sided(logs, "1", "23")
print(time.process_time() - started)
"""


def job_of(pairs, rounds, models, samples):
    information = {"method": "monte_carlo", "samples": samples}
    return Job(
        pairs=pairs, rounds=rounds, models=models, design={"A": 3.33, "pi": 0.5}, information=information
    )


def sample(*case):
    job = job_of(*case)
    return monte_carlo(job.compared(job.design_at(0)), job.divergences, job.information.samples, 0)


def run(folder, baseline):
    four, rows = [*THREE, "reinforcement"], []
    for pairs, rounds, models, samples in [
        (5, 3, THREE, 10_000),
        (5, 3, THREE, 100_000),
        (5, 3, four, 10_000),
        (50, 20, THREE, 10_000),
        (50, 20, four, 1_000),
    ]:
        cost = call(sample, pairs, rounds, models, samples, warm_up=(2, 2, models, 10))
        forecast = plan(job_of(pairs, rounds, models, samples)).forecast.seconds
        name = f"{pairs} pairs, {rounds} rounds, Models 1 to {len(models)}"
        rows.append([name, f"{samples:,}", cost.cpu, forecast, forecast / cost.cpu, cost.megabytes])
    if baseline:
        plain = process(sys.executable, "-B", "-c", BASELINE, cwd=baseline)
        seconds = float(plain.output)
        name = f"baseline on the same: {seconds / rows[0][2]:.0f} times as long"
        rows.insert(1, [name, "10,000", seconds, "", "", plain.megabytes])
    yield table(["design", "samples", "CPU (s)", "forecast (s)", "forecast / CPU", "memory (MB)"], rows)
