"""The noisy search's latest trials, and what a quadratic through them does for its strategy."""

import contextlib
import functools
import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Ints, Matrix, Row, Rows, Struct, Vector
from driftswarm.engine.merit import PLAIN_BELOW
from driftswarm.methods.adaptive.noise import surface
from driftswarm.methods.adaptive.noise.choices import Choices
from driftswarm.methods.adaptive.noise.strategy import WIDEST, Strategy
from driftswarm.methods.adaptive.reshaping import reshape, stretched
from driftswarm.parts.algebra import TINY

MOST_ROWS, LEAST_ROWS, MOST_COORDINATES = 1024, 64, 50_000
POINTS_A_TERM, WINDOW = 3, 0.6  # A fit takes so many points, or this share of all if that is more.
MOST_WORK = 4e6  # Its points times its terms squared, so that it takes about a millisecond.
MOST_FAILURES = 0.25  # With a larger share, the minimum may lie where the objective fails.
LONGEST_STEP = 2.0  # In radii of the distribution.
SHRINKAGE = 0.5  # Of a step, by the share of its promised gain that may be noise.
RESHAPING = 0.5  # The power of the Hessian that the covariance takes on.
# After a step, the samples need be no wider than so many errors of the minimum's place, or than
# where they rise by so many times the noise.
ERRORS, RISE, NARROWEST = 2.0, 2.0, 0.3


class Samples(Struct):
    points: Rows  # A ring.
    merits: Vector
    count: int = 0
    bound_at: int = 0  # The count when a constraint last bore on one.

    @classmethod
    def empty(cls, dim: int) -> Self:
        rows = max(min(MOST_ROWS, MOST_COORDINATES // dim), LEAST_ROWS)
        return cls(points=padded(rows, dim), merits=np.zeros(rows))

    @inline
    def add(self, point: Row, merit: float) -> None:
        copy(self.points[self.count % len(self.merits)], point)
        self.merits[self.count % len(self.merits)] = merit
        self.count += 1

    @functools.cached_property
    def room(self) -> Vector:
        return np.empty(2 * int(math.sqrt(MOST_WORK * len(self.merits)) + 1))

    def latest(self, count: float) -> tuple[Matrix, Vector]:
        first = self.count - int(min(count, self.count, len(self.merits)))
        rows = np.arange(first, self.count) % len(self.merits)
        return self.points[rows], self.merits[rows]

    def guide(self, strategy: Strategy, axes: Ints, choices: Choices, failures_pass: bool) -> bool:
        """Move the strategy to the minimum. True if that was so sure that it soon will be again.

        The strategy has these `axes`. Only points with the leading options count.
        """
        dim = len(axes)
        if dim > surface.MAX_VARIABLES:
            return False
        terms = surface.terms(dim)
        wanted = max(POINTS_A_TERM * terms + 20, WINDOW * self.count)
        points, merits = self.latest(min(wanted, MOST_WORK / terms**2))
        failures = 0 if failures_pass else np.count_nonzero(merits == math.inf)
        is_bound = self.bound_at > self.count - len(merits) / 2
        if is_bound or failures > MOST_FAILURES * len(merits):
            return False
        is_valid = (merits < PLAIN_BELOW) & (points == choices.leading)[:, choices.axes].all(axis=1)
        if np.count_nonzero(is_valid) < 2 * dim + 8:
            return False
        with (
            contextlib.suppress(np.linalg.LinAlgError, FloatingPointError),
            np.errstate(all="raise", under="ignore"),
        ):
            offsets = points[is_valid][:, axes] - strategy.average
            draws = np.linalg.inv(strategy.cma.scale * strategy.cma.shape).T @ offsets.T
            quadratic = surface.fit(draws, merits[is_valid], self.room)
            return quadratic is not None and _step(strategy, quadratic)
        return False


def _step(strategy: Strategy, quadratic: surface.Quadratic) -> bool:
    cma, origin, inverse = strategy.cma, strategy.average, quadratic.inverse
    frame, curvatures, axes = cma.scale * cma.shape, quadratic.curvatures, quadratic.axes
    newton = -inverse @ quadratic.gradient
    gain = float(-quadratic.gradient @ newton) + TINY
    error = abs(float(np.sum(quadratic.gradient_covariance * inverse)))
    limits = cma.box.low - origin, cma.box.high - origin
    step, is_held = surface.held_within(newton @ frame, frame.T @ inverse @ frame, *limits)
    radii = math.sqrt(np.mean((np.linalg.solve(frame.T, step) if is_held.any() else newton) ** 2))
    step *= LONGEST_STEP / max(radii, LONGEST_STEP) * max(1.0 - SHRINKAGE * error / gain, 0.0)
    needed = math.sqrt(max(ERRORS**2 * error, 2 * RISE * quadratic.noise) / curvatures.sum())
    narrowing = min(max(needed, NARROWEST), 1.0) if radii < LONGEST_STEP else 1.0
    shape = cma.shape if is_held.any() else stretched(cma.shape, curvatures, axes, RESHAPING)
    reshape(cma, shape, narrowing, WIDEST)
    strategy.average[:], strategy.has_moved = origin + step, True
    return narrowing < 0.5
