"""The curvature of the sum of squares at the best point, and the covariance that follows."""

import math

import numpy as np

from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.methods.adaptive.jacobian.axes import Axes
from driftswarm.methods.adaptive.jacobian.descent import Descent
from driftswarm.methods.adaptive.jacobian.linear_model import RESOLVED, principal_axes
from driftswarm.methods.adaptive.jacobian.resizable import Resizable

INVOLVED = 1e-4  # A variable with a greater part in a flat direction is not determined.
# Slopes serve for a point within a standard error, if no term changes by this share of the model.
NEAR, ROUNDING = 0.01, 1e-6
SAMPLED_RESIDUALS = 2000  # So many, evenly spread, serve to judge where to start again.


def sampled(residuals: Matrix) -> Matrix:
    return residuals[..., :: math.ceil(residuals.shape[-1] / SAMPLED_RESIDUALS)]


class Curvature(Resizable):
    """The slopes that led to the least sum of squares."""

    resizable = ("point", "factor", "rules", "sample")

    point: Vector  # Where they were measured.
    factor: Matrix  # R of their QR.
    rules: Matrix
    sample: Matrix  # Some columns of the slopes, and in the last row of the residuals.
    size: float = 0.0
    squares: float = math.inf
    count: int = 0  # Of the residuals.

    def offer(self, descent: Descent, factor: Matrix, size: float) -> None:
        if descent.kept_merit <= self.squares:
            table = descent.table
            sample = sampled(table[:-1]).copy()
            self.rebind(
                point=descent.base.copy(),
                factor=factor.copy(),
                sample=sample,
                rules=descent.rules.copy(),
                size=size,
                squares=descent.kept_merit,
                count=table.shape[1],
            )

    def serves(self, axes: Axes, point: Vector) -> bool:
        if len(self.point) == 0 or not axes.share_whole_values(self.point, point):
            return False
        step = axes.step(self.point, point)
        is_near = (abs(step) * np.linalg.norm(self.factor, axis=0) <= NEAR * self.size).all()
        allowed = self.squares / self.count + (ROUNDING * self.size) ** 2
        return bool(is_near and np.sum((self.factor @ step) ** 2) <= allowed)

    def inverse(self) -> tuple[Matrix, Flags, int]:
        """Of J.T @ J; the axes that it leaves undetermined; and its rank.

        Directions that would break an equality of `constraints=` are left out.
        """
        norms = np.linalg.norm(self.factor, axis=0)
        norms[norms == 0.0] = 1.0
        above, below = np.split(self.rules, 2)
        held = above[(above[:, 0] == 0.0) & (below[:, 0] == 0.0) & above.any(axis=1), 1:] / norms
        free = np.eye(len(norms))
        if len(held):
            held /= np.linalg.norm(held, axis=1)[:, None]
            free = np.linalg.svd(held)[2][np.linalg.matrix_rank(held, rtol=1e-6) :].T
        curvatures, vectors = principal_axes(self.factor / norms @ free)
        vectors, is_flat = free @ vectors, curvatures <= RESOLVED**2 * curvatures.max(initial=0.0)
        roots = vectors[:, ~is_flat] / np.sqrt(curvatures[~is_flat]) / norms[:, None]
        is_loose = np.linalg.norm(vectors[:, is_flat], axis=1) > INVOLVED
        return roots @ roots.T, is_loose, roots.shape[1]

    def covariance(self, axes: Axes, variables: Vector, squares: float) -> Matrix | None:
        """Of all the variables, in their own units. None if it was measured too far away."""
        if not self.serves(axes, axes.codec.encode(variables)):
            return None
        inverse, is_loose, rank = self.inverse()
        is_loose |= self.count <= rank  # Nothing is left to estimate the noise from.
        slopes = np.where(axes.is_log, variables[axes.variables], 1.0)
        reals = inverse * slopes * slopes[:, None] * squares / max(self.count - rank, 1)
        reals[is_loose], reals[:, is_loose] = math.nan, math.nan
        reals[is_loose, is_loose] = math.inf
        is_whole = axes.codec.is_whole & (axes.codec.high > axes.codec.low)
        covariance = np.diag(np.where(is_whole, math.nan, 0.0))
        covariance[np.ix_(axes.variables, axes.variables)] = reals
        return covariance
