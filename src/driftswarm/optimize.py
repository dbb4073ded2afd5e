"""`minimize` and `maximize`."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, Concatenate, Literal, ParamSpec

from driftswarm.constraints.feasibility import Feasibility
from driftswarm.engine.random import Seed
from driftswarm.engine.settings import checked, naming_unknown_options
from driftswarm.methods import DEFAULT_STATIC, AnyMethod, as_method
from driftswarm.parallel import Workers
from driftswarm.result import Result
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.function import Function
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options
from driftswarm.running.run import Run
from driftswarm.space import Bounds, Point, Space
from driftswarm.warm_start import as_warm_start

_Signature = ParamSpec("_Signature")


def _optimize(
    maximize: bool,
    /,
    fun: Callable[..., Any],
    bounds: Bounds | None = None,
    *,
    method: AnyMethod = DEFAULT_STATIC,
    args: tuple[Any, ...] = (),
    x0: Point | None = None,
    warm_start: Any = None,
    max_evals: int | None = None,
    max_time: float | None = None,
    target: float | None = None,
    noisy: bool | None = None,
    constraints: Any = (),
    constraint_tolerance: float = 1e-8,
    repair: bool = True,
    batch: bool = False,
    workers: Workers = 1,
    asynchronous: bool | None = None,
    timeout: float | None = None,
    on_error: Literal["raise", "skip"] = "raise",
    checkpoint: str | os.PathLike[str] | None = None,
    log: str | os.PathLike[str] | None = None,
    callback: Callable[..., Any] | None = None,
    progress: bool | None = None,
    rng: Seed = None,
) -> Result:
    """Find where `fun(x, *args)` is {best}.

    fun: Returns a number or an `Outcome`; NaN or infinity counts as a failure. A `numba.njit`
        one runs fastest.
    bounds: A list of `(low, high)`, `Real`, `Integer` or `Choice`, which makes `x` a float array;
        or a dict of them, which makes `x` a dict. Given `x0`, any or all may be left open.
    method: A name, a method's parameters such as `PSO(particles=30)`, or your own
        `factory(bounds, maximize, rng)`.
    x0: A point to try first.
    warm_start: Earlier trials: a `Result`, its `trials`, a DataFrame, a list of dicts or points,
        or the path of a CSV file or a checkpoint. They cost nothing.
    max_evals, max_time, target: Stop after so many calls or seconds, or at a value this good.
    noisy: Whether one point can give different values. With None, the default method finds out, by
        a few repeats. Under noise `fun` is an unbiased estimate, and `fun_error` its error.
    constraints: SciPy's `NonlinearConstraint` and `LinearConstraint`. `fun` sees only points that
        meet them to `constraint_tolerance`. With `repair`, other points are moved onto them.
    batch: `fun` takes an array of (points, variables), and returns a value for each row.
    workers: A number of processes, -1 for every core, or any `concurrent.futures.Executor`.
    asynchronous: Keep every worker busy, so that the run cannot be repeated. It is the default
        unless `rng` is given.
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
    space, method = Space.around(bounds, x0), as_method(method)
    noisy = checked("noisy", noisy, bool | None)
    function = Function.checked(fun, args, batch, maximize)
    start = None if x0 is None else space.vector(x0, "x0")
    limits = Limits(max_evals, max_time, target, method, len(space.names))
    feasibility = Feasibility.of(constraints, space, method, constraint_tolerance, repair)
    options = Options(
        workers=workers,
        asynchronous=asynchronous,
        is_seeded=rng is not None,
        timeout=timeout,
        on_error=on_error,
        log=log,
        callback=callback,
        progress=progress,
    )
    if function.has_clock and options.has_pool:
        raise ValueError(
            f"{type(fun).__name__} moves as it is called, so it takes no workers or timeout"
        )
    if feasibility is not None:
        feasibility.skips_errors = options.skips
    with contextlib.ExitStack() as lock:
        search = checkpointer = None
        if checkpoint is not None:
            from driftswarm.checkpoints import checkpointer as saving
            from driftswarm.checkpoints import file, journal

            path = file.resolved(checkpoint)
            if log and (both := file.resolved(log)) in (path, journal.path_beside(path)):
                raise ValueError(
                    f"log and checkpoint need a file each, but both would write {both}"
                )
            lock.enter_context(file.locked(path))
            checkpointer = saving.Checkpointer(path)
            search = checkpointer.resumed(
                space, method, feasibility, maximize, limits, fit=function.fit, noisy=noisy
            )
        search = search or AskTell.started(
            space,
            method,
            as_warm_start(warm_start, space, maximize),
            feasibility=feasibility,
            is_users_loop=False,
            evaluations=limits.evaluations,
            rng=rng,
            maximize=maximize,
            budget=limits.budget,
            noisy=noisy,
            x0=start,
            fit=function.fit,
        )
        return Run(function, search, limits, options, checkpointer).result()


def _directed(
    optimize: Callable[Concatenate[bool, _Signature], Result], name: str, best: str
) -> Callable[_Signature, Result]:
    signature = inspect.signature(functools.partial(optimize, False))

    def directed(*positional: _Signature.args, **named: _Signature.kwargs) -> Result:
        return optimize(name == "maximize", *positional, **named)

    directed.__name__ = directed.__qualname__ = name
    directed.__doc__ = (optimize.__doc__ or "").format(best=best)
    vars(directed)["__signature__"] = signature
    return naming_unknown_options(directed)


minimize = _directed(_optimize, "minimize", "lowest")
maximize = _directed(_optimize, "maximize", "highest")
