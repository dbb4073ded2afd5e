"""The user's objective: how it is called."""

import dataclasses
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from driftswarm.compiler.arguments import NumbaError, compile_for
from driftswarm.engine.fit import FitLink
from driftswarm.engine.objective import Objective, compiled_objective, is_plain
from driftswarm.engine.settings import checked
from driftswarm.outcome import ShapeError
from driftswarm.space import Space

BATCH_DEMAND = "with batch=True the objective must return"


def is_fault(error: BaseException) -> bool:
    """Whether the error would recur at every point, so that skipping it is no use."""
    return isinstance(error, ShapeError | NumbaError) or not isinstance(error, Exception)


def _is_problem(fun: Any) -> bool:
    return hasattr(type(fun), "landscape")


@dataclasses.dataclass
class _Jitted:
    """A worker compiles it on arrival, when no `timeout` is running."""

    fun: Callable[..., Any]
    args: tuple[Any, ...]
    dimensions: int

    def __call__(self, task: Any) -> Any:
        return self.fun(task[1], *self.args)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with suppress(NumbaError):  # The call will raise it again.
            compile_for(self.fun, *map(numba.typeof, (np.zeros([1] * self.dimensions), *self.args)))


@dataclasses.dataclass(frozen=True)
class ResidualFunction:
    """How `least_squares` hands its function to `minimize`."""

    fun: Callable[..., Any]
    link: FitLink = dataclasses.field(default_factory=FitLink)


@dataclasses.dataclass(frozen=True)
class Function:
    fun: Callable[..., Any]
    args: tuple[Any, ...]
    batch: bool
    fit: FitLink | None = None  # If it returns residuals.

    @classmethod
    def checked(cls, fun: Any, args: Any, batch: bool, maximize: bool) -> "Function":
        fun, fit = (fun.fun, fun.link) if isinstance(fun, ResidualFunction) else (fun, None)
        if _is_problem(fun) and fun.maximize and not maximize:
            raise ValueError(f"{type(fun).__name__} is to be maximised: use maximize or run")
        if not callable(fun):
            raise TypeError(f"the objective must be a function, not {fun!r}")
        args = args if isinstance(args, tuple) else (args,)
        return cls(fun, args, checked("batch", batch, bool), fit)

    @property
    def has_clock(self) -> bool:
        """Whether it is a built-in problem that moves as it is called."""
        return _is_problem(self.fun) and bool(cast(Any, self.fun).dynamic)

    def exclusive(self) -> AbstractContextManager[Any]:
        """Compiled code shares a built-in problem's memory with other threads."""
        return cast(Any, self.fun).exclusive() if _is_problem(self.fun) else nullcontext()

    def for_workers(self) -> Callable[[Any], Any]:
        """A function of a task, which travels by value, so that a worker need not import Numba."""
        fun, args = self.fun, self.args
        if is_jitted(fun) and is_plain(args):
            return _Jitted(fun, args, 1 + self.batch)
        return lambda task: fun(task[1], *args)

    def compiled(self, space: Space) -> Objective | None:
        """Its form for the compiled loop, if it has one."""
        if self.batch or space.is_named:
            return None
        if _is_problem(self.fun) and not self.args:
            problem: Any = self.fun
            return problem.landscape if len(problem.bounds) == len(space.names) else None
        if not is_jitted(self.fun) or not is_plain(self.args):
            return None
        try:
            return compiled_objective(self.fun, len(space.names), self.args)
        except (
            NumbaError,
            ValueError,
        ):  # Called from Python, it works or gives its own error.
            return None
