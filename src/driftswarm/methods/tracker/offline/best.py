"""The point that the tracker holds to be best now."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.jobs import NONE


class BestPoint(Struct):
    point: Row
    value: float = math.inf
    evaluation: int = 0
    bound: float = math.inf  # What a rival must beat. Infinite after a jump.
    owner: int = NONE  # The climber that found it.
    is_expired: bool = False  # It stands only until the leader has been read again.
    is_hinted: bool = False  # A scout has been started from it.

    @inline
    def offer(
        self, point: Vector, value: float, readings: int, owner: int, jitter: float, now: int
    ) -> None:
        """Consider a point whose value is the mean of this many readings."""
        bound = value + tuning.CAUTION * jitter / math.sqrt(readings)
        grace = tuning.LOYALTY * jitter if owner == self.owner and readings > 1 else 0.0
        if bound < self.bound + grace:
            copy(self.point, point)
            self.value, self.evaluation, self.bound, self.owner = value, now, bound, owner
            self.is_expired = self.is_hinted = False

    @inline
    def forget(self) -> None:
        """Let any reading take its place."""
        self.bound, self.is_expired = math.inf, False

    @inline
    def present_value(self) -> float:
        return self.value if self.bound < math.inf and not self.is_expired else math.inf
