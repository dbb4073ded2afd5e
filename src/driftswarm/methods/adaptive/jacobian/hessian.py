"""The update of SQP's Hessian (Nocedal and Wright, procedure 18.2)."""

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector

DAMPING = 0.2  # Powell's.
LEAST_SCALING, LEAST_FIRST_SCALING = 0.5, 0.1  # Of the Hessian, at an update.


def damped_bfgs(hessian: Matrix, step: Vector, change: Vector, is_first: bool) -> Matrix:
    """The Hessian after a step, over which the gradient has changed so."""
    expected, found = step @ hessian @ step, step @ change
    # BFGS is slow to lower a curvature that is too high, so all of it is scaled.
    if found > 0.0 and (found < expected or is_first):
        factor = max(float(found / expected), LEAST_FIRST_SCALING if is_first else LEAST_SCALING)
        hessian, expected = hessian * factor, expected * factor
    pushed = hessian @ step
    if found < DAMPING * expected:
        weight = (1.0 - DAMPING) * expected / (expected - found)
        change = weight * change + (1.0 - weight) * pushed
    hessian = hessian + np.outer(change, change / (step @ change))
    hessian -= np.outer(pushed, pushed / expected)
    hessian += 1e-14 * np.diag(hessian.diagonal())  # So that rounding leaves it a Cholesky factor.
    return hessian
