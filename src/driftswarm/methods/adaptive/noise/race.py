"""Whole numbers and choices under noise: trials go to the options that may yet be the best."""

import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Flags, Ints, Matrix, Row, Struct, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import Measurement
from driftswarm.engine.random import Random
from driftswarm.engine.repeats import ATTEMPTS
from driftswarm.methods.adaptive.noise.readings import averaged

MAX_RACED = 1024  # Points of a space.
RIVALS_SHARE = 0.6  # Of a race's trials. The leader gets the others.
UNTRIED = 20.0  # The weight of a point without a reading, where a close rival has 1.
POOLED_READINGS = 4  # The weight of all points' variance in each one's own.
DECIDED = 5.0  # Standard errors by which the leader is ahead of every other.
LEAST_VARIETY, MOST_VARIETY = 0.05, 0.6  # The chance that a choice is not its leading option.
BLOCK = 16  # Trials that are ranked together, so that the search's progress favours no option.


def _standings(means: Vector, errors: Vector) -> tuple[int, Vector]:
    """The leader, judged cautiously, and how many standard errors each other is behind it."""
    leader = int(np.argmin(means + errors))
    with np.errstate(over="ignore"):
        lags = np.maximum(means - means[leader], 0.0) / (np.hypot(errors, errors[leader]) + 1e-300)
    lags[leader] = math.inf
    return leader, np.minimum(lags, 1e100)


def _cumulative(weights: Vector, leader: int, share: float) -> Vector:
    """The others divide this share among them."""
    chances = weights * (share / (weights.sum() + 1e-300))
    chances[leader] = 1.0 - chances.sum()
    return np.cumsum(chances)


@inline
def _drawn(cumulative: Vector, rng: Random) -> int:
    place, chance = 0, rng.uniform()
    for k in range(len(cumulative) - 1):
        place += cumulative[k] < chance
    return place


class Grid(Struct):
    """The cells of the whole coordinates."""

    unexported = ("codec",)

    codec: Codec
    axes: Ints
    sizes: Ints  # For each coordinate.

    @classmethod
    def of(cls, codec: Codec) -> Self:
        sizes = np.minimum(codec.high - codec.low + 1.0, 2.0**31)[codec.free].astype(np.int64)
        return cls(codec=codec, axes=np.flatnonzero(codec.steps > 0.0), sizes=sizes)

    @inline
    def rank(self, k: int, coordinate: float) -> int:
        return int(self.codec.own(k, coordinate) - self.codec.low[self.codec.free[k]])

    @inline
    def place(self, k: int, rank: float) -> float:
        i = self.codec.free[k]
        return self.codec.coordinate(i, self.codec.low[i] + rank)

    @kernel
    def snap(self, point: Row) -> None:
        """Move the point to where its value really belongs. A periodic one keeps its turn."""
        for k in self.axes:
            if not self.codec.is_periodic[self.codec.free[k]]:
                point[k] = self.place(k, self.rank(k, point[k]))

    def cell(self, k: int, coordinate: float) -> float:
        """Its width, which varies on a logarithmic scale."""
        rank = self.rank(k, coordinate)
        return self.place(k, rank + 0.5) - self.place(k, rank - 0.5)


class Race(Struct):
    """Among all the points of a small space. It has no rows in any other."""

    grid: Grid
    rng: Random
    counts: Vector
    means: Vector
    scatters: Vector
    breaches: Vector  # The sum of the readings' largest constraints,
    attempts: Vector  # over so many.
    cumulative: Vector
    leader: int = 0
    is_decided: bool = False

    @classmethod
    def on(cls, grid: Grid, rng: Random) -> Self:
        size = math.prod(grid.sizes.tolist()) if len(grid.axes) == len(grid.sizes) else 0
        names = "counts", "means", "scatters", "breaches", "attempts", "cumulative"
        arrays: dict[str, Any] = {
            name: np.zeros(size if size <= MAX_RACED else 0) for name in names
        }
        return cls(grid=grid, rng=rng, **arrays)

    @inline
    def locate(self, row: int, point: Vector) -> None:
        for k in range(len(point)):
            size = self.grid.sizes[k]
            point[k], row = self.grid.place(k, row % size), row // size

    @kernel
    def propose(self, point: Row) -> None:
        self.locate(_drawn(self.cumulative, self.rng), point)

    @kernel
    def observe(self, point: Row, merit: float, measurement: Measurement) -> None:
        row = 0
        for k in range(len(point) - 1, -1, -1):
            row = row * self.grid.sizes[k] + self.grid.rank(k, point[k])
        breach = measurement.breach(merit)
        self.attempts[row] += 1
        self.breaches[row] += breach if abs(breach) < math.inf else 0.0
        if measurement.is_fresh and measurement.value < math.inf:
            self.counts[row] += 1
            so_far = self.counts[row], self.means[row], self.scatters[row]
            self.means[row], self.scatters[row] = averaged(*so_far, measurement.value)

    def review(self, noise: float) -> None:
        """`noise` stands in for the readings' own, until there are many."""
        counts, is_untried = self.counts, (self.counts == 0) & (self.attempts < ATTEMPTS)
        is_running, freedom = (counts > 0) & (self.breaches <= 0.0), np.maximum(counts - 1.0, 0.0)
        unit = max(self.scatters.max(), noise) or 1.0
        squares = (self.scatters / unit) ** 2
        pooled = (squares.sum() + (noise / unit) ** 2) / (freedom.sum() + 1.0)
        variances = (squares + POOLED_READINGS * pooled) / (freedom + POOLED_READINGS)
        means = np.where(is_running, self.means, 1e308)
        leader, lags = _standings(means, unit * np.sqrt(variances / np.maximum(counts, 1.0)))
        is_doubtful = is_untried | (~is_running & (counts > 0) & (counts < ATTEMPTS))
        weights = np.exp((lags.min() ** 2 - lags**2) / 2) * (is_running & (lags < 1e100))
        weights += UNTRIED * is_doubtful
        share = 1.0 if is_untried.any() else RIVALS_SHARE
        self.cumulative[:], self.leader = _cumulative(weights, leader, share), leader
        self.is_decided = bool(lags.min() > DECIDED and not is_doubtful.any())


class Choices(Struct):
    """Each unordered choice draws its option by how well the trials with that option ranked."""

    grid: Grid
    rng: Random
    axes: Ints
    is_choice: Flags
    starts: Ints  # The options of axes[c] run from starts[c] to starts[c + 1].
    cumulative: Vector
    leading: Vector  # A point with the leading options.
    drawn: Vector

    @classmethod
    def on(cls, grid: Grid, rng: Random) -> Self:
        is_choice = grid.codec.is_unordered[grid.codec.free]
        sizes = grid.sizes[is_choice].tolist()
        return cls(
            grid=grid,
            rng=rng,
            axes=np.flatnonzero(is_choice),
            is_choice=is_choice,
            starts=np.cumsum([0, *sizes]),
            cumulative=np.array([(k + 1) / size for size in sizes for k in range(size)], float),
            leading=np.zeros(len(is_choice)),
            drawn=np.zeros(len(is_choice)),
        )

    @kernel
    def draw(self) -> None:
        for c, k in enumerate(self.axes):
            chances = self.cumulative[self.starts[c] : self.starts[c + 1]]
            self.drawn[k] = self.grid.place(k, _drawn(chances, self.rng))

    def lead_with(self, point: Vector, is_known: bool) -> None:
        for c, k in enumerate(self.axes.tolist()):
            rank, size = self.grid.rank(k, point[k]), self.grid.sizes[k]
            self.leading[k] = self.grid.place(k, rank)
            if is_known:
                chances = _cumulative(1.0 * (np.arange(size) != rank), rank, LEAST_VARIETY)
                self.cumulative[self.starts[c] : self.starts[c + 1]] = chances

    def review(self, points: Matrix, merits: Vector) -> None:
        count = len(merits) - len(merits) % BLOCK
        if count == 0 or not is_feasible(merits.min()):
            return
        blocks = np.minimum(merits[-count:], 1e300).reshape(-1, BLOCK, 1)
        scores = np.sign(blocks - blocks.transpose(0, 2, 1)).mean(axis=2).ravel()
        for c, k in enumerate(self.axes.tolist()):
            size, first = self.grid.sizes[k], self.grid.place(k, 0)
            ranks = np.rint((points[-count:, k] - first) / (self.grid.place(k, 1) - first))
            counts = np.bincount(ranks.astype(int), minlength=size) + 0.5
            means = np.bincount(ranks.astype(int), scores, size) / counts
            leader, lags = _standings(means, scores.std() / np.sqrt(counts))
            weights = np.exp(-(lags**2) / 2) + 1e-9 * (lags < 1e100)
            share = min(max(weights.sum() / (1.0 + weights.sum()), LEAST_VARIETY), MOST_VARIETY)
            self.cumulative[self.starts[c] : self.starts[c + 1]] = _cumulative(
                weights, leader, share
            )
            self.leading[k] = self.grid.place(k, leader)
