"""Noticing a jump: which point to measure again, when, and what counts as different."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.methods.tracker.scales import Median, Scale
from driftswarm.parts.detection import differs

NEVER = 2**62
CALIBRATION = 4  # Repeats that give a first jitter.
STEADY_STREAK = 6  # Equal repeats that show the noise to be gone.
TOLERANCE = 3.3  # In jitters. Two readings in a row beyond it are a jump.
JITTERY_GAP = 24
PROBES_PER_POST = 8
PUNCTUAL = 2.0  # Evaluations by which the intervals of a regular schedule may seem to vary.


class Watch(Struct):
    """Probes a sentinel. Jitter is the usual difference of two readings: noise, or drift."""

    sentinel: Row
    differences: Scale
    intervals: Median  # Between jumps.
    announced: bool  # Jumps have been announced, so probes can be rare.
    posted: bool = False
    expected: float = math.nan  # NaN until the sentinel has been read.
    previous: float = math.nan
    suspicious: bool = False
    streak: int = 0
    probes_here: int = 0
    last_calm: int = 0  # When a probe last found nothing.
    last_jump: float = 0.0
    due: int = NEVER

    @classmethod
    def idle(cls, dim: int, announced: bool) -> "Watch":
        return cls(
            sentinel=padded(dim),
            differences=Scale(memory=32),
            intervals=Median(samples=np.zeros(9)),
            announced=announced,
        )

    @inline
    def jitter(self) -> float:
        return self.differences.mean

    @inline
    def post(self, point: Vector, value: float, now: int) -> None:
        """Watch this point. With NaN for its value, it is read at once."""
        copy(self.sentinel, point)
        self.expected = self.previous = value
        self.posted, self.suspicious, self.probes_here, self.last_calm = True, False, 0, now
        self.due = now if math.isnan(value) else now + self.gap(now)

    @inline
    def hear_of_jump(self, now: int) -> None:
        self.count_jump(float(now))
        self.announced, self.posted, self.due = True, False, NEVER

    @inline
    def count_jump(self, when: float) -> None:
        self.intervals.add(max(0.0, when - self.last_jump))
        self.last_jump = when

    @kernel
    def shows_jump(self, value: float, now: int) -> bool:
        """Take a probe's value, and set the time of the next."""
        if math.isnan(self.expected):
            self.expected = self.previous = value
        else:
            self.measure_jitter(value)
        calibrating = self.jitter() > 0.0 and self.differences.count <= CALIBRATION
        failed = (value == math.inf) != (self.expected == math.inf)
        beyond = abs(value - self.expected) > TOLERANCE * self.jitter()
        odd = failed or (beyond and differs(self.expected, value) and not calibrating)
        if odd and not self.suspicious:
            self.suspicious, self.due = True, now
            return False
        if odd:
            self.count_jump(0.5 * (self.last_calm + now - 1))
        self.expected = value if odd else 0.5 * (self.expected + value)
        self.suspicious, self.last_calm, self.due = False, now, now + self.gap(now)
        self.probes_here += 1
        return odd

    @inline
    def measure_jitter(self, value: float) -> None:
        previous, self.previous = self.previous, value
        if max(previous, value) == math.inf:
            return
        difference = abs(value - previous) if differs(previous, value) else 0.0
        if self.suspicious and self.jitter() == 0.0 and difference > 0.0:
            self.differences.count = 0  # Noise has set in.
        self.differences.add(difference)
        self.streak = 0 if difference > 0.0 else self.streak + 1
        if self.streak >= STEADY_STREAK:
            self.differences.mean = 0.0

    @inline
    def follow(self, best_point: Vector, best_value: float, now: int) -> None:
        """After a calm probe, move to the best point, so that a probe is also a good trial."""
        if self.suspicious or best_value == math.inf:
            return
        if self.jitter() == 0.0:
            self.post(best_point, best_value, now)
        elif self.probes_here >= PROBES_PER_POST:
            self.post(best_point, math.nan, now)  # Its value may be a lucky one.

    @kernel
    def gap(self, now: int) -> int:
        """Evaluations until the next probe: fewest when a jump is most likely."""
        if self.differences.count == 0:
            return 0 if self.expected < math.inf else JITTERY_GAP
        if self.jitter() > 0.0:  # An even gap keeps the drift between probes comparable.
            return 0 if self.differences.count < CALIBRATION else JITTERY_GAP
        elapsed, period = now - self.last_jump, self.intervals.middle
        longest = 12.0 + math.sqrt(max(elapsed, period))
        if self.announced or self.intervals.count == 0:
            return int(longest)
        # A probe's cost balances a delay's when the gap goes as one over the root of the chance
        # of a jump. That chance is taken to be a Cauchy curve round the usual interval.
        width = 0.5 + (self.intervals.deviation if self.intervals.count > 2 else 0.1 * period)
        if width < PUNCTUAL < 0.02 * period and abs(elapsed - period) < 2.0 * PUNCTUAL:
            return 0  # So that the first trial after the jump is a good one.
        return int(min(longest, 1.0 + 0.12 * math.sqrt(width + (elapsed - period) ** 2 / width)))
