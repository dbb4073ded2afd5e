"""Jumps of one integer or choice at a time, for variables that are trapped separately."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Ints, Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random

JUMP = 0.15  # The scale of a jump's Cauchy distribution.
SHORT_JUMPS = 0.5  # Among many levels, this share has any length, on a log scale, down to one.
ANOTHER_STEP = 0.3  # The chance that a step of a whole variable is followed by one more.
ANY_LEVEL = 0.5  # The chance that it goes anywhere, not next door: choices may have no order.
GOLDEN = (math.sqrt(5) - 1) / 2


class Coordinates(Struct):
    """`propose` jumps from a point, and `keep` those that paid, which are then tried together."""

    box: Box
    rng: Random
    cells: Vector  # The width of each variable's whole step, or 0.
    axes: Ints  # The whole variables.
    quantiles: Vector  # Of each variable's latest jump.
    kept_axes: Ints
    kept_places: Vector
    kept: int = 0
    turn: int = 0

    @classmethod
    def within(cls, box: Box, rng: Random, cells: Vector, capacity: int) -> "Coordinates":
        """For at most `capacity` jumps at a time."""
        return cls(
            box=box,
            rng=rng,
            cells=cells,
            axes=np.flatnonzero(cells),
            quantiles=np.zeros(box.dim),
            kept_axes=np.zeros(capacity, np.int64),
            kept_places=np.zeros(capacity),
        )

    @inline
    def propose(self, base: Row, point: Row) -> int:
        """Fill in a point. Return the variable that jumped, or `dim` if several did."""
        copy(point, base)
        kept, self.kept = self.kept, 0
        if kept < 2:
            return self.jump(point)
        for k in range(kept):
            point[self.kept_axes[k]] = self.kept_places[k]
        return self.box.dim

    @lazy
    def jump(self, point: Row) -> int:
        axis, is_first = self.axes[self.turn % len(self.axes)], self.turn < len(self.axes)
        # Golden steps through the quantiles leave no wide gap, as random ones would.
        quantile = self.rng.uniform() if is_first else self.quantiles[axis] + GOLDEN
        quantile = self.quantiles[axis] = quantile - int(quantile)
        self.turn += 1
        low, high, x = self.box.low[axis], self.box.high[axis], point[axis]
        least, most = math.atan((low - x) / JUMP), math.atan((high - x) / JUMP)
        jump = JUMP * math.tan(least + (most - least) * quantile)
        if self.rng.uniform() < SHORT_JUMPS and self.cells[axis] < JUMP / 10:
            jump = (
                (2 * self.rng.below(2) - 1) * JUMP * (self.cells[axis] / JUMP) ** self.rng.uniform()
            )
        jump = math.copysign(max(abs(jump), self.cells[axis]), jump)
        point[axis] = min(max(x + jump, low), high)
        return int(axis)

    @lazy
    def step_whole(self, base: Row, point: Row) -> None:
        """Move one or more whole variables. The point may leave the box."""
        rng, is_done = self.rng, False
        copy(point, base)
        while not is_done:
            axis = rng.below(self.box.dim)
            if self.cells[axis] > 0.0:
                point[axis] += self.cells[axis] * (2 * rng.below(2) - 1)
                if rng.uniform() < ANY_LEVEL:
                    point[axis] = self.box.low[axis] + rng.uniform()
                is_done = rng.uniform() > ANOTHER_STEP

    @inline
    def keep(self, axis: int, point: Row) -> None:
        if axis < self.box.dim and self.kept < len(self.kept_axes):
            self.kept_axes[self.kept], self.kept_places[self.kept] = axis, point[axis]
            self.kept += 1
