"""The user's variables: their checks, and their translation to and from arrays of floats."""

import dataclasses
import functools
import math
import numbers
import operator
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.settings import checked, unknown

MAX_VARIABLES = 100_000
MAX_INTEGER = 2**50  # Up to here a float also holds the edges of every cell.
MAX_OPTIONS = 1_000_000
_SAFELY_FINITE = 1e300

Bounds = Any  # A list or dict of (low, high), Real, Integer or Choice; or SciPy's Bounds.
Point = Any  # A float array for a list of bounds, and a dict of plain values for a dict.


@dataclasses.dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. With `log`, its exponent is searched."""

    low: float
    high: float
    log: bool = False


@dataclasses.dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False


@dataclasses.dataclass(frozen=True)
class Choice:
    """One of the options. Neighbours in the list are searched as neighbours."""

    options: Sequence[Any]


Variable = Real | Integer | Choice


def _checked_choice(options: Any) -> Choice:
    if isinstance(options, str | bytes | Set) or not isinstance(options, Iterable):
        raise ValueError(f"a Choice takes a list of options, not {options!r}")
    if isinstance(options, Sequence) and len(options) > MAX_OPTIONS:
        raise ValueError(f"a Choice takes at most {MAX_OPTIONS:,} options")
    plain = tuple(each.item() if isinstance(each, np.generic) else each for each in options)
    if not plain:
        raise ValueError("a Choice needs at least one option")
    return Choice(plain)


def _is_limit(value: Any) -> bool:
    return not isinstance(value, str | bool | np.bool_) and not callable(value)


def _checked_variable(given: Any) -> Variable:
    if isinstance(given, Choice):
        return _checked_choice(given.options)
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
    low, high = checked("low", given.low, *limits), checked("high", given.high, *limits)
    if low > high:
        raise ValueError(f"low ({low}) is above high ({high})")
    if math.isinf(high - low):
        raise ValueError(f"the range from {low} to {high} is too wide for a float")
    if checked("log", given.log, bool) and low <= 0:
        raise ValueError(f"a log scale needs low above 0, not {low}")
    return (Integer if isinstance(given, Integer) else Real)(low, high, bool(given.log))


def _is_numeric(options: Sequence[Any]) -> bool:
    """Whether floats can stand for the options, one each."""
    return all(
        isinstance(each, numbers.Real) and not isinstance(each, bool) and math.isfinite(each)
        for each in options
    ) and len(set(map(float, options))) == len(options)


def _levels(variable: Variable) -> list[float]:
    if not isinstance(variable, Choice):
        return []
    options = variable.options
    return list(map(float, options if _is_numeric(options) else range(len(options))))


def _reader(variable: Variable) -> Callable[[float], Any]:
    if isinstance(variable, Choice):
        return dict(zip(_levels(variable), variable.options, strict=True)).__getitem__
    return int if isinstance(variable, Integer) else float


def _writer(variable: Variable, inside: bool) -> Callable[[Any], float]:
    if not isinstance(variable, Choice):
        limits = (variable.low, variable.high) if inside else ()
        kind = int if isinstance(variable, Integer) else float
        return lambda value: float(checked("its value", value, kind, *limits))
    pairs = list(zip(variable.options, _levels(variable), strict=True))
    by_identity = {id(option): level for option, level in pairs}

    def level_of(value: Any) -> float:
        if id(value) in by_identity:
            return by_identity[id(value)]
        for option, level in pairs:
            if np.array_equal(option, value):
                return level
        raise ValueError(f"{value!r} is not one of its options")

    return level_of


class Space:
    def __init__(self, bounds: Bounds) -> None:
        if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
            bounds = np.column_stack(np.broadcast_arrays(bounds.lb, bounds.ub)).tolist()
        if isinstance(bounds, str | Set) or not isinstance(bounds, Iterable):
            raise ValueError(f"bounds must be a list of (low, high) or a dict, not {bounds!r}")
        self.is_named = isinstance(bounds, Mapping)
        given = dict(bounds) if self.is_named else dict(enumerate(bounds))
        if not 1 <= len(given) <= MAX_VARIABLES:
            raise ValueError(f"bounds must hold 1 to {MAX_VARIABLES:,} variables, not {len(given)}")
        self.names: list[Any] = list(given)
        self.variables: list[Variable] = self._each(self._variable, given.values())
        self._readers = list(map(_reader, self.variables))
        self._writers: dict[bool, list[Callable[[Any], float]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        named = dict(zip(self.names, self.variables, strict=True))
        return Space, (named if self.is_named else self.variables,)

    def _variable(self, given: Any) -> Variable:
        variable = _checked_variable(given)
        if isinstance(variable, Choice) and not self.is_named and not _is_numeric(variable.options):
            raise ValueError("in a list, a Choice must hold distinct numbers; use a dict of bounds")
        return variable

    def _each(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        results = []
        for name, *arguments in zip(self.names, *columns, strict=True):
            try:
                results.append(function(*arguments))
            except ValueError as error:
                raise ValueError(f"variable {name!r}: {error}") from None
        return results

    def codec(self) -> Codec:
        ranges = [
            Integer(0, len(each.options) - 1) if isinstance(each, Choice) else each
            for each in self.variables
        ]
        return Codec.between(
            [each.low for each in ranges],
            [each.high for each in ranges],
            whole=[isinstance(each, Integer) for each in ranges],
            log=[each.log for each in ranges],
            levels=list(map(_levels, self.variables)),
        )

    def point(self, variables: Vector) -> Point:
        """The user's own copy of a point."""
        if not self.is_named:
            return variables.copy()
        columns = zip(self.names, self._readers, variables.tolist(), strict=True)
        return {name: read(value) for name, read, value in columns}

    def points(self, rows: Matrix) -> Any:
        return list(map(self.point, rows)) if self.is_named else rows.copy()

    @functools.cached_property
    def columns(self) -> list[str]:
        """The variables' names in a table."""
        return [str(name) if self.is_named else f"x{name}" for name in self.names]

    def column(self, name: str) -> str:
        """The name of any other column, which gives way to a variable's."""
        return self.column(f"{name}_") if name in self._taken else name

    @functools.cached_property
    def _taken(self) -> set[str]:
        return set(self.columns)

    def values(self, rows: Matrix) -> list[Any]:
        """Each variable's column: floats in an array, and anything else as the objective saw it."""
        return [
            list(map(read, column.tolist()))
            if isinstance(variable, Choice)
            else column.astype(read)
            for column, read, variable in zip(rows.T, self._readers, self.variables, strict=True)
        ]

    def nowhere(self) -> Point:
        if self.is_named:
            return dict.fromkeys(self.names, math.nan)
        return np.full(len(self.names), np.nan)

    def vector(self, point: Point, what: str, *, inside: bool = True) -> Vector:
        """The inverse of `point`. With `inside`, it must lie within the bounds."""
        if inside not in self._writers:
            self._writers[inside] = [_writer(each, inside) for each in self.variables]
        try:
            return np.array(self._each(operator.call, self._writers[inside], self._in_order(point)))
        except ValueError as error:
            raise ValueError(f"{what}: {error}") from None

    @staticmethod
    def _is_a_point(value: Any, variable: Variable) -> bool:
        return not isinstance(variable, Choice) and np.iterable(value) and type(value) is not str

    def _in_order(self, point: Point) -> list[Any]:
        if self.is_named and hasattr(point, "keys"):
            point = dict(point)
            for name in point.keys() - self.names:
                raise ValueError(unknown("variable", name, map(str, self.names)))
            if missing := [name for name in self.names if name not in point]:
                raise ValueError(f"variable {missing[0]!r} is missing")
            return [point[name] for name in self.names]
        values = list(point) if np.iterable(point) else [point]
        if any(map(self._is_a_point, values, self.variables)):
            raise ValueError("it takes one point; for several, use warm_start=")
        if len(values) != len(self.names):
            raise ValueError(f"expected {len(self.names)} variables, not {len(values)}")
        return values
