"""The scales on which variables are searched. Each function takes numbers or arrays."""

from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline

# An open side ends this many units away, or at this distance if the unit is below 1.
REACH, WHOLE_REACH = 1e15, 1e12
LEAST_UNIT, FARTHEST = 1e-100, 1e300
# With this, half of an open side lies within 50 units, and three quarters within 200,000.
_BEND = 1.235


@inline
def compressed(units: Any) -> Any:
    """An open variable's scale: linear up to 1, then logarithmic, and at last doubly so."""
    return np.arcsinh(np.arcsinh(units) / _BEND)


@inline
def expanded(scaled: Any) -> Any:
    return np.sinh(_BEND * np.sinh(scaled))


@inline
def expansion(scaled: Any) -> Any:
    """The slope of `expanded`."""
    return np.cosh(_BEND * np.sinh(scaled)) * _BEND * np.cosh(scaled)


@inline
def wrapped(value: float, low: float, end: float) -> float:
    """The same place on the circle, from `low` up to but without `end`."""
    if not low <= value < end:
        value = low + (value - low) % (end - low)
    return value if value < end else low
