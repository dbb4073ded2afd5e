"""`driftswarm track`."""

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from driftswarm.cli.options import (
    Assignments,
    Maximize,
    Seed,
    SetParameters,
    Variables,
    parse_parameters,
)
from driftswarm.cli.readings import MOST_WAITING, lines
from driftswarm.cli.signals import ending_as_on_ctrl_c
from driftswarm.cli.variables import parse_bounds, parse_numbers, parse_start

MOST_QUEUED_REPORTS, REPORT_CHARACTERS, LAST_REPORTS_SECONDS = 10_000, 300, 2.0


@contextlib.contextmanager
def _reporting() -> Iterator[Callable[[str], None]]:
    """A thread writes the reports, so that a stderr that is closed or unread holds nothing up."""
    reports: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def report(text: str) -> None:
        if sys.stderr is not None and reports.qsize() < MOST_QUEUED_REPORTS:
            reports.put(f"driftswarm: {text[:REPORT_CHARACTERS]}\n".encode(errors="replace"))

    def write() -> None:
        for line in iter(reports.get, b""):
            with contextlib.suppress(OSError):
                os.write(sys.stderr.fileno(), line)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield report
    finally:
        reports.put(b"")
        writer.join(LAST_REPORTS_SECONDS)


def _step_limit(given: list[str]) -> float | dict[str, float]:
    if all("=" in each for each in given):
        return parse_numbers("--max-step", given)
    try:
        return float(" ".join(given))
    except ValueError:
        raise ValueError(
            "write --max-step once, as a share such as 0.05, or as NAME=LIMIT for each variable; "
            f"not {' and '.join(given)}"
        ) from None


def track(
    variables: Variables,
    x0: Annotated[Assignments, typer.Option(help="The safe start, as NAME=VALUE.")] = None,
    maximize: Maximize = False,
    online: Annotated[bool, typer.Option("--online", help="Trials are played for real.")] = False,
    explore: Annotated[
        bool | None, typer.Option(help="Leap to untried ground. By default, only without --x0.")
    ] = None,
    max_step: Annotated[
        Assignments,
        typer.Option(help="A share of the ranges; or for each variable, NAME=LIMIT in its units."),
    ] = None,
    late: Annotated[
        int, typer.Option(min=0, max=MOST_WAITING - 1, help="Readings are so many trials behind.")
    ] = 0,
    state: Annotated[Path | None, typer.Option(help="Save to, and resume from.")] = None,
    method: Annotated[str, typer.Option(help="See: driftswarm list.")] = "tracker",
    method_parameters: SetParameters = None,
    seed: Seed = None,
) -> None:
    """Steer a live system through a pipe: write a setting as JSON, read a reading, and so on.

    A reading is a line with a number, nan or null, or a JSON object with any of: value,
    constraints, at (where it was really measured), trial (which it is of) and changed.
    """
    from driftswarm.checkpoints import file
    from driftswarm.cli.control_loop import ControlLoop
    from driftswarm.methods import method_class
    from driftswarm.optimizer import Optimizer

    bounds = parse_bounds(variables)
    stated: dict[str, Any] = {"online": online or None, "explore": explore}
    stated["max_step"] = _step_limit(max_step) if max_step else None
    stated = {name: value for name, value in stated.items() if value is not None}
    chosen = method_class(method)(**parse_parameters(method_parameters) | stated)
    start = parse_start(x0, bounds) if x0 else None
    optimizer = Optimizer(bounds, chosen, maximize=maximize, x0=start, rng=seed)
    path = None if state is None else file.resolved(state)
    lock = contextlib.nullcontext() if path is None else file.locked(path)
    with ending_as_on_ctrl_c(), lock, _reporting() as report:
        loop = ControlLoop(optimizer, late, path, report)
        loop.resume(bounds, chosen, maximize)
        for setting in loop.settings(lines(sys.stdin.buffer)):
            print(setting, flush=True)
