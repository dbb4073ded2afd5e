"""A noisy objective's value at a point, from readings that did not choose the point."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct, Vector

CLOSING_READINGS = 0.7  # Over the root of the budget: 12 of 300 evaluations, and 99 of 20,000.


class Estimate(Struct):
    point: Vector  # In the box.
    value: float = math.inf  # Minimised.
    error: float = math.nan  # Its standard error,
    noise: float = math.nan  # and one reading's.
    merit: float = math.inf  # What a target is held against.
    is_new: bool = False  # The driver has yet to enter it in the record.


@inline
def widening(count: int) -> float:
    """About Student's quantile over the normal one at 95%, for a spread from so many readings."""
    return 1.0 + 1.2 / (count - 1) + 1.8 / (count - 1) ** 2


def closing_readings(budget: int) -> int:
    """How many of a run's last evaluations go to its estimate."""
    return max(round(CLOSING_READINGS * math.sqrt(budget)), 2)
