"""The `infosurf` command. Each subcommand is a thin call of a library function.

Subcommand modules import the library inside their functions, so that `--help` loads none of it.
"""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType

import typer

from infosurf.cli import adaptive, fitting, searching, starter, surface
from infosurf.errors import InfosurfError, InputError
from infosurf.loading import freeze_imports
from infosurf.version import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

COMMANDS: list[Callable[..., None]] = [
    starter.init,
    *(surface.grid, surface.plan, surface.status, surface.reduce),
    *(searching.evaluate, searching.search, searching.compare),
    *(fitting.fit, fitting.simulate, fitting.power),
    *(adaptive.adapt, adaptive.serve, adaptive.export),
]

for command in COMMANDS:
    app.command()(command)


@app.callback(invoke_without_command=True)
def options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Find the experiment that best tells your models of behaviour apart."""
    if version:
        print(f"infosurf {__version__}")
        raise typer.Exit


def main() -> None:
    signal.signal(signal.SIGTERM, _leave)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Parallel work is the workers' job.
    freeze_imports()
    atexit.register(gc.freeze)  # Else Python's last look for garbage takes half a second.
    try:
        app(prog_name="infosurf")
    except (InfosurfError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        # srun's exit code does not say whether infosurf gave up or a rank was lost, so grid_mpi.sh asks here.
        if verdict := os.environ.get("INFOSURF_VERDICT"):
            with suppress(OSError):
                Path(verdict).write_text(type(error).__name__)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _leave(number: int, frame: FrameType | None) -> None:
    """Slurm ends a job with SIGTERM. Leaving as on Ctrl-C lets the driver take its workers with it."""
    signal.signal(number, lambda *_: None)  # Both Slurm and the batch script send it.
    raise KeyboardInterrupt
