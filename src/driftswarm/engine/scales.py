"""The scales on which variables are searched."""

import math
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Flags, Ints, Matrix, Vector

# An open side ends this many units away, or at this distance if the unit is below 1.
REACH, WHOLE_REACH = 1e15, 1e12
LEAST_UNIT, FARTHEST = 1e-100, 1e300
# With this, half of an open side lies within 50 units, and three quarters within 200,000.
_BEND = 1.235


class Grid(NamedTuple):
    """The value of rank r is (first + r * step) / divisor, which whole numbers make exact."""

    first: float = 0.0
    step: float = 1.0
    divisor: float = 1.0
    high: float = math.inf  # Which rounding must not pass.


@inline
def compressed(units: Any) -> Any:
    """An open variable's scale: linear up to 1, then logarithmic, and at last doubly so."""
    return np.arcsinh(np.arcsinh(units) / _BEND)


@inline
def expanded(place: Any) -> Any:
    return np.sinh(_BEND * np.sinh(place))


@inline
def expansion(place: Any) -> Any:
    """The slope of `expanded`."""
    return np.cosh(_BEND * np.sinh(place)) * _BEND * np.cosh(place)


@inline
def wrapped(value: float, low: float, end: float) -> float:
    """The same place on the circle, from `low` up to but without `end`."""
    if not low <= value < end:
        value = low + (value - low) % (end - low)
    return value if value < end else low


def ranks(variables: Vector, levels: Vector, starts: Ints, grids: Matrix) -> Vector:
    """The inverse of `Codec.value`."""
    found = (variables * grids[:, 2] - grids[:, 0]) / grids[:, 1] if len(grids) else +variables
    for i in np.flatnonzero(np.diff(starts)):
        found[i] = np.argmin(abs(levels[starts[i] : starts[i + 1]] - variables[i]))
    return found


def scaled(values: Vector, is_log: Flags, units: Vector, zeros: Vector) -> Vector:
    """Values or ranks, each on its variable's scale."""
    found: Vector = np.log(values, out=values.copy(), where=is_log)
    if (is_open := units > 0.0).any():
        found[is_open] = compressed((values - zeros)[is_open] / units[is_open])
    return found


def closed(
    low: Vector, high: Vector, start: Vector, is_whole: Flags, is_log: Flags
) -> tuple[Vector, Vector, Vector, Vector]:
    """Far bounds for open sides, then the units and zeros of their

    A zero is the value nearest to 0, and a unit is the start's distance from it, if it has any.
    """
    zeros = np.clip(0.0, low, high)
    units = abs(np.clip(start, low, high) - zeros)
    units = np.where(units > 0.0, units, np.where(zeros == 0.0, 1.0, abs(zeros)))
    units = np.clip(units, LEAST_UNIT, FARTHEST)
    reach = np.clip(units, 1.0, FARTHEST / REACH) * REACH
    reach = np.where(is_whole, np.maximum(WHOLE_REACH, np.rint(2 * units)), reach)
    return (
        np.where(np.isinf(low), zeros - reach, low),
        np.where(np.isinf(high), zeros + reach, high),
        units * (np.isinf(high - low) & ~is_log),
        zeros,
    )
