"""The local searches, and what each knows of the hill that it is on.

The docs speak of hills and summits, but a method minimises: a summit is a least value.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import blocks, copy, padded, squared_distance, write
from driftswarm.compiler.struct import Flags, Ints, Rows, Struct, Vector
from driftswarm.methods.tracker.offline import tuning

FREE, SCOUT, SUMMIT = range(3)  # A climber's role.


class Climbers(Struct):
    roles: Ints
    busy: Flags  # A job is at work on it.
    hinted: Flags  # A scout that must climb the very hill that it starts on, however narrow.
    cooling: Flags  # It set out from seeds and has not yet arrived, even if it leads already.
    centres: Rows
    best_points: Rows  # Of this visit. Under jitter the best may be luck, so it is the centre.
    best_values: Vector
    headings: Rows  # The recent direction of travel.
    gradients: Rows  # At the last line move, if `on_line`.
    on_line: Flags
    readings: Vector  # The last value at the centre.
    levels: Vector  # The same, averaged over the readings that agree.
    reading_counts: Ints
    radii: Vector  # How far off the summit may be.
    gains: Vector  # How much there may be left to gain.
    summits: Vector  # The value expected at the summit.
    former_summits: Vector  # The same before this visit; inf for a new climber.
    stalls: Vector  # Recent rings that saw nothing but noise.
    moves: Ints
    size: int = 0  # No later climber has been used.

    @classmethod
    def empty(cls, count: int, dim: int) -> "Climbers":
        return cls(
            roles=np.full(count, FREE, np.int64),
            busy=np.zeros(count, bool),
            hinted=np.zeros(count, bool),
            cooling=np.zeros(count, bool),
            centres=padded(count, dim),
            best_points=padded(count, dim),
            best_values=np.full(count, np.inf),
            headings=padded(count, dim),
            gradients=padded(count, dim),
            on_line=np.zeros(count, bool),
            readings=np.full(count, np.inf),
            levels=np.full(count, np.inf),
            reading_counts=np.zeros(count, np.int64),
            radii=np.zeros(count),
            gains=np.zeros(count),
            summits=np.zeros(count),
            former_summits=np.zeros(count),
            stalls=np.zeros(count),
            moves=np.zeros(count, np.int64),
        )

    @inline
    def enlist(self) -> int:
        """Make a free climber a scout. There is always one: see `Summits.of`."""
        k = 0
        while self.roles[k] != FREE or self.busy[k]:
            k += 1
        self.roles[k], self.hinted[k], self.size = SCOUT, False, max(self.size, k + 1)
        return k

    @inline
    def place(self, k: int, point: Vector, value: float, radius: float, gain: float) -> None:
        copy(self.centres[k], point)
        copy(self.best_points[k], point)
        self.readings[k] = self.levels[k] = self.summits[k] = self.best_values[k] = value
        self.former_summits[k], self.cooling[k] = math.inf, False
        self.radii[k], self.gains[k] = radius, gain
        self.reading_counts[k], self.moves[k], self.stalls[k] = 1, 0, 0.0
        self.forget_heading(k)

    @inline
    def set_radius(self, k: int, radius: float) -> None:
        widest = tuning.WIDEST * math.sqrt(self.centres.shape[1])
        self.radii[k] = min(max(radius, tuning.FINEST_RADIUS), widest)

    @inline
    def forget_heading(self, k: int) -> None:
        self.on_line[k] = False
        for at in blocks(self.headings.shape[1]):
            write(self.headings[k], at, 0.0)

    @inline
    def with_rounding(self, k: int, jitter: float) -> float:
        return float(jitter + tuning.VALUE_ROUNDING * abs(self.summits[k]))

    @inline
    def take(self, k: int, value: float, jitter: float) -> None:
        """Take a reading at the centre."""
        self.readings[k] = value
        if abs(value - self.levels[k]) < tuning.AGREEMENT * jitter:
            self.reading_counts[k] = min(self.reading_counts[k] + 1, tuning.MOST_READINGS)
            self.levels[k] += (value - self.levels[k]) / self.reading_counts[k]
        elif value < math.inf:
            self.levels[k], self.reading_counts[k] = value, 1
        if jitter > 0.0:
            self.best_values[k] = math.inf
        self.consider(k, self.centres[k], self.levels[k] if jitter > 0.0 else value)

    @inline
    def consider(self, k: int, point: Vector, value: float) -> None:
        if value < self.best_values[k]:
            copy(self.best_points[k], point)
            self.best_values[k] = value

    @inline
    def return_to_best(self, k: int) -> None:
        """Before a new visit. The last may have been broken off in the middle of a wide search."""
        if self.best_values[k] < self.levels[k]:
            copy(self.centres[k], self.best_points[k])
            self.readings[k] = self.levels[k] = self.best_values[k]
        self.best_values[k] = math.inf

    @inline
    def distance(self, k: int, point: Vector) -> float:
        return math.sqrt(squared_distance(self.centres[k], point))
