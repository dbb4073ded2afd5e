"""Magnitudes that a method learns from the run, in place of constants."""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.methods.tracker.offline import tuning


class RobustMean(Struct):
    """A running mean of magnitudes, which one outlier cannot upset but two in a row can move."""

    memory: int
    mean: float = 0.0
    last: float = 0.0
    count: int = 0

    @inline
    def add(self, sample: float) -> None:
        clipped = min(sample, max(tuning.OUTLIER * self.mean, self.last)) if self.count else sample
        self.last = sample
        self.count += 1
        self.mean += (clipped - self.mean) / min(self.count, self.memory)


class Latest(Struct):
    samples: Vector
    count: int = 0

    @inline
    def keep(self, sample: float) -> None:
        self.samples[self.count % len(self.samples)] = sample
        self.count += 1

    @inline
    def distance_from(self, origin: float, quantile: float) -> float:
        held, found = min(self.count, len(self.samples)), 0.0
        for i in range(held):
            distance, nearer = abs(self.samples[i] - origin), 0
            for j in range(held):
                nearer += abs(self.samples[j] - origin) < distance
            if nearer <= held * quantile:
                found = max(found, distance)
        return found


class Median(Latest):
    """The median of the latest samples, and their median distance from it."""

    middle: float = 0.0
    deviation: float = 0.0

    @kernel
    def add(self, sample: float) -> None:
        """Samples are not negative."""
        self.keep(sample)
        self.middle = self.distance_from(0.0, 0.5)
        self.deviation = self.distance_from(self.middle, 0.5)
