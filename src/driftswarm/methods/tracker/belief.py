"""The point that the tracker believes to be best now."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.methods.tracker.climbers import NONE

CAUTION = 2.5  # Jitters added to one reading, so that luck does not win.
LOYALTY = 3.0  # Jitters by which a climber's newer level may be worse, and still replace its older.


class Belief(Struct):
    point: Row
    value: float = math.inf
    evaluation: int = 0
    bound: float = math.inf  # What a rival must beat. Infinite when the value is out of date.
    owner: int = NONE  # The climber that found it.

    @inline
    def offer(
        self, point: Vector, value: float, readings: int, owner: int, jitter: float, now: int
    ) -> None:
        """Consider a point whose value is the mean of this many readings."""
        bound = value + CAUTION * jitter / math.sqrt(readings)
        grace = LOYALTY * jitter if owner == self.owner and readings > 1 else 0.0
        if bound < self.bound + grace:
            copy(self.point, point)
            self.value, self.evaluation, self.bound, self.owner = value, now, bound, owner

    @inline
    def present_value(self) -> float:
        return self.value if self.bound < math.inf else math.inf
