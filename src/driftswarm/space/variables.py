"""The kinds of variable: their checks, and the floats that stand for their values."""

import dataclasses
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any

import numpy as np

from driftswarm.engine.scales import Grid, wrapped
from driftswarm.engine.settings import checked

MAX_INTEGER = 2**50  # Up to here a float also holds the edges of every cell.
MAX_OPTIONS = 1_000_000
_SAFELY_FINITE = 1e300
_ON_GRID = 1e-6  # Of a step.
_LARGEST_DIVISOR = 10**6  # Of a step such as 1/3, which has no short decimal form.

When = Mapping[Any, Any] | None  # Other variables' names, each with its value or a list of values.


@dataclasses.dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. None or infinity leaves a side open.

    With `log`, its exponent is searched. With `periodic`, `high` is `low` again. With `step`, it
    is `low` and a whole number of steps. With `when`, it applies only for those values of others.
    """

    low: Any
    high: Any
    log: bool = False
    _: dataclasses.KW_ONLY
    periodic: bool = False
    step: float | None = None
    when: When = dataclasses.field(default=None, hash=False)


@dataclasses.dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included. The rest is as for `Real`."""

    low: Any
    high: Any
    log: bool = False
    when: When = dataclasses.field(default=None, hash=False, kw_only=True)


@dataclasses.dataclass(frozen=True)
class Choice:
    """One of the options. They have no order, unless they are numbers."""

    options: Sequence[Any]
    when: When = dataclasses.field(default=None, hash=False, kw_only=True)


Variable = Real | Integer | Choice


def _checked_choice(options: Any, when: When) -> Choice:
    if isinstance(options, str | bytes | Set) or not isinstance(options, Iterable):
        raise ValueError(f"a Choice takes a list of options, not {options!r}")
    if isinstance(options, Sequence) and len(options) > MAX_OPTIONS:
        raise ValueError(f"a Choice takes at most {MAX_OPTIONS:,} options")
    plain = tuple(each.item() if isinstance(each, np.generic) else each for each in options)
    if not plain:
        raise ValueError("a Choice needs at least one option")
    return Choice(plain, when=when)


def _is_limit(value: Any) -> bool:
    return not isinstance(value, str | bool | np.bool_) and not callable(value)


def _checked_end(name: str, value: Any, open_end: float, limits: tuple[Any, ...]) -> Any:
    is_open = value is None or (isinstance(value, numbers.Real) and value == open_end)
    return open_end if is_open else checked(name, value, *limits)


def checked_variable(given: Any) -> Variable:
    """All but its `when`, which depends on the others."""
    if isinstance(given, Choice):
        return _checked_choice(given.options, given.when)
    is_pair = type(given) is tuple and len(given) == 2 and {*map(type, given)} <= {int, float}
    if is_pair and -_SAFELY_FINITE < given[0] <= given[1] < _SAFELY_FINITE:
        return Real(float(given[0]), float(given[1]))  # The usual case, in a fifth of the time.
    if not isinstance(given, Real | Integer):
        is_list = isinstance(given, tuple | list | range | np.ndarray)
        if is_list and (len(given) > 2 or not all(map(_is_limit, given))):
            raise ValueError(f"for a list of options, write ds.Choice({reprlib.repr(given)})")
        if not is_list or isinstance(given, range) or len(given) != 2:
            raise ValueError(f"expected (low, high), Real, Integer or Choice, not {given!r}")
        given = Real(*given)
    limits = (int, -MAX_INTEGER, MAX_INTEGER) if isinstance(given, Integer) else (float,)
    low = _checked_end("low", given.low, -math.inf, limits)
    high = _checked_end("high", given.high, math.inf, limits)
    if low > high:
        raise ValueError(f"low ({low}) is above high ({high})")
    if math.isinf(high - low) and math.isfinite(low) and math.isfinite(high):
        raise ValueError(f"the range from {low} to {high} is too wide for a float")
    if (log := checked("log", given.log, bool)) and low <= 0:
        raise ValueError(f"a log scale needs low above 0, not {low}")
    if isinstance(given, Integer):
        return Integer(low, high, log, when=given.when)
    periodic = checked("periodic", given.periodic, bool)
    step = None if given.step is None else checked("step", given.step, float)
    return _checked_real(Real(low, high, log, periodic=periodic, step=step, when=given.when))


def _checked_real(real: Real) -> Real:
    low, high, step = real.low, real.high, real.step
    if real.log and (real.periodic or step is not None):
        raise ValueError("a log scale cannot be periodic or have a step")
    if real.periodic and not 0 < high - low < _SAFELY_FINITE:
        raise ValueError(f"a periodic variable needs a finite range above 0, not {low} to {high}")
    if step is None:
        return real
    largest = max((abs(end) for end in (low, high) if math.isfinite(end)), default=0.0)
    if step <= 0 or largest / step > MAX_INTEGER / 2:
        raise ValueError(f"step must be above 0, and not lost in rounding the bounds, not {step}")
    if 0 < high - low < step * (1 - _ON_GRID):
        raise ValueError(f"step ({step}) is longer than the range from {low} to {high}")
    if real.periodic and abs(math.remainder(high - low, step)) > _ON_GRID * step:
        raise ValueError(f"step ({step}) must divide the period ({high - low})")
    return real


def is_open(variable: Variable) -> bool:
    return not isinstance(variable, Choice) and variable.high - variable.low == math.inf


def is_whole(variable: Variable) -> bool:
    return not isinstance(variable, Real) or variable.step is not None


def is_plain(variable: Variable) -> bool:
    return isinstance(variable, Real) and not (variable.log or variable.periodic or variable.step)


def _as_written(number: float) -> Fraction:
    simple = Fraction(number).limit_denominator(_LARGEST_DIVISOR)
    return simple if float(simple) == number else Fraction(repr(number))


def grid_of(variable: Variable) -> Grid:
    """Steps are counted from `low`, or if that is open from `high`, or else from 0."""
    if not isinstance(variable, Real) or variable.step is None:
        return Grid()
    origin = next(filter(math.isfinite, (variable.low, variable.high, 0.0)))
    first, step = _as_written(origin), _as_written(variable.step)
    divisor = math.lcm(first.denominator, step.denominator)
    if divisor > _SAFELY_FINITE or max(abs(first), step) * divisor > MAX_INTEGER:
        return Grid(origin, variable.step, high=variable.high)
    return Grid(float(first * divisor), float(step * divisor), float(divisor), variable.high)


def ends_of(variable: Variable) -> tuple[float, float]:
    """A real variable's bounds, or a whole one's first and last rank."""
    if isinstance(variable, Choice):
        return 0, len(variable.options) - 1
    if isinstance(variable, Integer) or variable.step is None:
        return variable.low, variable.high
    if is_open(variable):
        low, high = (end if math.isinf(end) else 0 for end in (variable.low, variable.high))
        return low, high
    last = math.floor((variable.high - variable.low) / variable.step + _ON_GRID)
    return 0, last - variable.periodic


def is_numeric(options: Sequence[Any]) -> bool:
    """Whether floats can stand for the options, one each."""
    return all(
        isinstance(each, numbers.Real) and not isinstance(each, bool) and math.isfinite(each)
        for each in options
    ) and len(set(map(float, options))) == len(options)


def levels_of(variable: Variable) -> list[float]:
    if not isinstance(variable, Choice):
        return []
    options = variable.options
    return list(map(float, options if is_numeric(options) else range(len(options))))


def reader_of(variable: Variable) -> Callable[[float], Any]:
    if isinstance(variable, Choice):
        return dict(zip(levels_of(variable), variable.options, strict=True)).__getitem__
    return int if isinstance(variable, Integer) else float


def _real_writer(real: Real, inside: bool) -> Callable[[Any], float]:
    limits = (real.low, real.high) if inside and not real.periodic else ()
    if not real.periodic and real.step is None:
        return lambda value: float(checked("its value", value, float, *limits))
    (first, step, divisor, high), (_, last) = grid_of(real), ends_of(real)

    def written(given: Any) -> float:
        value: float = checked("its value", given, float)
        value = wrapped(value, real.low, real.high) if real.periodic else value
        if real.step is None:
            return value
        rank = (value * divisor - first) / step
        if abs(rank - np.rint(rank)) <= _ON_GRID + 4 * np.spacing(abs(value)) / real.step:
            rank = round(rank) % (last + 1) if real.periodic else round(rank)
            value = (first + rank * step) / divisor
            value = min(value, high) if rank == last else value
        elif inside:
            raise ValueError(f"{given!r} is not one of its steps of {real.step}")
        return float(checked("its value", value, float, *limits))

    return written


def writer_of(variable: Variable, inside: bool) -> Callable[[Any], float]:
    """The inverse of its reader. With `inside`, the value must be one that it can take."""
    if isinstance(variable, Real):
        return _real_writer(variable, inside)
    if isinstance(variable, Integer):
        limits = (variable.low, variable.high) if inside else ()
        return lambda value: float(checked("its value", value, int, *limits))
    pairs = list(zip(variable.options, levels_of(variable), strict=True))
    by_identity = {id(option): level for option, level in pairs}

    def level_of(value: Any) -> float:
        if id(value) in by_identity:
            return by_identity[id(value)]
        for option, level in pairs:
            if np.array_equal(option, value):
                return level
        raise ValueError(f"{value!r} is not one of its options")

    return level_of
