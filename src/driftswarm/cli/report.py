"""`driftswarm report`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from driftswarm.cli.study import Indicator, show


def report(
    source: Annotated[
        Path, typer.Argument(metavar="PATH", help="A log, a checkpoint or a study's --out folder.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="A run's page. By default, PATH as .html.")
    ] = None,
    maximize: Annotated[
        bool | None,
        typer.Option("--maximize/--minimize", help="For a log that does not tell its direction."),
    ] = None,
    run: Annotated[
        int | None, typer.Option(min=1, help="Which of a log's runs. By default, the last.")
    ] = None,
    indicator: Indicator = None,
) -> None:
    """Write the report of a run or a study, as far as it has come."""
    if source.is_dir():
        from driftswarm import study

        if (out, maximize, run) != (None, None, None):
            raise ValueError("--out, --run, --maximize and --minimize are not for a study's folder")
        show(study.report(source, indicator=indicator))
        return
    if not source.exists():
        raise FileNotFoundError(
            f"{source} does not exist; name a log, a checkpoint or a study's folder"
        )
    if indicator is not None:
        raise ValueError("--indicator is for a study's folder")
    from driftswarm.run_report import page

    gc.freeze()  # A long log sets the collector off often, and it would search every import.
    out = out or source.with_suffix(".html")
    print(*page.write(source, out, maximize, run), out, sep="\n")
