"""The online tracker's memory of other ground."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Ints, Rows, Struct, Vector
from driftswarm.methods.tracker.climbers import NONE

OWN_HILL = 0.05  # Ground this near to the leader is left to its ring.
AGEING = 4e-4  # A sighting one trial older says as little as one this much farther off.


class Sightings(Struct):
    """A few trials away from the leader: a map of what exploring would cost."""

    points: Rows
    values: Vector
    regrets: Vector  # How much worse than the leader each was, at the time.
    times: Ints
    count: int = 0
    relief: float = 0.0  # Half of the greatest regret.

    @classmethod
    def none(cls, dim: int) -> "Sightings":
        count = min(16 + 4 * dim, 64)
        return cls(
            points=padded(count, dim),
            values=np.zeros(count),
            regrets=np.zeros(count),
            times=np.zeros(count, np.int64),
        )

    @kernel
    def note(self, point: Vector, value: float, level: float, now: int) -> None:
        """Replace a sighting of the same place, or else one that is old and poor."""
        row, stalest, nearest, greatest = self.count, 0, (0.2 * OWN_HILL) ** 2, -1.0
        for i in range(self.count):
            if squared_distance(self.points[i], point) < nearest:
                row, nearest = i, squared_distance(self.points[i], point)
            staleness = (now - self.times[i]) * (self.regrets[i] + 0.1 * self.relief)
            if staleness > greatest:
                stalest, greatest = i, staleness
        row = stalest if row == len(self.values) else row
        self.count = max(self.count, row + 1)
        copy(self.points[row], point)
        self.values[row], self.times[row] = value, now
        self.regrets[row] = abs(value - level) if max(value, level) < math.inf else 2 * self.relief
        self.relief = 0.5 * self.regrets[row]
        for i in range(self.count):
            self.relief = max(self.relief, 0.5 * self.regret(i, level))
        if value < level:
            self.regrets[row] = 0.0

    @inline
    def regret(self, i: int, level: float) -> float:
        """The hopeful guess: since then, it has either stood still or kept step with the leader."""
        return float(max(0.0, min(self.regrets[i], self.values[i] - level)))

    @kernel
    def rival(self, centre: Vector, level: float, now: int) -> int:
        """The best sighting that was better than the leader is now, if there is one."""
        rival, least = NONE, level - 0.02 * self.relief
        for i in range(self.count):
            tempts = self.values[i] < least and now - self.times[i] > 5
            if tempts and squared_distance(self.points[i], centre) > OWN_HILL**2:
                rival, least = i, self.values[i]
        return rival

    @kernel
    def appeal(self, point: Vector, centre: Vector, level: float, now: int) -> tuple[float, float]:
        """How little is known at the point for its likely regret; and how far known ground is."""
        floor = 0.12 * self.relief + 1e-300
        clearance = math.sqrt(squared_distance(point, centre))
        appeal = clearance / (3.0 * floor) if clearance > OWN_HILL else 0.0
        for i in range(self.count):
            distance = math.sqrt(squared_distance(point, self.points[i]))
            ignorance = distance + AGEING * (now - self.times[i])
            appeal = min(appeal, ignorance / (self.regret(i, level) + floor))
            clearance = min(clearance, distance)
        return appeal, clearance
