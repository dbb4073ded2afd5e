"""A square root of the inverse Hessian, for the variables that are not held on a wall.

Its rows are conjugate directions of unit curvature (Powell 1987, "Updating conjugate directions
by the BFGS formula"). After the `free` ones comes an inward axis for each held variable.
"""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, largest, maximum, padded, read, spread, write
from driftswarm.compiler.struct import Flags, Ints, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.parts.algebra import mix

MOST_ELIMINATED = 16  # Holding more variables at once would cost more than starting afresh.
CHANCE_RATIO = 20.0  # The curvatures of coupled variables differ by so much by chance.
_NEAREST = 1e-100


class Directions(Struct):
    box: Box
    axes: Ints  # The variables that may move.
    rows: Rows
    slopes: Vector  # Along each row.
    variables: Ints  # Of the rows that are axes.
    is_held: Flags  # For each variable.
    lengths: Vector  # For each variable, of its axis after `reset`.
    above: Row  # One over the distance to each upper wall,
    below: Row  # and to each lower.
    free: int = 0

    @classmethod
    def along(cls, box: Box, axes: Ints) -> Self:
        return cls(
            box=box,
            axes=axes,
            rows=padded(len(axes), box.dim),
            slopes=np.zeros(len(axes)),
            variables=axes.copy(),
            is_held=np.zeros(box.dim, np.bool_),
            lengths=np.ones(box.dim),
            above=padded(box.dim),
            below=padded(box.dim),
        )

    @kernel
    def reset(self, origin: Row) -> None:
        """Every row becomes an axis."""
        free, held = 0, len(self.axes)
        for j in self.axes:
            self.is_held[j] = self.is_on_wall(origin, j)
            free, held = free + (not self.is_held[j]), held - self.is_held[j]
            self.make_axis(held if self.is_held[j] else free - 1, j, self.lengths[j], origin)
        self.free = free

    @inline
    def is_on_wall(self, origin: Row, j: int) -> bool:
        return not self.box.low[j] < origin[j] < self.box.high[j]

    @kernel
    def make_axis(self, i: int, j: int, length: float, origin: Row) -> None:
        for at in blocks(self.box.dim):
            write(self.rows[i], at, 0.0)
        self.rows[i, j] = length if origin[j] < self.box.high[j] else -length
        self.variables[i] = j

    @kernel
    def hold(self, origin: Row) -> bool:
        """Take the variables that have reached a wall out of the free rows. True if any had."""
        rows, arrivals = self.rows, 0
        for j in self.axes:
            if self.is_on_wall(origin, j) and not self.is_held[j]:
                arrivals += 1
        if arrivals > MOST_ELIMINATED:
            for j in self.axes:
                self.lengths[j] = 0.0
                for i in range(len(rows)):
                    self.lengths[j] = max(self.lengths[j], abs(rows[i, j]))
            self.reset(origin)
        for j in self.axes:
            if self.is_on_wall(origin, j) and not self.is_held[j]:
                self.free, self.is_held[j] = self.free - 1, True
                for i in range(self.free):
                    self.rotate(i + 1, i, rows[i + 1, j], rows[i, j])
                    rows[i, j] = 0.0
                self.make_axis(self.free, j, abs(rows[self.free, j]), origin)
        return arrivals > 0

    @inline
    def release(self) -> None:
        """Free each held variable along which the value falls inward."""
        for i in range(self.free, len(self.axes)):
            if self.slopes[i] < 0.0:
                free, j = self.free, self.variables[i]
                if i > free:
                    self.rotate(free, i, 0.0, 1.0)
                    mix(self.rows[i], -1.0, self.rows[i], 0.0)
                self.variables[i], self.is_held[j], self.free = (
                    self.variables[free],
                    False,
                    free + 1,
                )

    @kernel
    def rotate(self, first: int, second: int, own: float, other: float) -> None:
        """Of a quantity that two rows have in these amounts, give the first all."""
        both = math.sqrt(own * own + other * other)
        if both > 0.0:
            cosine, sine, rows, slopes = own / both, other / both, self.rows, self.slopes
            for at in blocks(self.box.dim):
                upper, lower = read(rows[first], at), read(rows[second], at)
                write(rows[first], at, cosine * upper + sine * lower)
                write(rows[second], at, cosine * lower - sine * upper)
            ahead, behind = slopes[first], slopes[second]
            slopes[first], slopes[second] = (
                cosine * ahead + sine * behind,
                cosine * behind - sine * ahead,
            )

    @kernel
    def rescale(self, i: int, factor: float) -> None:
        mix(self.rows[i], factor, self.rows[i], 0.0)
        self.slopes[i] *= factor

    @inline
    def aim(self) -> float:
        """Make row 0 the Newton step's direction, and return its slope. Older steps follow it."""
        if self.free == 0:
            return 0.0
        for i in range(self.free - 2, -1, -1):
            self.rotate(i, i + 1, self.slopes[i], self.slopes[i + 1])
        if self.slopes[0] > 0.0:
            self.rescale(0, -1.0)
        return float(self.slopes[0])

    @inline
    def conjugate(self, change: float) -> None:
        """BFGS. Only row 0 had a slope, which a step along it has changed by `change`."""
        for i in range(1, self.free):
            share = self.slopes[i] / change
            mix(self.rows[i], 1.0, self.rows[0], -share)
            self.slopes[i] -= share * self.slopes[0]

    @inline
    def survey(self, origin: Row) -> None:
        """Prepare `extent` for this origin."""
        for j in range(self.box.dim):
            self.above[j] = 1.0 / max(self.box.high[j] - origin[j], _NEAREST)
            self.below[j] = 1.0 / max(origin[j] - self.box.low[j], _NEAREST)

    @kernel
    def extent(self, i: int) -> tuple[float, float, float]:
        """Of row i: how far it leads forth and back in the box, and its largest element."""
        forth = back = size = spread(0.0)
        for at in blocks(self.box.dim):
            row, above, below = read(self.rows[i], at), read(self.above, at), read(self.below, at)
            forth = maximum(forth, maximum(row * above, -row * below))
            back = maximum(back, maximum(row * below, -row * above))
            size = maximum(size, abs(row))
        return 1.0 / abs(largest(forth)), 1.0 / abs(largest(back)), largest(size)

    @inline
    def corner_along(self, origin: Row) -> float:
        """How far along row 0 the last variable reaches its wall."""
        farthest = 0.0
        for j in range(self.box.dim):
            pace = self.rows[0, j]
            if pace != 0.0:
                wall = self.box.high[j] if pace > 0.0 else self.box.low[j]
                farthest = max(farthest, (wall - origin[j]) / pace)
        return farthest

    @inline
    def even_out(self, origin: Row) -> None:
        """Go back to the axes, whose lengths keep only the differences that are beyond chance."""
        lengths, mean = self.lengths, 0.0
        for j in self.axes:
            square = 0.0
            for i in range(len(self.rows)):
                square += self.rows[i, j] ** 2
            lengths[j] = math.sqrt(square)
            mean += math.log(lengths[j]) / len(self.axes)
        usual, chance = math.exp(mean), math.sqrt(CHANCE_RATIO)
        for j in self.axes:
            lengths[j] = min(max(usual, lengths[j] / chance), lengths[j] * chance)
        self.reset(origin)
