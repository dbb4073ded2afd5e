"""The move for outcomes that have measured constraints."""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.corrections import Corrections
from driftswarm.methods.adaptive.jacobian.move import JacobianMove
from driftswarm.methods.adaptive.jacobian.sqp import SQP
from driftswarm.methods.adaptive.move import Blackboard

SHARE, IDLE_SHARE = 0.5, 0.1  # Of the points, beside those that the automaton gives.
MANY_BREACHES = 0.1  # If this share of outcomes is infeasible, constraints may bind elsewhere.


class ConstraintMove(JacobianMove):
    name = "sqp"

    descent: SQP
    breaches: int = 0

    @classmethod
    def for_task(cls, task: Task, board: Blackboard) -> Self:
        return cls.of(task, board, SQP.empty(corrections=Corrections.empty()), share=SHARE)

    def outputs(self) -> Vector | None:
        measurement, descent = self.board.measurement, self.descent
        if descent.table.shape[1] != 1 + len(measurement.constraints):
            descent.allocate(1 + len(measurement.constraints))
            self.end_search()
        self.breaches += measurement.violation > 0.0
        if not measurement.is_fresh or self.merit == math.inf or measurement.violation == math.inf:
            return None
        outputs = np.empty(descent.table.shape[1])
        outputs[0], outputs[1:] = measurement.value, measurement.constraints
        outputs[np.isinf(outputs)] = math.nan
        return outputs

    def draw_starts(self, rng: np.random.Generator) -> None:
        best = self.board.best if self.board.best_value < math.inf else None
        self.starts.under_constraints(self.descent.axes, best, rng)

    def conclude(self, leads: bool) -> None:
        """Where no constraint binds, or their slopes say nothing, the usual moves do better."""
        if leads and is_feasible(min(self.board.best_value, self.merit)):
            has_slopes = not self.descent.is_flat
            self.replaces_bfgs = has_slopes and bool(self.descent.multipliers.any())
            may_bind = has_slopes and self.breaches > MANY_BREACHES * self.board.tickets.issued
            self.claim = self.claim if self.replaces_bfgs or may_bind else IDLE_SHARE
