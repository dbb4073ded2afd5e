"""A small Gaussian process, with a length scale for each variable.

Its kernel is Matérn's of a weighted distance, to which an unordered choice adds 0 or 1, and a
periodic variable its chord. The signal's variance is profiled out of the likelihood.
"""

import math
from typing import Any

import numpy as np

from driftswarm.compiler import elementary
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    Lanes,
    blocks,
    fma,
    inside,
    minimum,
    padded,
    read,
    spread,
    sqrt,
    total,
    where,
    write,
)
from driftswarm.compiler.struct import Ints, Row, Rows, Struct, Vector
from driftswarm.engine.box import TURNS

ORDERED, UNORDERED, PERIODIC = range(3)
CAPACITY = 128
ALL = (0, WIDTH)
FIRST_STEP, LEAST_STEP, MOST_STEP = 0.4, 0.1, 0.8  # Of a parameter's logarithm.
GROWTH, SHRINKAGE = 1.3, 0.5  # Of that step, when its direction holds and when it turns.
# The priors are log-normal. The weights, which are inverse squared length scales, have medians that
# sum to these, so that two random points are alike to the same degree in any dimension.
ORDERED_WEIGHTS, UNORDERED_WEIGHTS, NOISE, PRIOR_WIDTH = 50.0, 1.1, 0.0025, 1.5
LEAST_LOG = -14.0  # So much noise keeps the factor well conditioned.
OFFSET = 0.3  # The variance of the unknown mean. This and the noise are shares of the signal's.


@inline
def squared_gap(kind: int, difference: Lanes) -> Lanes:
    if kind == PERIODIC:
        difference = elementary.sin(difference * (math.pi * TURNS)) * (1.0 / math.pi)
    if kind == UNORDERED:
        return minimum(abs(difference) * 1e9, 1.0)
    return difference * difference


@inline
def matern(squared: Lanes) -> tuple[Lanes, Lanes]:
    """The covariance at a squared distance, for a smoothness of 5/2, and its slope in that."""
    r = sqrt(5.0 * squared)
    decay = elementary.exp(0.0 - r)
    return (1.0 + r + r * r * (1.0 / 3.0)) * decay, (1.0 + r) * decay * (-5.0 / 6.0)


class GaussianProcess(Struct):
    """Points are the columns of `features`. `inverse` is that of the kernel's Cholesky factor."""

    kinds: Ints
    features: Rows
    targets: Row
    inverse: Rows
    slopes: Rows  # Of each pair's covariance.
    whitened: Row  # inverse @ targets.
    row: Row
    other: Row
    logs: Vector  # Of each variable's weight, and last of the noise's share.
    prior: Vector
    weights: Vector
    gradient: Vector
    steps: Vector
    candidates: Rows  # Their features, again as columns,
    covariances: Rows  # and their covariances with each point.
    means: Row
    deviations: Row
    nearest: Row  # Squared distances to the nearest point.
    count: int = 0
    factored: int = 0
    variance: float = 1.0

    @classmethod
    def of(cls, kinds: Ints) -> "GaussianProcess":
        dim = len(kinds)
        weights = np.where(kinds == UNORDERED, UNORDERED_WEIGHTS, ORDERED_WEIGHTS) / dim
        prior = np.log(np.append(weights, NOISE))
        buffers: dict[str, Any] = {
            name: padded(CAPACITY, CAPACITY) for name in ("inverse", "slopes")
        }
        buffers |= {name: padded(CAPACITY) for name in ("targets", "whitened", "row", "other")}
        buffers |= {name: padded(WIDTH) for name in ("means", "deviations", "nearest")}
        return cls(
            kinds=kinds,
            features=padded(dim, CAPACITY),
            logs=prior.copy(),
            prior=prior,
            weights=np.exp(prior),
            gradient=np.zeros(dim + 1),
            steps=np.full(dim + 1, FIRST_STEP),
            candidates=padded(dim, WIDTH),
            covariances=padded(CAPACITY, WIDTH),
            **buffers,
        )

    @kernel
    def forget(self) -> None:
        self.count = self.factored = 0
        for k in range(len(self.logs)):
            self.logs[k], self.weights[k] = self.prior[k], math.exp(self.prior[k])
            self.steps[k] = FIRST_STEP

    @kernel
    def factor(self, r: int) -> None:
        """Extend `inverse` by its row r."""
        dim, row, new = len(self.kinds), self.row, self.inverse[r]
        for at in blocks(r):
            squared = spread(0.0)
            for k in range(dim):
                gap = squared_gap(self.kinds[k], read(self.features[k], at) - self.features[k, r])
                squared = fma(self.weights[k], gap, squared)
            covariance, slope = matern(squared)
            write(row, at, covariance + OFFSET)
            write(self.slopes[r], at, where(inside(at), slope, 0.0))
            write(new, at, 0.0)
        left = 1.0 + OFFSET + self.weights[dim]
        for i in range(r):
            partial, old = spread(0.0), self.inverse[i]
            for at in blocks(i + 1):
                partial += read(old, at) * read(row, at)
            share = total(partial)
            left -= share * share
            for at in blocks(i + 1):
                write(new, at, fma(-share, read(old, at), read(new, at)))
        new[r], scale = 1.0, 1.0 / math.sqrt(max(left, self.weights[dim]))
        for at in blocks(r + 1):
            write(new, at, read(new, at) * scale)

    @kernel
    def condition(self) -> None:
        """Take in the new points, and the present targets."""
        for r in range(self.factored, self.count):
            self.factor(r)
        self.factored, squares = self.count, 0.0
        for i in range(self.count):
            partial = spread(0.0)
            for at in blocks(i + 1):
                partial += read(self.inverse[i], at) * read(self.targets, at)
            self.whitened[i] = total(partial)
            squares += self.whitened[i] ** 2
        self.variance = (squares + 1.0) / (self.count + 1.0)

    @kernel
    def learn(self) -> None:
        """One step of resilient propagation up the parameters' posterior."""
        dim, count, alpha, row = len(self.kinds), self.count, self.other, self.row
        for at in blocks(count):
            partial = spread(0.0)
            for i in range(at[0], count):
                partial = fma(self.whitened[i], read(self.inverse[i], at), partial)
            write(alpha, at, partial)
        for k in range(dim + 1):
            self.gradient[k] = 0.0
        for r in range(count):  # Row r of alpha alpha' / variance - K^-1.
            for at in blocks(r + 1):
                write(row, at, read(alpha, at) * (alpha[r] / self.variance))
            for i in range(r, count):
                share = -self.inverse[i, r]
                for at in blocks(r + 1):
                    write(row, at, fma(share, read(self.inverse[i], at), read(row, at)))
            self.gradient[dim] += 0.5 * row[r]
            for k in range(dim):
                partial, own = spread(0.0), self.features[k, r]
                for at in blocks(r):
                    gap = squared_gap(self.kinds[k], read(self.features[k], at) - own)
                    partial = fma(read(row, at) * read(self.slopes[r], at), gap, partial)
                self.gradient[k] += total(partial)
        for k in range(dim + 1):
            prior_slope = (self.logs[k] - self.prior[k]) / PRIOR_WIDTH**2
            slope = self.gradient[k] * self.weights[k] - prior_slope
            size = abs(self.steps[k]) * (GROWTH if slope * self.steps[k] > 0.0 else SHRINKAGE)
            self.steps[k] = math.copysign(min(max(size, LEAST_STEP), MOST_STEP), slope)
            self.logs[k] = max(self.logs[k] + self.steps[k], LEAST_LOG)
            self.weights[k] = math.exp(self.logs[k])
        self.factored = 0
        self.condition()

    @kernel
    def predict(self) -> None:
        """At the `candidates`."""
        count, covariances, nearest = self.count, self.covariances, spread(math.inf)
        for i in range(count):
            write(covariances[i], ALL, 0.0)
        for k in range(len(self.kinds)):
            kind, weight, own = self.kinds[k], self.weights[k], read(self.candidates[k], ALL)
            for i in range(count):
                gap = squared_gap(kind, own - self.features[k, i])
                write(covariances[i], ALL, fma(weight, gap, read(covariances[i], ALL)))
        for i in range(count):
            squared = read(covariances[i], ALL)
            nearest = minimum(nearest, squared)
            write(covariances[i], ALL, matern(squared)[0] + OFFSET)
        mean, left = spread(0.0), spread(1.0 + OFFSET)
        for first in range(0, count, 4):  # Four sums at once hide each other's latency.
            a = b = c = d = spread(0.0)
            for j in range(min(first + 4, count)):
                covariance = read(covariances[j], ALL)
                a = fma(self.inverse[first, j], covariance, a)
                b = fma(self.inverse[first + 1, j], covariance, b)
                c = fma(self.inverse[first + 2, j], covariance, c)
                d = fma(self.inverse[first + 3, j], covariance, d)
            for i, share in ((first, a), (first + 1, b), (first + 2, c), (first + 3, d)):
                if i < count:
                    mean, left = fma(self.whitened[i], share, mean), left - share * share
        write(self.means, ALL, mean)
        write(self.deviations, ALL, sqrt((abs(left) + 1e-12) * self.variance))
        write(self.nearest, ALL, nearest)
