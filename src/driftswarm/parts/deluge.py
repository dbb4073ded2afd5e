"""The great deluge, with LADABPSO's falling mutation probability."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import any_lane, blocks, inside, read, where, write
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random


class Deluge(Struct):
    """Values are minimised, so the water comes down on them from above."""

    most_mutation: float
    least_mutation: float
    rise: float  # A fraction of the starting level.
    mutation: float = 0.0
    level: float = math.inf
    step: float = 0.0

    @inline
    def schedule(self, elapsed: float) -> None:
        """Eq. 5, for the fraction of the interval between changes that has elapsed."""
        span = self.most_mutation - self.least_mutation
        self.mutation = span * (1.0 - elapsed) + self.least_mutation

    @inline
    def flood(self, values: Vector) -> None:
        """Start at the mean of the values that did not fail (section 4.2)."""
        summed, count = 0.0, 0
        for value in values:
            if value < math.inf:
                summed += value
                count += 1
        self.level = summed / count if count else math.inf
        self.step = abs(self.level) * self.rise if count else 0.0

    @inline
    def rain(self) -> None:
        self.level -= self.step

    @inline
    def accepts(self, value: float) -> bool:
        return value < self.level

    @inline
    def mutate(self, point: Vector, mutant: Vector, box: Box, rng: Random) -> bool:
        """Redraw each coordinate with the mutation probability. False if none was redrawn."""
        mutated = False
        for at in blocks(box.dim):
            redrawn = (rng.uniforms() < self.mutation) & inside(at)
            write(mutant, at, where(redrawn, read(box.low, at) + rng.uniforms(), read(point, at)))
            mutated |= any_lane(redrawn)
        return mutated
