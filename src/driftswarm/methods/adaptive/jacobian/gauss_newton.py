"""Levenberg-Marquardt in a trust region, with Moré's scaling, whose steps follow a valley's bend.

What a trial's residuals differ by from the linear model is that bend. Taking it into the model
corrects the step for one evaluation, much as Transtrum and Sethna's geodesic acceleration does.
"""

import math

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Vector
from driftswarm.methods.adaptive.jacobian.covariance import Curvature
from driftswarm.methods.adaptive.jacobian.descent import ENDED, Descent
from driftswarm.methods.adaptive.jacobian.linear_model import LinearModel

# A run takes its last step when that promises less than this share of the sum of squares,
LEAST_GAIN = 1e-8
# or changes the residuals by less than these shares of the model's size and its greatest term.
EXACT, ROUNDING = 1e-10, 1e-14
LEAST_SIZE = 1e-8  # Of that term, for a model whose other variables are 0.
HARMLESS = 1e-3  # Of the residuals' variance: such a gain moves a fit by 3% of a standard error.
BOLD = 100.0  # The first radius of a run that does not start from a guess.
LINEAR, LEAP = 0.03, 10.0  # A step that was foretold so well is tried so much longer at once.
MOST_CORRECTIONS, MOST_SETBACKS, MOST_HARMLESS_SETBACKS = 2, 11, 2
# A probe is to change the model by the descent's `share` of its size, but be at most so many times
# that share of the variable. It is sent again if it was off by more than the second factor.
LONGEST, MISJUDGED = 3e3, 1e3
VANISHED = 1e-3  # A variable counts as no smaller than this share of its guess.
HOPELESS_PACES = 15.0  # A run ends when it trails the best by so many times its last two gains.
# After so many steps, a run is cut short if its last two gained less than this share.
PATIENCE, GUIDED_PATIENCE, CRAWL = 25, 100, 0.1


class GaussNewton(Descent):
    resizable = (*Descent.resizable, "start", "steepest", "reaches", "least_reaches", "carried")

    model: LinearModel
    curvature: Curvature  # At the best point.
    start: Vector  # The variables' magnitudes there.
    steepest: Vector  # That each axis has been.
    reaches: Vector  # The probes' lengths, for a `share` of 1.
    least_reaches: Vector
    carried: Vector  # The gradient at the best trial, by the base's slopes.
    size: float = 0.0  # Of the model, as the norm of a typical term.
    resolution: float = 0.0  # A sum of squares below this is as good as 0.
    radius: float = 0.0  # 0 until there are slopes to set it by.
    boldness: float = 1.0
    damping: float = 0.0
    gain: float = 0.0  # What the undamped step promises,
    promise: float = 0.0  # and the trial.
    length: float = 0.0  # Of the trial.
    reached: float = math.inf  # The least sum of squares of it and its corrections.
    corrections: int = 0
    has_checked_probes: bool = False

    def begin(self, rival: float, rng: np.random.Generator | None) -> None:
        self.boldness, self.kept_merit = BOLD if rng else 1.0, self.table[-1] @ self.table[-1]
        self.rebind(start=self.axes.magnitudes(self.kept), reaches=np.zeros(0), radius=0.0)
        self.rebind(least_reaches=np.zeros(len(self.axes)))
        super().begin(rival, rng)

    def differentiate(self) -> None:
        self.has_checked_probes = False
        super().differentiate()

    def probe_lengths(self, point: Vector) -> Vector:
        magnitudes, ranges = self.axes.magnitudes(point), self.axes.ranges(point)
        magnitudes = np.where(magnitudes > 0.0, magnitudes, np.minimum(ranges, 1.0))
        if len(self.reaches) == 0:
            return self.share * magnitudes
        # A variable that has come near 0 keeps the scale on which it is known to act.
        ranges = np.maximum(magnitudes, np.where(np.isinf(self.reaches), self.start, ranges))
        longest = np.minimum(self.share * LONGEST, 0.1) * ranges
        return np.clip(self.share * self.reaches, 1e-13 * magnitudes, longest)

    def plan(self) -> None:
        used, model = abs(self.offsets).max(axis=0), self.model
        slopes, magnitudes = self.slopes(), self.axes.magnitudes(self.base)
        norms = np.sqrt(np.einsum("ij,ij->i", slopes, slopes))
        least = VANISHED * self.start * (self.boldness == 1.0)
        terms = np.sort(norms * np.maximum(magnitudes, least))
        self.size = max(terms[(len(terms) - 1) // 2], math.sqrt(self.merit), LEAST_SIZE * terms[-1])
        self.resolution = (EXACT * self.size + ROUNDING * terms[-1]) ** 2
        if not np.isfinite(terms).all():
            self.phase = ENDED
            return
        # The greatest term sets the rounding error, and a typical one the truncation error.
        balance = math.sqrt(self.size * max(terms[-1], self.size))
        if self.has_checked_probes:  # Outputs are coarse if they changed only with a longer probe.
            is_coarse = np.isinf(self.reaches) & (norms > 0.0)
            self.least_reaches[is_coarse] = used[is_coarse] / self.share
        reaches = np.where(norms > 0.0, (balance or 1.0) / norms, math.inf)
        self.rebind(reaches=np.maximum(reaches, self.least_reaches))
        if self.probes_again(used):
            return
        model.measure(slopes, self.table[-2], self.carried if self.radius else None)
        self.setbacks, self.kept_merit = 0, self.merit
        self.curvature.offer(self, model.factor, self.size)
        if self.radius == 0.0:
            self.rebind(steepest=norms)
            self.radius = self.boldness * max(norm(terms) / len(terms) ** 0.5, self.merit**0.5)
        # Without the second term, a variable that hardly acts would leap to where it cannot.
        self.steepest[:] = np.maximum(self.steepest, norms)
        sizes = np.maximum(magnitudes, self.start)
        scaling = np.maximum(self.steepest, np.where(self.start > 0.0, self.size / sizes, 0.0))
        model.confine(self.rules, self.axes.room(self.base))
        self.gain = model.resolved_gain(self.merit)
        model.factorise(scaling)
        self.is_cut_short = self.is_crawling()
        if self.is_cut_short or self.is_hopeless():
            self.phase = ENDED
        else:
            self.try_radius()

    def probes_again(self, used: Vector) -> bool:
        if self.has_checked_probes or self.merit > self.rival:
            return False
        self.has_checked_probes, lengths = True, self.probe_lengths(self.base)
        again = np.flatnonzero((abs(np.log(used / lengths)) > math.log(MISJUDGED)) & (used > 0))
        if len(again):
            self.send_probes(self.probes_at(self.base)[again])
        return len(again) > 0

    def is_last(self) -> bool:
        return self.gain <= LEAST_GAIN * self.merit + self.resolution

    def is_close(self) -> bool:
        return self.is_last() or self.gain < HARMLESS * self.merit / self.table.shape[1]

    def is_crawling(self) -> bool:
        patience = PATIENCE if self.boldness > 1.0 else GUIDED_PATIENCE
        is_slow = self.merit > (1.0 - CRAWL) * self.earliest and not self.is_close()
        return self.iterations > patience and is_slow

    def is_hopeless(self) -> bool:
        """Whether it will not beat the best fit, by its model or at its pace."""
        if self.iterations < 3 or self.merit < (1.0 - 1e-6) * self.rival:
            return False
        is_level = self.gain < 0.1 * self.merit and self.merit - 3 * self.gain > self.rival
        pace = np.log(np.divide(self.earliest, self.merit))
        lag = np.log(np.divide(self.merit, self.rival))
        return bool(is_level or (self.iterations > 5 and HOPELESS_PACES * pace < lag))

    def try_radius(self) -> None:
        step, self.damping = self.model.step_within(self.radius)
        self.promise = 0.0 if step is None else self.model.promised(step)
        if step is not None and self.promise > 1e-15 * self.merit:
            self.length, self.corrections, self.reached = self.model.length(step), 0, math.inf
            self.try_step(step)
        elif self.kept_merit < self.merit:
            self.advance()
        else:
            self.stall()

    def judge(self, point: Vector, outputs: Vector | None, is_hurried: bool) -> None:
        merit = math.inf if outputs is None else float(outputs @ outputs)
        if outputs is not None and merit < self.reached:
            self.reached, step = merit, self.axes.step(self.base, point)
            if merit < self.kept_merit:
                self.keep(point, outputs, merit)
                self.rebind(carried=self.table[:-2] @ outputs)
                self.model.note(step, self.merit - merit)
                self.curvature.offer(self, self.model.factor, self.size)
            is_hurried &= merit == self.kept_merit
            if not (self.is_last() or is_hurried) and self.correct(step, outputs):
                return
        ratio = (self.merit - self.reached) / self.promise
        if ratio < 0.25:
            self.radius = self.length * (0.5 if ratio > 0.0 else 0.3)
        elif ratio > 0.75:
            self.radius = max(self.radius * (2 if self.damping else 1), 2 * self.length)
        allowed = 10 * LEAST_GAIN * self.merit + 2 * self.gain + self.resolution
        if self.is_last() and self.merit - self.reached <= allowed:  # Else the gain was misjudged.
            self.phase, self.has_converged = ENDED, True
        elif self.may_leap(ratio) and not is_hurried:
            self.radius *= LEAP / 2
            self.try_radius()
        elif self.kept_merit < self.merit:
            self.advance()
        elif self.setbacks < (MOST_HARMLESS_SETBACKS if self.is_close() else MOST_SETBACKS):
            self.setbacks += 1
            self.try_radius()
        else:
            self.stall()

    def may_leap(self, ratio: float) -> bool:
        is_held_back = self.gain > 1.5 * self.promise and self.damping > 0.0
        is_held_back &= self.setbacks == 0 == self.corrections
        return is_held_back and abs(ratio - 1.0) < LINEAR and self.reached == self.kept_merit

    def correct(self, step: Vector, residuals: Vector) -> bool:
        """Try the step again with the bend that it met, if that promises enough."""
        model, slopes = self.model, self.table[:-2]
        shortfall = self.reached - (self.merit - self.promise)
        is_good = shortfall < min(0.1 * self.promise, self.merit - self.promise)
        if is_good or self.corrections == MOST_CORRECTIONS or model.is_augmented:
            return False
        bent = residuals - step @ slopes
        corrected = model.solved(slopes @ bent, self.damping)
        if corrected is None or model.length(corrected - step) > self.length:
            return False
        bent += corrected @ slopes
        if bent @ bent > min(self.reached - 0.1 * abs(shortfall), self.kept_merit):
            return False
        self.corrections += 1
        self.try_step(corrected)
        return True

    def stall(self) -> None:
        """No step leads on. That is the minimum, or else the slopes are wrong."""
        self.has_converged, self.radius = self.is_close(), 0.0
        if self.has_converged or self.merit > self.rival or not self.widen():
            self.phase = ENDED
