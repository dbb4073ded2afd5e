"""One finished evaluation, on its way from the objective to the table, the log and the journal."""

import math
import traceback
from typing import Any, NamedTuple

from driftswarm.compiler.struct import Vector
from driftswarm.outcome import Outcome, Residuals

COLUMNS = ("nfev", "fun", "violation", "seconds", "error")
_NOT_A_COLUMN = {name: f"{name}_" for name in COLUMNS}
_new = tuple.__new__  # It takes half the time of a named tuple's own constructor.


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
            return _new(cls, (number, variables, answer, seconds, 0.0, (), None, None))
        if isinstance(answer, BaseException):
            return cls(number, variables, math.nan, seconds, note={"error": describe(answer)})
        if isinstance(answer, Residuals):
            residuals = answer.residuals if math.isfinite(answer.value) else None
            return cls(number, variables, answer.value, seconds, residuals=residuals)
        note = answer.extras.copy()
        if note and not _NOT_A_COLUMN.keys().isdisjoint(note):
            note = {_NOT_A_COLUMN.get(name, name): value for name, value in note.items()}
        fields = answer.value, seconds, answer.violation, answer.constraints, note or None, None
        return _new(cls, (number, variables, *fields))


def describe(error: BaseException) -> str:
    """As text that can be written anywhere, whatever the exception holds."""
    text = f"{type(error).__name__}: {traceback.TracebackException(type(error), error, None)}"
    return text.encode(errors="backslashreplace").decode()
