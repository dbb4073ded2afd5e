"""`driftswarm run`."""

import json
import math
import statistics
from typing import Annotated

import typer

from driftswarm.cli.options import (
    AsJson,
    Informed,
    MethodName,
    MethodParameters,
    ProblemParameters,
    parse_parameters,
)

SCORES = ("offline_error", "best_error_before_change")
DISTURBED_SCORES = ("tracking_error", "mean_trial_error")
LIVE_SCORES = ("mean_trial_error", "worst_trial_error", "tracking_error")


def _describe(values: list[float]) -> str:
    text = f"{statistics.fmean(values):.4g}"
    if len(values) > 1 and all(map(math.isfinite, values)):
        text += f" +/- {statistics.stdev(values) / math.sqrt(len(values)):.2g} (standard error)"
    return text


def run(
    method: MethodName,
    problem: Annotated[str, typer.Argument(help="See: driftswarm list.")],
    method_parameters: MethodParameters = None,
    problem_parameters: ProblemParameters = None,
    runs: Annotated[int, typer.Option(min=1, max=1_000_000)] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Run k has the seed SEED + k.")] = 0,
    max_evals: Annotated[int | None, typer.Option(help="The budget of one run.")] = None,
    informed: Informed = False,
    audits: Annotated[
        int | None, typer.Option(min=1, help="Look-ups of the true value, for tracking error.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a method on a built-in problem, and print its scores."""
    from driftswarm import scoring
    from driftswarm.methods import method_class
    from driftswarm.problems import make_problem

    chosen = method_class(method)(**parse_parameters(method_parameters))
    settings = parse_parameters(problem_parameters)
    rows = []
    for k in range(seed, seed + runs):
        landscape = make_problem(problem, **{"rng": k} | settings)
        result = scoring.run(
            landscape, chosen, rng=k, informed=informed, max_evals=max_evals, audits=audits
        )
        errors = SCORES + DISTURBED_SCORES * (landscape.disturbed or bool(audits))
        errors = LIVE_SCORES if landscape.live else errors
        columns = ("nfev", *errors, "fun")
        rows.append({"seed": k} | {name: getattr(result, name) for name in columns})
    if as_json:
        means = {name: statistics.fmean(row[name] for row in rows) for name in columns}
        names = {"method": chosen.name, "problem": landscape.name, "informed": result.informed}
        print(json.dumps(names | means | {"runs": rows}, indent=2))
        return
    heading = f"{chosen.name} on {landscape.name}, {len(landscape.bounds)}-D: "
    heading += f"{runs} run{'s' * (runs > 1)} of {max(row['nfev'] for row in rows):,} evaluations"
    if landscape.dynamic and chosen.responds:
        heading += ", informed of changes" if result.informed else ", detecting changes"
    print(heading)
    for name in errors if landscape.dynamic else ("fun", *["tracking_error"] * bool(audits)):
        label = "best value" if name == "fun" else name.replace("_", " ")
        print(f"  {label}: {_describe([row[name] for row in rows])}")
