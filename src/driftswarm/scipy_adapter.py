"""`scipy.optimize.minimize(f, x0, bounds=..., method=driftswarm.scipy_method)`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult

from driftswarm.compiler.struct import Vector
from driftswarm.engine.settings import unknown
from driftswarm.optimize import minimize
from driftswarm.result import Result
from driftswarm.running.callback import as_stopper

# SciPy's names for options of ours.
_ALIASES = {"maxfev": "max_evals", "maxfun": "max_evals", "seed": "rng", "disp": "progress"}


def _converted(result: Result, iterations: int) -> OptimizeResult:
    return OptimizeResult(vars(result), status=int(not result.success), nit=iterations)


def _limits(bounds: Any, count: int) -> Vector:
    if isinstance(bounds, Bounds):
        return np.column_stack(
            [np.broadcast_to(bounds.lb, count), np.broadcast_to(bounds.ub, count)]
        )
    if bounds is None:
        raise ValueError("driftswarm searches a box: pass finite bounds for every variable")
    return np.array(bounds, float)


def scipy_method(
    fun: Callable[..., Any],
    x0: Vector,
    *,
    bounds: Any = None,
    callback: Callable[..., Any] | None = None,
    maxiter: int | None = None,
    **options: Any,
) -> OptimizeResult:
    """SciPy's `options` are those of `minimize`, and `maxiter`, which counts batches.

    Derivatives and `tol` are not used.
    """
    ours = inspect.signature(minimize).parameters
    options = {_ALIASES.get(name, name): value for name, value in options.items()}
    for name in options.keys() - ours.keys():
        # SciPy passes its own keywords, present and future, as None unless they are set.
        if options.pop(name) is not None and name not in ("jac", "hess", "hessp", "tol"):
            raise TypeError(unknown("option", name, ours))
    limits = _limits(bounds, len(x0))
    if limits.shape == (len(x0), 2) and np.all(np.isfinite(limits)):
        x0 = np.clip(x0, *limits.T)  # As SciPy's own bounded methods do.
    iterations, stops = 0, None if callback is None else as_stopper(callback)

    def each_batch(intermediate_result: Result) -> bool:
        nonlocal iterations
        iterations += 1
        is_last = maxiter is not None and iterations >= maxiter
        return (stops is not None and stops(_converted(intermediate_result, iterations))) or is_last

    result = minimize(fun, limits.tolist(), x0=x0, callback=each_batch, **options)
    converted = _converted(result, iterations)
    if iterations == maxiter:
        converted.message = f"maxiter ({maxiter:,}) was reached"
    return converted
