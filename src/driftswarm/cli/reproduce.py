"""`driftswarm reproduce`."""

from typing import Annotated

import typer

from driftswarm.cli.study import Out, Scheduler, WorkerCount, chosen_workers, show


def reproduce(
    paper: Annotated[str, typer.Argument(help="ladabpso, dpsola, cec2027 or demo.")],
    out: Out,
    quick: Annotated[bool, typer.Option("--quick", help="A small sample.")] = False,
    runs: Annotated[int | None, typer.Option(help="Runs in a cell, if not the paper's.")] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method", metavar="NAME", help="One more for cec2027: built in, or your module:name."
        ),
    ] = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a paper's experiments beside its printed figures, or the CEC 2027 competition's."""
    from driftswarm import study

    with chosen_workers(workers, scheduler) as chosen:
        report = study.reproduce(
            paper, out, quick=quick, runs=runs, methods=methods or (), workers=chosen, progress=True
        )
    show(report)
    raise typer.Exit(bool(report.failures))
