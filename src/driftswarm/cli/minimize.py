"""`driftswarm minimize`."""

import functools
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from driftswarm.cli.options import (
    AsJson,
    Assignments,
    Maximize,
    Seed,
    SetParameters,
    Variables,
    parse_parameters,
)
from driftswarm.cli.signals import ending_as_on_ctrl_c
from driftswarm.cli.variables import parse_bounds, parse_start


def _method(name: str | None, parameters: dict[str, Any]) -> Any:
    from driftswarm.methods import DEFAULT_STATIC, method_class

    if name is None or ":" not in name:
        return method_class(name or DEFAULT_STATIC)(**parameters)
    from driftswarm.study import modules

    folder = str(Path.cwd())
    factory = modules.load(name, folder, modules.source_digest(name, folder))
    return functools.partial(factory, **parameters) if parameters else factory


def _in_our_words(error: Exception) -> str:
    """The library names its keywords, and the command line's user knows options."""
    return re.sub(r"\bwarm_start\b=?", "--warm-start", str(error))


@ending_as_on_ctrl_c()
def minimize(
    command: Annotated[
        list[str], typer.Argument(help="After --: the program, with {NAME} for each variable.")
    ],
    variables: Variables,
    maximize: Maximize = False,
    pick: Annotated[
        str | None,
        typer.Option(
            help="Which number: the last after this word, or by its place on the last line."
        ),
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="See: driftswarm list; or your own, as MODULE:NAME.")
    ] = None,
    method_parameters: SetParameters = None,
    x0: Annotated[Assignments, typer.Option(help="A first value, as NAME=VALUE.")] = None,
    warm_start: Annotated[
        Path | None, typer.Option(help="Earlier trials: a log, any CSV file or a checkpoint.")
    ] = None,
    max_evals: Annotated[int | None, typer.Option(help="Stop after so many runs.")] = None,
    max_time: Annotated[float | None, typer.Option(help="Stop after so many seconds.")] = None,
    target: Annotated[float | None, typer.Option(help="Stop at a value this good.")] = None,
    noisy: Annotated[
        bool | None,
        typer.Option("--noisy/--no-noisy", help="Whether runs vary. By default it finds out."),
    ] = None,
    workers: Annotated[int, typer.Option(help="Runs at once; -1 for every core.")] = 1,
    asynchronous: Annotated[
        bool | None,
        typer.Option(help="Keep every worker busy. The default, unless --seed is given."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds that one run may take.")] = None,
    on_error: Annotated[str, typer.Option(help="If the program fails: raise or skip.")] = "raise",
    checkpoint: Annotated[Path | None, typer.Option(help="Save to, and resume from.")] = None,
    log: Annotated[Path | None, typer.Option(help="A CSV file of every run.")] = None,
    progress: Annotated[bool | None, typer.Option(help="Show a progress line.")] = None,
    seed: Seed = None,
    as_json: AsJson = False,
    trials: Annotated[bool, typer.Option("--trials", help="Print JSON, with every run.")] = False,
) -> None:
    """Tune a program that prints a number on its last line, as 0.3 or loss: 0.3.

    Or JSON: {"value": 1.5, "constraints": [-3.1], "stress": 0.9}.

    Constraints are met at 0 or below, and other keys become columns of the log.
    """
    from driftswarm import optimize
    from driftswarm.cli import results
    from driftswarm.result import Result
    from driftswarm.running.printed import as_pick
    from driftswarm.running.program import ProgramError, program

    def report(result: Result) -> None:
        if as_json or trials:
            print(results.as_json(result, len(bounds), trials))
        else:
            print(results.as_text(result, len(bounds)))

    bounds = parse_bounds(variables)
    try:
        with program(command, bounds, as_pick(pick)) as objective:
            result = (optimize.maximize if maximize else optimize.minimize)(
                objective,
                bounds,
                method=_method(method, parse_parameters(method_parameters)),
                x0=parse_start(x0, bounds) if x0 else None,
                warm_start=warm_start,
                max_evals=max_evals,
                max_time=max_time,
                target=target,
                noisy=noisy,
                workers=workers,
                asynchronous=asynchronous,
                timeout=timeout,
                on_error=on_error,  # type: ignore[arg-type]
                checkpoint=checkpoint,
                log=log,
                progress=progress,
                rng=seed,
            )
    except (ProgramError, KeyboardInterrupt, ValueError) as error:
        if hasattr(error, "result"):
            report(error.result)
        if isinstance(error, KeyboardInterrupt):
            raise
        message = error if isinstance(error, ProgramError) else _in_our_words(error)
        sys.exit(f"driftswarm: error: {message}")
    report(result)
    if not result.success:
        raise typer.Exit(1)
