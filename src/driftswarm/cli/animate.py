"""`driftswarm animate`."""

from pathlib import Path
from typing import Annotated

import typer

from driftswarm.cli.options import (
    Informed,
    MethodName,
    MethodParameters,
    ProblemParameters,
    parse_parameters,
)

# Short environments and long moves, so that there is something to see.
LIVELY = {"peaks": 5, "change_every": 600, "environments": 8, "shift": 6.0, "initial_height": None}


def animate(
    method: MethodName,
    problem: Annotated[str, typer.Argument(help="It is drawn in 2-D.")] = "moving-peaks",
    out: Annotated[Path, typer.Option(help="The GIF to write.")] = Path("swarm.gif"),
    method_parameters: MethodParameters = None,
    problem_parameters: ProblemParameters = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    frames: Annotated[int, typer.Option(help="At most 1,000.")] = 120,
    max_evals: Annotated[int | None, typer.Option(min=1, help="The run's budget.")] = None,
    informed: Informed = False,
) -> None:
    """Draw a method's swarm, the landscape and the current error as a GIF."""
    from driftswarm import animation
    from driftswarm.methods import method_class
    from driftswarm.problems import make_problem

    chosen = method_class(method)(**parse_parameters(method_parameters))
    known = make_problem(problem).parameters()
    defaults = {name: LIVELY[name] for name in LIVELY if name in known} | {"dim": 2, "rng": seed}
    landscape = make_problem(problem, **defaults | parse_parameters(problem_parameters))
    animation.animate(
        landscape, chosen, out, rng=seed, informed=informed, max_evals=max_evals, frame_count=frames
    )
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB)")
