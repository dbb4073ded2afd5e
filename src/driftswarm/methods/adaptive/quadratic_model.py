"""A quadratic fitted to CMA-ES's latest points, which gives it a shape and a Newton step at once.

With many points in flight, CMA-ES gets the trials during which BFGS waits, and this makes them
count. Such trials are costly, so the fit is left to NumPy, and there is nothing to compile.
"""

import contextlib
import functools
import math
from typing import Self

import numpy as np

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Address, Matrix, Row, Rows, Struct, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.methods.adaptive.reshaping import reshape, stretched
from driftswarm.parts.cma_es import CMAES, MAX_WIDTH
from driftswarm.parts.folding import unfold

MAX_VARIABLES = 16  # The cost of a fit grows as the sixth power.
# Points for each term: before the first fit, between two fits, and in the longest fit.
FIRST_POINTS, NEW_POINTS, MOST_POINTS = 1.3, 0.5, 3.5
MOST_MISFIT = 0.4  # The share of the values' variance that a model may leave unexplained.
MOST_DOUBLINGS = 4
MOST_CONDITION = 1000.0  # Flatter directions than this are lost in the misfit.
RESHAPING = 0.7  # The power of the model's Hessian that the covariance takes on.
LONGEST_STEP = 2.0  # In radii of the distribution.
SHRINKING = 0.7  # Of the scale, when the model's minimum lies within that radius.


class QuadraticModel(Struct):
    cma: CMAES
    points: Rows  # A ring, unfolded.
    values: Vector
    terms: int
    fit_at: Address = 0
    count: int = 0
    due: int = 0
    misfits: int = 0  # In a row. Each doubles the wait for the next fit.

    @classmethod
    def of(cls, cma: CMAES) -> Self:
        terms = (cma.box.dim + 1) * (cma.box.dim + 2) // 2
        rows = int(MOST_POINTS * terms) + 8 if cma.box.dim <= MAX_VARIABLES else 0
        model = cls(cma=cma, points=padded(rows, cma.box.dim), values=np.zeros(rows), terms=terms)
        vars(model)["kept_alive"] = fit = functools.partial(_guide, cma, model.points, model.values)
        model.fit_at = id(fit)
        model.forget()
        return model

    @lazy
    def add(self, point: Row, value: float) -> None:
        if not is_feasible(value):  # A model of the other points would lead over the edge.
            self.due = max(self.due, self.count + self.terms)
        elif len(self.values) > 0:
            unfold(self.cma.box, point, self.points[self.count % len(self.values)])
            self.values[self.count % len(self.values)] = value
            self.count += 1

    @inline
    def forget(self) -> None:
        for row in range(len(self.values)):
            self.values[row] = math.nan
        self.count, self.due = 0, int(FIRST_POINTS * self.terms) + 4

    @inline
    def guide(self) -> None:
        """Call this between two generations."""
        if self.count >= self.due:
            self.misfits = (
                0 if call_python(self.fit_at) > 0.0 else min(self.misfits + 1, MOST_DOUBLINGS)
            )
            self.due = self.count + (int(NEW_POINTS * self.terms) << self.misfits)


def fit(points: Matrix, values: Vector) -> tuple[Vector, Matrix, float]:
    """The gradient at 0, the Hessian and the misfit. The worse a value, the less it weighs."""
    count, dim = points.shape
    excess = (values - values.min()) / (np.median(values) - values.min())
    weights, (i, j) = 1.0 / (1.0 + excess), np.triu_indices(dim)
    features = np.column_stack([np.ones(count), points, points[:, i] * points[:, j]])
    features, target = features * weights[:, None], excess * weights
    terms = np.linalg.solve(features.T @ features, features.T @ target)
    misfit = np.sum((features @ terms - target) ** 2) / (count - len(terms)) / target.var()
    upper = np.zeros((dim, dim))
    upper[i, j] = terms[1 + dim :]
    return terms[1 : 1 + dim], upper + upper.T, float(misfit)


def _guide(cma: CMAES, points: Matrix, values: Vector) -> float:
    """The model is fitted in the coordinates in which the distribution is a unit ball.

    Returns 1 if it was good enough to follow.
    """
    is_held = ~np.isnan(values)
    with (
        contextlib.suppress(np.linalg.LinAlgError, FloatingPointError),
        np.errstate(all="raise", under="ignore"),
    ):
        draws = np.linalg.solve(cma.shape.T, (points[is_held] - cma.centre).T).T / cma.scale
        gradient, hessian, misfit = fit(draws, values[is_held])
        if misfit < MOST_MISFIT:
            curvatures, axes = np.linalg.eigh(hessian)
            curvatures = np.maximum(abs(curvatures), abs(curvatures).max() / MOST_CONDITION)
            step = -axes @ (gradient @ axes / curvatures)
            radii = np.sqrt(np.mean(step**2))
            centre = cma.centre + cma.scale * min(1.0, LONGEST_STEP / radii) * step @ cma.shape
            shape = stretched(cma.shape, curvatures, axes, RESHAPING)
            reshape(cma, shape, SHRINKING if radii < 1.0 else 1.0, MAX_WIDTH)
            cma.centre[:] = centre
            return 1.0
    return 0.0
