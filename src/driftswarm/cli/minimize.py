"""`driftswarm minimize`."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftswarm.cli.run import Assignments, parse_parameters
from driftswarm.cli.signals import ending_as_on_ctrl_c
from driftswarm.cli.variables import FORMS, parse_bounds, parse_start

if TYPE_CHECKING:
    from driftswarm.result import Result


def _report(result: "Result", as_json: bool) -> None:
    if as_json:
        found = math.isfinite(result.fun)
        fields = {
            name: getattr(result, name) for name in ("nfev", "n_failed", "success", "message")
        }
        best = {"x": result.x, "fun": result.fun} if found else {"x": None, "fun": None}
        print(json.dumps(best | fields, indent=2))
        return
    if math.isfinite(result.fun):
        print(f"best value: {result.fun}")
        for name, value in result.x.items():
            print(f"  {name} = {value}")
    print(f"evaluations: {result.nfev:,} ({result.n_failed:,} failed); {result.message}")


@ending_as_on_ctrl_c()
def minimize(
    command: Annotated[
        list[str], typer.Argument(help="After --: the program, with {NAME} for each variable.")
    ],
    variables: Annotated[list[str], typer.Option("--var", help=f"{FORMS}.")],
    maximize: Annotated[bool, typer.Option("--maximize", help="Seek the highest value.")] = False,
    method: Annotated[str | None, typer.Option(help="See: driftswarm list.")] = None,
    method_parameters: Annotated[
        Assignments, typer.Option("--set", help="A method's parameter, as NAME=VALUE.")
    ] = None,
    x0: Annotated[Assignments, typer.Option(help="A first value, as NAME=VALUE.")] = None,
    max_evals: Annotated[int | None, typer.Option(help="Stop after so many runs.")] = None,
    max_time: Annotated[float | None, typer.Option(help="Stop after so many seconds.")] = None,
    target: Annotated[float | None, typer.Option(help="Stop at a value this good.")] = None,
    workers: Annotated[int, typer.Option(help="Runs at once; -1 for every core.")] = 1,
    timeout: Annotated[float | None, typer.Option(help="Seconds that one run may take.")] = None,
    on_error: Annotated[str, typer.Option(help="If the program fails: raise or skip.")] = "raise",
    checkpoint: Annotated[Path | None, typer.Option(help="Save to, and resume from.")] = None,
    log: Annotated[Path | None, typer.Option(help="A CSV file of every run.")] = None,
    progress: Annotated[bool | None, typer.Option(help="Show a progress line.")] = None,
    seed: Annotated[int | None, typer.Option("--seed", "--rng", min=0)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Tune a program that prints a number on its last line."""
    from driftswarm import optimize
    from driftswarm.methods import DEFAULT_STATIC, method_class
    from driftswarm.running.program import ProgramError, checked_command, run_program

    bounds = parse_bounds(variables)
    try:
        result = (optimize.maximize if maximize else optimize.minimize)(
            run_program,
            bounds,
            args=(checked_command(command, bounds),),
            method=method_class(method or DEFAULT_STATIC)(**parse_parameters(method_parameters)),
            x0=parse_start(x0, bounds) if x0 else None,
            max_evals=max_evals,
            max_time=max_time,
            target=target,
            workers=workers,
            timeout=timeout,
            on_error=on_error,  # type: ignore[arg-type]
            checkpoint=checkpoint,
            log=log,
            progress=progress,
            rng=seed,
        )
    except (ProgramError, KeyboardInterrupt) as error:
        if hasattr(error, "result"):
            _report(error.result, as_json)
        if isinstance(error, KeyboardInterrupt):
            raise
        sys.exit(f"driftswarm: error: {error}")
    _report(result, as_json)
    if not result.success:
        raise typer.Exit(1)
