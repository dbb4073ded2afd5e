"""Sequential quadratic programming, whose steps are corrected until they are feasible.

The parts are those of Nocedal and Wright, chapter 18: damped BFGS on the Lagrangian, the l1 merit
function, and second-order corrections.
"""

import math

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.methods.adaptive.jacobian.corrections import UNKNOWN, Corrections
from driftswarm.methods.adaptive.jacobian.descent import ENDED, Descent
from driftswarm.methods.adaptive.jacobian.hessian import damped_bfgs
from driftswarm.methods.adaptive.jacobian.quadratic_program import solve_relaxed

# Steps are in units of the variables' ranges.
FIRST_STEP, FIRST_RADIUS, LEAST_STEP = 0.2, 0.5, 1e-15
ROUNDING_MARGIN = 2e-15  # How far inside a constraint every step aims.
LEAST_GAIN = 1e-13  # Of the value.
MOST_CORRECTIONS, MOST_SETBACKS, MOST_WIDE_SETBACKS = 5, 5, 1
ENOUGH = 0.4  # A feasible trial is corrected too, if its slack leaves it less of the gain.
PENALTY, LEAST_PENALTY = 1.3, 1e-3  # Times a constraint's multiplier, and the ratio of the slopes.
# Most restarts begin with central differences so wide that they do not see ripples.
WIDE_RUNS, WIDTHS, NARROWING, LEAST_WIDTH = 0.7, (0.03, 0.5), 0.3, 0.01
WHOLE_TURNS = 2  # Steps that leave the whole variables still, after which those are held.
PATIENCE = 6  # Steps for each variable, and for five more.
HOPELESS_PACES = 5.0  # A run ends when it trails the best by so many times its last two gains.


class SQP(Descent):
    resizable = (
        *Descent.resizable,
        *("ranges", "hessian", "basis", "gradient", "secant", "direction"),
        *("multipliers", "penalties"),
    )

    takes_whole = True

    corrections: Corrections
    ranges: Vector
    hessian: Matrix  # Of the Lagrangian. Empty until there is a gradient to scale it by.
    basis: Matrix  # Times its transpose, the Hessian's inverse.
    gradient: Vector  # Of the Lagrangian, at the last base,
    secant: Vector  # and the step from there. Empty if none was taken.
    direction: Vector
    multipliers: Vector  # Of the measured constraints, and then of `constraints=`.
    penalties: Vector
    width: float = 0.0  # Of central differences; 0 for forward ones.
    radius: float = FIRST_RADIUS
    length: float = 1.0  # Of the trial, as a share of the direction.
    gain: float = 0.0  # In merit, that the whole direction promises.
    shortened: float = 0.0  # The length to try next.
    whole_turns: int = 0  # That are left.
    is_flat: bool = False  # The value has no slope, or a trial broke a constraint that had none.
    is_learning: bool = False  # The Hessian has been updated.
    hides_values: bool = False  # An infeasible outcome came without one.
    is_closing: bool = False  # No more probes are to come, so they need no room.

    def begin(self, rival: float, rng: np.random.Generator | None) -> None:
        is_wide = rng is not None and rng.random() < WIDE_RUNS
        self.width = math.exp(rng.uniform(*np.log(WIDTHS))) if rng and is_wide else 0.0
        self.rebind(ranges=self.axes.ranges(self.kept), penalties=np.zeros(self.table.shape[1] - 1))
        self.rebind(hessian=np.zeros((0, 0)), secant=np.zeros(0))
        self.radius, self.is_closing = FIRST_RADIUS, False
        self.whole_turns = WHOLE_TURNS if rng or self.iterations == 0 else 0
        super().begin(rival, rng)

    def probes_at(self, point: Vector) -> Matrix:
        """A whole variable's probe is at least one rank long."""
        is_whole, (down, up) = self.axes.is_whole, self.axes.room(point)
        steps = np.clip(np.outer([-1, 1], np.maximum(self.width * self.ranges, is_whole)), down, up)
        if self.width == 0.0:
            forward = super().probes_at(point)[:, 1]
            steps[0], steps[1] = 0.0, np.where(is_whole, np.where(up > 0.0, 1.0, -1.0), forward)
        steps[:, is_whole] *= self.whole_turns > 0
        return np.column_stack([np.nonzero(steps)[1], steps[steps != 0.0]])

    def narrow(self) -> None:
        self.width *= NARROWING * (self.width * NARROWING > LEAST_WIDTH)

    def merit_at(self, outputs: Vector) -> float:
        """While the base has no value, only the violations count."""
        value = 0.0 if math.isnan(self.table[-2, 0]) else outputs[0]
        merit = float(value + self.penalties @ np.fmax(outputs[1:], 0.0))
        return math.inf if math.isnan(merit) else merit

    def scaled_slopes(self) -> Matrix:
        """A row for the value, for each measured constraint, and for each of `constraints=`."""
        return np.vstack([self.table[:-2].T, self.rules[:, 1:]]) * self.ranges

    def plan(self) -> None:
        self.slopes()
        outputs, slopes = self.table[-2], self.scaled_slopes()
        self.learn_curvature(slopes)
        self.is_flat = not (slopes[0].any() or math.isnan(outputs[0]))
        self.rebind(basis=np.linalg.inv(np.linalg.cholesky(self.hessian)).T.copy())
        down, up = (side / self.ranges for side in self.axes.room(self.base))
        room = np.maximum(down, -self.radius), np.minimum(up, self.radius)
        excesses = np.r_[outputs[1:] + self.margins(slopes[1 : len(outputs)]), self.rules[:, 0]]
        direction, multipliers = self.rounded(slopes, excesses, room)
        gradient = slopes[0] + multipliers @ slopes[1:]
        self.rebind(direction=direction, multipliers=multipliers, gradient=gradient)
        self.rebind(secant=np.zeros(0))
        self.weigh_violations(slopes[: len(outputs)])
        self.merit = self.kept_merit = self.merit_at(outputs)
        self.gain = self.merit - self.merit_at(outputs + slopes[: len(outputs)] @ direction)
        is_level = self.gain < LEAST_GAIN * abs(outputs[0]) and not (outputs[1:] > 0.0).any()
        if is_level or norm(direction) < LEAST_STEP:
            self.stall(is_optimal=True)
        elif self.is_hopeless():
            self.phase = ENDED
        elif self.iterations > PATIENCE * (len(direction) + 5):
            self.phase, self.is_cut_short = ENDED, True
        else:
            self.setbacks = 0
            self.try_length(1.0)

    def learn_curvature(self, slopes: Matrix) -> None:
        if len(self.hessian) == 0:
            self.rebind(hessian=np.eye(len(self.axes)) * (norm(slopes[0]) or 1.0) / FIRST_STEP)
            self.is_learning = False
        elif len(self.secant) and len(self.multipliers) == len(slopes) - 1:
            change = slopes[0] + self.multipliers @ slopes[1:] - self.gradient
            hessian = damped_bfgs(self.hessian, self.secant, change, is_first=not self.is_learning)
            self.rebind(hessian=hessian)
            self.is_learning = True

    def margins(self, normals: Matrix) -> Vector:
        """Where infeasible points have no value, the next probes must be feasible too."""
        margins: Vector = ROUNDING_MARGIN * norm(normals, axis=1)
        if self.hides_values and not self.is_closing:
            margins += 1.5 * abs(normals * self.probe_lengths(self.base) / self.ranges).max(axis=1)
        return margins

    def rounded(
        self, slopes: Matrix, excesses: Vector, room: tuple[Vector, Vector]
    ) -> tuple[Vector, Vector]:
        """Whole variables are solved for as if they were real, then rounded and held."""
        is_whole = self.axes.is_whole
        if self.whole_turns > 0 and is_whole.any():
            direction, _ = solve_relaxed(self.basis, slopes[0], slopes[1:], excesses, room)
            ranks = direction * self.ranges
            for rounding in (np.rint(ranks), np.trunc(ranks)):
                if rounding[is_whole].any():
                    low, high = np.where(is_whole, rounding / self.ranges, room)
                    found = solve_relaxed(self.basis, slopes[0], slopes[1:], excesses, (low, high))
                    if found[0].any() and (slopes[0] @ found[0] < 0.0 or (excesses > 0.0).any()):
                        return found
            self.whole_turns -= 1
        down, up = np.where(is_whole, 0.0, room)
        return solve_relaxed(self.basis, slopes[0], slopes[1:], excesses, (down, up))

    def weigh_violations(self, slopes: Matrix) -> None:
        lengths = norm(slopes, axis=1)
        least = LEAST_PENALTY * (lengths[0] or 1.0) / (lengths[1:] + 1e-100)
        needed = np.maximum(PENALTY * self.multipliers[: len(least)], least)
        # A penalty falls slowly, as in Powell's rule, unless its constraint was flat.
        lowered = np.where(self.penalties > 1e50, needed, (self.penalties + needed) / 2)
        self.penalties[:] = np.maximum(needed, lowered)

    def is_hopeless(self) -> bool:
        pace = HOPELESS_PACES * max(self.gain, self.earliest - self.merit)
        return self.iterations > 4 and self.width == 0.0 and pace < self.merit - self.rival

    def try_length(self, length: float) -> None:
        self.length, self.corrections.count = length, 0
        self.try_step(length * self.direction * self.ranges)

    def judge(self, point: Vector, outputs: Vector | None, is_hurried: bool) -> None:
        if self.corrections.count == 0:
            self.shortened = 0.3 * self.length
        if outputs is not None:
            self.hides_values |= math.isnan(outputs[0])
            if (merit := self.merit_at(outputs)) < self.kept_merit:
                self.keep(point, outputs, merit)
            if self.correct(self.axes.step(self.base, point) / self.ranges, outputs, merit):
                if not (is_hurried and merit == self.kept_merit < self.merit):
                    return
                self.rebind(aside=self.trial())
        if self.kept_merit < self.merit:
            self.rebind(secant=self.axes.step(self.base, self.kept) / self.ranges)
            longest = abs(self.secant).max()
            self.radius = max(4 * longest, self.radius / 2)
            if longest < self.width:
                self.narrow()
            if math.isnan(self.table[-2, 0]):  # Its curvature is not the Lagrangian's.
                self.rebind(hessian=np.zeros((0, 0)))
            self.advance()
            if self.is_closing:
                self.phase = ENDED
        elif self.setbacks < (MOST_WIDE_SETBACKS if self.width else MOST_SETBACKS):
            self.setbacks += 1
            self.try_length(self.shortened)
        else:
            self.stall(is_optimal=False)

    def correct(self, step: Vector, outputs: Vector, merit: float) -> bool:
        """Try the nearest point that should be feasible, if that is worth an evaluation.

        It also takes up the slack in constraints that bind, where that costs most of the gain.
        """
        corrections, constraints = self.corrections, np.nan_to_num(outputs[1:], nan=UNKNOWN)
        multipliers = self.multipliers[: len(constraints)] * (constraints > UNKNOWN)
        hope = self.merit - outputs[0] - multipliers @ constraints  # The gain, once corrected.
        if corrections.count == 0:
            corrections.rebind(normals=np.ascontiguousarray(self.table[:-2, 1:].T * self.ranges))
            promise = self.gain * self.length
            if 0.0 < (rise := min(merit - self.merit, max(-hope, 0.0)) + promise) < math.inf:
                self.shortened = self.length * min(max(promise / rise / 2, 0.1), 0.5)  # A parabola.
        normals, is_broken = corrections.normals, constraints > 0.0
        self.is_flat |= bool(is_broken[~normals.any(axis=1)].any())
        is_futile = hope <= 0.0 and self.merit == self.kept_merit
        if is_futile and not (self.table[-2, 1:] > 0.0).any():
            return False
        binds = (multipliers > 0.0) & (hope > 0.0 and self.merit - merit < ENOUGH * hope)
        if corrections.count == MOST_CORRECTIONS or not (is_broken | binds).any():
            return False
        if not corrections.learn(step, constraints, binds):
            return False
        aims = constraints + corrections.margins(binds, multipliers, hope) + self.margins(normals)
        rules = self.rules[:, 1:] * self.ranges
        rows = np.vstack([normals, -normals[binds], rules])
        excesses = np.r_[aims, -aims[binds], np.minimum(self.rules[:, 0] + rules @ step, 0.0)]
        down, up = (self.axes.room(self.base) / self.ranges - step) * ~self.axes.is_whole
        correction, _ = solve_relaxed(self.basis, 0.0 * step, rows, excesses, (down, up))
        if not 0.0 < norm(correction) <= norm(step):
            return False
        corrections.count += 1
        self.try_step((step + correction) * self.ranges)
        return True

    def stall(self, is_optimal: bool) -> None:
        """No step leads on. Doubt the differences, then the Hessian, and at last give up."""
        if self.width > 0.0:
            self.narrow()
            self.differentiate()
        elif self.whole_turns > 0 and self.direction[self.axes.is_whole].any():
            self.whole_turns = 0
            self.plan()
        elif is_optimal and self.hides_values and not self.is_closing:
            self.is_closing = True
            self.plan()
        elif self.merit > self.rival or ((is_optimal or self.is_closing) and not self.is_flat):
            self.phase = ENDED
        elif self.is_learning and not self.is_flat:
            self.rebind(hessian=np.zeros((0, 0)))
            self.plan()
        elif not self.widen():
            self.phase = ENDED
