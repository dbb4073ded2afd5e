"""`minimize` and `maximize`."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec

from driftswarm.constraints.forms import as_constraints
from driftswarm.engine.method import Method
from driftswarm.engine.random import Seed
from driftswarm.engine.search import Search
from driftswarm.engine.settings import unknown
from driftswarm.methods import DEFAULT_STATIC, as_method
from driftswarm.parallel import Workers
from driftswarm.result import Result
from driftswarm.running.function import Function
from driftswarm.running.keeper import Keeper
from driftswarm.running.limits import Limits
from driftswarm.running.loop import Loop
from driftswarm.running.options import Options
from driftswarm.space import Bounds, Point, Space

_Signature = ParamSpec("_Signature")


def _optimize(
    maximize: bool,
    /,
    fun: Callable[..., Any],
    bounds: Bounds,
    *,
    method: str | Method = DEFAULT_STATIC,
    args: tuple[Any, ...] = (),
    x0: Point | None = None,
    max_evals: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    constraints: Any = (),
    constraint_tolerance: float = 1e-8,
    repair: bool = True,
    batch: bool = False,
    workers: Workers = 1,
    timeout: float | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    checkpoint: str | os.PathLike[str] | None = None,
    log: str | os.PathLike[str] | None = None,
    callback: Callable[..., Any] | None = None,
    progress: bool | None = None,
    rng: Seed = None,
) -> Result:
    """Find where `fun(x, *args)` is {best}.

    fun: Returns a number; NaN or infinity counts as a failure. A `numba.njit` one runs fastest.
    bounds: A list of `(low, high)`, `Real`, `Integer` or `Choice`, which makes `x` a float array;
        or a dict of them, which makes `x` a dict.
    method: A name, or a method's parameters such as `PSO(particles=30)`.
    x0: A point to try first.
    max_evals, max_time, target: Stop after so many calls or seconds, or at a value this good.
    constraints: SciPy's `NonlinearConstraint` and `LinearConstraint`. `fun` sees only points that
        meet them to `constraint_tolerance`. With `repair`, other points are moved onto them.
    batch: `fun` takes an array of (points, variables), and returns a value for each row.
    workers: A number of processes, -1 for every core, or any `concurrent.futures.Executor`.
    timeout: Seconds after which one evaluation counts as failed.
    on_error: With "skip", an exception counts as a failure. With "raise" it reaches the caller,
        like Ctrl-C, with the best so far as its `result`.
    checkpoint: A file that the run is saved to as it goes. The same call resumes from it.
    log: A CSV file that gets a row for every evaluation.
    callback: Called after each batch with the best `x`, or with a `Result` if its parameter is
        named `intermediate_result`. It stops the run by returning True or raising StopIteration.
    progress: Whether to show a progress line. By default, long runs that are watched show one.
    rng: A seed or a NumPy generator.
    """
    space, method = Space(bounds), as_method(method)
    function = Function.checked(fun, args, batch, maximize)
    start = None if x0 is None else space.vector(x0, "x0")
    limits = Limits(max_evals, max_time, target, method, len(space.names))
    options = Options(
        constraints=as_constraints(constraints, space),
        constraint_tolerance=constraint_tolerance,
        repair=repair,
        workers=workers,
        timeout=timeout,
        on_error=on_error,
        checkpoint=checkpoint,
        log=log,
        callback=callback,
        progress=progress,
    )
    keeper = None if checkpoint is None else Keeper(function, space, method, options)
    search = (keeper and keeper.resumed(maximize)) or Search(
        method, space.codec(), rng=rng, maximize=maximize, budget=limits.budget, x0=start
    )
    return Loop(function, space, search, limits, options, keeper).run()


def _directed(
    optimize: Callable[Concatenate[bool, _Signature], Result], name: str, best: str
) -> Callable[_Signature, Result]:
    signature = inspect.signature(functools.partial(optimize, False))

    def directed(*positional: _Signature.args, **named: _Signature.kwargs) -> Result:
        for option in named.keys() - signature.parameters.keys():
            raise TypeError(unknown("option", option, signature.parameters))
        return optimize(name == "maximize", *positional, **named)

    directed.__name__ = directed.__qualname__ = name
    directed.__doc__ = (optimize.__doc__ or "").format(best=best)
    vars(directed)["__signature__"] = signature
    return directed


minimize = _directed(_optimize, "minimize", "lowest")
maximize = _directed(_optimize, "maximize", "highest")
