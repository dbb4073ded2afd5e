"""The moves for outcomes that have constraints or residuals."""

import functools
import math

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.fit import MAX_SAVED_RESIDUALS, FitLink
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.covariance import Curvature
from driftswarm.methods.adaptive.jacobian.gauss_newton import EXACT, GaussNewton
from driftswarm.methods.adaptive.jacobian.move import JacobianMove
from driftswarm.methods.adaptive.jacobian.sqp import SQP
from driftswarm.methods.adaptive.move import Blackboard, Move

MAX_VARIABLES = 1000  # The cost of a step grows as the cube.
SQP_SHARE, FIT_SHARE = 0.5, 0.8  # Of the points, beside those that the automaton gives.
PATIENCE = 100  # Evaluations for each variable, after a guess that led to no determined fit.


class ConstraintMove(JacobianMove):
    name = "sqp"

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


class FitMove(JacobianMove):
    name = "gauss-newton"

    curvature: Curvature
    is_guided: bool
    count: int = 0  # Of the residuals.
    gained_at: int = 0  # The serial at the last real gain, and the merit then.
    gained: float = math.inf

    def outputs(self) -> Vector | None:
        link: FitLink = vars(self)["fit"]
        residuals = link.residuals_at(self.passed)
        if residuals is None or self.merit == math.inf:
            return None
        if self.descent.table.shape[1] != len(residuals):
            self.end_search()
            self.descent.allocate(len(residuals), len(residuals) <= MAX_SAVED_RESIDUALS)
            self.count = len(residuals)
        return residuals

    def take_outcome(self) -> float:
        self.recover()
        return super().take_outcome()

    def next_point(self) -> float:
        if self.recover():
            self.look_ahead()
        return super().next_point()

    def recover(self) -> bool:
        """A checkpoint has left the residuals out, so the search begins again at the best point."""
        if self.descent.table.shape[1] == self.count:
            return False
        self.descent.allocate(self.count, is_saved=False)
        self.end_search()
        self.polished, self.searches, self.is_open = math.inf, max(self.searches - 1, 0), False
        return True

    def score(self, outputs: Vector) -> float:
        if len(self.starts.span) == 0:
            return self.merit
        with np.errstate(all="ignore"):
            return self.starts.promise(self.curvature, outputs)

    def draw_starts(self, rng: np.random.Generator) -> None:
        self.starts.for_fit(self.descent.axes, self.curvature, rng)

    def polish(self) -> None:
        self.curvature.squares = math.inf
        super().polish()

    def conclude(self) -> None:
        """A guess is trusted if it leads to a minimum that determines every variable."""
        curvature, descent, issued = self.curvature, self.descent, self.board.tickets.issued
        best = min(self.board.best_value, self.merit)
        if best < (1.0 - 1e-6) * self.gained:
            self.gained, self.gained_at = best, issued
        point = self.passed if self.merit < self.board.best_value else self.board.best
        if not curvature.serves(descent.axes, point):
            return
        is_exact = best <= (EXACT * curvature.size) ** 2
        is_found = self.searches == 1 and descent.has_converged and not curvature.inverse()[1].any()
        is_found &= not (self.starts.is_blind or descent.axes.codec.steps.any())
        is_spent = issued - self.gained_at > PATIENCE * (self.board.box.dim + 2)
        self.is_conclusive = is_exact or (self.is_guided and (is_found or is_spent))


def jacobian_move(task: Task, board: Blackboard, batch_size: int) -> Move:
    """The first outcome that has constraints makes it active, if it has a `name`."""
    if (
        task.steps.all()
        or task.box.dim > MAX_VARIABLES
        or (task.codec.low == task.codec.high).all()
    ):
        return Move.on(board)
    if task.fit is None:
        return ConstraintMove.of(task, board, SQP.empty(), share=SQP_SHARE)
    curvature = Curvature.empty()
    descent = GaussNewton.empty(curvature=curvature)
    fields = {"is_active": True, "is_guided": task.x0 is not None, "share": FIT_SHARE}
    move = FitMove.of(task, board, descent, curvature=curvature, **fields)
    vars(move)["fit"] = task.fit
    task.fit.covariance = functools.partial(curvature.covariance, descent.axes)
    return move
