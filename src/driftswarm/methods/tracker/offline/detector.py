"""Noticing a jump: which point to measure again, when, and what counts as different.

Times are numbers of proposals, so a probe that is timed for a jump meets it however many are out.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.averages import Median, RobustMean
from driftswarm.methods.tracker.offline.jobs import Jobs
from driftswarm.parts.detection import differs

NEVER = 2**62


class ChangeDetector(Struct):
    """Probes a sentinel. Jitter is the usual difference of two readings: noise, or drift."""

    jobs: Jobs
    sentinel: Row
    differences: RobustMean
    intervals: Median  # Between jumps.
    is_informed: bool  # Jumps have been announced, so probes can be rare.
    is_posted: bool = False
    expected: float = math.nan  # NaN until the sentinel has been read.
    previous: float = math.nan
    is_suspicious: bool = False
    streak: int = 0
    probes_here: int = 0
    posted_at: int = 0  # Earlier probes were of another point, or before a jump.
    last_sent: int = 0
    last_calm: int = 0  # When a probe last found nothing.
    last_jump: float = 0.0
    due: int = NEVER

    @classmethod
    def of(cls, jobs: Jobs, dim: int, informed: bool) -> "ChangeDetector":
        return cls(
            jobs=jobs,
            sentinel=padded(dim),
            differences=RobustMean(memory=tuning.JITTER_MEMORY),
            intervals=Median(samples=np.zeros(tuning.INTERVALS_KEPT)),
            is_informed=informed,
        )

    @inline
    def jitter(self) -> float:
        return self.differences.mean

    @kernel
    def post(self, point: Vector, value: float) -> None:
        """Make this point the sentinel. With NaN for its value, it is read at once."""
        now = self.jobs.proposals
        copy(self.sentinel, point)
        self.expected = self.previous = value
        if math.isnan(value) or not self.is_posted:
            self.due = now if math.isnan(value) else now + self.gap(now)
            self.last_calm = now
        self.is_posted, self.is_suspicious, self.probes_here, self.posted_at = True, False, 0, now

    @inline
    def note_sent(self) -> None:
        """Time the next probe. With no lag, this one's value will time it again, unless lost."""
        self.last_sent = self.jobs.proposals
        now = self.last_sent + 1
        self.due = now + (self.gap(now) if self.jobs.whole_lag() > 0 else tuning.JITTERY_GAP)

    @inline
    def hear_of_jump(self) -> None:
        self.count_jump(self.jobs.proposals - self.jobs.lag)
        self.is_informed, self.is_posted, self.due = True, False, NEVER

    @inline
    def count_jump(self, when: float) -> None:
        self.intervals.add(max(0.0, when - self.last_jump))
        self.last_jump = when

    @kernel
    def shows_jump(self, value: float, serial: int) -> bool:
        """Take the value of a probe that was proposal number `serial`."""
        now, is_lagging = self.jobs.proposals, self.jobs.whole_lag() > 0
        if math.isnan(self.expected):
            self.expected = self.previous = value
        else:
            self.measure_jitter(value)
        is_calibrating = self.jitter() > 0.0 and self.differences.count <= tuning.CALIBRATION
        has_failed = (value == math.inf) != (self.expected == math.inf)
        is_beyond = abs(value - self.expected) > tuning.TOLERANCE * self.jitter()
        is_odd = has_failed or (is_beyond and differs(self.expected, value) and not is_calibrating)
        if is_odd and not self.is_suspicious:
            self.is_suspicious, self.due = True, now
            if has_failed or self.jitter() > 0.0 or not is_lagging:
                return False
            # A second reading would cost a round trip. It follows, to tell whether noise set in.
            self.count_jump(0.5 * (self.last_calm + serial))
            self.expected, self.posted_at = value, now
            return True
        if is_odd:
            self.count_jump(0.5 * (self.last_calm + serial))
            self.posted_at = now
        self.expected = value if is_odd else 0.5 * (self.expected + value)
        self.is_suspicious, self.last_calm = False, max(self.last_calm, serial + 1)
        if not is_lagging:
            self.due = now + self.gap(now)
        self.probes_here += 1
        return is_odd

    @inline
    def measure_jitter(self, value: float) -> None:
        previous, self.previous = self.previous, value
        if max(previous, value) == math.inf:
            return
        difference = abs(value - previous) if differs(previous, value) else 0.0
        if self.is_suspicious and self.jitter() == 0.0 and difference > 0.0:
            self.differences.count = 0  # Noise has set in.
        self.differences.add(difference)
        self.streak = 0 if difference > 0.0 else self.streak + 1
        if self.streak >= tuning.STEADY_STREAK:
            self.differences.mean = 0.0

    @inline
    def follow(self, best_point: Vector, best_value: float, serial: int) -> None:
        """After a calm probe, move to the best point, so that a probe is also a good trial."""
        if self.is_suspicious or best_value == math.inf or serial != self.last_sent:
            return
        if self.jitter() == 0.0:
            self.post(best_point, best_value)
        elif self.probes_here >= tuning.PROBES_PER_POST:
            self.post(best_point, math.nan)  # Its value may be a lucky one.

    @kernel
    def gap(self, now: int) -> int:
        """Proposals until the next probe: fewest when a jump is most likely."""
        intervals, lag = self.intervals, self.jobs.whole_lag()
        apart = int(tuning.LAGGING_GAP * lag)
        if self.differences.count == 0:
            return max(apart, 0 if self.expected < math.inf else tuning.JITTERY_GAP)
        if self.jitter() > 0.0:  # An even gap keeps the drift between probes comparable.
            is_calibrated = self.differences.count >= tuning.CALIBRATION
            return max(apart, tuning.JITTERY_GAP if is_calibrated else 0)
        elapsed, period = now - self.last_jump, intervals.middle
        longest = tuning.CALM_GAP + math.sqrt(max(elapsed, period))
        # Even an announced jump finds points out, and a good one among them is worth having.
        if (self.is_informed and lag == 0) or intervals.count == 0:
            return max(apart, int(longest))
        is_known = intervals.count >= tuning.INTERVALS_TO_TRUST
        # Jumps are timed to the nearest proposal, which adds half of one to the deviation.
        width = 0.5 + (intervals.deviation if is_known else tuning.FIRST_DEVIATION * period)
        offset, window = abs(elapsed - period), tuning.ON_TIME * (width + 0.5)
        is_punctual = width < tuning.PUNCTUAL + lag < tuning.PUNCTUAL_SHARE * period
        if is_punctual and offset < window:
            return 0
        # A probe's cost balances a delay's when the gap goes as one over the root of the chance
        # of a jump. That chance is taken to be a Cauchy curve round the usual interval.
        gap = min(longest, 1.0 + tuning.PROBE_COST * math.sqrt(width + offset * offset / width))
        closing = tuning.CLOSING_GAP * (offset - window * is_punctual)
        return int(max(gap, min(float(apart), closing)))
