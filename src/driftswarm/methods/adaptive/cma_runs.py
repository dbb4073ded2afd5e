"""CMA-ES's runs: a spent one gives way to one with twice the population.

It begins at the best point, but wide, so that it averages over the traps around that point. If
that finds nothing better, the next begins anywhere.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Row, Struct
from driftswarm.methods.adaptive.automaton import NEGLIGIBLE
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.methods.adaptive.pipelined_cma_es import PipelinedCMAES
from driftswarm.methods.adaptive.quadratic_model import QuadraticModel
from driftswarm.parts.algebra import mix, place_of_least

MAX_POPULATION = 512
WIDTH, FIRST_WIDTH = 0.13, 0.2  # About a good point, and about the centre.
HOPELESS_SPREADS = 30.0  # A run is given up when it trails the best value by so many spreads,
OVERTAKEN = 0.01  # or when its spread has shrunk to this since it last led.
INSET = 0.1  # A run that begins anywhere keeps this far from the walls.
GROWTH, FIRST_GROWTH = 2, 3  # Of the population.


class CMARuns(Struct):
    board: Blackboard
    cma: PipelinedCMAES
    model: QuadraticModel
    start: Row
    least_population: int
    batch_size: int
    population: int = 0
    revisited: float = math.inf  # The best value when the run began.
    is_at_best: bool = False
    leads: bool = False  # It found a new best in this generation.
    leading_spread: float = 0.0  # Its spread when it last did so.

    @inline
    def begin_at(self, point: Row, width: float) -> None:
        self.population = max(self.population, self.least_population)
        self.leading_spread = 0.0
        self.cma.start_at(point, width)
        self.model.forget()

    @inline
    def can_learn(self) -> bool:
        """A generation outnumbers its points that are still out, or it would overshoot."""
        cma = self.cma
        least = max(self.population - self.batch_size // 2, 5, 2 * (cma.count - cma.answered))
        return (cma.answered >= least or not cma.has_room()) and cma.has_complete(least)

    @kernel
    def learn(self) -> None:
        cma, board, box = self.cma, self.board, self.board.box
        patience = 20 + 30 * box.dim / cma.count
        is_lost = cma.values[place_of_least(cma.values, cma.count)] == math.inf
        cma.learn()
        if is_lost and board.best_value < math.inf:  # Head for the one place known to work.
            mix(cma.centre, 0.5, board.best, 0.5)
        self.model.guide()
        cma.begin_generation()
        if self.leads and cma.spread < math.inf:
            self.leading_spread = cma.spread
        self.leads, is_settled = False, cma.generation > 10
        reach = max(HOPELESS_SPREADS, 3.0 * box.dim)  # A step gains less among more variables.
        if (
            cma.has_collapsed()
            or cma.stale > patience
            or cma.spread < OVERTAKEN * self.leading_spread
            or (is_settled and reach * cma.spread < cma.best - board.best_value)
        ):
            if is_settled:
                size = max(GROWTH * self.population, FIRST_GROWTH * self.least_population)
                self.population = size if size <= MAX_POPULATION else self.least_population
            self.begin_again(is_lost)

    @inline
    def begin_again(self, is_lost: bool) -> None:
        board, box, best = self.board, self.board.box, self.board.best_value
        is_new = best + NEGLIGIBLE * abs(best) < self.revisited
        self.is_at_best = is_new or not self.is_at_best or (is_lost and best < math.inf)
        self.revisited = best
        for j in range(box.dim):
            self.start[j] = box.low[j] + INSET + (1 - 2 * INSET) * board.rng.uniform()
        self.begin_at(board.best if self.is_at_best else self.start, WIDTH)
