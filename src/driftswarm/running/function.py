"""The user's objective: how it is called, and what it may return."""

import dataclasses
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from driftswarm.compiler.struct import Vector
from driftswarm.engine.objective import Objective, compiled_objective, is_plain
from driftswarm.engine.settings import checked
from driftswarm.space import Space


class ShapeError(ValueError):
    """The objective's answer has the wrong shape, which is a fault of the program, not a point."""


def as_floats(answer: Any, demand: str = "the objective must return") -> Vector:
    if hasattr(answer, "filled"):  # Under a masked array's mask lies rubbish.
        answer = answer.astype(float).filled(np.nan)
    # Tensors that track gradients convert only through `item`.
    values = np.asarray(answer.item() if getattr(answer, "shape", None) == () else answer)
    is_real = values.dtype.kind in "biuf" or (
        values.dtype.kind == "O" and all(isinstance(each, numbers.Number) for each in values.flat)
    )
    if not is_real:
        raise TypeError(f"{demand} real numbers, or NaN for a failure, not {answer!r}")
    return values.astype(float, copy=False)


def as_number(answer: Any) -> float:
    if isinstance(answer, float | int):
        return float(answer)
    values = as_floats(answer)
    if values.size != 1:
        raise ShapeError(f"the objective must return one number, not shape {values.shape}")
    return float(values.item())


def as_numbers(answer: Any, count: int) -> Vector:
    values = as_floats(answer)
    if values.shape not in ((count,), (count, 1)):
        raise ShapeError(
            f"with batch=True the objective must return shape ({count},), a value for each of "
            f"the {count} rows, not shape {values.shape}"
        )
    return values.reshape(count)


def is_fault(error: BaseException) -> bool:
    """Whether the error would recur at every point, so that skipping it is no use."""
    return isinstance(error, ShapeError | NumbaError) or not isinstance(error, Exception)


def _is_problem(fun: Any) -> bool:
    return hasattr(type(fun), "landscape")


@dataclasses.dataclass(frozen=True)
class Function:
    fun: Callable[..., Any]
    args: tuple[Any, ...]
    batch: bool

    @classmethod
    def checked(cls, fun: Any, args: Any, batch: bool, maximize: bool) -> "Function":
        if _is_problem(fun) and fun.maximize and not maximize:
            raise ValueError(f"{type(fun).__name__} is to be maximised: use maximize or run")
        if not callable(fun):
            raise TypeError(f"the objective must be a function, not {fun!r}")
        return cls(fun, args if isinstance(args, tuple) else (args,), checked("batch", batch, bool))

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
        except (NumbaError, ValueError):  # Called from Python, it works or gives its own error.
            return None
