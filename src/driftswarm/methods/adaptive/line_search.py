"""A line search by parabolas, along a path that slides on any walls that it meets."""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.parts.algebra import place_of_least, rounding

MOST_AT_ONCE, MOST_POINTS = 4, 8
TOLERANCE = 1.35  # A stride within this factor of the parabola's minimum will do,
ENOUGH = 4  # as will any that is bracketed after so many points.
MOST_CUT, MOST_GROWTH = 10.0, 10.0
TOO_FAR = 5.0  # A point at this many times the best stride says little about its surroundings.


class LineSearch(Struct):
    strides: Vector  # In order, from 0.
    values: Vector
    count: int = 0
    slope: float = 0.0  # At the start.
    first_wall: float = 0.0  # The strides at which the path begins to slide, and ends.
    last_wall: float = 0.0
    next: float = 0.0

    @classmethod
    def empty(cls) -> Self:
        strides, values = np.zeros((2, MOST_POINTS + MOST_AT_ONCE))
        return cls(strides=strides, values=values)

    @inline
    def begin(self, value: float, slope: float, stride: float) -> None:
        self.values[0], self.count, self.slope = value, 1, slope
        self.next = min(stride, self.last_wall)

    @inline
    def add(self, stride: float, value: float) -> None:
        place, self.count = self.count, self.count + 1
        while self.strides[place - 1] > stride:
            self.strides[place], self.values[place] = (
                self.strides[place - 1],
                self.values[place - 1],
            )
            place -= 1
        self.strides[place], self.values[place] = stride, value

    @inline
    def best(self) -> int:
        return place_of_least(self.values, self.count)

    @inline
    def is_blocked(self) -> bool:
        """Whether failures begin just beyond the best point."""
        beyond = self.best() + 1
        return beyond < self.count and not is_feasible(self.values[beyond])

    @kernel
    def goes_on(self) -> bool:
        """Choose the `next` stride, if another is worth trying."""
        best, strides, last = self.best(), self.strides, self.count - 1
        if last >= MOST_POINTS:
            return False
        if best == 0:
            self.next = min(max(self.tangent_minimum(1), strides[1] / MOST_CUT), strides[1] / 2)
            if self.next > self.first_wall:
                self.next = self.first_wall
            return bool(-self.slope * self.next > rounding(self.values[0]) / 2)
        stride = strides[best]
        if best == 1 and (last == 1 or strides[2] > TOO_FAR * stride):
            wanted = self.tangent_minimum(1)
        else:
            wanted = self.chord_minimum(min(best, last - 1))
        if best == last:
            wanted = min(wanted, MOST_GROWTH * stride, self.last_wall)
            if wanted == self.last_wall > stride:
                self.next = wanted
                return True
        elif last >= ENOUGH:
            return False
        else:
            wanted = min(wanted, math.sqrt(stride * strides[best + 1]))
        self.next = wanted
        return bool(wanted > stride * TOLERANCE or 0.0 < wanted < stride / TOLERANCE)

    @inline
    def tangent_minimum(self, place: int) -> float:
        """Of the parabola through the start, with its slope, and this point."""
        stride = self.strides[place]
        excess = self.values[place] - self.values[0] - self.slope * stride
        if not is_feasible(self.values[place]):
            return float(stride / 4)
        return float(-self.slope * stride * stride / (2 * excess)) if excess > 0.0 else math.inf

    @inline
    def chord_minimum(self, place: int) -> float:
        """Of the parabola through this point and its two neighbours."""
        t, f = self.strides[place - 1 :], self.values[place - 1 :]
        if not is_feasible(max(f[0], f[2])):
            return math.inf
        slope = (f[1] - f[0]) / (t[1] - t[0])
        bend = ((f[2] - f[1]) / (t[2] - t[1]) - slope) / (t[2] - t[0])
        return float((t[0] + t[1] - slope / bend) / 2) if bend > 0.0 else math.inf
