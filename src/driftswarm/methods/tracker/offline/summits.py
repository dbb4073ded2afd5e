"""The summits found so far, how they are seen to change, and which deserves work."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Ints, Rows, Struct, Vector
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.averages import RobustMean
from driftswarm.methods.tracker.offline.climbers import FREE, SUMMIT, Climbers
from driftswarm.methods.tracker.offline.jobs import NONE
from driftswarm.methods.tracker.offline.severity import Severity
from driftswarm.parts.algebra import DEVIATION_PER_MEAN_SIZE, TINY
from driftswarm.parts.detection import differs

# A fit to the normal curve: its height at 0, and a quartic tail that ends at 3 deviations.
_AT_ZERO, _TAIL_END = 0.4, 3.0


@inline
def expected_improvement(lead: float, error: float) -> float:
    """Close to the mean of max(0, lead + error * z), for a standard normal z."""
    if lead > 0.0:
        return max(lead, _AT_ZERO * error + (1.0 - _AT_ZERO) * lead)
    reach = max(0.0, lead / (_TAIL_END * error + TINY) + 1.0)
    return _AT_ZERO * error * (reach * reach) * (reach * reach)


class Summits(Struct):
    """An epoch ends with a jump, or with a lapse of time. A summit is stale until it is revisited.

    `travel` and `wander` add up the squared shift and volatility of every event. Less their
    readings at a summit's last visit, they are the variances of its place and of its value.
    """

    climbers: Climbers
    capacity: int
    epochs: Ints  # Of the last visit.
    travels: Vector
    wanders: Vector
    slopes: Vector  # The gain that a unit of displacement leaves.
    origins: Rows  # These four describe the start of this epoch's visit.
    absences: Ints
    displacements: Vector
    arrivals: Vector
    jump: Severity
    lapse: Severity
    relief: RobustMean  # How much worse than the best a random point is.
    count: int = 0
    leader: int = NONE  # The summit that last held the best point.
    epoch: int = 0
    after_jump: bool = True
    travel: float = 0.0
    wander: float = 0.0
    ranked_for: float = math.nan  # The best value at the last ranking. NaN once a summit changes.
    urgent: int = NONE  # These three are the findings of `rank`.
    urgency: float = 0.0
    neglected: int = NONE

    @classmethod
    def of(cls, capacity: int, jobs: int, dim: int) -> "Summits":
        """Each job may leave a scout waiting, and be at work on a summit that has been dropped."""
        count = capacity + 2 * jobs + tuning.MOST_HINTED + 1
        return cls(
            climbers=Climbers.empty(count, dim),
            capacity=capacity,
            epochs=np.zeros(count, np.int64),
            travels=np.zeros(count),
            wanders=np.zeros(count),
            slopes=np.zeros(count),
            origins=padded(count, dim),
            absences=np.zeros(count, np.int64),
            displacements=np.zeros(count),
            arrivals=np.zeros(count),
            jump=Severity.unknown(),
            lapse=Severity.unknown(),
            relief=RobustMean(memory=tuning.RELIEF_MEMORY),
        )

    @inline
    def shift(self) -> float:
        is_known = self.jump.shifts.count > 0
        return max(self.jump.short_shift, tuning.FINEST_RADIUS) if is_known else tuning.FIRST_SHIFT

    @inline
    def volatility(self) -> float:
        volatility = self.jump.volatility
        return volatility.mean if volatility.count else tuning.FIRST_VOLATILITY * self.relief.mean

    @inline
    def greatest_gain(self) -> float:
        """The most that a ring may promise. Its values spread far more on ripples and cliffs."""
        return tuning.MOST_GAIN * self.volatility() if self.jump.volatility.count else math.inf

    @inline
    def add_relief(self, sample: float) -> None:
        self.relief.add(sample)
        if self.jump.volatility.count == 0:
            self.ranked_for = math.nan

    @inline
    def is_stale(self, k: int) -> bool:
        return bool(self.epochs[k] != self.epoch)

    @inline
    def set_busy(self, k: int, is_busy: bool) -> None:
        self.climbers.busy[k] = is_busy
        if self.climbers.roles[k] == SUMMIT:
            self.ranked_for = math.nan

    @inline
    def drop(self, k: int) -> None:
        self.climbers.roles[k] = FREE
        self.count, self.ranked_for = self.count - 1, math.nan

    @kernel
    def admit(self, k: int) -> None:
        """Make a scout a summit. If there is no room, the worst summit gives way."""
        climbers, worst = self.climbers, NONE
        if self.count == self.capacity:
            for other in range(climbers.size):
                may_go = climbers.roles[other] == SUMMIT and other != self.leader
                if may_go and (worst == NONE or climbers.summits[other] > climbers.summits[worst]):
                    worst = other
            self.drop(worst)
        climbers.roles[k], climbers.hinted[k], self.absences[k] = SUMMIT, False, 0
        self.travels[k], self.wanders[k], self.displacements[k] = self.travel, self.wander, 0.0
        self.slopes[k] = climbers.gains[k] / climbers.radii[k]
        self.count, self.ranked_for = self.count + 1, math.nan

    @kernel
    def merge(self, k: int) -> int:
        """If another summit is the same as k, drop one of the two. Return the one that stays."""
        climbers, shift = self.climbers, self.shift()
        for other in range(climbers.size):
            reach = min(climbers.radii[k], climbers.radii[other]) + shift
            yields = not self.is_stale(other) and climbers.summits[other] < climbers.summits[k]
            reach = max(reach, tuning.ABSORBED * climbers.radii[k] * yields)
            near = squared_distance(climbers.centres[other], climbers.centres[k]) < reach * reach
            if near and other != k and climbers.roles[other] == SUMMIT:
                self.drop(k if yields else other)
                return other if yields else k
        return k

    @inline
    def likely_move(self, k: int) -> float:
        return math.sqrt(self.travel - self.travels[k])

    @inline
    def displacement(self, k: int, value: float) -> float:
        """How far summit k has probably moved, now that its centre has this value."""
        is_unchanged = value < math.inf and not differs(self.climbers.readings[k], value)
        return 0.0 if is_unchanged else self.likely_move(k)

    @inline
    def unexplained_move(self, k: int) -> float:
        """How much farther climber k went on its last visit than its summit can have moved.

        That is 0 once it is on the true summit. Otherwise it is on a ridge or in a ripple, and
        the summit is probably about as far off again.
        """
        centre = self.climbers.centres[k]
        square = squared_distance(centre, self.origins[k]) - self.displacements[k] ** 2
        most = tuning.MOST_UNEXPLAINED if self.absences[k] else tuning.FIRST_UNEXPLAINED
        return math.sqrt(min(max(square, 0.0), most * most * len(centre)))

    @kernel
    def revisit(self, k: int, moved: float, jitter: float) -> None:
        """Begin this epoch's visit to summit k, and widen its search to match the move."""
        climbers = self.climbers
        is_telling = self.after_jump and moved > 0.0 and jitter == 0.0  # Noise moves a climber too.
        unexplained = self.unexplained_move(k) if is_telling else 0.0
        copy(self.origins[k], climbers.centres[k])
        self.absences[k], self.displacements[k] = self.epoch - self.epochs[k], moved
        self.arrivals[k], climbers.former_summits[k] = math.inf, climbers.summits[k]
        self.epochs[k], self.travels[k], climbers.moves[k] = self.epoch, self.travel, 0
        is_slight = moved < tuning.SLIGHT_MOVE * climbers.radii[k]
        climbers.stalls[k] *= tuning.STALLS_KEPT if is_slight else 0.0
        if climbers.on_line[k] or not is_slight:
            climbers.forget_heading(k)
        climbers.set_radius(k, math.sqrt(climbers.radii[k] ** 2 + moved**2 + unexplained**2))
        climbers.gains[k] = math.hypot(climbers.gains[k], self.slopes[k] * moved)

    @inline
    def reassess(self, k: int, value: float, jitter: float) -> None:
        """Take the visit's first reading, and weigh what it suggests against the old summit."""
        climbers, variance = self.climbers, self.wander - self.wanders[k]
        self.arrivals[k], self.wanders[k] = value, self.wander
        climbers.take(k, value, jitter)
        if value < math.inf:
            suggested = climbers.levels[k] - climbers.gains[k]
            error = tuning.ARRIVAL_ERROR * climbers.gains[k]
            weight = error * error / (error * error + variance + TINY)
            climbers.summits[k] = suggested + weight * (min(climbers.summits[k], value) - suggested)

    @kernel
    def end_epoch(self, jumped: bool) -> None:
        """Learn from the summits that were regained in this epoch, and make all of them stale."""
        climbers, severity = self.climbers, self.jump if self.after_jump else self.lapse
        for k in range(climbers.size):
            is_climbed = not self.is_stale(k) and min(self.absences[k], climbers.moves[k]) > 0
            if climbers.roles[k] != SUMMIT or not is_climbed:
                continue
            moved = self.displacements[k]
            is_regained = climbers.radii[k] < tuning.REGAINED * moved or k == self.leader
            if not is_regained or not math.isfinite(self.arrivals[k] + climbers.levels[k]):
                continue
            if self.after_jump and moved > 0.0:
                slope = max(0.0, self.arrivals[k] - climbers.summits[k]) / moved
                self.slopes[k] = 0.5 * (self.slopes[k] + slope)
            if self.absences[k] == 1:
                change = abs(climbers.summits[k] - climbers.former_summits[k])
                distance = climbers.distance(k, self.origins[k])
                severity.add(distance, DEVIATION_PER_MEAN_SIZE * change)
        severity.review()
        self.epoch, self.after_jump, self.ranked_for = self.epoch + 1, jumped, math.nan
        self.travel += (self.shift() if jumped else self.lapse.shifts.mean) ** 2
        self.wander += (self.volatility() if jumped else self.lapse.volatility.mean) ** 2

    @kernel
    def rank(self, best: float, climb_cost: float) -> None:
        """Find the most improvement for an evaluation now, and the most need of upkeep."""
        climbers, greatest_need = self.climbers, tuning.LEAST_NEED
        greatest_gain = self.greatest_gain()
        per_shift, future = self.shift() ** -2, tuning.HORIZON * self.volatility() ** 2
        per_climb, per_look = 1.0 / climb_cost, 1.0 / (1.0 + tuning.CLIMBS_PER_LOOK * climb_cost)
        self.urgent, self.urgency, self.neglected, self.ranked_for = NONE, 0.0, NONE, best
        for k in range(climbers.size):
            absence = self.epoch - self.epochs[k]
            radius, gain = climbers.radii[k], climbers.gains[k]
            is_spent = radius <= tuning.FINEST_RADIUS or climbers.levels[k] == math.inf
            if climbers.roles[k] != SUMMIT or climbers.busy[k] or (is_spent and absence == 0):
                continue
            gain = gain if climbers.on_line[k] else min(gain, greatest_gain)
            lead, variance = best - climbers.summits[k], self.wander - self.wanders[k]
            improvement = expected_improvement(lead, math.sqrt(variance) + tuning.GAIN_ERROR * gain)
            urgency = improvement * (per_look if absence else per_climb)
            if urgency > self.urgency:
                self.urgent, self.urgency = k, urgency
            blur = radius * radius / (1.0 + climbers.stalls[k] ** 2) + self.travel - self.travels[k]
            blur = blur * per_shift + tuning.ABSENCE_BLUR * absence
            if blur > tuning.DISPLACED:
                error = math.sqrt(variance + future) + gain + TINY
                chance = expected_improvement(lead, error) / error
                need = min(blur, tuning.MOST_BLUR) * chance + tuning.LEAST_CHANCE * blur
                if need > greatest_need:
                    self.neglected, greatest_need = k, need
