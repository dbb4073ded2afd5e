"""The compiled half of a problem: its value, its clock and its scores."""

import math

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.struct import Row, Vector
from driftswarm.engine.objective import Objective

NEVER = 2**62


class Landscape(Objective):
    """Scores every evaluation. Heights are values with the sign that makes higher better."""

    sign: float
    trace: Vector  # The current error after each evaluation, for as many as it holds.
    summit: float = 0.0  # The height of the optimum.
    highest: float = -math.inf  # The best height in this environment.
    evaluations: int = 0
    error_sum: float = 0.0
    trial_error_sum: float = 0.0
    final_error_sum: float = 0.0  # Over the environments that have ended.
    environment: int = 0
    environment_end: int = NEVER
    done: bool = False

    def value(self, x: Row) -> float:
        """The value at x, uncounted. It may edit x."""
        raise NotImplementedError

    @inline
    def end_environment(self) -> None:
        """Called after evaluation number `environment_end`."""

    @inline
    def next_environment(self, length: int, budget: int) -> bool:
        """Close this environment's score and start the next. False if it was the last."""
        if self.evaluations == budget:
            self.done = True
            return False
        self.final_error_sum += self.summit - self.highest
        self.highest = -math.inf
        self.environment += 1
        self.environment_end = min(self.environment_end + length, budget)
        self.changed = True
        return True

    @inline
    def hide_change(self) -> None:
        """Under drift no moment of change can be told of, and no value outlasts its evaluation."""
        self.changed = False
        self.highest = -math.inf

    @kernel
    def peek(self) -> float:
        return self.value(self.variables)

    @kernel
    def evaluate(self) -> float:
        value = self.value(self.variables)
        if rarely(self.done):  # An outside optimiser may overshoot with its last batch.
            return value
        height = self.sign * value
        self.highest = height if height > self.highest else self.highest
        error = self.summit - self.highest
        self.error_sum += error
        self.trial_error_sum += self.summit - height
        if rarely(self.evaluations < len(self.trace)):
            self.trace[self.evaluations] = error
        self.evaluations += 1
        if rarely(self.evaluations == self.environment_end):
            self.end_environment()
        return value
