"""The terms of a quadratic about an origin."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.methods.tracker.online import constants as c

LEVEL, RATE, GRADIENT = range(3)


class Terms(Struct):
    """A quadratic's coefficients: level, its rate, gradient, its rate, and curvature.

    The curvature's diagonal comes first. The rest is kept only if the variables are few.
    A point's features are the numbers that multiply the coefficients to give its value.
    """

    dim: int
    is_coupled: bool
    gradient_rate: int  # Where those coefficients start.
    curvature: int
    size: int
    rows: Ints  # Of each term of the curvature.
    columns: Ints

    @classmethod
    def of(cls, dim: int) -> "Terms":
        is_coupled = dim <= c.MOST_COUPLED
        pairs = [(i, i) for i in range(dim)]
        pairs += [(i, j) for i in range(dim * is_coupled) for j in range(i)]
        rows, columns = np.array(pairs).T.copy()
        return cls(
            dim=dim,
            is_coupled=is_coupled,
            gradient_rate=GRADIENT + dim,
            curvature=GRADIENT + 2 * dim,
            size=GRADIENT + 2 * dim + len(pairs),
            rows=rows,
            columns=columns,
        )

    def origin_features(self) -> Vector:
        return np.eye(1, self.size, LEVEL).ravel()

    @inline
    def coupled_to(self, i: int) -> range:
        return range(0 if self.is_coupled else i, self.dim if self.is_coupled else i + 1)

    @kernel
    def describe(self, point: Vector, origin: Vector, features: Vector) -> None:
        for i in range(self.dim):
            features[GRADIENT + i] = point[i] - origin[i]
        for t in range(len(self.rows)):
            product = features[GRADIENT + self.rows[t]] * features[GRADIENT + self.columns[t]]
            features[self.curvature + t] = 0.5 * product if t < self.dim else product

    @kernel
    def recentre(self, features: Vector, move: Vector) -> None:
        """Restate any sum of features about the point whose features are `move`."""
        for t in range(len(self.rows)):
            i, j = GRADIENT + self.rows[t], GRADIENT + self.columns[t]
            cross = (features[i] * move[j] + features[j] * move[i]) * (0.5 if i == j else 1.0)
            features[self.curvature + t] += features[LEVEL] * move[self.curvature + t] - cross
        for i in range(GRADIENT, self.gradient_rate):
            features[i] -= features[LEVEL] * move[i]


@kernel
def distance(a: Vector, b: Vector) -> float:
    """Summed in order, so its last bits differ from those of `lanes.squared_distance`."""
    squares = 0.0
    for i in range(len(a)):
        squares += (a[i] - b[i]) ** 2
    return math.sqrt(squares)
