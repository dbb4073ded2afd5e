"""`scipy.optimize.minimize(f, x0, bounds=..., method=driftswarm.scipy_method)`."""

import dataclasses
import difflib
import functools
import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, OptimizeWarning

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.settings import checked, unknown
from driftswarm.methods import DEFAULT_STATIC, as_method
from driftswarm.optimize import minimize
from driftswarm.result import Result
from driftswarm.running.callback import as_stopper

# SciPy's names for options of ours.
_ALIASES = {"maxfev": "max_evals", "maxfun": "max_evals", "seed": "rng"}
_UNUSED = ("jac", "hess", "hessp", "tol")
_TYPO_LIKENESS = 0.8
# Nelder-Mead's and Powell's status for `maxiter`, and every method's for a callback.
_MAXITER, _CALLBACK = 2, 99


def _converted(result: Result, iterations: int) -> OptimizeResult:
    names = (field.name for field in dataclasses.fields(result))
    public = {name: getattr(result, name) for name in names if not name.startswith("_")}
    return OptimizeResult(public, status=int(not result.success), nit=iterations)


def _limits(bounds: Any, count: int) -> Matrix:
    if bounds is None:
        bounds = [(None, None)]
    if not isinstance(bounds, Bounds):
        try:
            pairs = [
                (-math.inf if low is None else low, math.inf if high is None else high)
                for low, high in bounds
            ]
            ends = np.array([[np.asarray(end).item() for end in pair] for pair in pairs], float)
            bounds = Bounds(*ends.reshape(-1, 2).T)
        except (TypeError, ValueError) as error:
            raise ValueError(f"bounds must be (low, high) pairs or Bounds: {error}") from None
    if len(bounds.lb) not in (1, count):
        raise ValueError(f"there are {len(bounds.lb)} bounds for the {count} variables of x0")
    return np.column_stack([np.broadcast_to(end, count) for end in (bounds.lb, bounds.ub)])


def _our_options(given: dict[str, Any]) -> dict[str, Any]:
    """As in SciPy, another method's option gets a warning. A mistyped one of ours is refused."""
    ours, options = inspect.signature(minimize).parameters, {}
    known = [*ours, *_ALIASES, "maxiter", "disp"]
    for name, value in given.items():
        if name in ours or name in _ALIASES:
            if not (value is None or (name in ("maxfev", "maxfun") and value == math.inf)):
                options[_ALIASES.get(name, name)] = value
        # SciPy passes its own keywords, present and future, as None unless they are set.
        elif value is not None and name not in _UNUSED:
            if difflib.get_close_matches(name, known, cutoff=_TYPO_LIKENESS):
                raise TypeError(unknown("option", name, known))
            warnings.warn(f"Unknown solver options: {name}", OptimizeWarning, 4)
    return options


def _stops_by_itself(options: dict[str, Any], count: int) -> bool:
    method = as_method(options.get("method", DEFAULT_STATIC))
    return method.default_budget(count) is None and not options.keys() & {"max_evals", "max_time"}


def scipy_method(
    fun: Callable[..., Any],
    x0: Vector,
    *,
    bounds: Any = None,
    callback: Callable[..., Any] | None = None,
    maxiter: float | None = None,
    disp: Any = None,
    **given: Any,
) -> OptimizeResult:
    """SciPy's `options` are those of `minimize`, `disp`, and `maxiter`, which counts batches.

    Derivatives and `tol` are not used.
    """
    options, limits = _our_options(given), _limits(bounds, len(x0))
    most = math.inf if maxiter in (None, math.inf) else checked("maxiter", maxiter, float)
    if disp is not None:
        options.setdefault("progress", bool(disp))
    if not np.isnan(limits).any():
        x0 = np.clip(x0, *limits.T)  # As SciPy's own bounded methods do.
    iterations, stopped_by = 0, 0

    def watched(*positional: Any, **named: Any) -> Any:
        nonlocal stopped_by
        try:
            return None if callback is None else callback(*positional, **named)
        except StopIteration:
            stopped_by = _CALLBACK
            raise

    stops = None if callback is None else as_stopper(functools.wraps(callback)(watched))

    def each_batch(intermediate_result: Result) -> bool:
        nonlocal iterations, stopped_by
        iterations += 1
        if stops is not None and stops(_converted(intermediate_result, iterations)):
            return True
        stopped_by = _MAXITER if iterations >= most else 0
        return stopped_by != 0

    if most <= 0:  # Only x0 is evaluated.
        options["max_evals"], stopped_by = 1, _MAXITER
    result = minimize(
        fun, limits.tolist(), x0=x0, callback=each_batch if most > 0 else None, **options
    )
    converted = _converted(result, iterations)
    converted.trials = result.trials
    if stopped_by == _CALLBACK:
        converted.update(success=False, status=_CALLBACK)
        converted.message = "`callback` raised `StopIteration`."
    elif stopped_by == _MAXITER and not ("target" in options and result.success):
        is_cut_short = most <= 0 or _stops_by_itself(options, len(x0))
        converted.message = f"maxiter ({iterations:,}) was reached"
        if not result.success:
            converted.message += f"; {result.message}"
        elif is_cut_short:
            converted.update(success=False, status=_MAXITER)
    if disp:
        print(converted.message)
        for label, name in (("Current function value", "fun"), ("Iterations", "nit")):
            print(f"         {label}: {converted[name]}")
        print(f"         Function evaluations: {converted.nfev}")
    return converted
