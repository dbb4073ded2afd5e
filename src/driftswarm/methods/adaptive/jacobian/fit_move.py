"""The move for outcomes that have residuals."""

import functools
import math
from typing import Self

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.fit import MAX_SAVED_RESIDUALS, FitLink
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.covariance import Curvature
from driftswarm.methods.adaptive.jacobian.gauss_newton import GaussNewton
from driftswarm.methods.adaptive.jacobian.linear_model import LinearModel
from driftswarm.methods.adaptive.jacobian.move import JacobianMove
from driftswarm.methods.adaptive.move import Blackboard

SHARE = 0.8  # Of the points, beside those that the automaton gives.
PATIENCE = 100  # Evaluations for each variable, after a guess that led to no determined fit.
EXACT = 1e4  # Times the search's resolution: residuals of 1e-8 of the model need no bettering.
NEGLIGIBLE = 1e-6  # A gain of this share does not renew the patience.


class FitMove(JacobianMove):
    name = "gauss-newton"

    descent: GaussNewton
    curvature: Curvature
    is_guided: bool
    count: int = 0  # Of the residuals.
    gained: float = math.inf  # The best merit at the last real gain,
    gained_at: int = 0  # and the points proposed by then.

    @classmethod
    def for_task(cls, task: Task, board: Blackboard, link: FitLink) -> Self:
        curvature = Curvature.empty()
        descent = GaussNewton.empty(model=LinearModel.empty(), curvature=curvature)
        fields = {"is_active": True, "is_guided": task.x0 is not None, "share": SHARE}
        move = cls.of(task, board, descent, curvature=curvature, **fields)
        vars(move)["fit"] = link
        link.covariance = functools.partial(curvature.covariance, descent.axes)
        return move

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
        self.polished, self.searches = math.inf, max(self.searches - 1, 0)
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

    def conclude(self, leads: bool) -> None:
        """A guess is trusted if it leads to a minimum that determines every variable."""
        curvature, descent, issued = self.curvature, self.descent, self.board.tickets.issued
        best = min(self.board.best_value, self.merit)
        if best < (1.0 - NEGLIGIBLE) * self.gained:
            self.gained, self.gained_at = best, issued
        point = self.passed if self.merit < self.board.best_value else self.board.best
        if not curvature.serves(descent.axes, point):
            return
        is_exact = best <= EXACT * descent.resolution
        is_found = self.searches == 1 and descent.has_converged and not curvature.inverse()[1].any()
        is_found &= not (self.starts.is_blind or descent.axes.codec.steps.any())
        is_spent = issued - self.gained_at > PATIENCE * (self.board.box.dim + 2)
        self.is_conclusive = is_exact or (self.is_guided and (is_found or is_spent))
