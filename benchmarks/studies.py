"""The built-in games: exact and sampled designs beside the plain calculation, and how time grows."""

import sys
import tomllib

import tomli_w

import infosurf
from benchmarks.harness import ROOT, call, process, table
from infosurf.blocks.compute import compute

REFERENCE = ROOT / "tests" / "data" / "studies"
BASELINE = """
import sys, time, tomllib, studies
job = tomllib.load(open(sys.argv[1], "rb"))
started = time.process_time()
studies.information(job, *map(int, sys.argv[2:]))
print(time.process_time() - started)
"""


def reference(name, **keys):
    return tomllib.loads((REFERENCE / f"{name}.toml").read_text()) | keys


def public_goods(groups=4, size=5, rounds=10, samples=10_000):
    design = {"group_size": size, "endowment": 20, "mpcr": 0.4}
    information = {"method": "monte_carlo", "samples": samples}
    return reference("public_goods", groups=groups, rounds=rounds, design=design, information=information)


def work(job, blocks):
    return [compute(job, block) for block in blocks]


def in_library(keys):
    """The cost of a job's blocks in one process, once its kernels are loaded."""
    job = infosurf.Job(**keys)
    plan = infosurf.plan(job)
    blocks = [plan[at] for at in range(len(plan))]
    return call(work, job, blocks, warm_up=(job, blocks[:1]))


def in_baseline(keys, folder, baseline, *arguments):
    path = folder / "baseline.toml"
    path.write_text(tomli_w.dumps(keys))
    return float(process(sys.executable, "-B", "-c", BASELINE, path, *arguments, cwd=baseline).output)


def run(folder, baseline):
    rows = []
    for label, keys, samples in [
        *(
            (f"`{name}`, exact", reference(name), 0)
            for name in ("public_goods", "dilemma_strangers", "bandit")
        ),
        ("public goods: 4 groups of 5, 21 actions, 10 rounds, 10,000 samples", public_goods(), 100),
    ]:
        cost = in_library(keys)
        plain = in_baseline(keys, folder, baseline, samples) if baseline else float("nan")
        plain *= keys["information"]["samples"] / samples if samples else 1
        rows.append([label, cost.cpu, plain, plain / cost.cpu, cost.megabytes])
    yield table(["one design", "CPU (s)", "baseline (s)", "times as fast", "memory (MB)"], rows)

    rows = []
    for groups, size, rounds in [
        (4, 5, 10),
        (16, 5, 10),
        (64, 5, 10),
        (4, 20, 10),
        (4, 80, 10),
        (4, 5, 40),
        (4, 5, 160),
    ]:
        cost = in_library(public_goods(groups, size, rounds))
        rows.append(
            [groups, size, rounds, cost.cpu, cost.cpu * 1e5 / (groups * size * rounds), cost.megabytes]
        )
    yield table(["groups", "players in each", "rounds", "CPU (s)", "ns a choice", "memory (MB)"], rows)
