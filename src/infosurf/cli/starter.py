"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

import infosurf


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write starter jobs and the Slurm scripts into a folder."""
    print(f"Wrote {len(infosurf.init(folder))} files to {folder}. From there, try:")
    print("  infosurf grid jobs/small.toml --out results/small")
