"""One finished evaluation, on its way from the objective to the table, the log and the journal."""

import copy
import math
import traceback
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.outcome import Outcome, Residuals

COLUMNS = ("nfev", "fun", "violation", "seconds", "error")


class Trial(NamedTuple):
    number: int  # As `nfev` counts, from 1.
    variables: Vector
    value: float  # In the user's direction.
    seconds: float = math.nan
    violation: float = 0.0
    constraints: tuple[float, ...] = ()
    note: dict[str, Any] | None = None  # Its `error`, or its outcome's other keywords.
    residuals: Vector | None = None  # Of a fit.

    @classmethod
    def of(
        cls, number: int, variables: Vector, answer: float | Outcome | BaseException, seconds: float
    ) -> "Trial":
        if isinstance(answer, float):
            return cls(number, variables, answer, seconds)
        if isinstance(answer, BaseException):
            return cls(number, variables, math.nan, seconds, note={"error": describe(answer)})
        if isinstance(answer, Residuals):
            residuals = answer.residuals if math.isfinite(answer.value) else None
            return cls(number, variables, answer.value, seconds, residuals=residuals)
        note = {
            f"{name}_" if name in COLUMNS else name: _detached(value)
            for name, value in answer.extras.items()
        }
        return cls(
            number, variables, answer.value, seconds, answer.violation, answer.constraints, note
        )


def _detached(value: Any) -> Any:
    """The objective may write into the same array or list at its next call."""
    return copy.copy(value) if isinstance(value, np.ndarray | list | dict) else value


def describe(error: BaseException) -> str:
    """As text that can be written anywhere, whatever the exception holds."""
    text = f"{type(error).__name__}: {traceback.TracebackException(type(error), error, None)}"
    return text.encode(errors="backslashreplace").decode()
