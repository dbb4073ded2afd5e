"""Which of two outcomes is better: the one with the lower merit.

Feasible outcomes go by value, infeasible ones come after them and go by violation, and failures
come last. It is one number so that the methods' hot loops compare plain floats.
"""

import math

from driftswarm.compiler.jit import inline

PLAIN_BELOW = 1e200  # A feasible value below this is its own merit.
# Larger values are squeezed to below 1e203, and violations into the range from 1e214 to 1e294.
_FEASIBLE_BELOW, _UNIT_VIOLATION = 1e210, 1e255
_WORST_VIOLATION = 1e308


@inline
def merit_of(value: float, violation: float) -> float:
    """`value` is minimised. An infeasible outcome needs none."""
    if violation > 0.0:
        return _UNIT_VIOLATION * math.sqrt(math.sqrt(math.sqrt(min(violation, _WORST_VIOLATION))))
    if not math.isfinite(value + violation):
        return math.inf
    return value if value < PLAIN_BELOW else PLAIN_BELOW * (1.0 + math.log(value / PLAIN_BELOW))


@inline
def is_feasible(merit: float) -> bool:
    """Whether it stands for a value. Any other merit may be compared, but not computed with."""
    return merit < _FEASIBLE_BELOW
