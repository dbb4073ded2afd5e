"""The user's objective: how it is called."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

from driftswarm.compiler.arguments import NumbaError, compile_for, is_reentrant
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

    def __call__(self, x: Any) -> Any:
        return self.fun(x, *self.args)

    @property
    def kinds(self) -> list[Any]:
        return list(map(numba.typeof, (np.zeros([1] * self.dimensions), *self.args)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with suppress(NumbaError):  # The call will raise it again.
            compile_for(self.fun, *self.kinds)


@functools.lru_cache(maxsize=32)
def _without_gil(fun: Callable[..., Any]) -> Callable[..., Any]:
    unlocked: Callable[..., Any] = numba.njit(lambda x, *args: fun(x, *args), nogil=True)
    return unlocked


def _private(args: Any) -> Any:
    """A thread's own `args`, since the objective may use an array of them for scratch."""
    if isinstance(args, tuple):
        return getattr(type(args), "_make", tuple)(map(_private, args))
    return args.copy("K") if isinstance(args, np.ndarray) and args.flags.writeable else args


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

    @functools.cached_property
    def _jitted(self) -> _Jitted | None:
        is_jittable = is_jitted(self.fun) and is_plain(self.args)
        return _Jitted(self.fun, self.args, 1 + self.batch) if is_jittable else None

    def suits_threads(self, space: Space) -> bool:
        if self._jitted is None or space.is_named:
            return False
        with suppress(NumbaError):  # A call will raise it again.
            return is_reentrant(self.fun, *self._jitted.kinds)
        return False

    def of_point(self) -> Callable[[Any], Any]:
        """It travels by value, so that a worker need not import Numba."""
        fun, args = self.fun, self.args
        return self._jitted or ((lambda x: fun(x, *args)) if args else fun)

    def for_threads(self) -> Callable[[Any], Any]:
        unlocked, own = _without_gil(self.fun), threading.local()

        def called(x: Any) -> Any:
            if not hasattr(own, "args"):
                own.args = _private(self.args)
            return unlocked(x, *own.args)

        return called

    def compiled_for_thread(self, space: Space) -> Objective:
        return compiled_objective(self.fun, len(space.names), _private(self.args), self.args)

    def compiled(self, space: Space) -> Objective | None:
        """Its form for the compiled loop, if it has one."""
        if self.batch or space.is_named:
            return None
        if _is_problem(self.fun) and not self.args:
            problem: Any = self.fun
            return problem.landscape if len(problem.bounds) == len(space.names) else None
        if self._jitted is None:
            return None
        try:
            return compiled_objective(self.fun, len(space.names), self.args)
        except (NumbaError, ValueError):  # From Python, it works or gives its own error.
            return None
