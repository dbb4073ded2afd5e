"""`least_squares`."""

import dataclasses
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftswarm.engine.settings import naming_unknown_options
from driftswarm.optimize import minimize
from driftswarm.result import SHOWN_VARIABLES, Result
from driftswarm.running.function import ResidualFunction
from driftswarm.space import Bounds, Point, Real, Space

NAMED_VARIABLES = 5  # In a message.


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """`fun` is the sum of squares. `message` explains a standard error that is not finite."""

    stderr: Point  # An array or a dict, as `x` is.
    covariance: NDArray[np.float64]  # In the order of the variables.

    def __repr__(self) -> str:
        errors = self.stderr.values() if isinstance(self.stderr, dict) else self.stderr
        shown = [f"{error:.2g}" for error in errors]
        listed = ", ".join(shown[:SHOWN_VARIABLES] + ["..."] * (len(shown) > SHOWN_VARIABLES))
        start, end = super().__repr__().removeprefix("Result").rsplit(", fun=", 1)
        return f"Fit{start}, stderr=[{listed}], fun={end}"


def _least_squares(
    residuals: Callable[..., Any],
    bounds: Bounds | None = None,
    x0: Point | None = None,
    **options: Any,
) -> Fit:
    """Find where the sum of the squares of `residuals(x, *args)` is lowest.

    residuals: Returns an array, of the same length at every point; a NaN in it counts as a
        failure. With `batch`, it returns a row for each point.
    bounds, x0: As for `minimize`. Either will do.

    The other keywords are those of `minimize`. Given `x0` and no budget, it stops at the first
    minimum that determines every variable. Otherwise it goes on looking for a better one.
    """
    function = ResidualFunction(residuals)
    result = minimize(function, bounds, x0=x0, **options)  # type: ignore[arg-type]
    _, record, space = source = vars(result)["_source"]
    estimate, variables = function.link.covariance, record.best_variables
    is_exact = record.has_answer and result.fun_error == 0.0  # Noise makes nonsense of differences.
    with np.errstate(all="ignore"):
        covariance = estimate(variables, result.fun) if estimate and is_exact else None
    if covariance is None:
        covariance = np.full((len(variables),) * 2, math.nan)
        remarks = ["there are no standard errors, as no Jacobian was measured near x"]
    else:
        remarks = _remarks(space, variables, covariance.diagonal())
    stderr: Point = np.sqrt(covariance.diagonal())
    if space.is_named:
        pairs = zip(space.names, stderr.tolist(), strict=True)
        stderr = {name: error for name, error in pairs if name in result.x}
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    fields["message"] = "; ".join([result.message, *remarks * record.has_answer])
    fit = Fit(**fields, stderr=stderr, covariance=covariance)
    vars(fit)["_source"] = source
    return fit


def _remarks(space: Space, variables: NDArray[np.float64], variances: NDArray[Any]) -> list[str]:
    loose, bounded, point = [], [], space.point(variables)
    for i, (name, variable) in enumerate(zip(space.names, space.variables, strict=True)):
        if not isinstance(variable, Real) or (space.is_named and name not in point):
            continue
        is_at_bound = variables[i] in (variable.low, variable.high) and not variable.periodic
        if variances[i] == math.inf:
            loose.append(space.columns[i])
        elif variances[i] > 0.0 and is_at_bound:
            bounded.append(space.columns[i])
    return [
        f"{remark} {', '.join(names[:NAMED_VARIABLES])}" + ", ..." * (len(names) > NAMED_VARIABLES)
        for remark, names in (("the data do not determine", loose), ("at a bound:", bounded))
        if names
    ]


def _with_keywords_of_minimize(function: Callable[..., Fit]) -> Callable[..., Fit]:
    own = inspect.signature(function)
    first = list(own.parameters.values())[:-1]
    others = list(inspect.signature(minimize).parameters.values())[2:]
    keywords = [each for each in others if each.name not in own.parameters]
    vars(function)["__signature__"] = own.replace(parameters=first + keywords)
    function.__name__ = function.__qualname__ = "least_squares"
    return naming_unknown_options(function)


least_squares = _with_keywords_of_minimize(_least_squares)
