"""A Gaussian distribution that learns its centre, size and shape from the ranks of its points.

This is CMA-ES with negative weights (Hansen 2016, "The CMA Evolution Strategy: A Tutorial"). It
updates a square root of the covariance, as MA-ES does, so nothing is ever decomposed. Points come
in mirrored pairs along orthogonal draws, and a generation may have any size.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, dot, padded, read, write
from driftswarm.compiler.struct import Ints, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.random import Random
from driftswarm.parts.algebra import FINEST, combine, length, mix, rank, rounding
from driftswarm.parts.folding import fold, unfold
from driftswarm.parts.sampling import fill_with_normals

MAX_ROTATED = 100  # With more variables, a full covariance is learnt too slowly to pay.
MAX_WIDTH = 0.5
RANK_MU_BOOST = 1.4  # Times the tutorial's rank-mu rate.
SPREAD_MEMORY = 0.7


class CMAES(Struct):
    """`propose` points, put their values in `values`, and `learn`."""

    box: Box
    rng: Random
    centre: Row  # Unfolded.
    shape: Rows  # A step is a draw times this matrix. A single row stands for a diagonal.
    scale_path: Row
    shape_path: Row
    drift: Row
    # One row or element for each mirrored pair, and one for the shape's path.
    draws: Rows
    steps: Rows
    squares: Vector  # The draws' squared lengths.
    pulls: Vector  # On the centre.
    stretches: Vector  # Of the shape.
    scratch: Vector
    values: Vector
    order: Ints
    scale: float = 0.0
    width: float = 0.0  # The root mean square of a step's coordinates.
    count: int = 0  # Points proposed in this generation.
    generation: int = 0
    stale: int = 0  # Generations since `best` or `level` fell.
    best: float = math.inf
    level: float = math.inf  # The lowest median of a generation.
    spread: float = math.inf  # From the best value to the upper quartile, smoothed.

    @classmethod
    def within(cls, box: Box, rng: Random, capacity: int) -> "CMAES":
        """With at most `capacity` points a generation."""
        dim, pairs = box.dim, capacity // 2 + 2
        return cls(
            box=box,
            rng=rng,
            centre=padded(dim),
            shape=padded(dim if dim <= MAX_ROTATED else 1, dim),
            scale_path=padded(dim),
            shape_path=padded(dim),
            drift=padded(dim),
            draws=padded(pairs, dim),
            steps=padded(pairs, dim),
            squares=np.zeros(pairs),
            pulls=np.zeros(pairs),
            stretches=np.zeros(pairs),
            scratch=np.zeros(pairs),
            values=np.zeros(capacity),
            order=np.zeros(capacity, np.int64),
        )

    @kernel
    def restart(self, point: Row, width: float) -> None:
        """Become round, about the point."""
        for j in range(self.box.dim):
            for i in range(len(self.shape)):
                self.shape[i, j] = i == j or len(self.shape) == 1
        self.scale = self.width = width
        self.move_to(point, width)

    @kernel
    def move_to(self, point: Row, width: float) -> None:
        """Start afresh about the point, but keep the shape."""
        unfold(self.box, point, self.centre)
        for j in range(self.box.dim):
            self.scale_path[j] = self.shape_path[j] = 0.0
        self.scale, self.width = self.scale * width / self.width, width
        self.count = self.generation = self.stale = 0
        self.best = self.level = self.spread = math.inf

    @kernel
    def propose(self, point: Row) -> int:
        """Fill in a point, and return the index of its value."""
        index, pair = self.count, self.count >> 1
        self.count += 1
        if index & 1 == 0:
            self.draw(pair)
        stride = -self.scale if index & 1 else self.scale
        fold(self.box, self.centre, stride, self.steps[pair], point)
        return index

    @inline
    def draw(self, pair: int) -> None:
        """A normal draw, turned at right angles to the latest others."""
        draw, first = self.draws[pair], pair - pair % self.box.dim
        fill_with_normals(draw, self.rng)
        self.squares[pair] = dot(draw, draw)
        for other in range(first, pair):
            self.scratch[other] = -dot(draw, self.draws[other]) / self.squares[other]
        combine(draw, 1.0, self.draws, self.scratch, first, pair)
        mix(draw, math.sqrt(self.squares[pair]) / length(draw), draw, 0.0)
        self.transform(pair)

    @kernel
    def transform(self, pair: int) -> None:
        draw, step = self.draws[pair], self.steps[pair]
        if len(self.shape) > 1:
            combine(step, 0.0, self.shape, draw, 0, self.box.dim)
        else:
            for at in blocks(self.box.dim):
                write(step, at, read(draw, at) * read(self.shape[0], at))

    @kernel
    def learn(self) -> None:
        """End the generation, which has four points or more."""
        values, order, count = self.values, self.order, self.count
        rank(values, count, order)
        least, median = values[order[0]], values[order[count // 2]]
        self.stale = 0 if least < self.best or median < self.level else self.stale + 1
        self.best, self.level = min(self.best, least), min(self.level, median)
        quartile = values[order[3 * count // 4]]
        if is_feasible(quartile):
            latest = quartile - least
            earlier = self.spread if self.spread < math.inf else latest
            self.spread = latest + SPREAD_MEMORY * (earlier - latest)
        if least < math.inf:
            self.adapt()
        else:  # Every point failed, so the ranks say nothing.
            self.scale *= 0.5
        self.count = 0
        self.generation += 1

    @inline
    def has_collapsed(self) -> bool:
        """Whether its points, or their values, can no longer be told apart."""
        best = self.best if is_feasible(self.best) else 0.0
        return self.width < FINEST or self.spread <= rounding(best)

    @kernel
    def adapt(self) -> None:
        dim, count, pairs = self.box.dim, self.count, (self.count + 1) // 2
        weights = self.values  # The ranks are all that is needed of them now.
        good = bad = good_squares = 0.0
        for place in range(count):
            weight = weights[self.order[place]] = math.log((count + 1) / (2 * place + 2))
            good, bad = good + max(weight, 0.0), bad - min(weight, 0.0)
            good_squares += max(weight, 0.0) ** 2
        parents = good * good / good_squares  # The tutorial's mu_eff.

        boost = 1.0 if len(self.shape) == dim else (dim + 2) / 3
        path_rate = boost * 2 / ((dim + 1.3) ** 2 + parents)
        rate = boost * RANK_MU_BOOST * 2 * (parents - 1.75 + 1 / parents)
        rate /= (dim + 2) ** 2 + parents
        rate = min(rate, 1 - path_rate)
        # The last bound keeps the shape from turning inside out.
        negative_sum = min(1 + path_rate / rate, boost * 2 * (1 - path_rate - rate) / (dim * rate))

        pull_squares = 0.0
        for pair in range(pairs):
            ahead = weights[2 * pair]
            behind = weights[2 * pair + 1] if 2 * pair + 1 < count else 0.0
            self.pulls[pair] = (max(ahead, 0.0) - max(behind, 0.0)) / good
            pull_squares += self.pulls[pair] ** 2
            positive = (max(ahead, 0.0) + max(behind, 0.0)) / good
            negative = (min(ahead, 0.0) + min(behind, 0.0)) / bad * dim / self.squares[pair]
            self.stretches[pair] = rate / 2 * (positive + negative_sum * negative)
        # Mirrored pulls partly cancel. Dividing by what is left keeps the paths unbiased.
        self.travel(pairs, parents, 1 / math.sqrt(pull_squares))
        self.stretches[pairs] = path_rate / 2
        self.reshape(pairs + 1, 1 - path_rate / 2 - rate / 2 * (1 - negative_sum))

    @inline
    def travel(self, pairs: int, parents: float, normaliser: float) -> None:
        """Move the centre, extend both paths, and let the first one set the scale."""
        dim = self.box.dim
        combine(self.drift, 0.0, self.steps, self.pulls, 0, pairs)
        mix(self.centre, 1.0, self.drift, self.scale)
        combine(self.drift, 0.0, self.draws, self.pulls, 0, pairs)

        cumulation = (parents + 2) / (dim + parents + 3)
        self.cumulate(self.scale_path, cumulation, normaliser)
        square = dot(self.scale_path, self.scale_path) / dim
        excess = math.sqrt(square) / (1 - 1 / (4 * dim) + 1 / (21 * dim * dim)) - 1
        damping = 1 + cumulation + 2 * max(0.0, math.sqrt((parents - 1) / (dim + 1)) - 1)
        self.scale *= math.exp(min(1.0, excess * cumulation / damping))

        cumulation = (4 + parents / dim) / (dim + 4 + 2 * parents / dim)
        if square > 2 + 4 / (dim + 1):  # The scale is far too small, which is no fault of shape.
            normaliser = 0.0
        self.cumulate(self.shape_path, cumulation, normaliser)
        mix(self.draws[pairs], 0.0, self.shape_path, 1.0)
        self.transform(pairs)

    @inline
    def cumulate(self, path: Row, rate: float, normaliser: float) -> None:
        mix(path, 1 - rate, self.drift, normaliser * math.sqrt(rate * (2 - rate)))

    @inline
    def reshape(self, terms: int, kept: float) -> None:
        """shape = (kept * I + the sum of stretch * draw * draw') * shape."""
        dim, square = self.box.dim, 0.0
        if len(self.shape) > 1:
            for i in range(dim):
                for k in range(terms):
                    self.scratch[k] = self.stretches[k] * self.draws[k, i]
                combine(self.shape[i], kept, self.steps, self.scratch, 0, terms)
        else:
            for at in blocks(dim):
                row = kept * read(self.shape[0], at)
                for k in range(terms):
                    stretched = self.stretches[k] * read(self.draws[k], at)
                    row = row + stretched * read(self.steps[k], at)
                write(self.shape[0], at, row)
        for i in range(len(self.shape)):
            square += dot(self.shape[i], self.shape[i])
        self.width = min(self.scale * math.sqrt(square / dim), MAX_WIDTH)
        self.scale = self.width / math.sqrt(square / dim)
