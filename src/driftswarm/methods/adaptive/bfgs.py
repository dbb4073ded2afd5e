"""BFGS, which here measures slopes along its own conjugate directions.

Probing along them, rather than along the axes, keeps differences accurate however badly the
problem is scaled. A run opens with wide central differences, which scale the variables, and goes
on with short forward ones. Once those mislead it, as ripples, steps and rounding do, it goes back
to wide ones for good.
"""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    blocks,
    clip,
    copy,
    fma,
    padded,
    read,
    write,
)
from driftswarm.compiler.struct import Ints, Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.merit import is_feasible
from driftswarm.methods.adaptive.directions import Directions
from driftswarm.methods.adaptive.line_search import MOST_AT_ONCE, LineSearch
from driftswarm.parts.algebra import FINEST, rounding

MAX_STEP, MAX_PROBE = 0.5, 0.2  # In any one variable.
SHORT_PROBE, WIDE_PROBE = 1e-4, 0.4  # A probe's length, per square root of the latest gain.
MOST_GAIN = 2.0  # A line search first tries for at most this many times the latest gain.
# BFGS is slow to learn that it has overrated a curvature. So when a step finds less than it
# expected, the other directions lengthen too, the more the longer ago they were stepped along.
SELF_SCALING, LEAST_CURVATURE = 1.5, 0.01
# It is as slow to learn that it has underrated them all, as near the tip of a cone. So after so
# many steps in a row that gain less than this share of their promise, it measures them again.
MOST_OVERSHOTS, OVERSHOT = 6, 0.05
INFLECTED = 0.25  # The curvature that is assumed after a step that found none.
COUPLED = 0.5  # If the first step gains less than this share of its promise, so are the variables.
# A step is a setback if it gains less than this share of what was expected, or less than this share
# with failures just beyond it.
MISLED, BLOCKED = 1e-3, 0.1
GAIN_MEMORY = 0.3  # For each step. The first wide probes go by gains from before the setback.
MAX_STRIKES = 2  # Setbacks with wide probes that end a run.
_ONTO_WALL = 1.0 + 1e-15


class BFGS(Struct):
    """It alternates between probes and a line search. Each point of either has a slot.

    Of n directions, the i-th has slot i, and with central differences also n + i. The origin
    follows, if it has no value yet.
    """

    box: Box
    directions: Directions
    line: LineSearch
    origin: Row
    curvatures: Vector  # Along each direction.
    distances: Vector  # Of each slot, along its direction,
    values: Vector  # and what was measured there.
    value: float = math.inf  # At the origin.
    slots: int = 0
    at_once: int = 1  # Points in each round of a line search.
    on_line: bool = False
    is_central: bool = True
    is_rough: bool = False  # Short probes have misled it.
    is_lavish: bool = False  # So many points are in flight that rounds matter, and not points.
    is_blocked: bool = False  # Failures cut its last step short.
    steps: int = 0
    updates: int = 0  # Of the directions, since they were axes.
    stride: float = 0.0  # Of the last step, or 0 if it teaches no curvature.
    gain: float = math.inf  # Of the last step,
    pace: float = math.inf  # and the larger of the last two.
    recent_gain: float = 0.0  # The largest of all, faded.
    strikes: int = 0
    overshots: int = 0

    @staticmethod
    def fields(box: Box, axes: Ints) -> dict[str, Any]:
        slots = {name: np.zeros(2 * len(axes) + MOST_AT_ONCE) for name in ("distances", "values")}
        parts = {"box": box, "directions": Directions.along(box, axes), "line": LineSearch.empty()}
        return parts | slots | {"origin": padded(box.dim), "curvatures": np.zeros(len(axes))}

    @inline
    def reset(self, point: Row, value: float) -> None:
        """The directions' `lengths` are the first probes. `value` is infinite if it is unknown."""
        self.shift(point, 0.0, point, self.origin)
        self.directions.reset(self.origin)
        self.value, self.gain, self.pace, self.stride = value, math.inf, math.inf, 0.0
        self.is_central, self.is_rough, self.recent_gain = True, False, 0.0
        self.steps = self.updates = self.strikes = self.overshots = 0
        self.plan_probes(1.0)

    @inline
    def has_ended(self) -> bool:
        return self.strikes >= MAX_STRIKES

    @kernel
    def shift(self, origin: Row, distance: float, direction: Row, point: Row) -> None:
        for at in blocks(self.box.dim):
            moved = fma(distance, read(direction, at), read(origin, at))
            write(point, at, clip(moved, read(self.box.low, at), read(self.box.high, at)))

    @inline
    def place(self, slot: int, distance: float, point: Row) -> None:
        rows = self.directions.rows
        self.shift(self.origin, distance, rows[0 if self.on_line else slot % len(rows)], point)

    @kernel
    def plan_probes(self, probe: float) -> None:
        """A probe that has no room on its side goes on the other."""
        count = len(self.curvatures)
        self.directions.survey(self.origin)
        for i in range(count):
            forth, back, size = self.directions.extent(i)
            wanted = min(max(probe, 100 * FINEST / size), MAX_PROBE / size)
            forth, back = min(wanted, forth), -min(wanted, back)
            longer, shorter = (forth, back) if forth >= -back else (back, forth)
            self.distances[i] = longer
            self.distances[count + i] = shorter if abs(shorter) > abs(longer) / 10 else longer / 2
        self.on_line, self.slots = False, count * (1 + self.is_central)
        if self.value == math.inf and count > 0:
            self.distances[self.slots], self.slots = 0.0, self.slots + 1

    @inline
    def plan_strides(self) -> None:
        self.on_line, self.slots = True, self.at_once
        longest = min(self.line.next * (2.0 if self.at_once > 1 else 1.0), self.line.last_wall)
        for slot in range(self.slots):
            self.distances[slot] = longest / (1 << slot)

    @inline
    def read(self) -> None:
        """Every slot has its value."""
        if self.on_line:
            for slot in range(self.slots):
                self.line.add(self.distances[slot], self.values[slot])
            if self.line.goes_on():
                self.plan_strides()
            else:
                self.step()
            return
        if self.value == math.inf:
            self.value = self.values[self.slots - 1]
        if not is_feasible(self.value):
            self.strikes = MAX_STRIKES
            return
        self.measure()
        if self.stride > 0.0:
            self.update()
        for i in range(len(self.curvatures)):
            self.directions.rescale(i, 1 / math.sqrt(self.curvatures[i]))
        self.aim()

    @kernel
    def measure(self) -> None:
        """A direction whose probes failed is left out of this step."""
        count, slopes, value = len(self.curvatures), self.directions.slopes, self.value
        for i in range(count):
            one, other = i, count + i if self.is_central else i
            if not is_feasible(self.values[one]):
                one = other
            elif not is_feasible(self.values[other]):
                other = one
            a, b = self.distances[one], self.distances[other]
            rise, bend = (self.values[one] - value) / a, 1.0
            if not (is_feasible(self.values[one]) and abs(rise) < math.inf):
                slopes[i], self.stride = 0.0, 0.0
                self.curvatures[i] = 100.0 if self.is_central else 1.0  # A tenth as long.
                continue
            if one != other:
                bend = 2 * (rise - (self.values[other] - value) / b) / (a - b)
            elif self.is_central:
                bend = abs(rise / a)
            slopes[i] = rise - bend * a / 2
            if self.is_central:  # Where it is nearly straight, keep the Newton step in the box.
                least = max(rounding(value), 1e-200) / a / a
                bend = max(abs(bend), abs(slopes[i]) * self.directions.extent(i)[2], least)
            self.curvatures[i] = bend

    @kernel
    def update(self) -> None:
        directions, curvatures = self.directions, self.curvatures
        change = directions.slopes[0] - self.line.slope
        along = change / self.stride
        if not along > 0.0:
            curvatures[0] = curvatures[0] if self.is_central else INFLECTED
            return
        self.updates += 1
        oldest = max(min(along, 1.0) ** SELF_SCALING, LEAST_CURVATURE)
        ageing, scaling = oldest ** (1 / directions.free), 1.0
        for i in range(1, directions.free):
            scaling *= ageing
            if self.is_central:  # It was 1. Ripples distort it, so go only half way.
                explained = (directions.slopes[i] / self.stride) ** 2 / along
                curvatures[i] = math.sqrt(max(curvatures[i] - explained, curvatures[i] / 100))
            else:  # No step has yet gone along the last ones, so they are like the latest.
                curvatures[i] = scaling if i < self.updates else min(along, 1.0)
        curvatures[0] = along
        directions.conjugate(change)

    @kernel
    def aim(self) -> None:
        directions, line = self.directions, self.line
        directions.release()
        slope = directions.aim()
        room, _, size = directions.extent(0)
        line.first_wall = room * _ONTO_WALL
        line.last_wall = directions.corner_along(self.origin) * _ONTO_WALL
        longest = (MAX_STEP if self.steps > 0 else 1.0) / size
        line.begin(self.value, slope, min(-slope, 2 * MOST_GAIN * self.gain / -slope, longest))
        if 0.0 < line.next < math.inf and slope * slope > rounding(self.value) / 4:
            self.plan_strides()
        elif self.steps > 0 and (self.is_central or not self.is_flat()):
            self.strikes = MAX_STRIKES
        else:
            self.step()

    @inline
    def is_flat(self) -> bool:
        """Whether a probe changed nothing at all, as when values come in steps."""
        unchanged = 0
        for i in range(self.directions.free):
            unchanged += self.values[i] == self.value
        return unchanged > 0

    @kernel
    def step(self) -> None:
        """Go to the best point on the line, and fit the next probes to what that gained."""
        line, directions, best = self.line, self.directions, self.line.best()
        gain, promise = self.value - line.values[best], line.slope**2 / 2
        stride = line.strides[best]
        if best > 0:
            self.shift(self.origin, stride, directions.rows[0], self.origin)
        self.value, self.steps = line.values[best], self.steps + 1
        if self.steps == 1 and gain < COUPLED * promise:
            directions.even_out(self.origin)
        has_overshot = gain < OVERSHOT * promise and not self.is_central
        self.overshots = self.overshots + 1 if has_overshot else 0
        is_held = directions.hold(self.origin) and best > 0
        self.stride = 0.0 if is_held or stride > line.first_wall or self.steps == 1 else stride
        expected = promise if self.is_central and self.steps > 1 else min(promise, self.gain)
        self.is_blocked = line.is_blocked() and gain < BLOCKED * promise
        if is_held or (gain > max(rounding(self.value), MISLED * expected) and not self.is_blocked):
            self.pace, self.gain = max(gain, self.gain), gain
            self.recent_gain = max(gain, GAIN_MEMORY * self.recent_gain)
        elif self.steps == 1:
            self.gain = promise / 100
        elif self.is_central:
            self.gain, self.strikes = min(self.gain, promise) / 100, self.strikes + 1
            self.is_rough, self.stride = True, 0.0
        else:
            self.gain, self.is_rough, self.stride = max(self.recent_gain, self.gain), True, 0.0
        self.probe_again()

    @inline
    def move_to(self, point: Row, value: float) -> None:
        """Go on from a better point, with the same directions."""
        copy(self.origin, point)
        self.directions.hold(self.origin)
        self.value, self.stride = value, 0.0
        self.probe_again()

    @kernel
    def probe_again(self) -> None:
        self.is_central = self.is_rough or self.is_lavish or self.overshots >= MOST_OVERSHOTS
        probe = (WIDE_PROBE if self.is_central else SHORT_PROBE) * math.sqrt(self.gain)
        self.plan_probes(max(probe, math.sqrt(12 * rounding(self.value))))
