"""BFGS on the best point's real variables, when the model has stopped gaining.

The model finds the right valley, but is slow to reach its floor.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.automaton import NEGLIGIBLE
from driftswarm.methods.adaptive.local_runs import GUIDED_PROBE, HOPELESS_PACES
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.methods.adaptive.pipelined_bfgs import NO_SLOT, PipelinedBFGS

# A run begins after so many of the model's outcomes without a new best, or else at this count of
# points. Both double with each run.
PATIENCE, LATEST = 20, 100
SHARE = 0.8  # Of the mixed move's points, while it runs.


class Polish(Struct):
    board: Blackboard
    bfgs: PipelinedBFGS
    patience: int = PATIENCE
    latest: int = LATEST
    stalled: int = 0
    is_running: bool = False
    start_value: float = math.inf  # Of this run,
    polished: float = math.inf  # and the best value when the last one ended.
    sent: int = 0  # Points, in all runs.

    @classmethod
    def of(cls, task: Task, board: Blackboard) -> "Polish":
        reals = np.flatnonzero(task.steps == 0)
        return cls(board=board, bfgs=PipelinedBFGS.within(task.box, reals, board.tickets))

    @inline
    def takes_turn(self) -> bool:
        has_point = self.is_running and self.bfgs.next_slot() != NO_SLOT
        return has_point and self.board.rng.uniform() < SHARE

    @kernel
    def begin_if_due(self, age: int) -> None:
        """Measured constraints have a local search of their own."""
        board, bfgs, best = self.board, self.bfgs, self.board.best_value
        is_new = is_feasible(best) and best + NEGLIGIBLE * abs(best) < self.polished
        is_possible = len(bfgs.curvatures) > 0 and len(board.measurement.constraints) == 0
        is_due = self.stalled >= self.patience or age >= self.latest
        if is_due and is_new and is_possible and not self.is_running:
            for j in range(board.box.dim):
                bfgs.directions.lengths[j] = GUIDED_PROBE
            bfgs.restart(board.best, best)
            self.is_running, self.start_value = True, best
            self.patience, self.latest = 2 * self.patience, max(self.latest, 2 * age)

    @kernel
    def learn(self) -> bool:
        """True if the run has ended."""
        bfgs, best = self.bfgs, self.board.best_value
        if not (self.is_running and bfgs.can_learn()):
            return False
        bfgs.learn()
        gain, lag = self.start_value - bfgs.value, bfgs.value - best
        if bfgs.has_ended() or bfgs.pace < max(NEGLIGIBLE * gain, lag / HOPELESS_PACES):
            self.is_running, self.polished, self.stalled = False, bfgs.value, 0
        return not self.is_running
