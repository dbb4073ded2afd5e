"""How far a summit moves, and how much its value changes, in one kind of event."""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.averages import Latest, RobustMean


class Severity(Struct):
    shifts: RobustMean
    latest_shifts: Latest
    volatility: RobustMean
    short_shift: float = 0.0

    @classmethod
    def unknown(cls) -> "Severity":
        return cls(
            shifts=RobustMean(memory=tuning.SHIFT_MEMORY),
            latest_shifts=Latest(samples=np.zeros(tuning.SHIFTS_KEPT)),
            volatility=RobustMean(memory=tuning.VOLATILITY_MEMORY),
        )

    @inline
    def add(self, shift: float, volatility: float) -> None:
        self.shifts.add(shift)
        self.latest_shifts.keep(shift)
        self.volatility.add(volatility)

    @kernel
    def review(self) -> None:
        """A climber that wanders along a ridge adds to its summit's move, so trust the shorter."""
        quartile = self.latest_shifts.distance_from(0.0, 0.25)
        self.short_shift = min(self.shifts.mean, tuning.SHIFT_OVER_QUARTILE * quartile)
