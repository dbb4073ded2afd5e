"""A way back, for as long as the readings have not been seen to answer the trials."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.methods.tracker.online import constants as c


class Probation(Struct):
    """Until a dead time is found the steps are blind, and can end where nothing is left to read."""

    start: Vector
    cells: Vector
    first: Vector  # The readings at the start,
    last: Vector  # and the latest.
    count: int = 0
    failures: int = 0  # Readings in a row that were far worse than the first.
    pace: float = 1.0  # The share of a stride that the centre may take.
    is_over: bool = False

    @classmethod
    def of(cls, start: Vector, cells: Vector) -> "Probation":
        first, last = np.zeros(c.WINDOW), np.zeros(c.WINDOW)
        return cls(start=start.copy(), cells=cells, first=first, last=last)

    @kernel
    def begin(self, start: Vector) -> None:
        copy(self.start, start)
        self.count = self.failures = 0

    @kernel
    def renew(self, start: Vector) -> None:
        """For a new delay. If that is wrong too, only readings from before it can be trusted."""
        if self.is_over:
            self.begin(start)
        self.count, self.pace, self.is_over = min(self.count, c.WINDOW), 1.0, False

    @kernel
    def fails(self, centre: Vector, reading: float, is_proven: bool) -> bool:
        """Whether the centre has left the start, and reads far worse than that did."""
        self.is_over |= self.count > (c.LONGEST_DELAY if is_proven else c.PROBATION)
        # If going back has not helped in all this time, it is the level that has moved.
        self.is_over |= self.failures > c.LONGEST_DELAY + c.WINDOW
        if self.is_over:
            self.pace = 1.0
            return False
        if self.count > 0 and reading == self.last[(self.count - 1) % c.WINDOW]:
            return False  # It may be a stuck sensor's.
        self.last[self.count % c.WINDOW] = reading
        self.count += 1
        if self.count <= c.WINDOW:
            copy(self.first, self.last)
        squares, low, high = 0.0, math.inf, -math.inf
        for i in range(len(centre)):
            squares += max(abs(centre[i] - self.start[i]) - self.cells[i], 0.0) ** 2
        for each in self.first:
            low, high = min(low, each), max(high, each)
        for each in self.last:
            if each <= high + c.PROBATION_MARGIN * (high - low):
                self.failures = 0
                return False
        self.failures += 1
        if squares <= c.PROBATION_RADIUS**2 * math.sqrt(len(centre)):
            return False
        self.pace = c.PROBATION_PACE
        return True
