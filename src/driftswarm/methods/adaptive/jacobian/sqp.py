"""Sequential quadratic programming, whose steps are corrected until they are feasible.

The parts are those of Nocedal and Wright, chapter 18: damped BFGS on the Lagrangian, the l1 merit
function, and second-order corrections. A correction costs one evaluation where slopes cost one for
each variable, and only a feasible point is a result, so a step may get several.
"""

import math

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.methods.adaptive.jacobian import quadratic_program
from driftswarm.methods.adaptive.jacobian.descent import ENDED, Descent

# Steps are in units of the variables' ranges.
FIRST_STEP, FIRST_RADIUS, LEAST_STEP = 0.2, 0.5, 1e-15
ROUNDING_MARGIN = 2e-15  # How far inside a constraint every step aims.
LEAST_GAIN = 1e-13  # Of the value.
MOST_CORRECTIONS, MOST_SETBACKS, MOST_WIDE_SETBACKS = 5, 5, 1
OVERSHOOT = (
    0.3  # The first correction aims inside by this share of the excess, and later ones more.
)
RELAXATIONS = (1.0, 0.5, 0.1, 0.01, 0.0)  # Shares of the violations to remove, until one can be.
PENALTY, LEAST_PENALTY = 1.3, 1e-3  # Times a constraint's multiplier, and the ratio of the slopes.
DAMPING = 0.2  # Powell's.
# Most restarts begin with central differences so wide that they do not see ripples.
WIDE_RUNS, WIDTHS, NARROWING, LEAST_WIDTH = 0.7, (0.03, 0.5), 0.3, 0.01
HOPELESS_PACES = 5.0  # A run ends when it trails the best by so many times its last two gains.


class SQP(Descent):
    resizable = (
        *Descent.resizable,
        *("ranges", "hessian", "basis", "gradient", "secant", "direction"),
        *("multipliers", "penalties", "normals", "latest", "latest_step"),
    )

    ranges: Vector
    hessian: Matrix  # Of the Lagrangian. Empty until there is a gradient to scale it by.
    basis: Matrix  # Times its transpose, the Hessian's inverse.
    gradient: Vector  # Of the Lagrangian, at the last base,
    secant: Vector  # and the step from there. Empty if none was taken.
    direction: Vector
    multipliers: Vector  # Of the measured constraints, and then of `constraints=`.
    penalties: Vector
    normals: Matrix  # The constraints' slopes, as the corrections have updated them.
    latest: Vector  # The constraints at the last trial,
    latest_step: Vector  # and the step to it.
    width: float = 0.0  # Of central differences; 0 for forward ones.
    radius: float = FIRST_RADIUS
    length: float = 1.0  # Of the trial, as a share of the direction.
    gain: float = 0.0  # In merit, that the whole direction promises.
    shortened: float = 0.0  # The length to try next.
    is_learning: bool = False  # The Hessian has been updated.
    hides_values: bool = False  # An infeasible outcome came without one.

    def begin(self, rival: float, rng: np.random.Generator | None) -> None:
        is_wide = rng is not None and rng.random() < WIDE_RUNS
        self.width = math.exp(rng.uniform(*np.log(WIDTHS))) if rng and is_wide else 0.0
        self.rebind(ranges=self.axes.ranges(self.kept), penalties=np.zeros(self.table.shape[1] - 1))
        self.rebind(hessian=np.zeros((0, 0)), secant=np.zeros(0))
        self.radius = FIRST_RADIUS
        super().begin(rival, rng)

    def differentiate(self) -> None:
        super().differentiate()
        if self.width > 0.0:
            steps = np.clip(
                np.outer([-self.width, self.width], self.ranges), *self.axes.room(self.base)
            )
            self.send_probes(np.nonzero(steps)[1], steps[steps != 0.0])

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
        self.rebind(basis=np.linalg.inv(np.linalg.cholesky(self.hessian)).T.copy())
        down, up = (side / self.ranges for side in self.axes.room(self.base))
        room = np.maximum(down, -self.radius), np.minimum(up, self.radius)
        excesses = np.r_[outputs[1:] + self.margins(slopes[1 : len(outputs)]), self.rules[:, 0]]
        direction, multipliers = self.relaxed(slopes[0], slopes[1:], excesses, room)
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
        else:
            self.setbacks = 0
            self.try_length(1.0)

    def learn_curvature(self, slopes: Matrix) -> None:
        if len(self.hessian) == 0:
            self.rebind(hessian=np.eye(len(self.axes)) * (norm(slopes[0]) or 1.0) / FIRST_STEP)
            self.is_learning = False
        elif len(self.secant) and len(self.multipliers) == len(slopes) - 1:
            step, hessian = self.secant, self.hessian
            change = slopes[0] + self.multipliers @ slopes[1:] - self.gradient
            expected, found = step @ hessian @ step, step @ change
            # BFGS is slow to lower a curvature that is too high, so all of it is scaled.
            if found > 0.0 and (found < expected or not self.is_learning):
                factor = max(found / expected, 0.5 if self.is_learning else 0.1)
                hessian, expected = hessian * factor, expected * factor
            pushed = hessian @ step
            if found < DAMPING * expected:
                weight = (1.0 - DAMPING) * expected / (expected - found)
                change = weight * change + (1.0 - weight) * pushed
            hessian = hessian + np.outer(change, change / (step @ change))
            hessian -= np.outer(pushed, pushed / expected)
            self.rebind(hessian=hessian + 1e-14 * np.diag(hessian.diagonal()))
            self.is_learning = True

    def margins(self, normals: Matrix) -> Vector:
        """Where infeasible points have no value, the next probes must be feasible too."""
        margins: Vector = ROUNDING_MARGIN * norm(normals, axis=1)
        if self.hides_values:
            margins += 1.5 * abs(normals * self.probe_lengths() / self.ranges).max(axis=1)
        return margins

    def relaxed(
        self, gradient: Vector, normals: Matrix, excesses: Vector, room: tuple[Vector, Vector]
    ) -> tuple[Vector, Vector]:
        """The best step that removes as much of the excesses as can be."""
        excesses = np.where(np.isnan(excesses), -math.inf, excesses)
        for share in RELAXATIONS:
            limits = -np.where(excesses > 0.0, share * excesses, excesses)
            if found := quadratic_program.solve(self.basis, gradient, normals, limits, room):
                return found
        return np.zeros(len(gradient)), np.zeros(len(excesses))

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
        self.length, self.corrections = length, 0
        self.try_step(length * self.direction * self.ranges)

    def judge(self, point: Vector, outputs: Vector | None) -> None:
        if self.corrections == 0:
            self.shortened = 0.3 * self.length
        if outputs is not None:
            self.hides_values |= math.isnan(outputs[0])
            if (merit := self.merit_at(outputs)) < self.kept_merit:
                self.keep(point, outputs, merit)
            if self.correct(self.axes.step(self.base, point) / self.ranges, outputs, merit):
                return
        if self.kept_merit < self.merit:
            self.rebind(secant=self.axes.step(self.base, self.kept) / self.ranges)
            longest = abs(self.secant).max()
            self.radius = max(4 * longest, self.radius / 2)
            if longest < self.width:
                self.narrow()
            if math.isnan(self.table[-2, 0]):  # Its curvature is not the Lagrangian's.
                self.rebind(hessian=np.zeros((0, 0)))
            self.advance()
        elif self.setbacks < (MOST_WIDE_SETBACKS if self.width else MOST_SETBACKS):
            self.setbacks += 1
            self.try_length(self.shortened)
        else:
            self.stall(is_optimal=False)

    def correct(self, step: Vector, outputs: Vector, merit: float) -> bool:
        """Try the nearest point that should be feasible, if that is worth an evaluation."""
        count, constraints = len(outputs) - 1, np.nan_to_num(outputs[1:], nan=-1e100)
        hoped = outputs[0] + self.multipliers[:count] @ np.nan_to_num(outputs[1:])
        if self.corrections == 0:
            self.rebind(normals=self.scaled_slopes()[1:].copy())
            rise = min(merit, max(hoped, self.merit)) - self.merit + self.gain * self.length
            if 0.0 < rise < math.inf:  # The least of a parabola.
                self.shortened = self.length * min(
                    max(self.gain * self.length / rise / 2, 0.1), 0.5
                )
        normals, excesses = self.normals[:count], np.maximum(constraints, 0.0)
        is_futile = hoped >= self.merit == self.kept_merit and not (self.table[-2, 1:] > 0.0).any()
        if not excesses.any() or is_futile or self.corrections == MOST_CORRECTIONS:
            return False
        if self.corrections > 0:
            lengths, moved = norm(normals, axis=1) + 1e-100, step - self.latest_step
            if self.corrections > 1 and max(excesses / lengths) > max(self.latest / lengths):
                return False
            surprise = constraints - self.latest - normals @ moved  # Broyden's update.
            normals += np.outer(surprise * (abs(surprise) < 1e50), moved / (moved @ moved))
        aims = constraints + OVERSHOOT * (self.corrections + 1) * excesses + self.margins(normals)
        aims = np.r_[aims, np.minimum(self.rules[:, 0] + self.normals[count:] @ step, 0.0)]
        down, up = (side / self.ranges - step for side in self.axes.room(self.base))
        correction, _ = self.relaxed(0.0 * step, self.normals, aims, (down, up))
        if not 0.0 < norm(correction) <= norm(step):
            return False
        self.rebind(latest=constraints, latest_step=step)
        self.corrections += 1
        self.try_step((step + correction) * self.ranges)
        return True

    def stall(self, is_optimal: bool) -> None:
        """No step leads on. Doubt the differences, then the Hessian, and at last give up."""
        if self.width > 0.0:
            self.narrow()
            self.differentiate()
        elif is_optimal or self.merit > self.rival:
            self.phase = ENDED
        elif self.is_learning:
            self.rebind(hessian=np.zeros((0, 0)))
            self.plan()
        elif not self.widen():
            self.phase = ENDED
