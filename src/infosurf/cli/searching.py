"""`evaluate`, `search` and `compare`."""

from pathlib import Path
from typing import Annotated

import typer

import infosurf
from infosurf.cli.options import Backend, JobFile, MovedJob, Out, Seed, Site, Workers


def evaluate(
    job: JobFile, out: Out, backend: Backend = "local", workers: Workers = None, site: Site = None
) -> None:
    """Give the information and cost of the job's named designs and sets, side by side."""
    table = infosurf.evaluate(job, out, backend=backend, workers=workers, site=site, progress=True)
    if table is not None:
        print(
            "Information in "
            f"{table.attrs['unit']}\n{table.to_string(index=False, float_format='{:.5g}'.format)}"
        )
        print(f"Wrote named.csv and differences.csv to {out}")


def search(
    job: JobFile,
    out: Out,
    seed: Seed = None,
    budget: Annotated[int | None, typer.Option(metavar="N", help="The most evaluations.")] = None,
    backend: Backend = "local",
    workers: Workers = None,
    site: Site = None,
) -> None:
    """Find the best design, or the best set of designs, from few evaluations."""
    where = {"backend": backend, "workers": workers, "site": site}
    if result := infosurf.search(job, out, seed=seed, budget=budget, progress=True, **where):
        print(f"{result}\nWrote result.json, with its tables and picture, to {out}")


def compare(
    grid: Annotated[Path, typer.Argument(metavar="GRID_DIR", help="A finished exact grid.")],
    out: Out,
    searches: Annotated[list[Path] | None, typer.Argument(metavar="[SEARCH_DIR]...")] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Fresh runs of each kind of search.")] = 10,
    job: MovedJob = None,
    backend: Backend = "local",
    workers: Workers = None,
    site: Site = None,
) -> None:
    """Measure searches against an exact surface, in a report."""
    where = {"backend": backend, "workers": workers, "site": site}
    if tables := infosurf.compare(
        grid, searches or [], out=out, seeds=seeds, job=job, progress=True, **where
    ):
        print(tables["outcomes"].to_string(index=False, float_format="{:.3g}".format))
        print(f"Wrote report.html and its tables to {out}")
