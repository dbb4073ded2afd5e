"""Unordered choices under noise, in a space that is too large to race."""

from typing import Self

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Flags, Ints, Matrix, Struct, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive.noise.grid import Grid
from driftswarm.methods.adaptive.noise.selection import cumulative_chances, roulette, standings

LEAST_VARIETY, MOST_VARIETY = 0.05, 0.6  # The chance that a choice is not its leading option.
BLOCK = 16  # Trials that are ranked together, so that the search's progress favours no option.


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
            self.drawn[k] = self.grid.place(k, roulette(chances, self.rng))

    def lead_with(self, point: Vector, is_known: bool) -> None:
        for c, k in enumerate(self.axes.tolist()):
            rank, size = self.grid.rank(k, point[k]), self.grid.sizes[k]
            self.leading[k] = self.grid.place(k, rank)
            if is_known:
                chances = cumulative_chances(1.0 * (np.arange(size) != rank), rank, LEAST_VARIETY)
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
            leader, lags = standings(means, scores.std() / np.sqrt(counts))
            weights = np.exp(-(lags**2) / 2) + 1e-9 * (lags < 1e100)
            share = min(max(weights.sum() / (1.0 + weights.sum()), LEAST_VARIETY), MOST_VARIETY)
            chances = cumulative_chances(weights, leader, share)
            self.cumulative[self.starts[c] : self.starts[c + 1]] = chances
            self.leading[k] = self.grid.place(k, leader)
