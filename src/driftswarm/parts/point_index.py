"""Finding which of many points lie near another."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import (
    WIDTH,
    Block,
    Lanes,
    aligned,
    any_lane,
    inside,
    largest,
    load,
    maximum,
    spread,
    where,
)
from driftswarm.compiler.struct import Matrix, Struct, Vector
from driftswarm.parts.algebra import squared_distances


class PointIndex(Struct):
    """Numbered points, stored axis by axis, so that distances fill whole lanes."""

    columns: Matrix
    numbers: Vector

    @classmethod
    def empty(cls, capacity: int, dim: int) -> "PointIndex":
        columns = aligned(dim, capacity + -capacity % WIDTH)
        return cls(columns=columns, numbers=np.arange(capacity, dtype=float))

    @inline
    def put(self, number: int, point: Vector) -> None:
        for axis in range(len(point)):
            self.columns[axis, number] = point[axis]

    @inline
    def squares(self, point: Vector, at: Block) -> Lanes:
        """The squared distances from the point to a block of the stored ones."""
        return squared_distances(self.columns, point, at)

    @inline
    def widest_gaps(self, point: Vector, at: Block) -> Lanes:
        """The same, but the largest difference in any coordinate."""
        widest = spread(0.0)
        for axis in range(len(point)):
            widest = maximum(abs(load(self.columns[axis], at) - point[axis]), widest)
        return widest

    @inline
    def first_near(self, point: Vector, square: float, first: int, stop: int, skip: int) -> int:
        """The first number but `skip` within a squared distance of `square`, or else `stop`."""
        for start in range(first, stop, WIDTH):
            at = (start, stop - start)
            numbers = load(self.numbers, at)
            near = (self.squares(point, at) < square) & inside(at) & (abs(numbers - skip) > 0.0)
            if any_lane(near):
                return -int(largest(where(near, 0.0 - numbers, -math.inf)))
        return stop
