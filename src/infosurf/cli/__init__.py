"""The `infosurf` command. Each subcommand is a thin call of a library function.

Subcommand modules import the library inside their functions, so that `--help` loads none of it.
"""

import sys

import typer

from infosurf.errors import InfosurfError, InputError
from infosurf.version import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

COMMANDS: list = [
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
    try:
        app(prog_name="infosurf")
    except (InfosurfError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
