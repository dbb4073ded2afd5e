"""The command line. Commands import what they need when they run, so that --help is quick."""

import io
import sys
from typing import Annotated

import typer

from driftswarm import __version__
from driftswarm.cli.animate import animate
from driftswarm.cli.list import list_all
from driftswarm.cli.minimize import minimize
from driftswarm.cli.report import report
from driftswarm.cli.reproduce import reproduce
from driftswarm.cli.run import run
from driftswarm.cli.study import study
from driftswarm.cli.track import track

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("list")(list_all)
app.command()(run)
app.command()(minimize)
app.command()(track)
app.command()(study)
app.command()(report)
app.command()(reproduce)
app.command()(animate)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"driftswarm {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Black-box optimisation by particle swarms that learning automata steer."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # An odd letter must not cost the result.
        sys.stdout.reconfigure(errors="replace")
    try:
        app(prog_name="driftswarm")
    except (ValueError, TypeError, OSError) as error:
        sys.exit(f"driftswarm: error: {error}")
