"""The arithmetic of moving a point onto its constraints, by quasi-Newton steps in the box."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, dot
from driftswarm.compiler.struct import Matrix, Struct, Vector
from driftswarm.engine.box import Codec

MARGIN = 1e-11  # How far inside an inequality a step aims, in the box.
DIFFERENCE = 1e-7
ROUNDS, RELEASES = 12, 4  # Limits on the work of one step.
WORST = 1e100  # The violation of a constraint that fails.


@inline
def _add(target: Vector, scale: float, source: Vector) -> None:
    for k in range(len(target)):
        target[k] += scale * source[k]


class Repair(Struct):
    """Python evaluates the constraints at `variables`, and leaves them in `values`."""

    codec: Codec
    lower: Vector
    upper: Vector
    tolerances: Vector
    point: Vector  # On trial.
    variables: Vector
    values: Vector
    base: Vector  # The best point of this repair.
    base_values: Vector
    jacobian: Matrix
    norms: Vector  # Of its rows.
    step: Vector
    loose: Vector  # 0 where the step is pinned to a wall, and otherwise 1.
    basis: Matrix  # Orthonormal: the directions in which the step is held.

    @inline
    def excess(self, i: int, value: float) -> float:
        if math.isnan(value):
            return WORST
        if value > self.upper[i]:
            return float(min(value - self.upper[i], WORST))
        return float(min(self.lower[i] - value, WORST)) if value < self.lower[i] else 0.0

    @kernel
    def violation(self) -> float:
        """The sum of the base's excesses that are past their tolerance."""
        total = 0.0
        for i in range(len(self.values)):
            excess = self.excess(i, self.base_values[i])
            total += excess if excess > self.tolerances[i] else 0.0
        return total

    @kernel
    def is_satisfied(self) -> bool:
        """Only an equality is allowed its tolerance here."""
        for i in range(len(self.values)):
            allowed = self.tolerances[i] if self.lower[i] == self.upper[i] else 0.0
            if self.excess(i, self.base_values[i]) > allowed:
                return False
        return True

    @kernel
    def accept(self) -> None:
        copy(self.base, self.point)
        copy(self.base_values, self.values)

    @kernel
    def nudge(self, k: int) -> None:
        copy(self.point, self.base)
        is_at_wall = self.base[k] + DIFFERENCE > self.codec.box.high[k]
        self.point[k] += -DIFFERENCE if is_at_wall else DIFFERENCE
        self.codec.decode_for_python(self.point, self.variables)

    @kernel
    def take_slopes(self, k: int) -> None:
        for i in range(len(self.values)):
            slope = (self.values[i] - self.base_values[i]) / (self.point[k] - self.base[k])
            self.jacobian[i, k] = slope if math.isfinite(slope) else 0.0

    @kernel
    def farthest(self, normal: Vector) -> float:
        """The gap to the linearised constraint that the step is farthest from, and its normal."""
        gap, chosen = 0.0, 0
        for i in range(len(self.values)):
            if self.norms[i] > 0.0 and math.isfinite(self.base_values[i]):
                margin = min(MARGIN * self.norms[i], 0.5 * (self.upper[i] - self.lower[i]))
                value = self.base_values[i] + dot(self.jacobian[i], self.step)
                goal = min(max(value, self.lower[i] + margin), self.upper[i] - margin)
                if abs(goal - value) > abs(gap) * self.norms[i]:
                    gap, chosen = (goal - value) / self.norms[i], i
        for k in range(len(normal)):
            normal[k] = self.loose[k] * self.jacobian[chosen, k] / self.norms[chosen]
        return gap

    @kernel
    def pin_to_walls(self) -> bool:
        box, has_pinned = self.codec.box, False
        for k in range(box.dim):
            inside = min(max(self.step[k], box.low[k] - self.base[k]), box.high[k] - self.base[k])
            if inside != self.step[k]:
                self.step[k], self.loose[k], has_pinned = inside, 0.0, True
        return has_pinned

    @kernel
    def solve(self) -> None:
        """Meet the linearised constraints one by one, each without undoing those before."""
        for k in range(len(self.step)):
            self.step[k], self.loose[k] = 0.0, 1.0
        held, releases, reach = 0, 0, 1.0 + math.sqrt(len(self.step))
        for _ in range(ROUNDS * len(self.basis)):
            normal = self.basis[held]
            gap = self.farthest(normal)
            if abs(gap) < 1e-15:
                if not self.pin_to_walls():
                    return
                held = 0
                continue
            for other in range(held):
                _add(normal, -dot(normal, self.basis[other]), self.basis[other])
            room = math.sqrt(dot(normal, normal))
            if room > 1e-7 and abs(gap) < reach * room:
                _add(normal, 1.0 / room - 1.0, normal)
                _add(self.step, gap / room, normal)
                held = (held + 1) % len(self.basis)
            elif room > 1.0 - 1e-9:  # It lies outside the box, so go as far as the box does.
                _add(self.step, math.copysign(reach, gap), normal)
                return
            elif abs(gap) < 1e-14 or releases == RELEASES:
                return
            else:  # What is held leaves it no room, so let go.
                held, releases = 0, releases + 1
                for k in range(len(self.step)):
                    self.loose[k] = 1.0

    @kernel
    def take_norms(self) -> None:
        for i in range(len(self.values)):
            self.norms[i] = math.sqrt(dot(self.jacobian[i], self.jacobian[i]))

    @kernel
    def propose(self, length: float) -> bool:
        """Put that fraction of the step on trial. False if it goes nowhere."""
        self.take_norms()
        self.solve()
        box, has_moved = self.codec.box, False
        for k in range(box.dim):
            self.point[k] = min(max(self.base[k] + length * self.step[k], box.low[k]), box.high[k])
            self.step[k] = self.point[k] - self.base[k]
            has_moved |= self.step[k] != 0.0
        self.codec.decode_for_python(self.point, self.variables)
        return has_moved

    @kernel
    def review(self) -> float:
        """Learn from the trial (Broyden), keep it if it is nearer, and say how much is left."""
        before = after = 0.0
        squared = dot(self.step, self.step)
        for i in range(len(self.values)):
            scale = self.norms[i] if self.norms[i] > 0.0 else 1.0
            before += self.excess(i, self.base_values[i]) / scale
            after += self.excess(i, self.values[i]) / scale
            surprise = self.values[i] - self.base_values[i] - dot(self.jacobian[i], self.step)
            if math.isfinite(surprise) and squared > DIFFERENCE**2:
                _add(self.jacobian[i], surprise / squared, self.step)
        if after < before:
            self.accept()
        return after / before
