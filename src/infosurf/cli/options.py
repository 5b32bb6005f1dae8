"""Arguments that several subcommands share."""

from pathlib import Path
from typing import Annotated

import typer

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="The job file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The results folder of `grid`.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Backend = Annotated[str, typer.Option(metavar="local|slurm|mpi", help="Where the work runs.")]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Workers of one core. Default: all cores, or the site file's.")
]
Site = Annotated[Path | None, typer.Option(metavar="FILE", help="Slurm settings. Default: slurm/site.yaml.")]
Seed = Annotated[int | None, typer.Option(metavar="N", min=0, help="The random seed. Default: the job's.")]
MovedJob = Annotated[
    Path | None, typer.Option("--job", metavar="FILE", help="The job, if its files have moved.")
]
Design = Annotated[
    list[str] | None,
    typer.Option("--design", metavar="NAME=VALUE", help="One axis of the design. Repeat it."),
]


def assignments(texts: list[str] | None) -> dict[str, str]:
    """Read NAME=VALUE options, which may also be joined by commas."""
    pairs = [part.partition("=") for text in texts or [] for part in text.split(",")]
    if wrong := [name for name, equals, _ in pairs if not equals]:
        raise typer.BadParameter(f"write {wrong[0]!r} as NAME=VALUE, with a point for decimals.")
    names = [name.strip() for name, _, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise typer.BadParameter(f"{twice[0]!r} is given twice. Keep one value for it.")
    return {name.strip(): value.strip() for name, _, value in pairs}
