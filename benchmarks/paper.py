"""All of jobs/paper.toml as a command, checked against Monte Carlo at every design."""

import numpy as np

import infosurf
from benchmarks.harness import ROOT, command, job_file, table


def run(folder, baseline):
    job = ROOT / "jobs" / "paper.toml"
    forecast = infosurf.plan(job, 2).wall_seconds(2)
    exact = command("grid", job, "--out", folder / "paper", "--workers", 2)
    surface = infosurf.load_surface(folder / "paper")
    sampled_job = job_file(folder, "sampled", information={"method": "monte_carlo"})
    sampled = command("grid", sampled_job, "--out", folder / "sampled", "--workers", 2)
    estimates = infosurf.load_surface(folder / "sampled")
    z = ((estimates["information"] - surface["information"]) / estimates["standard_error"]).values
    yield table(
        [
            "400 ten-player designs, 2 workers",
            "wall (s)",
            "CPU (s)",
            "CPU a design (s)",
            "largest process (MB)",
        ],
        [
            [name, c.wall, c.cpu, c.cpu / 400, c.megabytes]
            for name, c in [("exact", exact), ("monte_carlo", sampled)]
        ],
    )
    yield (
        f"The grid's blocks took {surface.attrs['core_seconds']:,.0f} core-seconds; "
        f"`plan` foretold {forecast:,.0f} s "
        f"of wall time for them. Against Monte Carlo, "
        f"the 400 standardised errors have mean {z.mean():.2f} and "
        f"deviation {z.std():.2f}; {np.mean(abs(z) < 1.96):.1%} are within 1.96, "
        f"and the largest is {abs(z).max():.1f}."
    )
