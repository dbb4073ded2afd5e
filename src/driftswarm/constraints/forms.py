"""SciPy's kinds of constraint, in one form."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.outcome import ShapeError, has_booleans


class Constraint(NamedTuple):
    """lower <= function(point, *args) <= upper, where a matrix stands for a linear function."""

    function: Callable[..., Any] | Matrix
    lower: Vector
    upper: Vector
    args: tuple[Any, ...] = ()

    def check_kind(self, found: Any) -> None:
        """True and False count as 1 and 0, which will do only if the bounds ask for True."""
        if has_booleans(found) and not np.all((self.lower > 0) & (self.upper >= 1)):
            raise ShapeError(
                "a constraint must give numbers, not True or False: for a >= b, give a - b, "
                "with the type 'ineq' or with the bounds 0 and inf"
            )


def _constraint(given: Any, variables: int) -> Constraint:
    kind = str(given.get("type")).lower() if isinstance(given, Mapping) else None
    if kind in ("eq", "ineq") and "fun" in given:
        upper = np.array([0.0 if kind == "eq" else np.inf])
        return Constraint(given["fun"], np.zeros(1), upper, tuple(given.get("args", ())))
    if not hasattr(given, "lb") or not (hasattr(given, "A") or hasattr(given, "fun")):
        raise ValueError(
            f"a constraint must be SciPy's NonlinearConstraint or LinearConstraint, not {given!r}"
        )
    lower, upper = np.broadcast_arrays(*(np.ravel(b).astype(float) for b in (given.lb, given.ub)))
    if not np.all((lower <= upper) & (lower < np.inf) & (upper > -np.inf)):
        raise ValueError(f"no value lies between a constraint's lb ({lower}) and ub ({upper})")
    if hasattr(given, "fun"):
        return Constraint(given.fun, lower, upper)
    matrix = np.array(given.A.toarray() if hasattr(given.A, "toarray") else given.A, float)
    if matrix.shape[1] != variables:
        raise ValueError(f"a LinearConstraint needs {variables} columns, not {matrix.shape[1]}")
    return Constraint(matrix, lower, upper)


def as_constraints(given: Any, variables: int) -> list[Constraint]:
    if given is None:
        return []
    several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    return [_constraint(each, variables) for each in (given if several else [given])]
