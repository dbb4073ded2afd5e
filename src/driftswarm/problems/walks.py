"""How a landscape's quantities change: by jumps, or a little at every evaluation."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Matrix, Struct, Vector
from driftswarm.engine.random import Random


class Walk(Struct):
    """A Gaussian random walk that is mirrored at its bounds."""

    low: float
    high: float
    severity: float

    @classmethod
    def within(cls, limits: tuple[float, float], severity: float) -> "Walk":
        return cls(low=limits[0], high=limits[1], severity=severity)

    @kernel
    def fold(self, value: float) -> tuple[float, bool]:
        """The value mirrored into range, and whether it was mirrored an odd number of times."""
        span = self.high - self.low
        if self.low <= value <= self.high or span == 0.0:
            return min(max(value, self.low), self.high), False
        along = (value - self.low) % (2.0 * span)
        return self.high - abs(along - span), along > span

    @inline
    def step(self, value: float, rng: Random) -> float:
        return self.fold(value + self.severity * rng.normal())[0]


class Glide(Struct):
    """The speeds of some quantities, which go straight on and bounce off their bounds."""

    walk: Walk
    speeds: Vector

    @inline
    def step(self, i: int, value: float) -> float:
        value += self.speeds[i]
        if not self.walk.low <= value <= self.walk.high:
            value, bounced = self.walk.fold(value)
            self.speeds[i] *= -1.0 if bounced else 1.0
        return value

    @kernel
    def aim_each(self, evaluations: int, rng: Random) -> None:
        """Over this many evaluations, each quantity will take one step of the walk."""
        for i in range(len(self.speeds)):
            self.speeds[i] = self.walk.severity * rng.normal() / evaluations

    @kernel
    def aim_points(self, dim: int, evaluations: int, rng: Random) -> None:
        """Over this many evaluations, each run of `dim` coordinates will go one shift."""
        for first in range(0, len(self.speeds), dim):
            square = 0.0
            for i in range(first, first + dim):
                self.speeds[i] = rng.normal()
                square += self.speeds[i] ** 2
            for i in range(first, first + dim):
                self.speeds[i] *= self.walk.severity / (math.sqrt(square) * evaluations)


class Drift(Struct):
    """Each period's change, spread evenly over its evaluations."""

    centres: Glide
    heights: Glide
    widths: Glide

    @kernel
    def aim(self, evaluations: int, rng: Random) -> None:
        dim = len(self.centres.speeds) // len(self.heights.speeds)
        self.centres.aim_points(dim, evaluations, rng)
        self.heights.aim_each(evaluations, rng)
        self.widths.aim_each(evaluations, rng)

    @inline
    def move(self, centres: Matrix, heights: Vector) -> float:
        """Move the peaks, whose centres are columns, and return the greatest height."""
        dim, greatest = len(centres), -math.inf
        for peak in range(len(heights)):
            for j in range(dim):
                centres[j, peak] = self.centres.step(peak * dim + j, centres[j, peak])
            heights[peak] = self.heights.step(peak, heights[peak])
            greatest = max(greatest, heights[peak])
        return greatest
