"""The best point of a method that never learns of a change. It steers nothing."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.method import Batch, Incumbent
from driftswarm.parts.algebra import place_of_least

LIFETIME = 3  # The incumbent expires after this many evaluations for each particle.


class RecentBest(Struct):
    batch: Batch
    incumbent: Incumbent
    latest: Incumbent  # The best of this iteration.
    lifetime: int
    has_moved: bool = False  # Old values have been seen not to hold.

    @classmethod
    def of(cls, batch: Batch, particles: int) -> "RecentBest":
        incumbent, latest = (Incumbent(point=np.zeros(batch.points.shape[1])) for _ in range(2))
        return cls(batch=batch, incumbent=incumbent, latest=latest, lifetime=LIFETIME * particles)

    @kernel
    def note_batch(self, evaluations: int) -> None:
        batch, stop = self.batch, self.batch.first + self.batch.count
        row = batch.first + place_of_least(batch.values[batch.first :], batch.count)
        if batch.values[row] < self.latest.value:
            _fill(self.latest, batch.points[row], batch.values[row], evaluations - (stop - 1 - row))

    @inline
    def end_iteration(self, evaluations: int, changed: bool) -> None:
        """This iteration's best replaces the incumbent if it is better, or that may be stale."""
        latest, incumbent = self.latest, self.incumbent
        self.has_moved |= changed
        is_old = evaluations - incumbent.evaluation > self.lifetime
        if changed or is_old or latest.value <= incumbent.value:
            _fill(incumbent, latest.point, latest.value, latest.evaluation)
        latest.value = math.inf

    @inline
    def forget(self) -> None:
        self.incumbent.value = self.latest.value = math.inf

    @inline
    def estimate(self, best: Incumbent) -> bool:
        recent = self.latest if self.latest.value < self.incumbent.value else self.incumbent
        _fill(best, recent.point, recent.value, recent.evaluation)
        return self.has_moved and recent.value < math.inf


@inline
def _fill(best: Incumbent, point: Vector, value: float, evaluation: int) -> None:
    copy(best.point, point)
    best.value, best.evaluation = value, evaluation
