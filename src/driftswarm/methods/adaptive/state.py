"""One batch of `adaptive`: hand the values to the moves, restart spent ones, and choose again."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Row
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import START, BatchState
from driftswarm.methods.adaptive.bfgs import BFGS, MAX_PROBE
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.scouts import Scouts
from driftswarm.methods.adaptive.shade import SHADE
from driftswarm.methods.adaptive.steering import (
    CLOUD,
    COORDINATE,
    DESCENT,
    DIFFERENCE,
    MOVES,
    Steering,
)
from driftswarm.parts.algebra import rounding
from driftswarm.parts.cma_es import CMAES

SCOUTING, SEARCHING = START + 1, START + 2

FIRST_SCOUTS, SCOUTS = 24, 8  # Before any search, and before a descent that starts anywhere.
MAX_POPULATION = 512
CLOUD_WIDTH = 0.13
INSET = 0.1  # New clouds keep this far from the walls.
POLISHING_PROBE, GUIDED_PROBE = 1e-4, 0.01  # At the best point; at x0, or beside the best.
NEIGHBOURS = 0.7  # With whole variables, the share of descents that start beside the best point.
# A search is given up when it trails the best value by this many times its spread or its pace.
HOPELESS_SPREADS, HOPELESS_PACES = 30.0, 5.0
OVERTAKEN = 0.01  # A cloud ends when its spread has shrunk to this since it last led.
# A gain earns nothing below this share of the best value, or of the cloud's lag behind it. On a
# plateau, such gains are a simulation's noise.
NEGLIGIBLE = 1e-6
PATIENCE, LONGEST = 1000, 100_000  # Evaluations for each variable.


class AdaptiveState(BatchState):
    steering: Steering
    cloud: CMAES
    descent: BFGS
    differences: SHADE
    coordinates: Coordinates
    scouts: Scouts
    moves: Ints  # Each particle's,
    tickets: Ints  # and the number by which that move knows its point.
    best: Row
    spot: Row  # Where a search is about to begin.
    least_cloud: int
    is_guided: bool  # The user gave `x0`, which is the first `spot`.
    earliest_stop: int  # A stated budget is used in full.
    best_value: float = math.inf
    polished: float = math.inf  # The best value when a descent last ended.
    cloud_size: int = 0
    cloud_leads: bool = False  # It found a new best in this generation.
    leading_spread: float = 0.0  # Its spread when it last did so.
    milestone: float = math.inf  # The best value at the last real progress,
    milestone_at: int = 0  # and the evaluations made by then.

    @kernel
    def advance(self) -> None:
        if self.phase == SCOUTING:
            self.survey()
        elif self.phase == SEARCHING:
            self.collect()
        self.check_progress()
        if self.phase != SEARCHING and (self.scouts.wanted > 0 or self.best_value == math.inf):
            self.phase = SCOUTING
            self.scouts.wanted -= len(self.moves)
            for i in range(len(self.moves)):
                self.box.scatter(self.batch.points[i], self.rng)
        else:
            if self.phase == SCOUTING:
                self.launch()
            self.tend()
            self.propose()
        self.batch.ask(0, len(self.moves))

    @inline
    def survey(self) -> None:
        """Keep the best of the scattered points, and leave the runner-up with the scouts."""
        for i in range(len(self.moves)):
            point, value = self.batch.points[i], self.batch.values[i]
            if value < self.best_value:
                self.scouts.accept(self.best, self.best_value)
                self.best_value = value
                copy(self.best, point)
            else:
                self.scouts.accept(point, value)

    @inline
    def collect(self) -> None:
        """Give each value to the move that asked for it, and credit the one that did best."""
        points, values, leader = self.batch.points, self.batch.values, 0
        for i in range(len(self.moves)):
            leader = i if values[i] < values[leader] else leader
            move, ticket, value = self.moves[i], self.tickets[i], values[i]
            if move == CLOUD:
                self.cloud.values[ticket] = value
            elif move == DESCENT and self.scouts.are_out:
                self.scouts.accept(points[i], value)
            elif move == DESCENT:
                self.descent.values[ticket] = value
            elif move == DIFFERENCE:
                self.differences.accept(ticket, points[i], value)
            elif value < self.best_value:
                self.coordinates.keep(ticket, points[i])
        if values[leader] < self.best_value:
            self.steering.gains[self.moves[leader]] += self.best_value - values[leader]
            self.cloud_leads |= self.moves[leader] == CLOUD
            self.best_value = values[leader]
            copy(self.best, points[leader])

    @inline
    def check_progress(self) -> None:
        """Stop after a long wait for a gain that is more than rounding."""
        if self.best_value + 1000 * rounding(self.best_value) < self.milestone:
            self.milestone, self.milestone_at = self.best_value, self.evaluations
        patience = PATIENCE * (self.box.dim + 2)
        due = min(self.milestone_at + max(patience, self.milestone_at // 2), LONGEST * self.box.dim)
        if self.evaluations >= max(due, self.earliest_stop):
            self.converged = True
            self.earliest_stop = self.evaluations + patience  # If the caller chooses to go on.

    @inline
    def launch(self) -> None:
        """From one point, the cloud and the descent would often find the same minimum."""
        self.phase, self.cloud_size = SEARCHING, self.least_cloud
        stays = self.is_guided or not is_feasible(self.scouts.value)
        self.cloud.restart(self.best if stays else self.scouts.spot, CLOUD_WIDTH)
        if self.is_guided:  # A guess may lie in the right valley, yet be worse than a plateau.
            self.descent.restart(self.spot, GUIDED_PROBE)
        else:
            self.descent.restart(self.best, MAX_PROBE)
        self.differences.restart(12 + 3 * self.box.dim // 2)

    @inline
    def tend(self) -> None:
        """Each move that has all the values that it asked for learns from them."""
        if self.cloud.count >= max(self.cloud_size - len(self.moves) // 2, 5):
            self.tend_cloud()
        if self.scouts.are_out:
            if self.scouts.wanted == 0:
                self.scouts.are_out = False
                self.descent.restart(self.scouts.spot, MAX_PROBE * 0.1 ** self.rng.uniform())
        elif self.descent.count == self.descent.needed > 0:
            self.tend_descent()
        if self.differences.count == self.differences.size:
            self.tend_differences()
        if self.steering.used >= self.steering.round_length:
            lag = self.cloud.level - self.best_value if is_feasible(self.cloud.level) else 0.0
            self.steering.end_round(NEGLIGIBLE * max(lag, abs(self.best_value)))
            if len(self.descent.axes) == 0:  # Else a settled run would only repeat itself.
                self.scouts.send(2)

    @kernel
    def tend_cloud(self) -> None:
        """A spent cloud gives way to one twice as large, elsewhere."""
        cloud = self.cloud
        patience = 20 + 30 * self.box.dim / cloud.count
        cloud.learn()
        if self.cloud_leads and cloud.spread < math.inf:
            self.leading_spread = cloud.spread
        self.cloud_leads = False
        is_settled = cloud.generation > 10
        if (
            cloud.has_collapsed()
            or cloud.stale > patience
            or cloud.spread < OVERTAKEN * self.leading_spread
            or (is_settled and HOPELESS_SPREADS * cloud.spread < cloud.best - self.best_value)
        ):
            if is_settled:
                size = max(2 * self.cloud_size, 3 * self.least_cloud)
                self.cloud_size = size if size <= MAX_POPULATION else self.least_cloud
            self.leading_spread = 0.0
            for j in range(self.box.dim):
                self.spot[j] = self.box.low[j] + INSET + (1 - 2 * INSET) * self.rng.uniform()
            # If all that it tried failed, the one place known to work is the better bet.
            cloud.restart(self.spot if cloud.best < math.inf else self.best, CLOUD_WIDTH)

    @kernel
    def tend_descent(self) -> None:
        """The next descent polishes a new best point, tries other whole numbers, or roams."""
        descent = self.descent
        descent.learn()
        if descent.has_ended() or HOPELESS_PACES * descent.pace < descent.value - self.best_value:
            self.steering.penalize(DESCENT)
            if self.best_value + NEGLIGIBLE * abs(self.best_value) < self.polished:
                descent.restart(self.best, POLISHING_PROBE)
            elif len(descent.axes) < self.box.dim and self.rng.uniform() < NEIGHBOURS:
                self.coordinates.step_whole(self.best, self.spot)
                descent.restart(self.spot, GUIDED_PROBE)
            else:
                self.scouts.send(SCOUTS)
            self.polished = self.best_value

    @kernel
    def tend_differences(self) -> None:
        """A population that has drawn together gives way to a larger one."""
        population = self.differences
        population.learn()
        least = population.values[population.order[0]]
        spread = population.values[population.order[population.size // 2]] - least
        lag = least - self.best_value if is_feasible(least) else 0.0
        if least == math.inf or spread <= max(rounding(least), lag / HOPELESS_SPREADS):
            population.restart(3 * population.size // 2)

    @inline
    def propose(self) -> None:
        steering, descent, differences = self.steering, self.descent, self.differences
        scouts = self.scouts
        for i in range(len(self.moves)):
            point = self.batch.points[i]
            wanted = scouts.wanted if scouts.are_out else descent.needed - descent.count
            steering.is_open[DESCENT] = wanted > 0
            steering.is_open[DIFFERENCE] = differences.count < differences.size
            move = COORDINATE if self.coordinates.kept > 1 else steering.choose()
            if move == CLOUD:
                ticket = self.cloud.propose(point)
            elif move == DESCENT and scouts.are_out:
                ticket = scouts.wanted = scouts.wanted - 1
                self.box.scatter(point, self.rng)
            elif move == DESCENT:
                ticket = descent.propose(point)
            elif move == DIFFERENCE:
                ticket = differences.propose(point)
            else:
                ticket = self.coordinates.propose(self.best, point)
            self.moves[i], self.tickets[i] = move, ticket
        self.coordinates.kept = 0

    def action_probabilities(self) -> dict[str, float]:
        return dict(zip(MOVES, self.steering.probabilities.tolist(), strict=True))
