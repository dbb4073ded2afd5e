"""Giving CMA-ES the shape of a fitted quadratic, with NumPy."""

import math

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.parts.cma_es import CMAES


def stretched(shape: Matrix, curvatures: Vector, axes: Matrix, power: float) -> Matrix:
    """The covariance takes on that power of the inverse Hessian, and keeps its volume."""
    stretches = (curvatures / np.exp(np.log(curvatures).mean())) ** (-power / 2)
    new: Matrix = (axes * stretches) @ axes.T @ shape
    return new


def reshape(cma: CMAES, shape: Matrix, narrowing: float, widest: float) -> None:
    size = math.sqrt(np.sum(shape**2) / len(shape))
    width = min(cma.scale * narrowing * size, widest)
    cma.shape[:], cma.width, cma.scale = shape, width, width / size
