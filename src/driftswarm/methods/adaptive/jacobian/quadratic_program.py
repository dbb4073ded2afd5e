"""A convex quadratic program, as a problem of least distance (Lawson and Hanson, chapter 23)."""

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector

LEAST_RESIDUAL = 1e-7  # Of the dual problem. It is 0 if the constraints contradict each other.
RELAXATIONS = (1.0, 0.5, 0.1, 0.01, 0.0)  # Shares of the excesses to remove, until one can be.
SLACK = 1e-11  # Of the whitened step, so that rounding cannot close an equality's two sides.


def solve(
    basis: Matrix, gradient: Vector, slopes: Matrix, limits: Vector, room: tuple[Vector, Vector]
) -> tuple[Vector, Vector] | None:
    """The least of g.d + d.H.d / 2 with `slopes` @ d <= `limits`, and the rows' multipliers.

    `basis` @ `basis`.T is the inverse of H, and d stays within `room`. None if no d can.
    """
    free = -gradient @ basis
    step = basis @ free
    if (slopes @ step <= limits).all() and (room[0] <= step).all() and (step <= room[1]).all():
        return step, np.zeros(len(limits))
    from scipy.optimize import nnls  # It takes a third of a second to load.

    normals, sides = np.vstack([slopes @ basis, basis, -basis]), np.r_[limits, room[1], -room[0]]
    lengths = np.linalg.norm(normals, axis=1)
    rows = np.flatnonzero((lengths > 0.0) & np.isfinite(sides / lengths))
    normals, sides = normals[rows] / lengths[rows, None], sides[rows] / lengths[rows]
    excesses, multipliers = normals @ free - sides, np.zeros(len(lengths))
    if (scale := excesses.max(initial=0.0)) > 0.0:
        length = np.linalg.norm(free)
        scale, goal = max(scale, 1e-3 * length), np.r_[np.zeros(len(free)), 1.0]
        try:
            duals, residual = nnls(np.vstack([-normals.T, excesses / scale - SLACK]), goal)
        except (RuntimeError, ValueError):  # It ran out of iterations, or met an overflow.
            return None
        if residual < LEAST_RESIDUAL:
            return None
        duals, held = duals * scale / residual**2, duals > 0.0
        free -= duals @ normals
        # That difference loses digits, so the step is put back on the active rows.
        free += np.linalg.lstsq(normals[held], sides[held] - normals[held] @ free, rcond=1e-10)[0]
        multipliers[rows] = duals / lengths[rows]
    step, (above, below) = basis @ free, multipliers[len(limits) :].reshape(2, -1) > 0.0
    step[below], step[above] = room[0][below], room[1][above]
    return np.minimum(np.maximum(step, room[0]), room[1]), multipliers[: len(limits)]


def solve_relaxed(
    basis: Matrix, gradient: Vector, slopes: Matrix, excesses: Vector, room: tuple[Vector, Vector]
) -> tuple[Vector, Vector]:
    """The best step that removes as much of the rows' excesses as can be. A NaN is no limit."""
    excesses = np.where(np.isnan(excesses), -np.inf, excesses)
    for share in RELAXATIONS:
        limits = -np.where(excesses > 0.0, share * excesses, excesses)
        if found := solve(basis, gradient, slopes, limits, room):
            return found
    return np.zeros(len(gradient)), np.zeros(len(excesses))
