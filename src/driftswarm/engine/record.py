"""What a run has found: its counts, best point and history."""

import math
from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.engine.estimate import Estimate
from driftswarm.engine.merit import PLAIN_BELOW, is_feasible, merit_of

HISTORY_ROWS = 1024


class Record(Struct):
    """Values here are minimised; `sign` turns them back to the user's direction."""

    sign: Final[float]
    best_variables: Vector
    history_evaluations: Ints
    history_values: Vector
    best_merit: float = math.inf
    best_value: float = math.inf
    best_violation: float = 0.0
    best_evaluation: int = 0  # Stays 0 for a point that `constraints=` ruled out.
    outdated: bool = False  # The best is from before a change, so any value replaces it.
    is_noisy: bool = False  # The best is then the method's estimate, and no single reading.
    best_error: float = 0.0
    best_noise: float = 0.0
    nfev: int = 0
    failures: int = 0
    history_length: int = 0

    @classmethod
    def empty(cls, dim: int, maximize: bool) -> "Record":
        return cls(
            sign=-1.0 if maximize else 1.0,
            best_variables=np.full(dim, np.nan),
            history_evaluations=np.zeros(HISTORY_ROWS, np.int64),
            history_values=np.zeros(HISTORY_ROWS),
        )

    @property
    def has_point(self) -> bool:
        return self.best_merit < math.inf

    @property
    def has_answer(self) -> bool:
        """Whether the best point is feasible and has a value."""
        return is_feasible(self.best_merit)

    @inline
    def is_routine(self, value: float) -> bool:
        """Whether a feasible value needs no `note`, and is its own merit."""
        return self.best_merit <= value < PLAIN_BELOW and not self.outdated

    @kernel
    def note(self, variables: Vector, value: float, violation: float, evaluation: int) -> float:
        """Take the outcome of that evaluation, or of none if it is 0. Return its merit."""
        merit = merit_of(value, violation)
        self.failures += evaluation > 0 and not math.isfinite(value + violation)
        is_better = merit < self.best_merit or (self.outdated and is_feasible(merit))
        if is_better and not self.is_noisy:
            copy(self.best_variables, variables)
            self.best_merit, self.best_value, self.best_violation = merit, value, violation
            self.best_evaluation, self.outdated = evaluation, False
            if is_feasible(merit):
                self.extend_history(value, evaluation)
        return merit

    @inline
    def adopt(self, variables: Vector, estimate: Estimate) -> None:
        """The history is then of estimates, since the lucky readings before would mislead."""
        self.history_length *= self.is_noisy
        copy(self.best_variables, variables)
        self.best_merit, self.best_value, self.best_violation = estimate.merit, estimate.value, 0.0
        self.best_error, self.best_noise, self.is_noisy = estimate.error, estimate.noise, True
        self.best_evaluation, self.outdated = self.nfev, False
        self.extend_history(estimate.value, self.nfev)

    @inline
    def extend_history(self, value: float, evaluation: int) -> None:
        evaluations, values = self.history_evaluations, self.history_values
        if self.history_length == HISTORY_ROWS:
            # Drop rows that are close together, leaving at most half, spread over the whole run.
            gap = 2 * evaluations[HISTORY_ROWS - 1] // HISTORY_ROWS + 1
            kept = 1
            for row in range(1, HISTORY_ROWS):
                if evaluations[row] >= evaluations[kept - 1] + gap:
                    evaluations[kept], values[kept] = evaluations[row], values[row]
                    kept += 1
            self.history_length = kept
        evaluations[self.history_length], values[self.history_length] = evaluation, value
        self.history_length += 1

    def history(self) -> dict[str, Ints | Vector]:
        return {
            "nfev": self.history_evaluations[: self.history_length].copy(),
            "fun": self.sign * self.history_values[: self.history_length],
        }
