"""Speciation: the best particle that is left takes its nearest neighbours, again and again."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import WIDTH, any_lane, inside, load, squared_distance
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.parts.algebra import place_of_greatest
from driftswarm.parts.limits import SCALAR, Size
from driftswarm.parts.point_index import PointIndex
from driftswarm.parts.swarms import Swarms


class Species(Struct):
    """Rows are swapped into place, so a grouping that still holds costs one scan for each seed."""

    swarms: Swarms
    index: PointIndex  # The personal bests.
    mates: Ints  # The nearest found so far, and their squared distances.
    squares: Vector

    @staticmethod
    def size(species: int, members: int, dim: int) -> Size:
        """Of a method with that many species."""
        particles = species * members
        # Each seed looks at every particle, and deleting a species moves every particle after it.
        scans = species * particles * (dim + SCALAR)
        selection = particles * members * species.bit_length() * SCALAR
        numbers = 2 * particles * dim
        return Size(particles, swarms=species, numbers=numbers, operations=scans + selection)

    @classmethod
    def of(cls, swarms: Swarms, size: int) -> "Species":
        return cls(
            swarms=swarms,
            index=PointIndex.empty(*swarms.particles.bests.shape),
            mates=np.zeros(size - 1, np.int64),
            squares=np.zeros(size - 1),
        )

    @kernel
    def group(self, stop: int) -> None:
        """Make swarms of the free rows up to `stop`, the best first, each led by its first row.

        A swarm's territory is its spread: how far from the seed's best a member's lies.
        """
        swarms, particles, size = self.swarms, self.swarms.particles, len(self.mates) + 1
        for i in range(swarms.end(), stop):
            self.index.put(i, particles.bests[i])
        for seed in range(swarms.end(), stop, size):
            members = min(size, stop - seed)
            self.exchange(seed, self.best_left(seed, members, stop))
            s = swarms.add(members)
            swarms.territories[s] = math.sqrt(self.gather(seed, members - 1, stop))
            swarms.set_best(s, particles.bests[seed], particles.best_values[seed])

    @inline
    def regroup(self) -> None:
        stop, self.swarms.count = self.swarms.end(), 0
        self.group(stop)

    @inline
    def best_left(self, first: int, likely: int, stop: int) -> int:
        particles = self.swarms.particles
        best = particles.best_of(first, likely)
        for start in range(first + likely, stop, WIDTH):
            at = (start, stop - start)
            better = load(particles.best_values, at) < particles.best_values[best]
            if any_lane(better & inside(at)):
                best = particles.best_of(start, min(WIDTH, stop - start))
        return best

    @inline
    def gather(self, seed: int, count: int, stop: int) -> float:
        """Bring the seed's nearest into the rows after it. Returns the largest squared distance."""
        bests, other = self.swarms.particles.bests, seed + count
        if count == 0:
            return 0.0
        for k in range(count):
            self.mates[k] = seed + 1 + k
            self.squares[k] = squared_distance(bests[seed], bests[seed + 1 + k])
        while True:
            farthest = place_of_greatest(self.squares, count)
            other = self.index.first_near(bests[seed], self.squares[farthest], other + 1, stop, -1)
            if other == stop:
                break
            self.mates[farthest] = other
            self.squares[farthest] = squared_distance(bests[seed], bests[other])
        for k in range(count):
            self.exchange(seed + 1 + k, self.mates[k])
        return float(self.squares[farthest])

    @inline
    def exchange(self, placed: int, other: int) -> None:
        if other != placed:
            self.swarms.swap(placed, other)
            self.index.put(other, self.swarms.particles.bests[other])
