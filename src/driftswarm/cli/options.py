"""Options that several commands take."""

import json
from typing import Annotated, Any

import typer

from driftswarm.cli.variables import FORMS

Assignments = list[str] | None
_METHODS = "A method's parameter, as NAME=VALUE."

MethodName = Annotated[str, typer.Argument(help="See: driftswarm list.")]
MethodParameters = Annotated[Assignments, typer.Option("--method", help=_METHODS)]
ProblemParameters = Annotated[
    Assignments, typer.Option("--problem", help="A problem's parameter, as NAME=VALUE.")
]
Informed = Annotated[bool, typer.Option("--informed", help="Tell it of changes.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Variables = Annotated[list[str], typer.Option("--var", help=f"{FORMS}.")]
Maximize = Annotated[bool, typer.Option("--maximize", help="Seek the highest value.")]
SetParameters = Annotated[Assignments, typer.Option("--set", help=_METHODS)]
Seed = Annotated[int | None, typer.Option("--seed", "--rng", min=0, help="Makes a run repeatable.")]


def parse_parameters(assignments: Assignments) -> dict[str, Any]:
    parameters = {}
    for assignment in assignments or []:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ValueError(f"write a parameter as NAME=VALUE, not {assignment!r}")
        try:
            value = json.loads("null" if text.lower() == "none" else text.lower())
        except ValueError:
            value = text
        parameters[name.replace("-", "_")] = value
    return parameters
