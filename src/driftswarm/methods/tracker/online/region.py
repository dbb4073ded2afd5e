"""Where a step may go: the box, cut by planes."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import WIDTH
from driftswarm.compiler.struct import Flags, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.parts.algebra import TINY

PLANES = WIDTH + c.RULES  # The hazards', then the rules'.


class Region(Struct):
    """Steps are stated along the dither's axes. Each plane requires slopes . step <= room."""

    dither: Dither
    low: Vector
    high: Vector
    is_used: Flags  # For each plane.
    slopes: Matrix
    rooms: Vector
    blurs: Vector  # How ill the plane's place is known, in the units of its room.
    pushes: Vector  # The multipliers of the last projection, for the planes
    wall_pushes: Vector  # and for the box, whose low sides have negative ones.
    normal: Vector

    @classmethod
    def of(cls, dither: Dither, low: Vector, high: Vector) -> "Region":
        return cls(
            dither=dither,
            low=low,
            high=high,
            is_used=np.zeros(PLANES, np.bool_),
            slopes=np.zeros((PLANES, len(low))),
            rooms=np.zeros(PLANES),
            blurs=np.zeros(PLANES),
            pushes=np.zeros(PLANES),
            wall_pushes=np.zeros(len(low)),
            normal=np.zeros(len(low)),
        )

    @kernel
    def release(self) -> None:
        for j in range(PLANES):
            self.pushes[j] = 0.0
        for i in range(len(self.low)):
            self.wall_pushes[i] = 0.0

    @kernel
    def project(self, centre: Vector, step: Vector, stiffness: Vector) -> None:
        """Change the step as little as will do, in the stiffness's norm, by Hildreth's method."""
        terms, axes = self.dither.terms, self.dither.axes
        self.release()
        for _ in range(c.SWEEPS):
            change = 0.0
            for j in range(PLANES):
                if not self.is_used[j]:
                    continue
                slopes, excess, give = self.slopes[j], -self.rooms[j], 1e-12
                for k in range(terms.dim):
                    excess += slopes[k] * step[k]
                    give += slopes[k] ** 2 / stiffness[k]
                push = max(excess / give, -self.pushes[j])
                self.pushes[j] += push
                change += push * push * give
                for k in range(terms.dim):
                    step[k] -= push * slopes[k] / stiffness[k]
            for i in range(terms.dim):
                place, give = centre[i], 0.0
                for k in terms.coupled_to(i):
                    place += axes[k, i] * step[k]
                    give += axes[k, i] ** 2 / stiffness[k]
                free = place + self.wall_pushes[i] * give
                push = (place - min(max(free, self.low[i]), self.high[i])) / give
                self.wall_pushes[i] += push
                change += push * push * give
                for k in terms.coupled_to(i):
                    step[k] -= push * axes[k, i] / stiffness[k]
            if change < 1e-6:
                return

    @kernel
    def pin(self, curvature: Vector, steepness: float) -> None:
        """Find the curvature that would cost as much as dithering away from what holds the step.

        That makes the dither thin across a bound or constraint, and leaves it wide along it.
        No push counts for more than the objective's `steepness`.
        """
        dither, terms, normal = self.dither, self.dither.terms, self.normal
        for t in range(len(curvature)):
            curvature[t] *= 1.0 - c.PIN_RATE
        for i in range(terms.dim):
            width = math.sqrt(2.0 * dither.moments[i])
            push = min(abs(self.wall_pushes[i]), steepness / width)
            curvature[i] += c.PIN_RATE * c.PINNED * push / width
        for j in range(PLANES):
            if self.pushes[j] <= 0.0:
                continue
            squares = TINY
            for i in range(terms.dim):
                squares += self.slopes[j, i] ** 2
                normal[i] = 0.0
                for k in terms.coupled_to(i):
                    normal[i] += self.slopes[j, k] * dither.duals[k, i]
            # Nothing is gained by a dither that is thinner than the margin.
            thinning = min(1.0, squares / self.blurs[j] ** 2)
            push = min(self.pushes[j] * math.sqrt(squares), steepness)
            weight = c.PIN_RATE * c.PINNED * thinning * push / squares
            for t in range(len(terms.rows)):
                curvature[t] += weight * normal[terms.rows[t]] * normal[terms.columns[t]]
