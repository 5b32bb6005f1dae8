"""python trials.py TOOL SIZE TRIALS [ABOUT]: the mean seconds of a trial, in the environment of a tool."""

import sys
import time

import numpy as np

tool, size, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
designs, thresholds, slopes, lapses = {"large": (120, 100, 40, 10), "small": (21, 17, 6, 2)}[size]
STIMULI = np.linspace(-5, 5, designs)
GRID = {
    "threshold": np.linspace(-4, 4, thresholds),
    "slope": np.linspace(0.5, 4, slopes),
    "guess_rate": np.array([0.5]),
    "lapse_rate": np.linspace(0.01, 0.1, lapses),
}


def answer(stimulus):
    return int(rng.random() < 0.5 + 0.46 / (1 + np.exp(-1.5 * (stimulus - 1.2))))


def with_infosurf(about=None):
    from infosurf import AdaptiveExperiment
    from infosurf.adaptive.models import psychometric

    experiment = AdaptiveExperiment(psychometric, {"stimulus": STIMULI}, GRID, about=about)

    def trial():
        design = experiment.next_design()
        experiment.observe(design, answer(design["stimulus"]))

    return trial


def with_adopy():
    from adopy import Engine
    from adopy.tasks.psi import ModelLogistic, Task2AFC

    engine = Engine(
        Task2AFC(), ModelLogistic(), {"stimulus": STIMULI}, GRID, {"choice": [0, 1]}, dtype=np.float64
    )

    def trial():
        design = engine.get_design("optimal")
        engine.update(design, answer(design["stimulus"]))

    return trial


def with_questplus():
    from questplus import QuestPlus

    # questplus has no logistic function. The shape of the curve does not change the work of a trial.
    names = ("threshold", "slope", "lower_asymptote", "lapse_rate")
    quest = QuestPlus(
        stim_domain={"intensity": STIMULI},
        param_domain=dict(zip(names, GRID.values(), strict=True)),
        outcome_domain={"response": [1, 0]},
        func="weibull",
        stim_scale="dB",
    )

    def trial():
        design = quest.next_stim
        quest.update(stim=design, outcome={"response": answer(design["intensity"])})

    return trial


rng, trial = np.random.default_rng(0), globals()[f"with_{tool}"](*map(str.split, sys.argv[4:]))
started = time.perf_counter()
for _ in range(count):
    trial()
print((time.perf_counter() - started) / count)
