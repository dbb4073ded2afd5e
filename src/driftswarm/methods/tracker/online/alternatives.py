"""Settings other than the present one, and when each is worth a trial."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Flags, Ints, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.parts.algebra import TINY

NONE = -1


class Alternatives(Struct):
    """Each has a gap: how much worse it read than the centre did at the time.

    A gap is taken for a random walk, whose pace is learned. It is measured again once it may have
    closed, so a close or restless rival is tried often, and a poor and steady one hardly ever.
    """

    is_open: Flags
    gaps: Vector
    errors: Vector  # Of the gaps.
    paces: Vector  # The variance that a tick adds.
    best_levels: Vector  # The centre's, since the gap was measured.
    worst_levels: Vector
    measured: Ints  # Ticks.
    asked: Ints
    returns: Vector  # For a former centre, about the chance in a tick that it is best again.
    costs: Vector  # Trials that a visit takes.

    @classmethod
    def of(cls, count: int) -> "Alternatives":
        return cls(
            is_open=np.zeros(count, np.bool_),
            measured=np.zeros(count, np.int64),
            asked=np.zeros(count, np.int64),
            errors=np.full(count, math.inf),
            returns=np.zeros(count),
            costs=np.ones(count),
            **{name: np.zeros(count) for name in ("gaps", "paces", "best_levels", "worst_levels")},
        )

    @kernel
    def ahead(self, tick: int) -> int:
        """The one that seems furthest ahead of the centre, unless a visit to it is out."""
        chosen, least = NONE, 0.0
        for k in range(len(self.gaps)):
            is_out = self.measured[k] < self.asked[k] > tick - c.LATEST
            lead = self.gaps[k] + self.errors[k]
            if self.is_open[k] and not is_out and self.costs[k] < math.inf and lead < least:
                chosen, least = k, lead
        return chosen

    @kernel
    def most_due(self, tick: int, level: float, least_gap: float, unrest: float, bar: float) -> int:
        """The gap in most doubt for its size, if past the bar. All share the pace `unrest`."""
        chosen, greatest = NONE, bar * c.DOUBT**2
        for k in range(len(self.gaps)):
            best = self.best_levels[k] = min(self.best_levels[k], level)
            worst = self.worst_levels[k] = max(self.worst_levels[k], level)
            age = tick - self.asked[k]
            wait = c.LATEST if self.measured[k] < self.asked[k] else c.LEAST_WAIT * self.costs[k]
            if not self.is_open[k] or age < wait:
                continue
            # If the centre has got worse, the others may not have.
            gap = max(self.gaps[k] - c.OWN_DECLINE * (level - best), 0.0) + least_gap
            swing = c.SWING * (worst - best)
            doubt = (self.paces[k] + unrest) * age + self.errors[k] ** 2 + swing**2
            doubt += self.returns[k] * age * (c.RETURN_SHARE * gap * gap + c.RETURN_UNREST)
            due = doubt / (gap * gap * self.costs[k] + TINY)
            if due > greatest:
                chosen, greatest = k, due
        return chosen

    @kernel
    def open(self, k: int, gap: float, error: float, wait: float, tick: int, level: float) -> None:
        """Start from this gap, to be measured again in about `wait` ticks."""
        self.is_open[k], self.gaps[k], self.errors[k], self.best_levels[k] = True, gap, error, level
        self.paces[k] = (c.DOUBT * (abs(gap) + error)) ** 2 / max(wait, c.LEAST_WAIT)
        self.measured[k] = self.asked[k] = tick
        self.worst_levels[k] = level

    @kernel
    def rebase(self, k: int, gap: float) -> None:
        """The centre has moved to an alternative with this gap."""
        self.gaps[k] -= gap
        self.best_levels[k] += gap
        self.worst_levels[k] += gap

    @kernel
    def measure(self, k: int, gap: float, error: float, tick: int, level: float) -> bool:
        """Return whether it is clearly ahead. One reading, which may be false, never says so."""
        was_ahead, change = self.gaps[k] < 0.0, gap - self.gaps[k]
        age = max(tick - self.measured[k], 1)
        unexplained = max(change**2 - 4.0 * (self.errors[k] ** 2 + error**2), 0.0)
        variance = self.errors[k] ** 2 + self.paces[k] * age + unexplained + TINY
        weight = variance / (variance + error**2)
        self.gaps[k] += weight * change
        self.errors[k] = error * math.sqrt(weight)
        pace = self.paces[k] + c.PACE_RATE * (unexplained / age - self.paces[k])
        size = (c.DOUBT * (abs(self.gaps[k]) + error)) ** 2
        self.paces[k] = min(max(pace, size / c.LONGEST_WAIT), size / c.LEAST_WAIT)
        self.best_levels[k], self.worst_levels[k], self.measured[k] = level, level, tick
        return bool(was_ahead and gap < 0.0 and self.gaps[k] < -c.SWITCH * self.errors[k])
