"""Levenberg-Marquardt in a trust region, with Moré's scaling, whose steps follow a valley's bend.

What a trial's residuals differ by from the linear model is that bend. Taking it into the model
corrects the step for one evaluation, much as Transtrum and Sethna's geodesic acceleration does.
"""

import math

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.methods.adaptive.jacobian import quadratic_program
from driftswarm.methods.adaptive.jacobian.covariance import RESOLVED, Curvature
from driftswarm.methods.adaptive.jacobian.descent import ENDED, Descent

# A run takes its last step when that promises less than this share of the sum of squares,
LEAST_GAIN = 1e-8
EXACT = 1e-10  # or changes the residuals by less than this share of the model's size.
HARMLESS = 1e-3  # Of the residuals' variance: such a gain moves a fit by 3% of a standard error.
BOLD = 100.0  # The first radius of a run that does not start from a guess.
MOST_CORRECTIONS, MOST_SETBACKS, MOST_HARMLESS_SETBACKS = 2, 11, 1
# A probe is to change the model by the descent's `share` of its size. Within these many times
# that share of the variable's magnitude, it is sent again if it was this far off.
SHORTEST, LONGEST, MISJUDGED = 3e-4, 3e3, 1e3
HOPELESS_PACES = 15.0  # A run ends when it trails the best by so many times its last two gains.


class GaussNewton(Descent):
    resizable = (*Descent.resizable, "gram", "scaling", "basis", "curvatures", "reaches")

    curvature: Curvature  # At the best point.
    gram: Matrix  # Of the slopes.
    scaling: Vector  # The steepest that each axis has been.
    basis: Matrix  # The eigenvectors under that scaling, as steps,
    curvatures: Vector  # and their eigenvalues.
    reaches: Vector  # The step along each axis that would change the model by its own size.
    size: float = 0.0  # Of the model, as the norm of a typical term.
    radius: float = 0.0
    boldness: float = 1.0
    damping: float = 0.0
    gain: float = 0.0  # What the undamped step promises,
    promise: float = 0.0  # and the trial.
    length: float = 0.0  # Of the trial.
    reached: float = math.inf  # The least sum of squares of it and its corrections.
    has_checked_probes: bool = False

    def begin(self, rival: float, rng: np.random.Generator | None) -> None:
        self.boldness, self.kept_merit = BOLD if rng else 1.0, self.table[-1] @ self.table[-1]
        self.rebind(scaling=np.zeros(0), reaches=np.zeros(0))
        super().begin(rival, rng)

    def differentiate(self) -> None:
        self.has_checked_probes = False
        super().differentiate()

    def magnitudes(self) -> Vector:
        magnitudes = self.axes.magnitudes(self.base)
        return np.where(magnitudes > 0.0, magnitudes, np.minimum(self.axes.ranges(self.base), 1.0))

    def probe_lengths(self) -> Vector:
        magnitudes = self.magnitudes()
        if len(self.reaches) == 0:
            return self.share * magnitudes
        # A variable that has come near 0 keeps the scale on which it is known to act.
        ranges = np.where(np.isinf(self.reaches), 0.0, self.axes.ranges(self.base))
        longest = np.maximum(LONGEST * magnitudes, ranges)
        lengths = self.share * np.clip(self.reaches, SHORTEST * magnitudes, longest)
        return np.minimum(lengths, 0.1 * np.maximum(magnitudes, ranges))

    def plan(self) -> None:
        used = abs(self.offsets).max(axis=0)
        slopes = self.slopes()
        self.rebind(gram=slopes @ slopes.T)
        norms = np.sqrt(self.gram.diagonal())
        if not np.isfinite(self.gram).all():
            self.phase = ENDED
            return
        terms = np.sort(norms * self.axes.magnitudes(self.base))
        self.size = max(terms[(len(terms) - 1) // 2], math.sqrt(self.merit))
        self.rebind(reaches=np.where(norms > 0.0, self.size / norms, math.inf))
        if not self.has_checked_probes:
            self.has_checked_probes, lengths = True, self.probe_lengths()
            again = np.flatnonzero((abs(np.log(used / lengths)) > math.log(MISJUDGED)) & (used > 0))
            if len(again) and self.merit <= self.rival:
                self.probe(again, lengths[again])
                return
        self.setbacks, self.kept_merit = 0, self.merit
        self.curvature.offer(self, self.gram, self.size)
        self.gain = self.undamped_gain(norms)
        self.rebind(scaling=np.maximum(self.scaling, norms) if len(self.scaling) else norms)
        if self.iterations == 1 or self.radius == 0.0:
            self.radius = self.boldness * max(norm(terms) / len(terms) ** 0.5, self.merit**0.5)
        self.factorise(self.scaling)
        if self.is_hopeless():
            self.phase = ENDED
        else:
            self.try_radius()

    def gradient(self) -> Vector:
        gradient: Vector = self.table[:-2] @ self.table[-2]
        return gradient

    def factorise(self, scaling: Vector) -> None:
        """An axis is left out if it is flat, or if the descent presses it against its wall."""
        (down, up), gradient = self.axes.room(self.base), self.gradient()
        is_pressed = np.where(gradient > 0.0, down, up) == 0.0
        is_free = (self.gram.diagonal() > 0.0) & ~(is_pressed & (len(self.rules) == 0))
        units = np.where(is_free, 1.0 / scaling, 0.0)
        curvatures, vectors = np.linalg.eigh(self.gram * units * units[:, None])
        curvatures = np.maximum(curvatures, 1e-15 * curvatures[-1] + 1e-100)
        self.rebind(basis=vectors * units[:, None], curvatures=curvatures)

    def solved(self, gradient: Vector, curvatures: Vector) -> Vector | None:
        rules, room = self.rules, self.axes.room(self.base)
        basis = self.basis / np.sqrt(curvatures)
        found = quadratic_program.solve(basis, gradient, rules[:, 1:], -rules[:, 0], room)
        return None if found is None else found[0]

    def promised(self, step: Vector) -> float:
        return float(-(2.0 * self.gradient() + self.gram @ step) @ step)

    def undamped_gain(self, norms: Vector) -> float:
        """In the directions that differences can resolve."""
        self.factorise(norms)
        curvatures = self.curvatures
        curvatures = np.where(curvatures > RESOLVED * curvatures[-1], curvatures, 1e100)
        step = self.solved(self.gradient(), curvatures)
        return self.merit if step is None else self.promised(step)

    def is_last(self) -> bool:
        return self.gain <= LEAST_GAIN * self.merit + (EXACT * self.size) ** 2

    def is_hopeless(self) -> bool:
        """Whether it will not beat the best fit, by its model or at its pace."""
        if self.iterations < 3 or self.merit < (1.0 - 1e-6) * self.rival:
            return False
        is_level = self.gain < 0.1 * self.merit and self.merit - 3 * self.gain > self.rival
        pace = np.log(np.divide(self.earliest, self.merit))
        lag = np.log(np.divide(self.merit, self.rival))
        return bool(is_level or (self.iterations > 5 and HOPELESS_PACES * pace < lag))

    def try_radius(self) -> None:
        gradient, self.damping = self.gradient(), 0.0
        step = self.solved(gradient, self.curvatures)
        if step is None or norm(step * self.scaling) > 1.1 * self.radius:
            self.damping = damping_for(self.curvatures, gradient @ self.basis, self.radius)
            step = self.solved(gradient, self.curvatures + self.damping)
        self.promise = 0.0 if step is None else self.promised(step)
        if step is not None and self.promise > 1e-15 * self.merit:
            self.length, self.corrections = float(norm(step * self.scaling)), 0
            self.reached = math.inf
            self.try_step(step)
        else:
            self.stall()

    def judge(self, point: Vector, outputs: Vector | None) -> None:
        merit = math.inf if outputs is None else float(outputs @ outputs)
        if outputs is not None and merit < self.reached:
            self.reached = merit
            if merit < self.kept_merit:
                self.keep(point, outputs, merit)
                self.curvature.offer(self, self.gram, self.size)
            if not self.is_last() and self.correct(self.axes.step(self.base, point), outputs):
                return
        ratio = (self.merit - self.reached) / self.promise
        if ratio < 0.25:
            self.radius = self.length * (0.5 if ratio > 0.0 else 0.3)
        elif ratio > 0.75:
            self.radius = max(self.radius * (2 if self.damping else 1), 2 * self.length)
        if self.is_last() and self.reached > (1.0 - 10 * LEAST_GAIN) * self.merit - 2 * self.gain:
            self.phase, self.has_converged = ENDED, True
        elif self.kept_merit < self.merit:
            self.advance()
        elif self.setbacks < (MOST_HARMLESS_SETBACKS if self.is_close() else MOST_SETBACKS):
            self.setbacks += 1
            self.try_radius()
        else:
            self.stall()

    def correct(self, step: Vector, residuals: Vector) -> bool:
        """Try the step again with the bend that it met, if that promises enough."""
        shortfall = self.reached - (self.merit - self.promise)
        is_good = shortfall < min(0.1 * self.promise, self.merit - self.promise)
        if is_good or self.corrections == MOST_CORRECTIONS:
            return False
        slopes = self.table[:-2]
        bent = residuals - step @ slopes
        corrected = self.solved(slopes @ bent, self.curvatures + self.damping)
        if corrected is None or norm((corrected - step) * self.scaling) > self.length:
            return False
        bent += corrected @ slopes
        if bent @ bent > min(self.reached - 0.1 * abs(shortfall), self.kept_merit):
            return False
        self.corrections += 1
        self.try_step(corrected)
        return True

    def is_close(self) -> bool:
        return self.is_last() or self.gain < HARMLESS * self.merit / self.table.shape[1]

    def stall(self) -> None:
        """No step leads on. That is the minimum, or else the slopes are wrong."""
        self.has_converged, self.radius = self.is_close(), 0.0
        self.rebind(scaling=np.zeros(0))
        if self.has_converged or self.merit > self.rival or not self.widen():
            self.phase = ENDED


def damping_for(curvatures: Vector, gradient: Vector, radius: float) -> float:
    """What to add to the curvatures for a step about this long, by Hebden's iteration."""
    damping = 0.0
    for _ in range(20):
        step = gradient / (curvatures + damping)
        if not (length := float(norm(step))) > 1.1 * radius:
            break
        damping += (
            (length / radius - 1.0) * length**2 / float(step @ (step / (curvatures + damping)))
        )
    return damping
