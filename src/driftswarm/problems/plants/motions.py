"""How a plant's conditions move. Each motion has a row for each tick, and is of the order of 1."""

import dataclasses
import math

import numpy as np

from driftswarm.compiler.struct import Matrix

WAVES = 12  # Enough that their sum is nearly Gaussian, and does not repeat.
REACH = 2.0  # Of a walk or a jump, either way.


@dataclasses.dataclass(frozen=True)
class Motions:
    generator: np.random.Generator
    ticks: int
    size: float  # Multiplies every motion.

    def swell(self, period: float, count: int = 1) -> Matrix:
        """Smooth, with unit variance: a sum of waves whose typical period is this many ticks."""
        path, times = np.zeros((self.ticks, count)), np.arange(self.ticks)[:, None] / period
        for _ in range(WAVES):
            rates, phases = self.generator.normal(size=count), self.generator.random(count)
            path += np.sin(2 * np.pi * (rates * times + phases))
        return self.size * math.sqrt(2 / WAVES) * path

    def walk(self, duration: float, count: int = 1) -> Matrix:
        """A random walk from 0 that strays by 1 in this many ticks, mirrored at its reach."""
        steps = self.generator.normal(0, 1 / math.sqrt(duration), (self.ticks, count))
        path: Matrix = steps.cumsum(axis=0)
        return self.size * (abs((path - REACH) % (4 * REACH) - 2 * REACH) - REACH)

    def jumps(self, gap: int, count: int = 1) -> Matrix:
        """Still, but for a jump to a new place after each half to one and a half gaps."""
        lengths = self.generator.integers(gap // 2, 3 * gap // 2, 1 + self.ticks // (gap // 2))
        places = self.generator.uniform(-REACH, REACH, (len(lengths), count))
        return self.size * np.repeat(places, lengths, axis=0)[: self.ticks]
