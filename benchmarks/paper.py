"""All of jobs/paper.toml as a command, on one worker and on two, and checked against Monte Carlo."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

import infosurf
from benchmarks.harness import ROOT, command, job_file, process, table


def run(folder, baseline):
    job = ROOT / "jobs" / "paper.toml"
    forecast = infosurf.plan(job, 2).wall_seconds(2)
    exact = command("grid", job, "--out", folder / "paper", "--workers", 2)
    with ThreadPoolExecutor(1) as beside:  # The baseline takes the other core.
        words = sys.executable, "-B", "lumped.py", 5, 3.33, 0.5
        lumped = baseline and beside.submit(process, *words, cwd=baseline)
        alone = command("grid", job, "--out", folder / "alone", "--workers", 1)
    surface = infosurf.load_surface(folder / "paper")
    published = pd.read_csv(ROOT / "docs" / "results" / "paper_surface.csv")["information"].to_numpy()
    gap = max(
        np.abs(infosurf.load_surface(folder / name)["information"].values.ravel() - published).max()
        for name in ("paper", "alone")
    )
    sampled_job = job_file(folder, "sampled", information={"method": "monte_carlo"})
    sampled = command("grid", sampled_job, "--out", folder / "sampled", "--workers", 2)
    estimates = infosurf.load_surface(folder / "sampled")
    z = ((estimates["information"] - surface["information"]) / estimates["standard_error"]).values
    yield table(
        [
            "400 ten-player designs",
            "wall (s)",
            "CPU (s)",
            "CPU a design (s)",
            "largest process (MB)",
        ],
        [
            [name, c.wall, c.cpu, c.cpu / 400, c.megabytes]
            for name, c in [
                ("exact, 2 workers", exact),
                ("exact, 1 worker", alone),
                ("monte_carlo, 2 workers", sampled),
            ]
        ],
    )
    if lumped:
        plain, each = lumped.result().cpu, alone.cpu / 400
        yield f"The baseline took {plain:.0f} s for one design: {plain / each:.0f} times as long as ours."
    yield (
        f"Two workers are {alone.wall / exact.wall:.2f} times as fast as one. "
        f"Both surfaces lie within {gap:.0e} of the published one. "
        f"On two, the grid's blocks took {surface.attrs['core_seconds']:,.0f} core-seconds; "
        f"`plan` foretold {forecast:,.0f} s "
        f"of wall time for them. Against Monte Carlo, "
        f"the 400 standardised errors have mean {z.mean():.2f} and "
        f"deviation {z.std():.2f}; {np.mean(abs(z) < 1.96):.1%} are within 1.96, "
        f"and the largest is {abs(z).max():.1f}."
    )
