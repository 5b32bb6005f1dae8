"""Exact jobs that the kernel was not tuned on, small and large."""

from contextlib import ExitStack

import infosurf
from benchmarks.harness import ROOT, THREE, call, table
from infosurf.execution.backend import Backend
from infosurf.execution.evaluation import evaluate
from infosurf.execution.pool import Pool
from infosurf.information.exact.cost import estimate

STOP_GO = {"rounds": 3, "models": THREE, "design": {"A": 7.3, "pi": [0.13, 0.52, 0.77, 0.91]}}
FINE = {name: {"from": 0, "to": 0.99, "points": 108} for name in ("epsilon", "alpha")}
BAYES, ROTH_EREV = [*THREE[:2], "fictitious_play_bayes"], [*THREE, "reinforcement"]
DILEMMA = {
    "game": f"{ROOT}/jobs/prisoners_dilemma.py:game",
    "models": [
        f"{ROOT}/jobs/prisoners_dilemma.py:{name}"
        for name in ("tit_for_tat", "grim_trigger", "win_stay_lose_shift")
    ],
    "design": {"temptation": 5, "reward": [1.5, 2, 3, 4]},
}
OWN_FILE = {"game": f"{ROOT}/src/infosurf/games/stop_go.py:stop_go"}
CASES = {
    "Models 1 to 3, 3 pairs": {"pairs": 3},
    "Models 1 to 3, 4 pairs": {"pairs": 4},
    "the same, loaded as a user's file": {"pairs": 4} | OWN_FILE,
    "4 pairs, average": {"pairs": 4, "information": {"criterion": "average"}},
    "4 pairs, mutual": {"pairs": 4, "information": {"criterion": "mutual"}},
    "3 pairs, ten times the parameter points": {"pairs": 3, "parameters": FINE},
    "2 pairs, 4 rounds": {"pairs": 2, "rounds": 4},
    "3 pairs, 4 rounds": {"pairs": 3, "rounds": 4},
    "Model 3b, 3 pairs": {"pairs": 3, "models": BAYES},
    "Model 3b, 4 pairs": {"pairs": 4, "models": BAYES},
    "Model 4, 2 pairs": {"pairs": 2, "models": ROTH_EREV},
    "Model 4, 3 pairs": {"pairs": 3, "models": ROTH_EREV, "design": {"A": 7.3, "pi": 0.52}},
    "prisoner's dilemma, 1 pair, 10 rounds": DILEMMA | {"pairs": 1, "rounds": 10},
    "prisoner's dilemma, 3 pairs, 5 rounds": DILEMMA | {"pairs": 3, "rounds": 5},
}


def compute(keys):
    """The CPU seconds of a design, in this process."""
    job = infosurf.Job(**keys)
    designs = [job.design_at(at) for at in range(len(job.designs))]
    return evaluate(job, designs, Pool(Backend(), ExitStack(), False)).seconds.mean()


def run(folder, baseline):
    rows = []
    for name, own in CASES.items():
        keys = STOP_GO | own
        job = infosurf.Job(**keys)
        count, classes = (
            len(job.designs),
            estimate(job.compared(job.design_at(len(job.designs) // 2))).classes,
        )
        forecast = infosurf.plan(job).forecast.seconds / count
        cost = call(compute, keys, warm_up=(keys | {"pairs": 2, "rounds": 3},))
        times = cost.output, forecast, forecast / cost.output
        rows.append([name, f"{classes:.0e}", *times, 1e9 * cost.output / classes, cost.megabytes])
    header = [
        "job",
        "classes",
        "CPU a design (s)",
        "forecast (s)",
        "forecast / CPU",
        "a class (ns)",
        "memory (MB)",
    ]
    yield table(header, rows)
