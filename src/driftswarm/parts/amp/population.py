"""Learning how many particles a landscape needs (Li and others 2016)."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.random import Random

STEP = 10  # Particles for each swarm gained or lost.
SCALE = 3  # A difference of this many swarms always counts.
LEAST_GROWTH = 20


class Population(Struct):
    """For each number of surviving swarms, the moments of the totals that led to it."""

    counts: Vector
    sums: Vector
    squares: Vector
    least: int
    most: int
    total: int = 0  # The last one chosen, and the number of swarms then.
    swarms: int = 0

    @classmethod
    def between(cls, least: int, most: int) -> "Population":
        counts, sums, squares = np.zeros((3, most // 2 + 1))
        return cls(counts=counts, sums=sums, squares=squares, least=least, most=most)

    @kernel
    def next_total(self, swarms: int, particles: int, rng: Random) -> int:
        """How many particles to have, now that these have contracted."""
        last, gained = (self.total, swarms - self.swarms) if self.total else (particles, 0)
        self.counts[swarms] += 1
        self.sums[swarms] += last
        self.squares[swarms] += last * last
        mean = self.sums[swarms] / self.counts[swarms]
        deviation = math.sqrt(max(self.squares[swarms] / self.counts[swarms] - mean * mean, 0.0))
        total = mean + deviation * rng.normal()
        if rng.uniform() < abs(gained) / SCALE:
            total += STEP * gained
        if total <= particles:
            total = particles + LEAST_GROWTH
        self.total, self.swarms = math.ceil(min(max(total, self.least), self.most)), swarms
        return self.total
