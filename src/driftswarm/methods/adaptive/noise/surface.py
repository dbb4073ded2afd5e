"""A quadratic fitted to many noisy values, and the step to its minimum.

It is ridge regression in the coordinates in which the strategy's samples are round. The curvature
is drawn towards the same in all directions, as far as the evidence allows (MacKay 1992, "Bayesian
Interpolation"). Fits are few, so they are left to NumPy, and there is nothing to compile.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from driftswarm.compiler.struct import Flags, Ints, Matrix, Vector

MAX_COUPLED, MAX_VARIABLES = 12, 40  # Past the first, there are no products of two variables.
PASSES = 3  # Each but the last gives the next its weights and its ridge.
FIRST_RIDGE, PRIOR_UNEVENNESS = 0.03, 0.2
# Noise and misfit both may grow with the value. These are the heights, in medians, at which they
# may have doubled.
KNEES = np.array([0.03, 0.1, 0.3, 1.0, 3.0, 1000.0])
MOST_JUDGED = 200  # Residuals by which the knee is chosen.
OUTLYING = 3.0  # Median residuals at which a value has half its weight.
SIGNIFICANT = 2.0  # Standard errors by which the mean curvature must be positive.
DOUBT, MOST_CONDITION = 1.5, 1e4  # No curvature is below so many times the error of the Hessian.
WALL_PASSES = 4


class Quadratic(NamedTuple):
    """Its values are in units of its own."""

    gradient: Vector
    gradient_covariance: Matrix
    curvatures: Vector  # All positive,
    axes: Matrix  # and each along a column of this.
    noise: float  # Near the minimum.

    @property
    def inverse(self) -> Matrix:
        inverse: Matrix = (self.axes / self.curvatures) @ self.axes.T
        return inverse


def terms(dim: int) -> int:
    return 2 + 2 * dim + len(_pairs(dim)[0])


@functools.cache
def _pairs(dim: int) -> tuple[Ints, ...]:
    return np.triu_indices(dim if dim <= MAX_COUPLED else 0, 1)


def _quantile(values: Vector, share: float) -> float:
    place = int(share * len(values))
    return float(np.partition(values, place)[place])


def _write_features(draws: Matrix, rows: Matrix) -> None:
    """A row for each term: 1, the slopes, the mean curvature, and the departures from that."""
    dim = len(draws)
    rows[0], rows[1 : 1 + dim], at = 1.0, draws, 2 + 2 * dim
    np.multiply(draws, 0.5 * draws, out=rows[2 + dim : at])
    rows[1 + dim] = rows[2 + dim : at].sum(axis=0)
    for i in range(dim - 1 if dim <= MAX_COUPLED else 0):
        np.multiply(draws[i], draws[i + 1 :], out=rows[at : at + dim - 1 - i])
        at += dim - 1 - i


def _weights(fitted: Vector, residuals: Vector, heeds_outliers: bool) -> Vector:
    """The reciprocal of each value's deviation, by Student's likelihood."""
    heights = np.maximum(fitted - _quantile(fitted, 0.02), 0.0)
    every = 1 + len(fitted) // MOST_JUDGED
    deviations = 1.0 + heights[::every] / KNEES[:, None]
    ratios, middle = residuals[::every] / deviations, deviations.shape[1] // 2
    medians = np.partition(ratios, middle, axis=1)[:, middle, None] + 1e-100
    costs = np.log(deviations * medians) + 2.5 * np.log1p((ratios / medians) ** 2 / 8)
    best = int(costs.sum(axis=1).argmin())
    weights: Vector = 1.0 / (1.0 + heights / KNEES[best])
    outlying = residuals * weights / (OUTLYING * medians[best])
    return weights if heeds_outliers else weights / np.sqrt(1.0 + outlying**2)


def fit(draws: Matrix, values: Vector, room: Vector) -> Quadratic | None:
    """`draws` has a column for each value. None, unless the values clearly form a bowl.

    `room` takes two numbers for each term and value. Fresh memory would cost as much as the fit.
    """
    (dim, count), ranked = draws.shape, np.sort(values)
    # Among passes and failures, the rarer kind is the signal.
    is_coarse = int(np.count_nonzero(ranked[1:] != ranked[:-1])) < math.sqrt(count)
    low, high = ranked[[0, -1]] if is_coarse else ranked[[count // 10, count // 2]]
    if not high > low:
        return None
    values, first = (values - low) / (high - low), 2 + dim
    rows, weighted = room[: 2 * terms(dim) * count].reshape(2, -1, count)
    _write_features(draws, rows)
    groups = [slice(first, first + dim), slice(first + dim, len(rows))]
    ridge = np.where(np.arange(len(rows)) < first, 1e-9, FIRST_RIDGE)
    weights = 1.0 / (1.0 + abs(values) * (not is_coarse) + 0.6 * rows[1 + dim] / dim)
    for turn in range(PASSES):
        np.multiply(rows, weights, out=weighted)
        inverse = np.linalg.inv(weighted @ weighted.T + np.diag(ridge))
        solution = inverse @ (weighted @ (values * weights))
        fitted, determined = solution @ rows, 1.0 - ridge * inverse.diagonal()
        residuals, freedom = abs(values - fitted), max(count - determined.sum(), 1.0)
        if turn < PASSES - 1:
            weights = _weights(fitted, residuals, is_coarse)
        variance = float((residuals * weights) @ (residuals * weights)) / freedom
        for group in groups:
            size = solution[group] @ solution[group]
            size += (PRIOR_UNEVENNESS * solution[1 + dim]) ** 2 / 2
            ridge[group] = variance * (determined[group].sum() + 0.5) / (size + 1e-100) + 1e-9
    return _bowl(solution, variance * inverse, dim, math.sqrt(variance))


def _bowl(solution: Vector, covariance: Matrix, dim: int, noise: float) -> Quadratic | None:
    first, mean = 2 + dim, np.zeros(len(solution))
    mean[1 + dim], mean[first : first + dim] = 1.0, 1.0 / dim
    if not mean @ solution > SIGNIFICANT * math.sqrt(abs(mean @ covariance @ mean)):
        return None
    hessian = np.diag(solution[1 + dim] + solution[first : first + dim])
    hessian[_pairs(dim)] = solution[first + dim :]
    curvatures, axes = np.linalg.eigh(hessian, "U")
    variances = covariance.diagonal()[first + dim * (len(solution) > first + dim) :]
    doubt = DOUBT * math.sqrt(dim * abs(variances.mean()))
    curvatures = np.hypot(np.maximum(curvatures, 0.0), max(doubt, curvatures[-1] / MOST_CONDITION))
    slopes = slice(1, 1 + dim)
    return Quadratic(solution[slopes], covariance[slopes, slopes], curvatures, axes, noise)


def held_within(step: Vector, inverse: Matrix, low: Vector, high: Vector) -> tuple[Vector, Flags]:
    """A Newton step, held at any limits that it would pass; and the coordinates that are held."""
    free, is_held = step, np.zeros(len(step), np.bool_)
    for _ in range(WALL_PASSES):
        is_past = ((step < low) | (step > high)) & ~is_held
        if not is_past.any():
            break
        is_held |= is_past
        shift = (np.clip(step, low, high) - free)[is_held]
        step = free + inverse[:, is_held] @ np.linalg.solve(inverse[is_held][:, is_held], shift)
    return np.clip(step, low, high), is_held
