"""CMA-ES whose samples stay wide enough to rise above the noise.

Left alone, it narrows until its ranks are noise, and then wanders. Here the centre is read once in
each generation, and the width has a floor at which a quarter of the samples beat that reading.
What CMA-ES would narrow beyond the floor goes into a larger population instead.
"""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import as_row, dot, padded
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive.pipelined_cma_es import PipelinedCMAES
from driftswarm.methods.adaptive.tickets import Tickets
from driftswarm.parts.algebra import TINY, mix
from driftswarm.parts.folding import fold, unfold

SUCCESS, FLOOR_RATE = 0.25, 1.2
LEAST_EXCESS, MOST_EXCESS = -0.5, 3.0
GROWTH = 1.25  # The power of the floor's ratio to CMA-ES's own width by which the population grows.
MAX_POPULATION, LEAST_GENERATIONS = 256, 6
WIDEST = 0.3
MEMORY = 0.3  # At the floor, the centre is averaged over this share of the run,
FORGETTING = 4.0  # and a generation's weight falls to that as exp(-this * excess).
MARGIN = 0.25  # The least deviation of a whole number, in cells, so that neighbours are tried.


class Strategy(Struct):
    """Its box holds only the coordinates that have an order."""

    cma: PipelinedCMAES
    average: Row  # Of the centres. This is the point that it recommends.
    centre: Row  # In the box.
    steps: Vector
    least_population: float
    population: int = 0
    excess: float = LEAST_EXCESS  # The logarithm of the floor over CMA-ES's own width.
    level: float = math.nan  # The centre's merit, until a generation has been held against it.
    needs_level: bool = True
    has_moved: bool = True  # Python has set `average`, and perhaps the scale and the shape.
    count: int = 0  # Points that it has learnt from.

    @classmethod
    def within(cls, low: Vector, steps: Vector, rng: Random, tickets: Tickets) -> Self:
        dim = len(low)
        box = Box(dim=dim, low=as_row(low), high=as_row(low + 1.0))
        return cls(
            cma=PipelinedCMAES.with_tickets(box, rng, 2 * MAX_POPULATION, tickets),
            average=padded(dim),
            centre=padded(dim),
            steps=steps,
            least_population=4 + 3 * math.log(dim),
        )

    def start_at(self, point: Vector, width: float) -> None:
        cma = self.cma
        cma.shape[:] = np.eye(len(point)) if len(cma.shape) > 1 else 1.0
        cma.scale_path[:] = cma.shape_path[:] = 0.0
        cma.scale = cma.width = width
        cma.best = cma.level = cma.spread = math.inf
        self.average[:], self.excess, self.has_moved = point, LEAST_EXCESS, True

    @inline
    def follow(self) -> None:
        """The points that are out were drawn about another centre, and are dropped."""
        cma = self.cma
        unfold(cma.box, self.average, cma.centre)
        cma.count = cma.answered = cma.late = 0
        self.has_moved, self.level = False, math.nan
        self.begin_generation()

    @kernel
    def begin_generation(self) -> None:
        cma, least = self.cma, self.least_population
        fold(cma.box, cma.centre, 0.0, cma.centre, self.centre)
        wanted = least * math.exp(GROWTH * max(self.excess, 0.0))
        most = min(max(least, self.count / LEAST_GENERATIONS), MAX_POPULATION)
        self.population, self.needs_level = 2 * int(min(wanted, most) / 2 + 0.5), True
        if dot(self.steps, self.steps) > 0.0:
            self.keep_margins()

    @inline
    def keep_margins(self) -> None:
        """The shape takes the scale over, or the two would drift apart without end."""
        cma = self.cma
        for j in range(cma.box.dim):
            square = TINY
            for i in range(len(cma.shape)):
                square += cma.shape[i, j] ** 2
            factor = max(cma.scale, MARGIN * self.steps[j] / math.sqrt(square))
            for i in range(len(cma.shape)):
                cma.shape[i, j] *= factor
        cma.scale = 1.0

    @inline
    def can_learn(self) -> bool:
        """A generation outnumbers its points that are still out, or it would overshoot."""
        cma = self.cma
        least = max(self.population, min(2 * (cma.count - cma.answered), MAX_POPULATION))
        return (cma.answered >= least or not cma.has_room()) and cma.has_complete(least)

    @kernel
    def learn(self) -> None:
        cma, count, scale = self.cma, self.cma.count, self.cma.scale
        surplus = 0.0  # Of successes. A tie is neither.
        for index in range(count):
            surplus += (cma.values[index] < self.level) * (1.0 - SUCCESS)
            surplus -= (cma.values[index] > self.level) * SUCCESS
        cma.learn()
        own = math.log(cma.scale / scale)
        floor = FLOOR_RATE * surplus / math.sqrt(count * self.least_population * cma.box.dim)
        excess = max(self.excess + floor - own, LEAST_EXCESS)
        width = min(cma.width * math.exp(max(excess, 0.0) - max(self.excess, 0.0)), WIDEST)
        cma.scale, cma.width = cma.scale * width / cma.width, width
        self.excess, self.level, self.count = min(excess, MOST_EXCESS), math.nan, self.count + count
        self.begin_generation()
        cma.begin_generation()
        weight = count / (MEMORY * self.count) + math.exp(-FORGETTING * max(self.excess, 0.0))
        mix(self.average, max(1.0 - weight, 0.0), self.centre, min(weight, 1.0))
