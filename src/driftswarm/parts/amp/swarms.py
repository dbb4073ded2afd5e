"""AMP's swarms: their radii, how long those have stalled, and the trials near their bests."""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, fma, read, write
from driftswarm.compiler.struct import Flags, Ints, Vector
from driftswarm.parts.extents import radius_of
from driftswarm.parts.particles import Particles
from driftswarm.parts.sampling import cauchy
from driftswarm.parts.swarms import Swarms
from driftswarm.parts.walls import clip_to_box

SHRINKING, TINY_RADIUS = 0.9, 1e-8  # A radius that falls by less than this has stalled.
JUMP = 0.1  # The scale of a stagnant swarm's Cauchy trial, in the original variant.


class AmpSwarms(Swarms):
    radii: Vector
    stalls: Ints  # For how many iterations.
    stagnant: Flags

    @classmethod
    def of(cls, particles: Particles, capacity: int) -> Self:
        radii, stalls, stagnant = (np.zeros(capacity, kind) for kind in (float, np.int64, bool))
        return cls.empty(particles, capacity, radii=radii, stalls=stalls, stagnant=stagnant)

    @inline
    def wake(self, s: int) -> None:
        self.asleep[s], self.stagnant[s], self.stalls[s] = False, False, 0

    @kernel
    def delete(self, gone: int) -> None:
        """`remove`, with these fields too."""
        self.remove(gone)
        for s in range(gone, self.count):
            self.radii[s], self.stalls[s] = self.radii[s + 1], self.stalls[s + 1]
            self.stagnant[s] = self.stagnant[s + 1]

    @inline
    def discard_new(self) -> None:
        """Drop the swarms that were last asked for, which are the last, unless no other is left."""
        if self.turn > 0:
            self.count = self.turn

    @inline
    def update_radius(self, s: int) -> None:
        radius = radius_of(self, s)
        stalled = radius >= SHRINKING * (self.radii[s] + TINY_RADIUS)
        self.stalls[s], self.radii[s] = (self.stalls[s] + 1) * stalled, radius

    @inline
    def mean_radius(self, with_stagnant: bool) -> float:
        """Of the swarms that are awake; -1 if there are none."""
        summed, count = 0.0, 0
        for s in range(self.count):
            counts = not self.asleep[s] and (with_stagnant or not self.stagnant[s])
            summed, count = summed + self.radii[s] * counts, count + counts
        return summed / count if count else -1.0

    @kernel
    def ask_trial(self, s: int, improved: bool) -> None:
        """Move the best particle to a trial point near its memory p1, and ask for it.

        It is y = p1 + R z, or a Cauchy jump from p1 if the swarm is stagnant. The `improved` trial
        is always y + t (p2 - y), with the second-best memory p2 and one normal number t.
        """
        particles, rng, box = self.particles, self.particles.rng, self.particles.box
        first = second = self.best_member(s)
        lowest = math.inf
        for i in self.members(s):
            value = math.inf if i == first else particles.best_values[i]
            second, lowest = i if value < lowest else second, min(value, lowest)
        t = rng.normal() if improved else 0.0
        for at in blocks(box.dim):
            if self.stagnant[s] and not improved:
                y = fma(cauchy(rng), JUMP, read(particles.bests[first], at))
            else:
                y = fma(rng.normals(), self.radii[s], read(particles.bests[first], at))
            y = fma(read(particles.bests[second], at) - y, t, y)
            write(particles.positions[first], at, clip_to_box(box, at, y))
        self.batch.ask(first, 1)
