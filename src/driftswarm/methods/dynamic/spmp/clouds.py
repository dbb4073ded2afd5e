"""SPMP's Gaussian clouds, whose steps adapt as in the (1 + lambda) evolution strategy."""

import math
from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, fma, read, where, write
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.parts.algebra import median, place_of_least
from driftswarm.parts.amp.swarms import AmpSwarms
from driftswarm.parts.anchors import Anchors
from driftswarm.parts.extents import radius_of
from driftswarm.parts.walls import clip_to_box

LEAST_STEP, MOST_STEP = 1e-8, 0.25
RECORDS = 10  # The shift is the median of the last so many.


def cloud_size(dim: int) -> int:
    """Lambda."""
    return 4 + int(3 * math.log(dim))


class Clouds(Struct):
    swarms: AmpSwarms
    anchors: Anchors
    steps: Vector  # Sigma, under each swarm's name,
    rates: Vector  # and its rate of success.
    records: Vector
    order: Ints
    size: Final[int]
    root_dim: Final[float]
    target: Final[float]  # The rate at which the step stays.
    smoothing: Final[float]
    damping: Final[float]
    shift: float
    recorded: int = 0

    @classmethod
    def of(cls, swarms: AmpSwarms, shift: float) -> "Clouds":
        count, dim = swarms.particles.bests.shape
        size = cloud_size(dim)
        target = 1 / (5 + math.sqrt(size) / 2)
        return cls(
            swarms=swarms,
            anchors=Anchors.of(swarms),
            steps=np.zeros(count),
            rates=np.zeros(count),
            records=np.zeros(RECORDS),
            order=np.zeros(RECORDS, np.int64),
            size=size,
            root_dim=math.sqrt(dim),
            target=target,
            smoothing=target * size / (2 + target * size),
            damping=1 + dim / (2 * size),
            shift=shift,
        )

    @inline
    def radius(self, s: int) -> float:
        return float(self.steps[self.swarms.name(s)] * self.root_dim)

    @inline
    def set_step(self, s: int, step: float) -> None:
        self.steps[self.swarms.name(s)] = min(max(step, LEAST_STEP), MOST_STEP)

    @kernel
    def begin(self, s: int) -> None:
        """For a new swarm."""
        swarms = self.swarms
        swarms.wake(s)
        swarms.territories[s] = swarms.radii[s] = radius_of(swarms, s)
        self.set_step(s, swarms.radii[s] / self.root_dim)
        self.rates[swarms.name(s)] = self.target
        self.anchors.clear(s)

    @kernel
    def sample(self, s: int, first: int, count: int) -> None:
        """Put these rows of the batch in the swarm's cloud."""
        swarms, box, rng = self.swarms, self.swarms.particles.box, self.swarms.particles.rng
        step = self.steps[swarms.name(s)]
        for row in range(first, first + count):
            for at in blocks(box.dim):
                free = fma(rng.normals(), step, read(swarms.bests[s], at))
                write(swarms.batch.points[row], at, clip_to_box(box, at, free))

    @kernel
    def learn(self, s: int) -> None:
        """The best particle goes to the batch's best point, and the step adapts."""
        swarms, particles, batch = self.swarms, self.swarms.particles, self.swarms.batch
        row = batch.first + place_of_least(batch.values[batch.first :], batch.count)
        i, box, name = swarms.best_member(s), particles.box, swarms.name(s)
        particles.place(i, batch.points[row])
        for at in blocks(box.dim):
            x = read(particles.positions[i], at)
            is_free = (x > read(box.low, at)) & (x < read(box.high, at))
            velocity = particles.velocities[i]
            write(velocity, at, where(is_free, read(velocity, at), 0.0))
        is_success = particles.remember(i, batch.values[row])
        swarms.offer(s, particles.positions[i], batch.values[row])
        self.rates[name] += self.smoothing * (is_success - self.rates[name])
        excess = (self.rates[name] - self.target) / (1.0 - self.target)
        self.set_step(s, self.steps[name] * math.exp(excess / self.damping))

    @kernel
    def estimate_shift(self) -> None:
        """From how far the swarms with narrow clouds have come since the last change."""
        for s in range(self.swarms.count):
            distance = self.anchors.distance(s)[1]
            if distance > 0.0 and self.radius(s) < self.shift / 2.0:
                self.records[self.recorded % RECORDS] = distance
                self.recorded += 1
            self.anchors.renew(s)
        if self.recorded > 0:
            self.shift = median(self.records, min(self.recorded, RECORDS), self.order)

    @kernel
    def spread_swarm(self, s: int) -> None:
        """After a change: at rest, with no memories, in a cloud at least as wide as the shift."""
        swarms, name = self.swarms, self.swarms.name(s)
        swarms.wake(s)
        self.set_step(s, max(self.steps[name], self.shift / self.root_dim))
        self.rates[name] = self.target
        swarms.particles.place(swarms.starts[s], swarms.bests[s])
        self.sample(s, swarms.starts[s] + 1, swarms.size(s) - 1)
        for i in swarms.members(s):
            swarms.particles.shake(i, 0.0)
            swarms.particles.forget(i)
