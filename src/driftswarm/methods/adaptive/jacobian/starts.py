"""Where the next local search begins: at the best of a few candidates."""

import math

import numpy as np

from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.methods.adaptive.jacobian.axes import Axes
from driftswarm.methods.adaptive.jacobian.covariance import Curvature, sampled
from driftswarm.methods.adaptive.jacobian.resizable import Resizable

NUDGE = 1e-12  # Of a variable's range. The very same point might be skipped as a repeat.
NEAR_BEST = 0.7  # The share of restarts that keep something of the best point.
JUMPS = (0.01, 0.2)  # Under constraints, the least and greatest deviation from it, in the box.
WHOLE_STEPS = 0.7  # Of those, the share that change only whole variables, if there are any.
FRESH_CANDIDATES, NEAR_CANDIDATES = 6, 30  # For a fit.
REDRAWN = 1.5  # Variables of the best fit that a candidate changes, on average, beside one.
# Users leave a parameter room for a size that they do not know, so most draws shrink towards 0.
SHRUNK, DECADES = 0.8, 3.0


class Starts(Resizable):
    resizable = ("points", "span")

    points: Matrix  # The candidates. None, while a search is under way.
    span: Matrix  # Orthonormal rows that span the best fit's slopes, if it is to be improved.
    is_blind: bool = False  # They are neither the user's guess nor the best point.

    def offer(self, points: Matrix, is_blind: bool = True, span: Matrix | None = None) -> None:
        span = np.zeros((0, 0)) if span is None else span
        self.rebind(points=np.array(points), span=span, is_blind=is_blind)

    def close(self) -> None:
        self.offer(np.zeros((0, 0)), self.is_blind)

    def at_best(self, axes: Axes, best: Vector) -> None:
        down, up = axes.room(best)
        lengths = NUDGE * np.minimum(axes.ranges(best), axes.magnitudes(best) + NUDGE)
        self.offer(axes.moved(best, np.where(up > -down, lengths, -lengths))[None], False)

    def under_constraints(self, axes: Axes, best: Vector | None, rng: np.random.Generator) -> None:
        box, cells = axes.codec.box, axes.codec.steps
        point = box.low + rng.random(box.dim)
        if best is not None and rng.random() < NEAR_BEST:
            point = best + rng.normal(size=box.dim) * math.exp(rng.uniform(*np.log(JUMPS)))
            if cells.any() and rng.random() < WHOLE_STEPS:
                whole, point = np.flatnonzero(cells), np.array(best)
                chosen = whole[_some(len(whole), 0.7, rng)]
                point[chosen] += cells[chosen] * rng.choice([-1, 1], len(chosen))
                point[axes.coordinates] += rng.normal(size=len(axes)) * NUDGE
                self.offer(np.clip(point, box.low, box.high)[None], False)
                return
        self.offer(np.clip(point, box.low, box.high)[None])

    def for_fit(self, axes: Axes, curvature: Curvature, rng: np.random.Generator) -> None:
        """Most candidates keep the best fit, but for a few variables or those it leaves vague."""
        if len(curvature.point) == 0 or rng.random() > NEAR_BEST:
            self.offer(_drawn(axes, FRESH_CANDIDATES, rng))
            return
        best, points = curvature.point, _drawn(axes, NEAR_CANDIDATES, rng)
        inverse, is_loose, _ = curvature.inverse()
        errors = np.sqrt(inverse.diagonal() * curvature.squares / curvature.count)
        vague = axes.coordinates[is_loose | (errors > axes.magnitudes(best))]
        for point in points:
            is_redrawn = _some(len(best), REDRAWN, rng)
            is_redrawn[vague] |= rng.random() < 0.5
            point[~is_redrawn] = best[~is_redrawn]
        is_spanned = curvature.sample.shape[1] <= len(axes) + 1
        span = None if is_spanned else np.linalg.qr(curvature.sample[:-1].T)[0].T.copy()
        self.offer(points, span=span)

    def promise(self, curvature: Curvature, residuals: Vector) -> float:
        """Less the gain from adding some multiple of a candidate's change to the best fit.

        So a peak in the right place is chosen even with the wrong height, as in matching pursuit.
        """
        base = curvature.sample[-1]
        change = sampled(residuals) - base
        novel = change - (self.span @ change) @ self.span
        length = novel @ novel
        is_novel = length > 1e-12 * (change @ change + base @ base)
        return float(-((novel @ base) ** 2) / length) if is_novel else 0.0


def _some(count: int, others: float, rng: np.random.Generator) -> Flags:
    """One at random, and about so many others."""
    is_chosen = rng.random(count) < others / count
    is_chosen[rng.integers(count)] = True
    return is_chosen


def _drawn(axes: Axes, count: int, rng: np.random.Generator) -> Matrix:
    box, linear = axes.codec.box, axes.coordinates[~axes.is_log]
    points: Matrix = box.low + rng.random((count, box.dim))
    decades = DECADES * rng.random((count, 1)) * (rng.random((count, 1)) < SHRUNK)
    points[:, linear] *= 0.1 ** (decades * rng.random((count, len(linear))))
    return points
