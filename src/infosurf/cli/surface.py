"""`grid`, `plan`, `status` and `reduce`."""

from typing import Annotated

import typer

import infosurf
from infosurf.cli.options import Backend, Folder, JobFile, MovedJob, Out, Site, Workers
from infosurf.execution.progress import duration


def grid(
    job: JobFile,
    out: Out,
    backend: Backend = "local",
    workers: Workers = None,
    site: Site = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the Slurm worker script, and stop.")
    ] = False,
) -> None:
    """Compute the information surface. Run again, it resumes."""
    if dry_run:
        infosurf.load_job(job)
        print(infosurf.worker_script(out, site))
        return
    surface = infosurf.grid(job, out, backend=backend, workers=workers, site=site, progress=True)
    if surface is not None:
        print(infosurf.summarise(surface))
        print(f"Wrote surface.h5, surface.csv and surface.png to {out}")


def plan(job: JobFile, workers: Workers = None) -> None:
    """Print a job's blocks, and the time, memory and disk they need."""
    from infosurf.execution.local import available_cores

    workers = available_cores() if workers is None else workers
    planned = infosurf.plan(job, workers)
    forecast = planned.forecast
    cuts = "".join(f", {count} pieces of {name}" for name, count in planned.parameters.items())
    reason = planned.why_sampled and f", since for the exact method {planned.why_sampled}"
    print(f"Method: {planned.method}{reason}")
    for name, cause in planned.slower.items():
        print(f"Model {name} cannot be compiled, and runs in NumPy, which is slower: {cause}.")
    print(f"Designs: {len(planned.points):,}")
    if forecast.classes:
        print(f"Classes of datasets: about {forecast.classes:.2g} a design")
    pieces = f"up to {planned.parts['of'].max():,} pieces of the datasets{cuts}"
    print(f"Blocks: {len(planned):,} ({len(planned.starts) - 1:,} batches of designs, {pieces})")
    print(f"CPU time: about {duration(forecast.seconds)}; the longest block, {duration(forecast.longest)}")
    print(
        f"Wall time on {workers:,} workers: about {duration(planned.wall_seconds(workers))}, "
        f"once they have started"
    )
    print(f"Memory: up to {forecast.memory / 1e9:.1f} GB a worker")
    print(
        f"Disk: about {forecast.disk / 1e6:,.1f} MB{', with the likelihoods kept' if planned.keeps else ''}"
    )


def status(folder: Folder) -> None:
    """Say how far a grid has come."""
    state = infosurf.status(folder)
    print(f"{folder}: {state}")
    if state.missing:
        print(f"About {duration(state.seconds_left)} of CPU time is left.")
    if state.wall_seconds_left is not None:
        print(f"Its driver expects to finish in {duration(state.wall_seconds_left)}.")


def reduce(
    folder: Folder,
    criterion: Annotated[str | None, typer.Option(metavar="one_sided|average|mutual")] = None,
    reference: Annotated[str | None, typer.Option(metavar="MODEL")] = None,
    model_priors: Annotated[str | None, typer.Option(metavar="W,W,...", help="One weight a model.")] = None,
    unit: Annotated[str | None, typer.Option(metavar="nats|bits")] = None,
    job: MovedJob = None,
) -> None:
    """Make the surface from stored blocks, optionally scored anew."""
    weights = None if model_priors is None else model_priors.replace(",", " ").split()
    changes = {"criterion": criterion, "reference": reference, "model_priors": weights, "unit": unit}
    print(infosurf.summarise(infosurf.reduce(folder, job=job, progress=True, **changes)))
