"""A small discrete space under noise: trials go to the points that may yet be the best."""

import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.engine.method import Measurement
from driftswarm.engine.random import Random
from driftswarm.engine.repeats import ATTEMPTS
from driftswarm.methods.adaptive.noise.grid import Grid
from driftswarm.methods.adaptive.noise.readings import averaged
from driftswarm.methods.adaptive.noise.selection import cumulative_chances, roulette, standings

MAX_RACED = 1024  # Points of a space.
RIVALS_SHARE = 0.6  # Of a race's trials. The leader gets the others.
UNTRIED = 20.0  # The weight of a point without a reading, where a close rival has 1.
POOLED_READINGS = 4  # The weight of all points' variance in each one's own.
DECIDED = 5.0  # Standard errors by which the leader is ahead of every other.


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
        self.locate(roulette(self.cumulative, self.rng), point)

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
        leader, lags = standings(means, unit * np.sqrt(variances / np.maximum(counts, 1.0)))
        is_doubtful = is_untried | (~is_running & (counts > 0) & (counts < ATTEMPTS))
        weights = np.exp((lags.min() ** 2 - lags**2) / 2) * (is_running & (lags < 1e100))
        weights += UNTRIED * is_doubtful
        share = 1.0 if is_untried.any() else RIVALS_SHARE
        self.cumulative[:], self.leader = cumulative_chances(weights, leader, share), leader
        self.is_decided = bool(lags.min() > DECIDED and not is_doubtful.any())
