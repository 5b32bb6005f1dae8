"""The bandit task of Valentin and others: their designs beside the search's."""

import json
import time

import numpy as np
import pandas as pd

import infosurf
from benchmarks.harness import ROOT, command, table

STICKY = ROOT / "jobs" / "sticky.toml"
THEIRS = [dict(zip(("p1", "p2", "p3"), own, strict=True)) for own in [(1, 0, 0), (0, 0, 1), (1, 0, 1)]]


def run(folder, baseline):
    job, rows = infosurf.load_job(STICKY), []
    named = {"theirs": THEIRS[1], "never pays": dict.fromkeys(THEIRS[0], 0)}
    named |= {"theirs, three blocks": THEIRS, "never pays, three blocks": [named["never pays"]] * 3}
    seconds = {}
    for seed in range(3):
        out = folder / f"sticky{seed}"
        seconds[f"search, seed {seed}"] = command("search", STICKY, "--out", out, "--seed", seed).wall
        named[f"search, seed {seed}"] = json.loads((out / "result.json").read_text())["design"]
    three, started = job.replace(treatments={"players": "same", "count": 3}), time.perf_counter()
    named["search, three blocks"] = infosurf.search(three, folder / "three").designs
    seconds["search, three blocks"] = time.perf_counter() - started
    precise = three.replace(named=named).with_information(samples=60_000, seed=99)
    for own in infosurf.evaluate(precise, folder / "precise").itertuples():
        designs = pd.DataFrame(np.ravel(named[own.name]).tolist()).itertuples(index=False)
        words = ", ".join("({:.2g}, {:.2g}, {:.2g})".format(*each) for each in designs)
        value = f"{own.information:.3f} ± {own.standard_error:.3f}"
        rows.append([own.name, words, value, seconds.get(own.name, "")])
    yield table(["the bandit", "chances", "nats", "seconds"], sorted(rows, key=lambda row: "three" in row[0]))
