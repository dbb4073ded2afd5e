"""The great deluge, with the mutation that LADABPSO gives it (sections 3.2 and 3.3)."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import any_lane, blocks, fma, inside, read, where, write
from driftswarm.compiler.struct import Ints, Row, Struct, Vector
from driftswarm.engine.method import Batch
from driftswarm.parts.particles import Particles
from driftswarm.parts.walls import clip_to_box


class Deluge(Struct):
    """Values are minimised, so the water comes down on them from above.

    The mutants have the rows of the batch that follow the particles'.
    """

    particles: Particles
    batch: Batch
    parents: Ints  # The particle behind each mutant.
    rise: float  # A fraction of the starting level.
    level: float = math.inf  # WL
    step: float = 0.0  # Up

    @classmethod
    def of(cls, particles: Particles, size: int, rise: float) -> "Deluge":
        """For the first so many particles."""
        parents = np.zeros(size, np.int64)
        return cls(particles=particles, batch=particles.batch, parents=parents, rise=rise)

    @inline
    def choose_level(self, values: Vector) -> None:
        """Start at the mean of the values that did not fail (section 4.2)."""
        summed, count = 0.0, 0
        for value in values:
            if value < math.inf:
                summed += value
                count += 1
        self.level = summed / count if count else math.inf
        self.step = abs(self.level) * self.rise if count else 0.0

    @inline
    def raise_level(self) -> None:
        self.level -= self.step

    @kernel
    def ask_mutants(self, probability: float, corner: Row, side: float) -> None:
        """Redraw each coordinate in a cube, with this probability. Ask for what has changed."""
        particles, box, rng = self.particles, self.particles.box, self.particles.rng
        first, count = len(particles.values), 0
        for i in range(len(self.parents)):
            position, mutant = particles.positions[i], self.batch.points[first + count]
            mutated = False
            for at in blocks(box.dim):
                redrawn = (rng.uniforms() < probability) & inside(at)
                drawn = fma(rng.uniforms(), side, read(corner, at))
                drawn = clip_to_box(box, at, drawn)
                write(mutant, at, where(redrawn, drawn, read(position, at)))
                mutated |= any_lane(redrawn)
            self.parents[count] = i
            count += mutated
        self.batch.ask(first, count)

    @inline
    def mutants(self) -> range:
        return range(self.batch.count)

    @inline
    def value(self, mutant: int) -> float:
        return float(self.batch.values[self.batch.first + mutant])

    @inline
    def replace_parent(self, mutant: int) -> int:
        """Move the mutant's particle to it. Returns that particle."""
        parent = int(self.parents[mutant])
        self.particles.place(parent, self.batch.points[self.batch.first + mutant])
        return parent
