"""SPMP's log of recent evaluations, without near repeats."""

import math
from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, dot, padded, squared_distance
from driftswarm.compiler.struct import Ints, Row, Rows, Struct, Vector
from driftswarm.engine.method import Batch

SPACING = 1e-4  # No two points are closer.
BUCKETS = 4  # For each slot.
STRIDES = 40_503, 9_973  # Odd, and far from any small ratio, so that nearby tiles do not collide.
LARGEST = 1e100  # So that squares of scores cannot overflow.


@inline
def score_of(value: float) -> float:
    """The source maximises, and its rules are stated in those terms."""
    return min(max(-value, -LARGEST), LARGEST)


class Log(Struct):
    """The entries from `first` up to `stop` are held, in a ring of slots.

    To find near repeats, points are projected on a plane, whose square tiles are hashed. A tile's
    side is twice the spacing, so only four need be searched.
    """

    points: Rows
    scores: Vector
    times: Ints  # The number of the evaluation.
    earlier: Ints  # The entry before this one in its bucket.
    latest: Ints  # Of each bucket.
    plane: Rows  # Two unit vectors, over a tile's side.
    limit: Final[int]
    window: int = 2**62  # In evaluations.
    first: int = 0
    stop: int = 0

    @staticmethod
    def slots(limit: int) -> int:
        return 1 << (limit - 1).bit_length()

    @classmethod
    def of(cls, limit: int, dim: int) -> "Log":
        slots, plane = cls.slots(limit), padded(2, dim)
        plane[:] = np.array([[1], [-1]]) ** np.arange(dim) / (math.sqrt(dim) * 2 * SPACING)
        return cls(
            points=padded(slots, dim),
            scores=np.zeros(slots),
            times=np.zeros(slots, np.int64),
            earlier=np.zeros(slots, np.int64),
            latest=np.full(BUCKETS * slots, -1, np.int64),
            plane=plane,
            limit=limit,
        )

    @inline
    def slot(self, entry: int) -> int:
        return entry & (len(self.scores) - 1)

    @inline
    def bucket(self, column: int, row: int) -> int:
        return (column * STRIDES[0] + row * STRIDES[1]) & (len(self.latest) - 1)

    @inline
    def restart(self, window: int) -> None:
        self.first, self.window = self.stop, window

    @kernel
    def add_batch(self, batch: Batch, evaluations: int) -> None:
        """Its last row was the evaluation of this number. Failures are left out."""
        stop = batch.first + batch.count
        for row in range(batch.first, stop):
            time = evaluations - (stop - 1 - row)
            while (
                self.first < self.stop and time - self.times[self.slot(self.first)] >= self.window
            ):
                self.first += 1
            if batch.values[row] < math.inf:
                self.add(batch.points[row], score_of(batch.values[row]), time)

    @inline
    def add(self, point: Row, score: float, time: int) -> None:
        u, v = dot(point, self.plane[0]), dot(point, self.plane[1])
        column, row = math.floor(u), math.floor(v)
        sideways, upwards = 1 if u - column > 0.5 else -1, 1 if v - row > 0.5 else -1
        for tile in range(4):
            bucket = self.bucket(column + tile % 2 * sideways, row + tile // 2 * upwards)
            entry = self.latest[bucket]
            while entry >= self.first:
                if squared_distance(self.points[self.slot(entry)], point) < SPACING**2:
                    return
                entry = self.earlier[self.slot(entry)]
        slot, bucket = self.slot(self.stop), self.bucket(column, row)
        copy(self.points[slot], point)
        self.scores[slot], self.times[slot] = score, time
        self.earlier[slot], self.latest[bucket] = self.latest[bucket], self.stop
        self.stop += 1
        self.first = max(self.first, self.stop - self.limit)
