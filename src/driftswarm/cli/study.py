"""`driftswarm study`, and what it shares with `report` and `reproduce`."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from driftswarm.study.reporting.outputs import Report

MAX_SUMMARY_LINES, MAX_FAILURE_LINES = 120, 10

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the store and the report.")]
WorkerCount = Annotated[int | None, typer.Option(help="Processes. By default, one for each core.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]
Indicator = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Rank and test by this, such as best_error_before_change."),
]


@contextlib.contextmanager
def chosen_workers(count: int | None, scheduler: str | None) -> Iterator[Any]:
    try:
        if scheduler is None:
            yield -1 if count is None else count
            return
        if count is not None:
            raise ValueError("give --workers or --scheduler, not both")
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("--scheduler needs: pip install 'driftswarm[dask]'") from None
        with Client(scheduler, set_as_default=False) as client:
            if not client.nthreads():
                print(f"Waiting for a worker: dask worker {scheduler}", file=sys.stderr)
            yield client
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from the finished runs.", file=sys.stderr)
        raise typer.Exit(130) from None


def show(report: "Report") -> None:
    if report.summary.count("\n") <= MAX_SUMMARY_LINES:
        print(report.summary)
    print(f"{report.computed:,} runs played now, {report.finished:,} finished: {report.html}")
    if report.failures:
        lines = report.failures[:MAX_FAILURE_LINES]
        print("Some runs failed, and will be tried again next time:", file=sys.stderr)
        print(*(f"  {line}" for line in lines), sep="\n", file=sys.stderr)


def study(
    file: Annotated[Path, typer.Argument(help="The study, in TOML.")],
    out: Out,
    indicator: Indicator = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a study, or go on with it, and write its report."""
    from driftswarm.study import run

    with chosen_workers(workers, scheduler) as chosen:
        report = run(file, out, indicator=indicator, workers=chosen, progress=True)
    show(report)
    raise typer.Exit(bool(report.failures))
