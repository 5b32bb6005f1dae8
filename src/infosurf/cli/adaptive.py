"""`adapt`, `serve` and `export`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import infosurf
from infosurf.cli.options import JobFile, MovedJob, Out


def adapt(job: JobFile, out: Out) -> None:
    """Simulate trial-by-trial strategies, and compare their costs."""
    tables = infosurf.adapt(job, out, progress=True)
    print(f"The simulated participant follows {tables['strategies'].attrs['truth']}.")
    print(tables["strategies"].to_string(index=False, float_format="{:.6g}".format))
    print(f"Wrote report.html and its tables to {out}")


def serve(
    job: JobFile,
    out: Out,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", help="With 0, any free port.")] = 8765,
) -> None:
    """Run an adaptive job for participants' browsers, or for oTree."""
    with suppress(KeyboardInterrupt):
        infosurf.serve(job, out, host=host, port=port)
    print(f"Stopped. `infosurf export {out}` makes the tables.")


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of `serve`.")],
    job: MovedJob = None,
) -> None:
    """Turn a server's folder into tables of trials and estimates."""
    tables = infosurf.export(folder, job=job)
    estimates = tables["estimates"]
    print(
        f"{estimates['participant'].nunique():,} participants have answered {len(tables['trials']):,} trials."
    )
    if doubtful := estimates.dropna(subset="caution")["participant"].nunique():
        print(f"The estimates of {doubtful:,} of them carry a caution.")
    print(f"Wrote trials.csv and estimates.csv to {folder}")
