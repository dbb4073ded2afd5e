"""The user's variables: their checks, and their translation to and from arrays of floats."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, Self

import numpy as np

from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.conditions import ABSENT, Condition
from driftswarm.engine.settings import unknown
from driftswarm.space import variables as kinds
from driftswarm.space.variables import Choice as Choice
from driftswarm.space.variables import Integer as Integer
from driftswarm.space.variables import Real as Real
from driftswarm.space.variables import Variable as Variable
from driftswarm.space.when import conditions_of

MAX_VARIABLES = 100_000

Bounds = Any  # A list or dict of (low, high), Real, Integer or Choice; or SciPy's Bounds.
Point = Any  # A float array for a list of bounds, and a dict of plain values for a dict.
_MISSING = object()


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
        self._readers = list(map(kinds.reader_of, self.variables))
        self._writers: dict[bool, list[Callable[[Any], float]]] = {}
        self.conditions: list[Condition] = []
        if any(each.when is not None for each in self.variables):
            self._take_conditions()

    @classmethod
    def around(cls, bounds: Bounds | None, x0: Point | None) -> Self:
        """Without bounds, `x0` shows the variables, and each is open on both sides."""
        if bounds is not None:
            return cls(bounds)
        if x0 is None:
            raise ValueError("pass bounds, or x0 to search without any")
        anything = Real(None, None)
        if isinstance(x0, Mapping):
            return cls(dict.fromkeys(x0, anything))
        return cls([anything] * (len(list(x0)) if np.iterable(x0) else 1))

    def _take_conditions(self) -> None:
        """Each `when` is then a dict of lists of its own, in one order."""
        if not self.is_named:
            raise ValueError("when= needs a dict of bounds, from which a variable can be absent")
        self.conditions = conditions_of(self.names, self.variables)
        whens: dict[int, dict[Any, Any]] = {}
        for child, parent, values in self.conditions:
            options = list(map(self._readers[parent], sorted(values)))
            whens[child] = whens.get(child, {}) | {self.names[parent]: options}
        for i, variable in enumerate(self.variables):
            self.variables[i] = dataclasses.replace(variable, when=whens.get(i))

    def __reduce__(self) -> tuple[Any, ...]:
        named = dict(zip(self.names, self.variables, strict=True))
        return Space, (named if self.is_named else self.variables,)

    def _variable(self, given: Any) -> Variable:
        variable = kinds.checked_variable(given)
        if not self.is_named and _is_unordered(variable):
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

    @functools.cached_property
    def is_open(self) -> bool:
        return any(map(kinds.is_open, self.variables))

    def excuses(self, error: BaseException) -> bool:
        """An open variable is tried far out, where `math.exp` raises though NumPy's would not."""
        return isinstance(error, OverflowError) and self.is_open

    def codec(self, start: Vector | None = None) -> Codec:
        """`start` is a point of the space, which gives the open variables their scales."""
        variables = self.variables
        low, high = np.array(list(map(kinds.ends_of, variables)), float).T
        opened = np.flatnonzero(high - low == math.inf)
        if len(opened) and start is None:
            side = "high" if high[opened[0]] == math.inf else "low"
            raise ValueError(
                f"variable {self.names[opened[0]]!r}: {side} must be a finite number, "
                "unless x0 or warm_start says where to begin"
            )
        if not (len(opened) or self.conditions) and all(map(kinds.is_plain, variables)):
            return Codec.between(low, high)  # The usual case, without the lists below.
        has_steps = any(getattr(each, "step", None) for each in variables)
        return Codec.between(
            low,
            high,
            whole=list(map(kinds.is_whole, variables)),
            log=[getattr(each, "log", False) for each in variables],
            levels=list(map(kinds.levels_of, variables)),
            unordered=list(map(_is_unordered, variables)),
            periodic=[getattr(each, "periodic", False) for each in variables],
            grids=list(map(kinds.grid_of, variables)) if has_steps else (),
            conditions=self.conditions,
            start=start if len(opened) else None,
        )

    def point(self, variables: Vector) -> Point:
        """The user's own copy of a point."""
        if not self.is_named:
            return variables.copy()
        columns = zip(self.names, self._readers, variables.tolist(), strict=True)
        if self.conditions:
            absent = self._absent(variables.item)
            return {name: read(x) for i, (name, read, x) in enumerate(columns) if i not in absent}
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
        """Each variable's column: floats in an array, and anything else as the objective saw it.

        Where a variable does not apply, a real one has NaN and any other None.
        """
        is_absent = np.zeros(rows.T.shape, np.bool_)
        for child, parent, values in self.conditions:
            is_absent[child] |= is_absent[parent] | ~np.isin(rows[:, parent], list(values))
        return list(map(_column, self.variables, self._readers, rows.T, is_absent))

    def nowhere(self) -> Point:
        if self.is_named:
            return dict.fromkeys(self.names, math.nan)
        return np.full(len(self.names), np.nan)

    def vector(self, point: Point, what: str, *, inside: bool = True) -> Vector:
        """The inverse of `point`. With `inside`, it must lie within the bounds."""
        try:
            writers, values = self._writers_for(inside), self._in_order(point)
            if self.conditions:
                absent = self.absent_from(values)
                writers = [_as_absent if i in absent else each for i, each in enumerate(writers)]
            for name, write, value in zip(self.names, writers, values, strict=True):
                if value is _MISSING and write is not _as_absent:
                    raise ValueError(f"variable {name!r} is missing")
            return np.array(self._each(operator.call, writers, values))
        except ValueError as error:
            raise ValueError(f"{what}: {error}") from None

    def _writers_for(self, inside: bool) -> list[Callable[[Any], float]]:
        if inside not in self._writers:
            self._writers[inside] = [kinds.writer_of(each, inside) for each in self.variables]
        return self._writers[inside]

    def _absent(self, number_of: Callable[[int], float]) -> set[int]:
        absent: set[int] = set()
        for child, parent, values in self.conditions:
            if parent in absent or number_of(parent) not in values:
                absent.add(child)
        return absent

    def absent_from(self, values: list[Any]) -> set[int]:
        """The variables that do not apply, given each one's value as the user writes it."""

        def number_of(i: int) -> float:
            try:
                return self._writers_for(False)[i](values[i])
            except ValueError:  # `vector` says what is wrong with it.
                return math.nan

        return self._absent(number_of)

    @staticmethod
    def _is_a_point(value: Any, variable: Variable) -> bool:
        return not isinstance(variable, Choice) and np.iterable(value) and type(value) is not str

    def _in_order(self, point: Point) -> list[Any]:
        if self.is_named and hasattr(point, "keys"):
            point = dict(point)
            for name in point.keys() - self.names:
                raise ValueError(unknown("variable", name, map(str, self.names)))
            return [point.get(name, _MISSING) for name in self.names]
        values = list(point) if np.iterable(point) else [point]
        if any(map(self._is_a_point, values, self.variables)):
            raise ValueError("it takes one point; for several, use warm_start=")
        if len(values) != len(self.names):
            raise ValueError(f"expected {len(self.names)} variables, not {len(values)}")
        return values


def _is_unordered(variable: Variable) -> bool:
    return isinstance(variable, Choice) and not kinds.is_numeric(variable.options)


def _as_absent(value: Any) -> float:
    return ABSENT


def _column(variable: Variable, read: Any, numbers: Vector, is_absent: Flags) -> Any:
    if isinstance(variable, Real):
        return np.where(is_absent, np.nan, numbers)
    if isinstance(variable, Integer) and variable.when is None:
        return numbers.astype(int)
    pairs = zip(numbers.tolist(), is_absent.tolist(), strict=True)
    return [None if absent else read(number) for number, absent in pairs]
