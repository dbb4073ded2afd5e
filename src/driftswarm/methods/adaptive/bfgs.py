"""BFGS, which here measures slope and curvature along its own conjugate directions.

The directions are a square root of BFGS's inverse Hessian, scaled to unit curvature. Probing along
them, rather than along the axes, keeps differences accurate however badly the problem is scaled,
and lets the probes be long enough to step over ripples and noise.
"""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import blocks, padded, read, write
from driftswarm.compiler.struct import Ints, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.merit import is_feasible
from driftswarm.parts.algebra import FINEST, length, mix, place_of_least, rounding
from driftswarm.parts.folding import fold, unfold

STRIDES = 4  # A line search tries 2, 1, 1/2 and 1/4 of the Newton step at once.
MAX_STEP, MAX_PROBE = 0.5, 0.1
PROBE_SHARE = 0.4  # A probe's length, per square root of the latest gain.
MAX_STRIKES = 3  # Setbacks that end a run.


class BFGS(Struct):
    """It alternates between probes and a line search. Each point of either has a slot.

    Direction i's probes have the slots 2i and 2i + 1. The origin follows, if it has no value yet.
    """

    box: Box
    axes: Ints  # The variables that it may move.
    origin: Row  # Unfolded.
    directions: Rows
    probes: Vector  # How far along each direction.
    slopes: Vector
    curvatures: Vector
    values: Vector  # Of each slot,
    scales: Vector  # and the share of the planned distance at which that was measured.
    value: float = math.inf  # At the origin.
    on_line: bool = False  # The points are a line search along direction 0, not probes.
    slope: float = 0.0  # Along that line, at its start.
    stride: float = 0.0  # The longest to try; after the search, the one taken.
    gain: float = math.inf  # Of the last step,
    pace: float = math.inf  # and the larger of the last two.
    reach: float = math.inf  # The length of a probe, where no limit binds.
    strikes: int = 0

    @staticmethod
    def fields(box: Box, axes: Ints) -> dict[str, Any]:
        vectors = {name: np.zeros(len(axes)) for name in ("probes", "slopes", "curvatures")}
        slots = {name: np.zeros(2 * len(axes) + STRIDES) for name in ("values", "scales")}
        rows = {"origin": padded(box.dim), "directions": padded(len(axes), box.dim)}
        return {"box": box, "axes": axes} | vectors | slots | rows

    @inline
    def reset(self, point: Row, probe: float) -> None:
        unfold(self.box, point, self.origin)
        for i in range(len(self.axes)):
            self.probes[i] = probe
            for j in range(self.box.dim):
                self.directions[i, j] = j == self.axes[i]
        self.value = self.gain = self.pace = self.reach = math.inf
        self.on_line, self.stride, self.strikes = False, 0.0, 0

    @inline
    def has_ended(self) -> bool:
        return self.strikes >= MAX_STRIKES

    @inline
    def slots(self) -> int:
        return STRIDES if self.on_line else 2 * len(self.axes) + (self.value == math.inf)

    @inline
    def place(self, slot: int, scale: float, point: Row) -> None:
        """Fill in a slot's point, at this share of its distance."""
        i, distance = 0, 0.0
        if self.on_line:
            distance = self.stride / (1 << slot)
        elif slot < 2 * len(self.axes):
            i = slot >> 1
            distance = -self.probes[i] if slot & 1 else self.probes[i]
        else:  # A stand-in for the origin must differ from it, if only just.
            distance = 1e-6 * (1.0 - scale) * self.probes[0]
        fold(self.box, self.origin, scale * distance, self.directions[i], point)

    @inline
    def read(self) -> None:
        """Every slot has its value."""
        if self.on_line:
            self.step()
            return
        if self.value == math.inf:
            self.value = self.values[self.slots() - 1]
        if not is_feasible(self.value):
            self.strikes = MAX_STRIKES
        elif self.measure():
            self.conjugate()
            self.aim()
        else:
            self.strikes += 1

    @inline
    def measure(self) -> bool:
        """Take central differences. If a probe was unusable, shorten it and return False."""
        usable = True
        for i in range(len(self.axes)):
            ahead, behind, probe = self.values[2 * i], self.values[2 * i + 1], self.probes[i]
            if not is_feasible(max(ahead, behind)):
                self.probes[i], usable = probe / 10, False
            forth, back = probe * self.scales[2 * i], probe * self.scales[2 * i + 1]
            rise, fall = (ahead - self.value) / forth, (self.value - behind) / back
            self.slopes[i] = (rise * back + fall * forth) / (forth + back)
            bend = 2 * abs(rise - fall) / (forth + back)
            bend = max(bend, max(rounding(self.value) / 2, 1e-200) / probe**2)
            # Where the direction is nearly straight, keep the Newton step within reach.
            reach = min(500 * probe, MAX_STEP / length(self.directions[i]))
            self.curvatures[i] = max(bend, abs(self.slopes[i]) / reach)
        return usable

    @inline
    def conjugate(self) -> None:
        """BFGS. The step was along direction 0, so the slopes' change is a row of the Hessian."""
        slopes, curvatures = self.slopes, self.curvatures
        along = (slopes[0] - self.slope) / self.stride
        if self.stride == 0.0 or not along > 0.0:
            return
        curvatures[0] = along
        for i in range(1, len(self.axes)):
            share = slopes[i] / self.stride / along
            mix(self.directions[i], 1.0, self.directions[0], -share)
            slopes[i] -= share * slopes[0]
            left = max(curvatures[i] - share * share * along, curvatures[i] / 100)
            curvatures[i] = math.sqrt(left)  # It was 1. Ripples distort it, so go only half way.

    @inline
    def aim(self) -> None:
        """Scale to unit curvature, then rotate until only direction 0 has a slope."""
        directions, last = self.directions, len(self.axes) - 1
        slope = 0.0
        for i in range(last, -1, -1):
            unit = 1 / math.sqrt(self.curvatures[i])
            mix(directions[i], unit, directions[i], 0.0)
            own, below = self.slopes[i] * unit, slope
            slope = math.sqrt(own * own + below * below) if i < last else own
            if i < last and slope > 0.0:
                cosine, sine = own / slope, below / slope
                for at in blocks(self.box.dim):
                    upper, lower = read(directions[i], at), read(directions[i + 1], at)
                    write(directions[i], at, cosine * upper + sine * lower)
                    write(directions[i + 1], at, cosine * lower - sine * upper)
        newton = abs(slope) * length(directions[0])
        self.slope, self.stride = slope, -2 * slope * min(1.0, MAX_STEP / newton)
        self.on_line = True
        has_arrived = self.gain < math.inf and slope * slope < rounding(self.value)
        if has_arrived or not 0.0 < newton < math.inf:
            self.strikes = MAX_STRIKES

    @inline
    def step(self) -> None:
        """Go to the best point on the line, and fit the next probes to what that gained."""
        best = place_of_least(self.values, STRIDES)
        gain = max(self.value - self.values[best], 0.0)
        if gain == 0.0 and abs(self.stride) > abs(self.slope) / 50:
            self.stride /= 1 << STRIDES
            return
        self.stride = self.scales[best] * self.stride / (1 << best) if gain > 0.0 else 0.0
        mix(self.origin, 1.0, self.directions[0], self.stride)
        self.value = min(self.value, self.values[best])
        self.on_line = False

        moved = abs(self.stride) * length(self.directions[0])
        if gain <= rounding(self.value) or moved <= FINEST or not is_feasible(self.values[1]):
            self.strikes += 1
        self.pace, self.gain = max(gain, self.gain), gain
        if gain > 0.0:
            self.reach = PROBE_SHARE * math.sqrt(gain)
        else:
            self.reach = min(self.reach, abs(self.slope)) / 10
        probe = max(self.reach, math.sqrt(100 * rounding(self.value)))
        for i in range(len(self.axes)):
            unit = 1 / length(self.directions[i])
            self.probes[i] = min(max(probe, 10 * FINEST * unit), MAX_PROBE * unit)
