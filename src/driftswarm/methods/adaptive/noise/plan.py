"""What the planner has decided, and what it remembers."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct
from driftswarm.methods.adaptive.noise.readings import INFEASIBLE, PUBLISHED, Readings


class Plan(Struct):
    challenger: Row  # The exact search's best point since the last challenge,
    challenge: float = math.inf  # and its merit.
    is_challenged: bool = False  # It is that point which is being read.
    is_slight: bool = False
    is_exact_alone: bool = False  # It has not stalled yet.
    is_exact_done: bool = False  # It has converged, as a fit from a guess soon does.
    exact_share: float = 0.0
    race_share: float = 0.0
    due: float = 0.0  # The evaluations at the next review, if a generation ends then,
    overdue: float = 0.0  # and if none does.
    fit_due: float = 0.0
    estimate_due: float = 0.0
    closing_readings: int = 0
    is_closing: bool = False  # The rest of the budget goes to the last estimate.
    is_concluding: bool = False  # A run without a budget may stop after these readings.
    spread: float = 0.0  # The greatest of the values so far.
    milestone: float = math.inf  # The estimate at the last clear gain, less its doubt,
    milestone_at: int = 0  # and the evaluations made by then.

    @inline
    def watch(self, point: Row, merit: float) -> None:
        if merit < self.challenge:
            copy(self.challenger, point)
            self.challenge = merit

    @inline
    def awaits_verdict(self, readings: Readings) -> bool:
        """Whether the readings that have just ended call for a review at once."""
        is_news = self.is_challenged and readings.status == PUBLISHED
        meets_target = readings.estimate.value <= readings.budget.target
        return is_news or meets_target or self.is_concluding or readings.status == INFEASIBLE
