"""Learners beside JAX, and continuous priors beside the plain calculation."""

import os
from pathlib import Path

import numpy as np
import tomli_w

import infosurf
from benchmarks.harness import call, command, peer_python, process, table
from benchmarks.studies import in_baseline, reference
from infosurf.information.sampled.estimators import monte_carlo

HERE = Path(__file__).parent
AXES = {
    "q_learning": {"rate": (0.02, 1, 64), "precision": (0.5, 10, 64)},
    "habits": {
        "rate": (0.05, 0.9, 8),
        "loss_rate": (0.05, 0.9, 8),
        "forgetting": (0, 0.3, 4),
        "precision": (1, 8, 4),
        "habit": (0, 0.6, 4),
    },
}
AXES["lapses"] = AXES["q_learning"]
SAMPLED = [
    ("public_goods_large", 40, 2048),
    ("dilemma_supergames", 300, 64),
    ("matrix_learning", 100, 2048),
    ("bandit_sticky", 1000, 2048),
]
"""Each job, with the baseline's samples and points."""


def bandit_job(folder, name):
    """The model against itself with one learning rate."""
    axes = {key: {"values": np.linspace(*own).tolist(), "per": "player"} for key, own in AXES[name].items()}
    keys = {
        "game": "bandit",
        "groups": 4,
        "rounds": 60,
        "models": [f"{HERE / 'learners.py'}:{name}{suffix}" for suffix in ("", "_rival")],
        "design": {"p1": 0.2, "p2": 0.5, "p3": 0.7},
        "parameters": axes | {f"{name}_rival": {"rate": {"values": [0.3], "per": "player"}}},
        "information": {"method": "monte_carlo", "samples": 2000},
    }
    path = folder / f"{name}.toml"
    path.write_text(tomli_w.dumps(keys))
    return path


def estimate(job, samples):
    return monte_carlo(job.compared(job.design_at(0)), job.divergences, samples, 0)


def from_file(path, samples=None):
    job = infosurf.load_job(path)
    return estimate(job, samples or job.information.samples)


def with_error(value, error):
    return f"{value:.3f} ± {error:.3f}"


def run(folder, baseline):
    rows, core = [], min(os.sched_getaffinity(0))
    jobs = [("EWA", baseline / "learning.toml", baseline / "learning_jax.py")] if baseline else []
    jobs += [(f"`{name}`", bandit_job(folder, name), HERE / "peers" / "learners_jax.py") for name in AXES]
    for number, (label, path, script) in enumerate(jobs):
        ours = call(from_file, path, warm_up=(path, 50))
        whole = command("grid", path, "--out", folder / f"learning_{number}", "--workers", 1)
        peer = process("taskset", "-c", core, peer_python("jax"), script, path)
        value, error, seconds = map(float, peer.output.split(","))
        values = [with_error(*ours.output[:2]), with_error(value, error)]
        rows.append([label, *values, ours.cpu, seconds, seconds / ours.cpu, whole.wall, peer.wall])
    header = [
        "learner",
        "nats",
        "JAX's",
        "CPU (s)",
        "JAX (s)",
        "times as fast",
        "command (s)",
        "JAX's script (s)",
    ]
    yield table(header, rows)

    rows = []
    for name, samples, points in SAMPLED:
        job = infosurf.Job(**reference(name))
        ours = call(estimate, job, 10_000, warm_up=(job, 100))
        plain = in_baseline(reference(name), folder, baseline, samples, points) if baseline else float("nan")
        sampling = 1 - (ours.output.integration_error / ours.output.standard_error) ** 2
        plain *= 10_000 * sampling / samples
        rows.append([f"`{name}`", with_error(*ours.output[:2]), ours.cpu, plain, plain / ours.cpu])
    yield table(["10,000 samples", "nats", "CPU (s)", "baseline (s)", "times as fast"], rows)

    job = infosurf.Job(**reference("bandit_sticky"))
    counts = (10_000, 100_000, 400_000)
    yield table(["samples", "memory (MB)"], [[n, call(estimate, job, n).megabytes] for n in counts])
