"""Driving a method by hand, batch by batch, and setting up swarms."""

import itertools

import numpy as np

from driftswarm.compiler.phases import phases_of
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.engine.search import Search
from driftswarm.methods import as_method
from driftswarm.parts.particles import Particles
from driftswarm.parts.swarms import Swarms

PEAKS = np.array([[0.2, 0.2, 0.2], [0.8, 0.3, 0.7], [0.3, 0.8, 0.8], [0.8, 0.8, 0.15]])
PROBE = "detect_change"


def unit_codec(dim):
    return Codec.between(np.zeros(dim), np.ones(dim))


def unit_box(dim):
    return unit_codec(dim).box


def started_state(method, dim, **options):
    return Search(as_method(method), unit_codec(dim), rng=0, **options).state


def waiting(state):
    batch = state.batch
    return batch.points[batch.first : batch.first + batch.count].copy()


def tell(state, values, evaluated=None):
    """Rows past the number `evaluated` were cut off by a change."""
    batch = state.batch
    rows = batch.values[batch.first : batch.first + batch.count]
    rows[:] = values
    rows[evaluated or batch.count :] = np.inf
    state.evaluations += evaluated or batch.count
    state.advance()


class Bench:
    """A method's state, stepped by hand over four cones in the unit cube. The first is lowest."""

    def __init__(self, method, informed=False):
        self.state = started_state(method, 3, informed=informed)
        self.peaks = PEAKS.copy()

    @property
    def phase(self):
        """The name of the phase that will take the values of the waiting batch."""
        return phases_of(type(self.state))[self.state.phase]

    def rows(self):
        return waiting(self.state)

    def values(self, points):
        return (100 * np.linalg.norm(points[:, None] - self.peaks, axis=2) + [1, 3, 9, 12]).min(1)

    def step(self):
        """Answer the batch. Returns its phase and its size."""
        asked = self.phase, self.state.batch.count
        tell(self.state, self.values(self.rows()))
        return asked

    def run(self, evaluations):
        end = self.state.evaluations + evaluations
        return [self.step() for _ in iter(lambda: self.state.evaluations >= end, True)]

    def until(self, phase):
        """Step until a batch of this phase waits. Returns the batches on the way."""
        asked = []
        while self.phase != phase:
            asked.append(self.step())
            assert len(asked) < 5000
        return asked

    def iteration(self):
        """The batches between two probes."""
        self.until(PROBE)
        self.step()
        return self.until(PROBE)


def cost(asked, *phases):
    return sum(count for phase, count in asked if not phases or phase in phases)


def swarms_at(points, values, sizes=()):
    count, dim = np.shape(points)
    batch = Batch.of(count, dim)
    particles = Particles.on(batch, count, unit_box(dim), Random.seeded(0))
    particles.positions[:] = particles.bests[:] = particles.velocities[:] = points
    particles.values[:] = particles.best_values[:] = values
    swarms = Swarms.empty(particles, count)
    for size in sizes:
        swarms.rebuild_best(swarms.add(size))
    return swarms


def members(swarms):
    starts = swarms.starts[: swarms.count + 1]
    return [set(swarms.names[a:b].tolist()) for a, b in itertools.pairwise(starts)]
