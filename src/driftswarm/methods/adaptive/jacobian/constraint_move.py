"""The move for outcomes that have measured constraints."""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Row, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.corrections import Corrections
from driftswarm.methods.adaptive.jacobian.move import JacobianMove
from driftswarm.methods.adaptive.jacobian.sqp import SQP
from driftswarm.methods.adaptive.move import NOT_OWN, Blackboard

SHARE, IDLE_SHARE = 0.5, 0.1  # Of the points, beside those that the automaton gives.
MANY_BREACHES = 0.1  # If this share of outcomes is infeasible, constraints may bind elsewhere.


class ConstraintMove(JacobianMove):
    name = "sqp"

    descent: SQP
    breaches: int = 0

    @classmethod
    def for_task(cls, task: Task, board: Blackboard) -> Self:
        return cls.of(task, board, SQP.empty(corrections=Corrections.empty()), share=SHARE)

    @kernel
    def observe(self, index: int, serial: int, point: Row, merit: float) -> float:
        """Another move's outcome is of use only as the first start."""
        if self.board.measurement.violation > 0.0:
            self.breaches, self.claim = self.breaches + 1, self.claim or IDLE_SHARE
        if index == NOT_OWN and self.searches > 0:
            return merit
        return self.pass_to_python(index, serial, point, merit)

    def outputs(self) -> Vector | None:
        measurement, descent = self.board.measurement, self.descent
        if descent.table.shape[1] != 1 + len(measurement.constraints):
            descent.allocate(1 + len(measurement.constraints))
            self.end_search()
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
            if not (self.replaces_bfgs or may_bind):
                self.claim = IDLE_SHARE if self.breaches else 0.0
