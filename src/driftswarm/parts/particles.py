"""Particles: their positions, velocities and memories, and how they fly."""

import math
from typing import Final, NamedTuple

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    HALF,
    Block,
    Lanes,
    blocks,
    clip,
    copy,
    copy_if_lower,
    dot,
    ends_in_half,
    fma,
    last_half,
    padded,
    read,
    spread,
    store,
    where,
    write,
)
from driftswarm.compiler.struct import Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.parts.walls import clip_to_box


class Weights(NamedTuple):
    """Of the usual velocity update: w, c1 and c2."""

    inertia: float
    cognitive: float
    social: float


@inline
def _swap_rows(rows: Rows, i: int, j: int) -> None:
    for at in blocks(rows.shape[1]):
        one, other = read(rows[i], at), read(rows[j], at)
        write(rows[i], at, other)
        write(rows[j], at, one)


class Particles(Struct):
    """Particle i's position is row i of the method's batch."""

    box: Box
    rng: Random
    batch: Batch
    positions: Rows
    velocities: Rows
    values: Vector  # At the positions.
    bests: Rows
    best_values: Vector
    speed_limit: Final[float]

    @classmethod
    def on(
        cls, batch: Batch, count: int, box: Box, rng: Random, speed_limit: float = math.inf
    ) -> "Particles":
        return cls(
            box=box,
            rng=rng,
            batch=batch,
            positions=batch.points[:count],
            velocities=padded(count, box.dim),
            values=np.full(count, np.inf),
            bests=padded(count, box.dim),
            best_values=np.full(count, np.inf),
            speed_limit=speed_limit,
        )

    @inline
    def place(self, i: int, point: Vector) -> None:
        copy(self.positions[i], point)

    @inline
    def forget(self, i: int) -> None:
        """Wipe the memory, so that the next value becomes the personal best."""
        self.values[i] = self.best_values[i] = math.inf
        copy(self.bests[i], self.positions[i])

    @inline
    def starting_speed(self) -> float:
        return min(self.speed_limit, 0.5)

    @inline
    def is_slower(self, i: int, speed: float) -> bool:
        return dot(self.velocities[i], self.velocities[i]) < speed**2

    @inline
    def shake(self, i: int, speed: float) -> None:
        """Draw each component of the velocity uniformly from -speed to speed."""
        for at in blocks(self.box.dim):
            store(self.velocities[i], at, fma(self.rng.uniforms(), 2.0 * speed, -speed))

    @inline
    def perturb(self, i: int, speed: float) -> None:
        """Add to each component of the velocity a uniform number from -speed to speed."""
        for at in blocks(self.box.dim):
            push = fma(self.rng.uniforms(), 2.0 * speed, -speed)
            store(self.velocities[i], at, read(self.velocities[i], at) + push)

    @inline
    def scatter(self, i: int, speed: float) -> None:
        """Start afresh, anywhere in the box."""
        self.box.scatter(self.positions[i], self.rng)
        self.shake(i, speed)
        self.forget(i)

    @inline
    def remember(self, i: int, value: float) -> bool:
        """Take the value at the position. True if it is a new personal best."""
        self.values[i] = value
        best = self.best_values[i]
        self.best_values[i] = value if value < best else best
        copy_if_lower(self.bests[i], self.positions[i], value, best)
        return bool(value < best)

    @inline
    def remember_all(self, first: int, stop: int) -> None:
        for i in range(first, stop):
            self.remember(i, self.batch.values[i])

    @inline
    def asked(self) -> range:
        """The particles whose positions were last asked for."""
        return range(self.batch.first, self.batch.first + self.batch.count)

    @kernel
    def remember_batch(self) -> None:
        """Take the values of those."""
        self.remember_all(self.batch.first, self.batch.first + self.batch.count)

    @inline
    def clone(self, i: int, source: int) -> None:
        """Make particle i a copy of another."""
        copy(self.positions[i], self.positions[source])
        copy(self.velocities[i], self.velocities[source])
        copy(self.bests[i], self.bests[source])
        self.values[i], self.best_values[i] = self.values[source], self.best_values[source]

    @inline
    def swap(self, i: int, j: int) -> None:
        _swap_rows(self.positions, i, j)
        _swap_rows(self.velocities, i, j)
        _swap_rows(self.bests, i, j)
        self.values[i], self.values[j] = self.values[j], self.values[i]
        self.best_values[i], self.best_values[j] = self.best_values[j], self.best_values[i]

    @inline
    def best_of(self, first: int, count: int) -> int:
        """The particle with the best memory among these."""
        best, lowest = first, self.best_values[first]
        for i in range(first + 1, first + count):
            if self.best_values[i] < lowest:
                best, lowest = i, self.best_values[i]
        return best

    @inline
    def best_point(self, count: int) -> tuple[Row, float]:
        """The best memory among the first so many particles, and its value."""
        best = self.best_of(0, count)
        return self.bests[best], self.best_values[best]

    @inline
    def fly(self, i: int, at: Block, velocity: Lanes, limit: Lanes) -> None:
        """Move one block of coordinates, within the speed limit. Walls absorb the velocity."""
        velocity = clip(velocity, -limit, limit)
        free = read(self.positions[i], at) + velocity
        held = clip_to_box(self.box, at, free)
        write(self.positions[i], at, held)
        write(self.velocities[i], at, where(abs(free - held) > 0.0, 0.0, velocity))

    @inline
    def step(self, i: int, leader: Vector, weights: Weights) -> None:
        """v = w v + c1 r1 (p - x) + c2 r2 (g - x), then x = x + v: eqs. 1 and 2 of both papers."""
        position, velocity, best = self.positions[i], self.velocities[i], self.bests[i]
        rng, dim, limit = self.rng, self.box.dim, spread(self.speed_limit)
        r1 = rng.reserve(2 * dim)
        r2 = r1 + dim

        def move(at: Block) -> None:
            x = read(position, at)
            v = weights.inertia * read(velocity, at)
            v = fma(rng.scaled(r1 + at[0], weights.cognitive), read(best, at) - x, v)
            v = fma(rng.scaled(r2 + at[0], weights.social), read(leader, at) - x, v)
            self.fly(i, at, v, limit)

        for at in blocks(dim - HALF):
            move(at)
        if ends_in_half(dim):
            move(last_half(dim))
