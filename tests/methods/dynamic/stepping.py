"""Driving a method by hand, batch by batch."""

import numpy as np

from driftswarm.engine.box import Codec
from driftswarm.engine.search import Search
from driftswarm.methods import as_method
from driftswarm.parts import response

PEAKS = np.array([[0.2, 0.2, 0.2], [0.8, 0.3, 0.7], [0.3, 0.8, 0.8], [0.8, 0.8, 0.15]])


class Bench:
    """A method's state, stepped by hand over four cones in the unit cube. The first is lowest."""

    def __init__(self, method, informed=False):
        codec = Codec.between(np.zeros(3), np.ones(3))
        self.state = Search(as_method(method), codec, rng=0, informed=informed).state
        self.peaks = PEAKS.copy()

    def rows(self):
        batch = self.state.batch
        return batch.points[batch.first : batch.first + batch.count].copy()

    def values(self, points):
        return (100 * np.linalg.norm(points[:, None] - self.peaks, axis=2) + [1, 3, 9, 12]).min(1)

    def step(self):
        """Answer the batch. Returns its phase and its size."""
        state, batch = self.state, self.state.batch
        asked = state.phase, batch.count
        batch.values[batch.first : batch.first + batch.count] = self.values(self.rows())
        state.evaluations += batch.count
        state.advance()
        return asked

    def run(self, evaluations):
        end = self.state.evaluations + evaluations
        return [self.step() for _ in iter(lambda: self.state.evaluations >= end, True)]

    def until(self, phase):
        """Step until a batch of this phase waits. Returns the batches on the way."""
        asked = []
        while self.state.phase != phase:
            asked.append(self.step())
            assert len(asked) < 5000
        return asked

    def iteration(self):
        """The batches between two probes."""
        self.until(response.PROBE)
        self.step()
        return self.until(response.PROBE)


def cost(asked, *phases):
    return sum(count for phase, count in asked if not phases or phase in phases)
