"""What a run has found: its counts, best point and history."""

import math
from typing import Final

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Ints, Struct, Vector

HISTORY_ROWS = 1024
INFEASIBLE = 1e200  # A point that breaks constraints has the value INFEASIBLE * (1 + violation).


class Record(Struct):
    """Values here are minimised; `sign` turns them back to the user's direction."""

    sign: Final[float]
    best_variables: Vector
    history_evaluations: Ints
    history_values: Vector
    best_value: float = math.inf
    best_evaluation: int = 0
    outdated: bool = False  # The best is from before a change, so any value replaces it.
    failures: int = 0
    unpaid: int = 0  # Evaluations that never reached the objective: repeated or infeasible points.
    feasible_below: float = math.inf
    history_length: int = 0

    @classmethod
    def empty(cls, dim: int, maximize: bool) -> "Record":
        return cls(
            sign=-1.0 if maximize else 1.0,
            best_variables=np.full(dim, np.nan),
            history_evaluations=np.zeros(HISTORY_ROWS, np.int64),
            history_values=np.zeros(HISTORY_ROWS),
        )

    @kernel
    def improve(self, value: float, evaluation: int) -> None:
        self.best_value, self.best_evaluation, self.outdated = value, evaluation, False
        if value >= self.feasible_below:
            return
        if self.history_length == HISTORY_ROWS:
            self.thin_history()
        self.history_evaluations[self.history_length] = evaluation - self.unpaid
        self.history_values[self.history_length] = value
        self.history_length += 1

    @kernel
    def thin_history(self) -> None:
        """Drop rows that are close together, leaving at most half, spread over the whole run."""
        gap = 2 * self.history_evaluations[HISTORY_ROWS - 1] // HISTORY_ROWS + 1
        kept = 1
        for row in range(1, HISTORY_ROWS):
            if self.history_evaluations[row] >= self.history_evaluations[kept - 1] + gap:
                self.history_evaluations[kept] = self.history_evaluations[row]
                self.history_values[kept] = self.history_values[row]
                kept += 1
        self.history_length = kept

    def history(self) -> dict[str, Ints | Vector]:
        return {
            "nfev": self.history_evaluations[: self.history_length].copy(),
            "fun": self.sign * self.history_values[: self.history_length],
        }
