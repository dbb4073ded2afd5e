"""What an objective may return: a number, or an `Outcome`. Workers load this without Numba."""

import copy
import math
import numbers
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_FOR_MORE = "to return constraints or other results too, use ds.Outcome(value, constraints=[...])"
# A union would be built anew at each test.
_NUMBERS, _SEQUENCES, _MUTABLE = (float, int), (list, tuple), (np.ndarray, list, dict)


class ShapeError(ValueError):
    """The objective's answer has the wrong shape, which is a fault of the program, not a point."""


def detached(value: Any) -> Any:
    """The objective may write into the same array or list at its next call."""
    return copy.copy(value) if isinstance(value, _MUTABLE) else value


class Outcome:
    """All that one evaluation tells.

    The point is feasible when each of the `constraints` is at most 0. Other keywords are kept in
    `extras`, and become columns of the trials and the log. `value` may be None or NaN if there is
    none.
    """

    __slots__ = ("constraints", "extras", "value", "violation")

    def __init__(self, value: Any, constraints: ArrayLike | None = None, **extras: Any) -> None:
        self.value = math.nan if value is None else as_number(value)
        self.constraints = () if constraints is None else _as_constraints(constraints)
        self.violation = 0.0
        for each in self.constraints:
            self.violation += 0.0 if each <= 0.0 else each  # One that is NaN fails the trial.
        self.extras = extras
        for name, extra in extras.items():
            extras[name] = detached(extra)

    def __repr__(self) -> str:
        named = ({"constraints": list(self.constraints)} if self.constraints else {}) | self.extras
        shown = [repr(self.value), *(f"{name}={value!r}" for name, value in named.items())]
        return f"Outcome({', '.join(shown)})"


class Residuals(Outcome):
    """What `least_squares` makes of its function's answer. The value is the sum of squares."""

    __slots__ = ("residuals",)

    def __init__(self, residuals: NDArray[np.float64]) -> None:
        self.residuals = residuals.flatten()  # The function may write into its array again.
        if len(self.residuals) == 0:
            raise ShapeError("the function must return at least one residual")
        with np.errstate(all="ignore"):
            super().__init__(float(self.residuals @ self.residuals))


def as_residuals(answer: Any, rows: int | None = None) -> list[Residuals]:
    """Of one point, or with `rows` of each in a batch."""
    if isinstance(answer, Outcome):
        raise ShapeError("the function must return an array of residuals, not an Outcome")
    try:
        values = as_floats(answer, "the function must return")
    except (ShapeError, TypeError) as error:
        raise type(error)(str(error).removesuffix(f"; {_FOR_MORE}")) from None
    if rows is not None and (values.ndim < 2 or len(values) != rows):
        raise ShapeError(
            f"with batch=True the function must return shape ({rows}, residuals), a row for each "
            f"point, not shape {values.shape}"
        )
    return [Residuals(values)] if rows is None else list(map(Residuals, values))


def has_booleans(values: Any) -> bool:
    if isinstance(values, _SEQUENCES):
        return any(type(each) is not float and has_booleans(each) for each in values)
    return isinstance(values, bool) or str(getattr(values, "dtype", "")).endswith("bool")


def _as_constraints(given: Any) -> tuple[float, ...]:
    if isinstance(given, _SEQUENCES) and all(map(float.__instancecheck__, given)):
        return tuple(map(float, given))
    if has_booleans(given):
        raise ShapeError(
            "an Outcome's constraints are numbers that are met at 0 or below, not True or False; "
            "for a <= b, give a - b"
        )
    return tuple(as_floats(given, "an Outcome's constraints must be").ravel().tolist())


def as_floats(answer: Any, demand: str = "the objective must return") -> NDArray[np.float64]:
    if hasattr(answer, "filled"):  # Under a masked array's mask lies rubbish.
        answer = answer.astype(float).filled(np.nan)
    try:  # Tensors that track gradients convert only through `item`.
        values = np.asarray(answer.item() if getattr(answer, "shape", None) == () else answer)
    except ValueError:
        raise ShapeError(f"{demand} numbers, not {reprlib.repr(answer)}; {_FOR_MORE}") from None
    is_real = values.dtype.kind in "biuf" or (
        values.dtype.kind == "O" and all(isinstance(each, numbers.Number) for each in values.flat)
    )
    if not is_real:
        hint = f"; {_FOR_MORE}" * isinstance(answer, tuple | dict)
        raise TypeError(f"{demand} real numbers, or NaN for a failure, not {answer!r}{hint}")
    return values.astype(float, copy=False)


def as_number(answer: Any) -> float:
    if isinstance(answer, _NUMBERS):
        return float(answer)
    values = as_floats(answer)
    if values.size != 1:
        raise ShapeError(
            f"the objective must return one number, not shape {values.shape}; {_FOR_MORE}"
        )
    return float(values.item())


def as_answer(answer: Any) -> float | Outcome:
    return answer if isinstance(answer, Outcome) else as_number(answer)


def as_answers(answers: Any, count: int, demand: str) -> NDArray[np.float64] | list[Any]:
    """One for each of so many points: an array, or a list if any is an `Outcome`."""
    if isinstance(answers, Outcome):
        answers = [answers]
    is_mixed = isinstance(answers, list | tuple) or getattr(answers, "dtype", None) == np.object_
    if is_mixed and any(issubclass(kind, Outcome) for kind in set(map(type, answers))):
        found: Any = [
            each if isinstance(each, Outcome) else as_floats(each, demand).item()
            for each in answers
        ]
        shape: tuple[int, ...] = (len(found),)
    else:
        found = as_floats(answers, demand)
        shape, found = found.shape, found.reshape(-1)
    if shape not in ((count,), (count, 1)) and not (count == 1 and shape == ()):
        hint = f"; {_FOR_MORE}" * isinstance(answers, tuple)
        raise ShapeError(f"{demand} shape ({count},), one for each point, not shape {shape}{hint}")
    return found  # type: ignore[no-any-return]
