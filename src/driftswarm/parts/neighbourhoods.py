"""Local neighbourhoods (DPSOLA, section IV.B). A neighbourhood's size counts the particle."""

import math
from typing import Literal

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    any_lane,
    blocks,
    fma,
    inside,
    padded,
    read,
    spread,
    store,
)
from driftswarm.compiler.struct import IntMatrix, Ints, Row, Rows, Struct, Vector
from driftswarm.parts.limits import SCALAR, Size, pairs
from driftswarm.parts.particles import Particles
from driftswarm.parts.single_swarm import Swarm

Topology = Literal["fixed", "ring", "euclidean"]
USUAL_SIZE, MAX_NEIGHBOURS = 5, 1000
AT_ONCE = 4  # Particles measured together, so that no sum waits for its own last term.


class Neighbourhoods(Struct):
    members: IntMatrix
    leaders: Ints  # For each particle, the one that holds its local best.
    by_distance: bool
    columns: Rows  # The positions transposed, so that distances fill whole lanes.
    squares: Rows  # Squared distances, from each of the particles last measured to all.
    nearest: Vector

    @staticmethod
    def size(topology: Topology, size: int, particles: int, dim: int) -> Size:
        """Of a swarm with these neighbourhoods."""
        size = min(size, particles)
        members = 2 * particles * size  # Twice, while the table is made.
        if topology != "euclidean":
            return Size(particles, numbers=members)
        insertions = SCALAR * particles * size * size * (particles // size).bit_length() // 2
        operations = 2 * pairs(particles, dim) + insertions
        return Size(particles, numbers=members + particles * dim, operations=operations)

    @classmethod
    def of(cls, topology: Topology, size: int, particles: int, dim: int) -> "Neighbourhoods":
        size, own = min(size, particles), np.arange(particles, dtype=np.int64)
        if topology == "ring":
            members = (own[:, None] + np.arange(-(size // 2), size // 2 + 1)) % particles
        else:
            members = np.minimum(own[:, None] // size * size + np.arange(size), particles - 1)
        by_distance = topology == "euclidean"
        return cls(
            members=members,
            leaders=own,
            by_distance=by_distance,
            columns=padded(dim * by_distance, particles),
            squares=padded(AT_ONCE, particles),
            nearest=np.zeros(size),
        )

    @kernel
    def regroup(self, positions: Rows) -> None:
        """Make each neighbourhood the particles that are now nearest."""
        count, dim = positions.shape
        for i in range(count):
            for j in range(dim):
                self.columns[j, i] = positions[i, j]
        for first in range(0, count, AT_ONCE):
            self.measure(positions, first)
            for i in range(first, min(first + AT_ONCE, count)):
                self.keep_nearest(self.members[i], self.squares[i - first])

    @kernel
    def measure(self, positions: Rows, first: int) -> None:
        count, dim = positions.shape
        a, b = positions[first], positions[min(first + 1, count - 1)]
        c, d = positions[min(first + 2, count - 1)], positions[min(first + 3, count - 1)]
        for at in blocks(count):
            to_a = to_b = to_c = to_d = spread(0.0)
            for j in range(dim):
                x = read(self.columns[j], at)
                to_a, to_b = fma(x - a[j], x - a[j], to_a), fma(x - b[j], x - b[j], to_b)
                to_c, to_d = fma(x - c[j], x - c[j], to_c), fma(x - d[j], x - d[j], to_d)
            store(self.squares[0], at, to_a)
            store(self.squares[1], at, to_b)
            store(self.squares[2], at, to_c)
            store(self.squares[3], at, to_d)

    @kernel
    def keep_nearest(self, members: Ints, squares: Row) -> None:
        # The former members give a bound that spares most others the insertion.
        nearest, last, bound = self.nearest, len(members) - 1, 0.0
        for member in members:
            bound = max(bound, squares[member])
        if members[last] == members[max(last - 1, 0)]:  # A short block repeats its last particle.
            bound = math.inf
        bound = np.nextafter(bound, math.inf)
        for rank in range(len(members)):
            nearest[rank] = bound
        for at in blocks(len(squares)):
            if not any_lane((read(squares, at) < nearest[last]) & inside(at)):
                continue
            for other in range(at[0], at[0] + min(at[1], WIDTH)):
                square, rank = squares[other], last
                if square < nearest[last]:
                    while rank > 0 and square < nearest[rank - 1]:
                        nearest[rank], members[rank] = nearest[rank - 1], members[rank - 1]
                        rank -= 1
                    nearest[rank], members[rank] = square, other

    @kernel
    def update_bests(self, swarm: Swarm) -> None:
        """For the particles whose turn it is. A local best stays until a member beats it."""
        particles, first, count = swarm.particles, swarm.first, swarm.turn_size
        if self.by_distance and swarm.is_first_turn():
            self.regroup(particles.positions)
        if self.members.shape[1] == USUAL_SIZE:  # The compiler unrolls a loop of known length.
            self.compare_members(particles, first, count, USUAL_SIZE)
        else:
            self.compare_members(particles, first, count, self.members.shape[1])

    @inline
    def compare_members(self, particles: Particles, first: int, count: int, size: int) -> None:
        for i in range(first, first + count):
            leader = self.leaders[i]
            lowest = particles.best_values[leader]
            for rank in range(size):
                member = self.members[i, rank]
                value = particles.best_values[member]
                leader = member if value < lowest else leader
                lowest = value if value < lowest else lowest
            self.leaders[i] = leader
