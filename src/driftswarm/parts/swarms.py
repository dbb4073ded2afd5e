"""The bookkeeping of several swarms, which come and go."""

import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    copy,
    padded,
)
from driftswarm.compiler.struct import Flags, Ints, Row, Rows, Struct, Vector
from driftswarm.engine.method import Batch
from driftswarm.parts.algebra import place_of_greatest, place_of_least
from driftswarm.parts.particles import Particles, Weights
from driftswarm.parts.point_index import PointIndex


class Swarms(Struct):
    """Swarm s has the rows from `starts[s]` up to `starts[s + 1]`: neighbours share a batch."""

    particles: Particles
    batch: Batch
    starts: Ints
    names: Ints  # A number for each row, which stays with its particle when rows are swapped.
    bests: Rows
    best_values: Vector
    index: PointIndex  # The bests again.
    territories: Vector
    asleep: Flags
    marked: Flags  # For removal or a restart.
    moved: Flags  # The best has changed since exclusion last looked.
    centroid: Row  # Scratch space, mostly for `extents.find_centroid`.
    count: int = 0
    turn: int = 0  # The waiting batch lies in the swarms from `turn` up to `next_turn`.
    next_turn: int = 0
    exclusion_radius: float = 0.0  # The one last applied.

    @classmethod
    def empty(cls, particles: Particles, capacity: int, first: int = 0, **more: Any) -> Self:
        """Room for that many swarms, in the rows from `first` on. `more` is for a subclass."""
        dim = particles.box.dim
        return cls(
            particles=particles,
            batch=particles.batch,
            starts=np.full(capacity + 1, first, np.int64),
            names=np.arange(len(particles.values), dtype=np.int64),
            bests=padded(capacity, dim),
            best_values=np.full(capacity, np.inf),
            index=PointIndex.empty(capacity, dim),
            territories=np.zeros(capacity),
            asleep=np.zeros(capacity, bool),
            marked=np.zeros(capacity, bool),
            moved=np.zeros(capacity, bool),
            centroid=padded(dim),
            **more,
        )

    @inline
    def size(self, s: int) -> int:
        return int(self.starts[s + 1] - self.starts[s])

    @inline
    def name(self, s: int) -> int:
        """Its first particle's. Unlike its number, it lasts when another swarm is removed."""
        return int(self.names[self.starts[s]])

    @inline
    def members(self, s: int) -> range:
        return range(self.starts[s], self.starts[s + 1])

    @inline
    def followers(self, s: int) -> range:
        """The members but the first."""
        return range(self.starts[s] + 1, self.starts[s + 1])

    @inline
    def all_members(self) -> range:
        return range(self.starts[0], self.end())

    @inline
    def is_full(self) -> bool:
        return self.count == len(self.best_values)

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
        """The others keep their order, and its particles are left in the first free rows."""
        size = self.size(gone)
        for i in range(self.starts[gone + 1], self.end()):
            self.swap(i - size, i)
        self.count -= 1
        for s in range(gone, self.count):
            self.starts[s + 1] = self.starts[s + 2] - size
            self.set_best(s, self.bests[s + 1], self.best_values[s + 1])
            self.territories[s] = self.territories[s + 1]
            self.asleep[s], self.marked[s] = self.asleep[s + 1], self.marked[s + 1]

    @kernel
    def add_best(self, size: int, among: int) -> int:
        """A new swarm of the best so many among the next free rows."""
        first = self.end()
        for i in range(first, first + size):
            self.swap(i, self.particles.best_of(i, first + among - i))
        s = self.add(size)
        self.rebuild_best(s)
        return s

    @inline
    def dissolve(self, s: int, heir: int) -> None:
        """Remove the swarm, and move a particle that is then free to its best."""
        copy(self.centroid, self.bests[s])
        self.remove(s)
        self.particles.place(heir, self.centroid)

    @inline
    def remove_marked(self) -> None:
        for s in range(self.count - 1, -1, -1):
            if self.marked[s]:
                self.remove(s)

    @inline
    def remove_failed(self) -> None:
        while self.has_failed():
            self.remove(self.worst())

    @inline
    def make_room(self) -> None:
        """For one more swarm. The worst gives way."""
        if self.is_full():
            self.remove(self.worst())

    @kernel
    def scatter(self, s: int, speed: float) -> None:
        """Start the swarm afresh, anywhere in the box, and ask for its values."""
        for i in self.members(s):
            self.particles.scatter(i, speed)
        self.set_best(s, self.particles.positions[self.starts[s]], math.inf)
        self.asleep[s] = self.marked[s] = False
        self.ask(s, s + 1)

    @inline
    def ask(self, first: int, stop: int) -> None:
        """Ask for the positions of these swarms."""
        self.turn, self.next_turn = first, stop
        self.batch.ask(self.starts[first], self.starts[stop] - self.starts[first])

    @inline
    def ask_free(self) -> None:
        """Ask for the positions of the particles that are in no swarm."""
        self.batch.ask(self.end(), len(self.particles.values) - self.end())

    @inline
    def asked(self) -> range:
        """The swarms that were last asked for."""
        return range(self.turn, self.next_turn)

    @inline
    def next_awake(self, s: int) -> int:
        """From this one on; `count` if there is none."""
        while s < self.count and self.asleep[s]:
            s += 1
        return s

    @inline
    def step(self, s: int, weights: Weights) -> None:
        """Move each of the swarm's particles towards its best."""
        for i in self.members(s):
            self.particles.step(i, self.bests[s], weights)

    @inline
    def step_first(self, weights: Weights) -> bool:
        self.next_turn = 0
        return self.step_next(weights)

    @kernel
    def step_next(self, weights: Weights) -> bool:
        """Step the next unbroken run of swarms that are awake, and ask. False if there is none."""
        first = stop = self.next_awake(self.next_turn)
        while stop < self.count and not self.asleep[stop]:
            self.step(stop, weights)
            stop += 1
        self.ask(first, stop)
        return stop > first

    @kernel
    def learn(self) -> None:
        """Take the values of the batch, and update the swarms' bests."""
        self.particles.remember_all(self.batch.first, self.batch.first + self.batch.count)
        for s in self.asked():
            best = self.best_member(s)
            self.offer(s, self.particles.bests[best], self.particles.best_values[best])

    @kernel
    def learn_afresh(self) -> None:
        """As `learn`, but what these swarms remembered is void."""
        for i in range(self.starts[self.turn], self.starts[self.next_turn]):
            self.particles.forget(i)
        for s in self.asked():
            self.best_values[s] = math.inf
        self.learn()

    @inline
    def best_member(self, s: int) -> int:
        return self.particles.best_of(self.starts[s], self.size(s))

    @inline
    def set_best(self, s: int, point: Vector, value: float) -> None:
        self.index.put(s, point)
        copy(self.bests[s], point)
        self.best_values[s], self.moved[s] = value, True

    @inline
    def offer(self, s: int, point: Vector, value: float) -> None:
        if value < self.best_values[s]:
            self.set_best(s, point, value)

    @kernel
    def rebuild_best(self, s: int) -> None:
        """From the swarm's particles' memories alone."""
        best = self.best_member(s)
        self.set_best(s, self.particles.bests[best], self.particles.best_values[best])

    @inline
    def best(self) -> int:
        return place_of_least(self.best_values, self.count)

    @inline
    def best_point(self) -> tuple[Row, float]:
        """Of all the swarms, with its value."""
        best = self.best()
        return self.bests[best], self.best_values[best]

    @inline
    def worst(self) -> int:
        return place_of_greatest(self.best_values, self.count)

    @inline
    def has_failed(self) -> bool:
        """Whether some swarm has no value, and so nothing to follow."""
        return self.count > 0 and bool(self.best_values[self.worst()] == math.inf)
