"""The line move: quick on smooth ground, where a few differences point the way."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, dot
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.methods.tracker.climbers import FINEST_RADIUS, Climbers, step_from
from driftswarm.parts.algebra import length, mix

MOST_DIFFERENCES = 32  # In one batch.
MOST_TRIALS = 6
STEEP = 0.3  # A chord under this share of the promised slope is flat; two mean rugged ground.
FASTEST_SHRINK = 0.2  # Of the radius, against the step just taken.


class Line(Struct):
    """Forward differences, a conjugate direction (Polak and Ribiere), and parabolas along it.

    Three distances along the line, `near <= best < far`, bracket the least value. Their values
    are kept as rises above the centre's.
    """

    box: Box
    batch: Batch
    climbers: Climbers
    gradient: Row
    direction: Row
    best_point: Row
    k: int = 0
    nudge: float = 0.0
    doubt: float = 0.0  # From 0 to 1: how often line moves have failed lately.
    axes_done: int = 0
    length: float = 0.0  # Of `direction`.
    slope: float = 0.0  # Downhill along it.
    trials: int = 0
    flat_chords: int = 0
    smooth: bool = False  # The verdict, once the move is over.
    distance: float = 0.0
    near: float = 0.0
    best: float = 0.0
    far: float = 0.0
    near_rise: float = 0.0
    best_rise: float = 0.0
    far_rise: float = 0.0
    best_value: float = 0.0

    @kernel
    def begin(self, k: int, noisiness: float, doubt: float) -> int:
        """Plan the first rows of the batch, and return how many. Noisiness is jitter over gain."""
        self.k, self.doubt, self.axes_done, self.smooth = k, doubt, 0, False
        self.nudge = self.climbers.radii[k] * min(0.25, 1e-3 + 20.0 * noisiness)
        return self.plan_differences()

    @inline
    def plan_differences(self) -> int:
        centre = self.climbers.centres[self.k]
        count = min(self.box.dim - self.axes_done, MOST_DIFFERENCES)
        for row in range(count):
            point, j = self.batch.points[row], self.axes_done + row
            copy(point, centre)
            point[j] += self.nudge if centre[j] + self.nudge <= self.box.high[j] else -self.nudge
        return count

    @kernel
    def resume(self) -> int:
        """Read the planned rows and plan more. Return 0 when the move is over."""
        if self.axes_done < self.box.dim:
            self.read_differences()
            if self.axes_done < self.box.dim:
                return self.plan_differences()
            if not self.aim():
                return 0
        elif not self.narrow():
            return 0
        centre, along = self.climbers.centres[self.k], self.distance / self.length
        step_from(self.box, self.batch.points[0], centre, self.direction, along)
        return 1

    @inline
    def read_differences(self) -> None:
        centre, reading = self.climbers.centres[self.k], self.climbers.readings[self.k]
        for row in range(min(self.box.dim - self.axes_done, MOST_DIFFERENCES)):
            j = self.axes_done
            run = self.batch.points[row, j] - centre[j]
            slope = (self.batch.values[row] - reading) / run if run != 0.0 else 0.0
            walled = centre[j] <= self.box.low[j] if slope > 0.0 else centre[j] >= self.box.high[j]
            self.gradient[j] = slope if math.isfinite(slope) and not walled else 0.0
            self.axes_done += 1

    @inline
    def aim(self) -> bool:
        """Choose the direction. False if there is no slope to follow."""
        climbers, k, gradient = self.climbers, self.k, self.gradient
        square, carried = dot(gradient, gradient), 0.0
        if not 0.0 < square < math.inf:
            return False
        if climbers.on_line[k]:
            before = climbers.gradients[k]
            carried = max(0.0, (square - dot(gradient, before)) / dot(before, before))
        self.point_downhill(carried)
        if not self.slope > 0.05 * math.sqrt(square):
            self.point_downhill(0.0)
        self.near = self.best = self.near_rise = self.best_rise = 0.0
        self.far, self.distance = math.inf, climbers.radii[k]
        self.trials = self.flat_chords = 0
        return True

    @inline
    def point_downhill(self, carried: float) -> None:
        heading, direction = self.climbers.headings[self.k], self.direction
        copy(direction, heading)
        mix(direction, carried, self.gradient, -1.0)
        self.length = length(direction)
        self.slope = -dot(direction, self.gradient) / self.length

    @inline
    def narrow(self) -> bool:
        """Take a trial on the line and choose the next. False when the move is over."""
        value, distance = self.batch.values[0], self.distance
        rise = value - self.climbers.readings[self.k]
        self.trials += 1
        if abs(rise) > STEEP * self.slope * distance:
            self.smooth = True
        elif not self.smooth:
            self.flat_chords += 1
            if self.flat_chords == 2:
                return False
        if rise < self.best_rise:
            copy(self.best_point, self.batch.points[0])
            self.best_value = value
            distance, self.best, rise, self.best_rise = self.best, distance, self.best_rise, rise
        if distance > self.best:
            self.far, self.far_rise = distance, rise
        else:
            self.near, self.near_rise = distance, rise
        self.distance = self.interpolate()
        left = abs(self.distance - self.best)
        bracketed = self.best > 0.0 and self.far < math.inf and self.trials >= 3
        if self.smooth and (bracketed or left < 0.1 * self.best or self.trials >= MOST_TRIALS):
            self.settle(left)
            return False
        return True

    @inline
    def interpolate(self) -> float:
        """The low point of a parabola: through the bracket, or else with the slope at the start."""
        near, best, far, slope = self.near, self.best, self.far, self.slope
        if best == 0.0:
            return max(0.1 * far, 0.5 * slope * far * far / (self.far_rise + slope * far))
        if far == math.inf:
            bend, limit = self.best_rise + slope * best, (2.0 if self.trials > 1 else 1.5) * best
            low = min(0.5 * slope * best * best / bend, limit) if bend > 0.0 else limit
        else:
            p = (best - near) * (self.far_rise - self.best_rise)
            q = (far - best) * (self.near_rise - self.best_rise)
            low = best + 0.5 * ((far - best) * q - (best - near) * p) / (p + q + 1e-300)
        return low if near < low < far else 0.5 * (near + best)

    @inline
    def settle(self, left: float) -> None:
        climbers, k = self.climbers, self.k
        if self.best > 0.0:
            copy(climbers.centres[k], self.best_point)
            climbers.take(k, self.best_value, 0.0)
        copy(climbers.headings[k], self.direction)
        copy(climbers.gradients[k], self.gradient)
        climbers.on_line[k] = True
        # Where lines often fail, this one may have found only a wrinkle, so the radius stays.
        least = max(self.doubt * climbers.radii[k], 2.0 * self.nudge, FINEST_RADIUS)
        climbers.radii[k] = min(0.5, max(left, FASTEST_SHRINK * self.best, least))
        climbers.gains[k] = length(self.gradient) * climbers.radii[k]
        climbers.summits[k] = climbers.levels[k] - 0.5 * climbers.gains[k]
