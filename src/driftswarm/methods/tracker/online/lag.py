"""A sensor that takes some ticks to settle."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.terms import GRADIENT, Terms


class Lag(Struct):
    """Reading = share * the last reading + (1 - share) * the value, before noise.

    A quadratic is linear in its features, so it is enough to smooth those in the same way.
    The share is fitted by recursive Gauss-Newton.
    """

    terms: Terms
    sensed: Vector  # The smoothed features,
    sensitivity: Vector  # and their derivatives by the share.
    echo: float = 0.0  # What the sensor still shows of a visit elsewhere,
    echo_sensitivity: float = 0.0  # and its derivative.
    estimate: float = 0.0
    information: float = 0.0
    mean_effect: float = 0.0
    mean_shape: float = 0.0
    overlap: float = 0.0  # Sums for the regression of effect on shape.
    shape_squares: float = 0.0

    @classmethod
    def of(cls, terms: Terms) -> "Lag":
        return cls(terms=terms, sensed=terms.origin_features(), sensitivity=np.zeros(terms.size))

    @inline
    def share(self) -> float:
        return self.estimate if self.estimate > c.LAG_LEAST else 0.0

    @kernel
    def settle(self) -> None:
        for i in range(GRADIENT, self.terms.size):
            self.sensed[i] = self.sensitivity[i] = 0.0
        self.mean_effect = self.mean_shape = self.echo = self.echo_sensitivity = 0.0

    @inline
    def forget(self) -> None:
        self.estimate = self.information = self.overlap = self.shape_squares = 0.0

    @inline
    def doubt(self) -> None:
        """A wrong share can cause the breaks that keep it from being corrected."""
        self.estimate *= c.LAG_KEPT
        self.information = 0.0

    @kernel
    def note_input(self, features: Vector) -> None:
        share = self.share()
        self.echo_sensitivity = share * self.echo_sensitivity + self.echo
        self.echo *= share
        for i in range(GRADIENT, self.terms.size):
            gap = self.sensed[i] - features[i]
            self.sensitivity[i] = share * self.sensitivity[i] + gap
            self.sensed[i] = features[i] + share * gap

    @inline
    def recentre(self, move: Vector) -> None:
        self.terms.recentre(self.sensed, move)
        self.terms.recentre(self.sensitivity, move)

    @kernel
    def learn(self, coefficients: Vector, noise: float, error: float, variance: float) -> None:
        """From the forecast's error, in standard deviations, and its variance."""
        effect, shape = -self.mean_effect, -self.mean_shape
        for i in range(GRADIENT, self.terms.size):
            effect += coefficients[i] * self.sensitivity[i]
            shape += coefficients[i] * self.sensed[i]
        rate = max(1.0 - 1.0 / variance, c.LAG_WASHOUT)  # The level takes up what changes slowly.
        self.mean_effect += rate * effect
        self.mean_shape += rate * shape
        # A large effect of the model's comes from a large move, which it may fit badly.
        echo = self.echo_sensitivity / noise
        largest = max(max(abs(effect), abs(shape)) / c.LAG_CLIP, abs(echo) / c.ECHO_CLIP)
        effect, scale = effect + echo, 1.0 / max(math.sqrt(variance), largest)
        is_outlier = abs(error) > c.LAG_GATE and abs(echo) < 1.0
        effect, shape, error = scale * effect, scale * shape, scale * math.sqrt(variance) * error
        if is_outlier or abs(error) > c.LAG_GATE or not math.isfinite(effect * shape * error):
            return
        # A model that is merely too steep must not pass for a lag.
        self.overlap = c.LAG_MEMORY * self.overlap + effect * shape
        self.shape_squares = c.LAG_MEMORY * self.shape_squares + shape * shape
        effect -= shape * self.overlap / (self.shape_squares + 1e-9)
        self.information = c.LAG_MEMORY * self.information + effect * effect
        error -= (self.estimate - self.share()) * effect
        estimate = self.estimate + effect * error / (self.information + c.LAG_PRIOR)
        self.estimate = min(max(estimate, -c.LAG_LEAST), c.LAG_MOST)
