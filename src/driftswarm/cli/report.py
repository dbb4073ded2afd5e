"""`driftswarm report`."""

from pathlib import Path
from typing import Annotated

import typer

from driftswarm.cli.study import Indicator, show


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's --out folder.")],
    indicator: Indicator = None,
) -> None:
    """Write a study's report again, from the runs finished so far."""
    from driftswarm import study

    show(study.report(folder, indicator=indicator))
