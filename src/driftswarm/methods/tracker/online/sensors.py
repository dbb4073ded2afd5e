"""Which readings to believe."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.parts.algebra import median

USE, IGNORE, RESTART = range(3)


class Sensors(Struct):
    """The recent history of several sensors. A run of equal readings counts as one.

    So no false value, however long it stands, can outvote the others or start a new model.
    """

    windows: Matrix  # The last few readings of each.
    counts: Ints  # Since the sensor was cleared.
    latest: Vector
    repeats: Ints  # Of the latest reading.
    repeat_rates: Vector
    resolutions: Vector  # The least recent change.
    surprises: Ints  # In a row,
    suspects: Ints  # and how many of those were not repeats.
    gaps: Vector
    order: Ints

    @classmethod
    def of(cls, count: int) -> "Sensors":
        tallies = ("counts", "repeats", "surprises", "suspects")
        return cls(
            windows=np.zeros((count, c.WINDOW)),
            latest=np.full(count, math.inf),
            repeat_rates=np.full(count, c.FIRST_REPEAT_RATE),
            resolutions=np.full(count, math.inf),
            gaps=np.zeros(c.WINDOW),
            order=np.zeros(c.WINDOW, np.int64),
            **{name: np.zeros(count, np.int64) for name in tallies},
        )

    @inline
    def slot(self, k: int, age: int) -> int:
        """The place in the window of an earlier reading."""
        return int((self.counts[k] - 1 - age) % c.WINDOW)

    @inline
    def is_frozen(self, k: int) -> bool:
        """A coarse meter repeats itself too, so the run must be unlikely for this sensor."""
        rate = min(self.repeat_rates[k], c.MOST_REPEAT_RATE)
        return bool(self.repeats[k] * math.log(rate) < -c.FROZEN)

    @kernel
    def note(self, k: int, reading: float) -> None:
        if reading == self.latest[k]:
            self.repeats[k] += 1
            return
        if not self.is_frozen(k):
            kept = 1.0 - max(c.REPEAT_WEIGHT, 1.0 / (self.counts[k] + 2.0))
            rate = 1.0 - (1.0 - self.repeat_rates[k]) * kept ** float(self.repeats[k])
            self.repeat_rates[k] = max(kept * rate, c.LEAST_REPEAT_RATE)
        change = abs(reading - self.latest[k])
        self.resolutions[k] = min(c.RESOLUTION_GROWTH * self.resolutions[k], change)
        self.counts[k] += 1
        self.windows[k, self.slot(k, 0)], self.latest[k], self.repeats[k] = reading, reading, 0

    @kernel
    def judge(self, k: int, error: float, noise: float, patience: int) -> int:
        """What to do with the reading just noted, given the model's error and noise."""
        if self.is_frozen(k):
            return IGNORE
        if abs(error) <= c.SURPRISE:
            self.surprises[k] = self.suspects[k] = 0
        else:
            self.surprises[k] += 1
            self.suspects[k] += self.repeats[k] == 0
        low = high = self.latest[k]
        for reading in self.windows[k]:
            low, high = min(low, reading), max(high, reading)
        is_broken = math.isnan(error)  # Rounding has ruined the filter.
        has_collapsed = c.COLLAPSE * (high - low) < noise
        if self.counts[k] >= c.WINDOW and (
            self.suspects[k] >= patience or has_collapsed or is_broken
        ):
            self.surprises[k] = self.suspects[k] = 0
            return RESTART
        return USE if self.surprises[k] <= 1 else IGNORE

    @kernel
    def is_flag(self, k: int) -> bool:
        """Whether a constraint reads the same whenever it is met, and so has no slope to follow."""
        met, count = math.nan, 0
        for reading in self.windows[k]:
            if reading <= 0.0 and count > 0 and reading != met:
                return False
            if reading <= 0.0:
                met, count = reading, count + 1
        return count > 1

    @kernel
    def level(self, k: int) -> float:
        return median(self.windows[k], c.WINDOW, self.order)

    @kernel
    def scatter(self, k: int) -> float:
        """A standard deviation, from the median distance to the median."""
        level, window, self.resolutions[k] = self.level(k), self.windows[k], math.inf
        for slot in range(c.WINDOW):
            self.gaps[slot] = abs(window[slot] - level)
            if self.gaps[slot] > 0.0:
                self.resolutions[k] = min(self.resolutions[k], self.gaps[slot])
        deviation = 1.5 * median(self.gaps, c.WINDOW, self.order)
        return float(max(deviation, self.resolutions[k], c.LARGEST**-1))

    @inline
    def rounding(self, k: int) -> float:
        """The noise that the meter's resolution alone gives."""
        return float(self.resolutions[k] / math.sqrt(12.0))
