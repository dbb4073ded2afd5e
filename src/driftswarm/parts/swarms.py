"""The bookkeeping of several swarms, which come and go."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    any_lane,
    blocks,
    copy,
    maximum,
    minimum,
    padded,
    read,
    spread,
    squared_distance,
    write,
)
from driftswarm.compiler.struct import Flags, Ints, Row, Rows, Struct, Vector
from driftswarm.engine.method import Batch
from driftswarm.parts.particles import Particles, Pulls
from driftswarm.parts.sites import Sites

MAX_SWARMS = 10_000


class Swarms(Struct):
    """Swarm s has the rows from `starts[s]` up to `starts[s + 1]`: neighbours share a batch."""

    particles: Particles
    batch: Batch
    starts: Ints
    names: Ints  # A number for each row, which stays with its particle when rows are swapped.
    bests: Rows
    best_values: Vector
    sites: Sites  # The bests again.
    territories: Vector
    asleep: Flags
    marked: Flags  # For removal or a restart.
    moved: Flags  # The best has changed since exclusion last looked.
    centroid: Row  # Of the swarm whose radius was last taken.
    count: int = 0
    turn: int = 0  # The waiting batch lies in the swarms from `turn` up to `next_turn`.
    next_turn: int = 0
    exclusion_radius: float = 0.0  # The one last applied.

    @classmethod
    def none(cls, particles: Particles, batch: Batch, capacity: int, first: int = 0) -> "Swarms":
        """Room for that many swarms, in the rows from `first` on."""
        dim = particles.box.dim
        return cls(
            particles=particles,
            batch=batch,
            starts=np.full(capacity + 1, first, np.int64),
            names=np.arange(len(particles.values), dtype=np.int64),
            bests=padded(capacity, dim),
            best_values=np.full(capacity, np.inf),
            sites=Sites.empty(capacity, dim),
            territories=np.zeros(capacity),
            asleep=np.zeros(capacity, bool),
            marked=np.zeros(capacity, bool),
            moved=np.zeros(capacity, bool),
            centroid=padded(dim),
        )

    @inline
    def size(self, s: int) -> int:
        return int(self.starts[s + 1] - self.starts[s])

    @inline
    def end(self) -> int:
        """The first row that is free."""
        return int(self.starts[self.count])

    @inline
    def add(self, size: int) -> int:
        """A new swarm of the next free rows, as they are."""
        s = self.count
        self.count += 1
        self.starts[s + 1] = self.starts[s] + size
        self.best_values[s] = math.inf
        self.asleep[s] = self.marked[s] = False
        return s

    @inline
    def swap(self, i: int, j: int) -> None:
        self.particles.swap(i, j)
        self.names[i], self.names[j] = self.names[j], self.names[i]

    @kernel
    def remove(self, gone: int) -> None:
        """The others keep their order."""
        size = self.size(gone)
        for i in range(self.starts[gone + 1], self.end()):
            self.swap(i - size, i)
        self.count -= 1
        for s in range(gone, self.count):
            self.starts[s + 1] = self.starts[s + 2] - size
            self.lead(s, self.bests[s + 1], self.best_values[s + 1])
            self.territories[s] = self.territories[s + 1]
            self.asleep[s], self.marked[s] = self.asleep[s + 1], self.marked[s + 1]

    @inline
    def remove_marked(self) -> None:
        for s in range(self.count - 1, -1, -1):
            if self.marked[s]:
                self.remove(s)

    @kernel
    def scatter(self, s: int, speed: float) -> None:
        """Start the swarm afresh, anywhere in the box, and ask for its values."""
        for i in range(self.starts[s], self.starts[s + 1]):
            self.particles.scatter(i, speed)
        self.lead(s, self.particles.positions[self.starts[s]], math.inf)
        self.asleep[s] = self.marked[s] = False
        self.ask(s, s + 1)

    @inline
    def ask(self, first: int, stop: int) -> None:
        """Ask for the positions of these swarms."""
        self.turn, self.next_turn = first, stop
        self.batch.ask(self.starts[first], self.starts[stop] - self.starts[first])

    @kernel
    def fly(self, first: int, pulls: Pulls) -> bool:
        """Step the next unbroken run of swarms that are awake, and ask. False if there is none."""
        while first < self.count and self.asleep[first]:
            first += 1
        stop = first
        while stop < self.count and not self.asleep[stop]:
            for i in range(self.starts[stop], self.starts[stop + 1]):
                self.particles.step(i, self.bests[stop], pulls)
            stop += 1
        self.ask(first, stop)
        return stop > first

    @kernel
    def learn(self) -> None:
        """Take the values of the batch, and update the swarms' bests."""
        batch = self.batch
        self.particles.remember_all(batch.first, batch.first + batch.count, batch.values)
        for s in range(self.turn, self.next_turn):
            best = self.particles.best_of(self.starts[s], self.size(s))
            self.offer(s, self.particles.bests[best], self.particles.best_values[best])

    @kernel
    def learn_afresh(self) -> None:
        """As `learn`, but what these swarms remembered is void."""
        for i in range(self.starts[self.turn], self.starts[self.next_turn]):
            self.particles.forget(i)
        for s in range(self.turn, self.next_turn):
            self.best_values[s] = math.inf
        self.learn()

    @inline
    def lead(self, s: int, point: Vector, value: float) -> None:
        """Make the point the swarm's best."""
        self.sites.put(s, point)
        copy(self.bests[s], point)
        self.best_values[s], self.moved[s] = value, True

    @inline
    def offer(self, s: int, point: Vector, value: float) -> None:
        if value < self.best_values[s]:
            self.lead(s, point, value)

    @kernel
    def elect(self, s: int) -> None:
        """Rebuild the swarm's best from its particles' memories."""
        best = self.particles.best_of(self.starts[s], self.size(s))
        self.lead(s, self.particles.bests[best], self.particles.best_values[best])

    @inline
    def best(self) -> int:
        return int(np.argmin(self.best_values[: self.count]))

    @inline
    def worst(self) -> int:
        return int(np.argmax(self.best_values[: self.count]))

    @inline
    def has_failed(self) -> bool:
        """Whether some swarm has no value, and so nothing to follow."""
        return self.count > 0 and bool(self.best_values[self.worst()] == math.inf)

    @inline
    def spans(self, s: int, members: int, length: float) -> bool:
        """Whether the first particles of the swarm span this length along some axis."""
        positions, first = self.particles.positions, self.starts[s]
        for at in blocks(positions.shape[1]):
            low = high = read(positions[first], at)
            for i in range(first + 1, first + members):
                x = read(positions[i], at)
                low, high = minimum(low, x), maximum(high, x)
            if any_lane(high - low > length):
                return True
        return False

    @inline
    def is_wider(self, s: int, members: int, distance: float) -> bool:
        """Whether two of the first particles of the swarm are further apart than this."""
        positions, first = self.particles.positions, self.starts[s]
        for i in range(first + 1, first + members):
            for j in range(first, i):
                if squared_distance(positions[i], positions[j]) > distance * distance:
                    return True
        return False

    @inline
    def find_centroid(self, s: int, points: Rows) -> None:
        for at in blocks(len(self.centroid)):
            summed = spread(0.0)
            for i in range(self.starts[s], self.starts[s + 1]):
                summed = summed + read(points[i], at)
            write(self.centroid, at, summed * (1.0 / self.size(s)))

    @kernel
    def radius(self, s: int) -> float:
        """The mean distance of the personal bests from their centroid."""
        self.find_centroid(s, self.particles.bests)
        summed = 0.0
        for i in range(self.starts[s], self.starts[s + 1]):
            summed += math.sqrt(squared_distance(self.particles.bests[i], self.centroid))
        return summed / self.size(s)
