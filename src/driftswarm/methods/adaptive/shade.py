"""A population that moves by the differences between its members.

This is SHADE's current-to-pbest/1/bin (Tanabe and Fukunaga 2013), without its archive. It needs no
smoothness, so it suits corners, steps and whole numbers.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, padded, read, where, write
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.parts.algebra import rank

MEMORIES = 6
ELITE = 0.2  # The share of the members that the others head for.
JITTER = 0.1


class SHADE(Struct):
    """`propose` a trial for each member in turn, `accept` its value, and `learn` after the last."""

    box: Box
    rng: Random
    members: Rows
    values: Vector
    order: Ints
    weights: Vector  # Each member's latest F,
    crossovers: Vector  # and CR.
    good_weights: Vector
    good_crossovers: Vector
    size: int = 0
    count: int = 0  # Trials proposed in this generation.
    generation: int = 0
    lessons: int = 0
    # Sums over this generation's successes.
    successes: int = 0
    weight_sum: float = 0.0
    weight_squares: float = 0.0
    crossover_sum: float = 0.0

    @classmethod
    def within(cls, box: Box, rng: Random, capacity: int) -> "SHADE":
        return cls(
            box=box,
            rng=rng,
            members=padded(capacity, box.dim),
            values=np.zeros(capacity),
            order=np.zeros(capacity, np.int64),
            weights=np.full(capacity, 0.5),
            crossovers=np.full(capacity, 0.5),
            good_weights=np.full(MEMORIES, 0.5),
            good_crossovers=np.full(MEMORIES, 0.5),
        )

    def begin(self, size: int, earlier: Matrix | None) -> None:
        """A warm start's points are the first parents, if it has enough."""
        self.restart(size)
        if earlier is not None and len(earlier) >= self.size:
            self.members[: self.size], self.values[:] = earlier[: self.size], math.inf
            self.order[: self.size], self.generation = range(self.size), 1

    @inline
    def restart(self, size: int) -> None:
        """The next generation is scattered over the box."""
        self.size, self.count, self.generation = min(size, len(self.values)), 0, 0

    @kernel
    def propose(self, point: Row) -> int:
        """Fill in a trial, and return its member."""
        box, rng, members, i = self.box, self.rng, self.members, self.count
        self.count += 1
        if self.generation == 0:
            box.scatter(point, rng)
            copy(members[i], point)  # In case its outcome never comes.
            self.values[i] = math.inf
            return i
        memory, weight = rng.below(MEMORIES), 0.0
        while weight <= 0.0:
            weight = self.good_weights[memory] + JITTER * math.tan(math.pi * rng.uniform())
        weight = self.weights[i] = min(weight, 1.0)
        crossover = self.good_crossovers[memory] + JITTER * rng.normal()
        crossover = self.crossovers[i] = min(max(crossover, 0.0), 1.0)

        leader = members[self.order[int(ELITE * self.size * rng.uniform())]]
        one = rng.below(self.size)
        other = (one + 1 + rng.below(self.size - 1)) % self.size
        for at in blocks(box.dim):
            own, low, high = read(members[i], at), read(box.low, at), read(box.high, at)
            x = read(leader, at) - own + read(members[one], at) - read(members[other], at)
            x = own + weight * x
            x = where(x < low, 0.5 * (own + low), where(x > high, 0.5 * (own + high), x))
            write(point, at, x)
        certain = rng.below(box.dim)
        changed = point[certain]
        for at in blocks(box.dim):
            write(
                point, at, where(rng.uniforms() < crossover, read(point, at), read(members[i], at))
            )
        point[certain] = changed
        return i

    @inline
    def accept(self, i: int, point: Row, value: float) -> None:
        if value < self.values[i] < math.inf:
            self.successes += 1
            self.weight_sum += self.weights[i]
            self.weight_squares += self.weights[i] ** 2
            self.crossover_sum += self.crossovers[i]
        if value <= self.values[i]:  # A tie moves it, to cross plateaus.
            self.values[i] = value
            copy(self.members[i], point)

    @inline
    def learn(self) -> None:
        if self.successes > 0:
            memory = self.lessons % MEMORIES
            self.good_weights[memory] = self.weight_squares / self.weight_sum
            self.good_crossovers[memory] = self.crossover_sum / self.successes
            self.lessons += 1
        self.successes = self.count = 0
        self.weight_sum = self.weight_squares = self.crossover_sum = 0.0
        self.generation += 1
        rank(self.values, self.size, self.order)
