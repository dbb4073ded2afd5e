"""The summits found so far, how they are seen to change, and which deserves work."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Flags, Ints, Rows, Struct, Vector
from driftswarm.methods.tracker.climbers import FINEST_RADIUS, NONE, Climbers
from driftswarm.methods.tracker.scales import Scale
from driftswarm.parts.detection import differs

FIRST_SHIFT = 0.02  # Until one has been measured.
GAIN_ERROR = 0.8  # The standard error of a gain, as a share of it.
DISPLACED = 0.2  # A summit needs upkeep when it may be off by this many squared shifts.


@inline
def expected_improvement(lead: float, error: float) -> float:
    """Close to the mean of max(0, lead + error * z), for a standard normal z."""
    if lead > 0.0:
        return max(lead, 0.4 * error + 0.6 * lead)
    reach = max(0.0, lead / (error + 1e-300) + 3.0)
    return 0.005 * error * (reach * reach) * (reach * reach)


class Change(Struct):
    """How far a summit moves, and how much its value changes, in one kind of event."""

    shift: Scale
    volatility: Scale

    @classmethod
    def unknown(cls) -> "Change":
        return cls(shift=Scale(memory=20), volatility=Scale(memory=40))


class Archive(Struct):
    """An epoch ends with a jump, or with a lapse of time. A summit is stale until it is revisited.

    `travel` and `wander` add up the squared shift and volatility of every event. Less their
    readings at a summit's last visit, they are the variances of its place and of its value.
    """

    climbers: Climbers
    kept: Flags  # Which climbers stand for summits.
    epochs: Ints  # Of the last visit.
    travels: Vector
    wanders: Vector
    slopes: Vector  # The gain that a unit of displacement leaves.
    origins: Rows  # These five describe the start of this epoch's visit.
    absences: Ints
    displacements: Vector
    arrivals: Vector
    former_summits: Vector
    jump: Change
    lapse: Change
    relief: Scale  # How much worse than the best a random point is.
    size: int = 0  # No later climber has been used.
    epoch: int = 0
    after_jump: bool = True
    travel: float = 0.0
    wander: float = 0.0
    urgent: int = NONE  # These three are the findings of `rank`.
    urgency: float = 0.0
    neglected: int = NONE

    @classmethod
    def of(cls, climbers: Climbers) -> "Archive":
        count, dim = climbers.centres.shape
        return cls(
            climbers=climbers,
            kept=np.zeros(count, bool),
            epochs=np.zeros(count, np.int64),
            travels=np.zeros(count),
            wanders=np.zeros(count),
            slopes=np.zeros(count),
            origins=padded(count, dim),
            absences=np.zeros(count, np.int64),
            displacements=np.zeros(count),
            arrivals=np.zeros(count),
            former_summits=np.zeros(count),
            jump=Change.unknown(),
            lapse=Change.unknown(),
            relief=Scale(memory=20),
        )

    @inline
    def shift(self) -> float:
        return max(self.jump.shift.mean, FINEST_RADIUS) if self.jump.shift.count else FIRST_SHIFT

    @inline
    def volatility(self) -> float:
        return self.jump.volatility.mean if self.jump.volatility.count else 0.05 * self.relief.mean

    @inline
    def is_stale(self, k: int) -> bool:
        return bool(self.epochs[k] != self.epoch)

    @kernel
    def vacancy(self, leader: int) -> int:
        """A free climber. If there is none, the worst summit gives way."""
        worst, summits = int(leader == 0), self.climbers.summits
        for k in range(len(self.kept)):
            if not self.kept[k]:
                self.size = max(self.size, k + 1)
                return k
            if summits[k] > summits[worst] and k != leader:
                worst = k
        self.kept[worst] = False
        return worst

    @inline
    def admit(self, k: int) -> None:
        self.kept[k], self.absences[k] = True, 0
        self.travels[k], self.wanders[k] = self.travel, self.wander
        self.slopes[k] = self.climbers.gains[k] / self.climbers.radii[k]

    @kernel
    def merge(self, k: int) -> int:
        """If another summit is the same as k, drop one of the two. Return the one that stays."""
        climbers, shift = self.climbers, self.shift()
        for other in range(self.size):
            reach = min(climbers.radii[k], climbers.radii[other]) + shift
            near = climbers.distance(other, climbers.centres[k]) < reach
            if near and other != k and self.kept[other]:
                yields = not self.is_stale(other) and climbers.summits[other] < climbers.summits[k]
                self.kept[k if yields else other] = False
                return other if yields else k
        return k

    @kernel
    def revisit(self, k: int, value: float, jitter: float) -> None:
        """Take the first reading of the epoch at summit k, and widen the search to match."""
        climbers = self.climbers
        moved, variance = math.sqrt(self.travel - self.travels[k]), self.wander - self.wanders[k]
        if value < math.inf and not differs(climbers.readings[k], value):
            moved = 0.0
        copy(self.origins[k], climbers.centres[k])
        self.absences[k], self.displacements[k] = self.epoch - self.epochs[k], moved
        self.arrivals[k], self.former_summits[k] = value, climbers.summits[k]
        self.epochs[k], self.travels[k], self.wanders[k] = self.epoch, self.travel, self.wander
        climbers.take(k, value, jitter)
        climbers.moves[k] = 0
        climbers.stalls[k] *= 0.7 if moved < 0.5 * climbers.radii[k] else 0.0
        if climbers.on_line[k] or moved >= 0.5 * climbers.radii[k]:
            climbers.forget_heading(k)
        climbers.radii[k] = min(math.hypot(climbers.radii[k], moved), 0.3)
        climbers.gains[k] = math.hypot(climbers.gains[k], self.slopes[k] * moved)
        if value < math.inf:  # Weigh what the reading suggests against what the summit was.
            suggested, error = climbers.levels[k] - climbers.gains[k], 0.5 * climbers.gains[k]
            weight = error * error / (error * error + variance + 1e-300)
            climbers.summits[k] = suggested + weight * (min(climbers.summits[k], value) - suggested)

    @kernel
    def end_epoch(self, jumped: bool, leader: int) -> None:
        """Learn from the summits that were regained in this epoch, and make all of them stale."""
        climbers, change = self.climbers, self.jump if self.after_jump else self.lapse
        for k in range(self.size):
            if (
                not self.kept[k]
                or self.is_stale(k)
                or min(self.absences[k], climbers.moves[k]) == 0
            ):
                continue
            regained = climbers.radii[k] < 0.5 * self.displacements[k] or k == leader
            if not regained or not math.isfinite(self.arrivals[k] + climbers.levels[k]):
                continue
            if self.after_jump and self.displacements[k] > 0.0:
                slope = max(0.0, self.arrivals[k] - climbers.summits[k]) / self.displacements[k]
                self.slopes[k] = 0.5 * (self.slopes[k] + slope)
            if self.absences[k] == 1:
                change.shift.add(climbers.distance(k, self.origins[k]))
                # 1.25 turns a normal variable's mean size into its standard deviation.
                change.volatility.add(1.25 * abs(climbers.summits[k] - self.former_summits[k]))
        self.epoch, self.after_jump = self.epoch + 1, jumped
        self.travel += (self.shift() if jumped else self.lapse.shift.mean) ** 2
        self.wander += (self.volatility() if jumped else self.lapse.volatility.mean) ** 2

    @kernel
    def rank(self, best: float, climb_cost: float) -> None:
        """Find the most improvement for an evaluation now, and the most need of upkeep."""
        climbers, greatest_need = self.climbers, 0.01
        per_shift, future = self.shift() ** -2, 2.0 * self.volatility() ** 2
        per_climb, per_look = 1.0 / climb_cost, 1.0 / (1.0 + 0.3 * climb_cost)
        self.urgent, self.urgency, self.neglected = NONE, 0.0, NONE
        for k in range(self.size):
            absence, radius, gain = (
                self.epoch - self.epochs[k],
                climbers.radii[k],
                climbers.gains[k],
            )
            spent = radius <= FINEST_RADIUS or climbers.levels[k] == math.inf
            if not self.kept[k] or (spent and absence == 0):
                continue
            lead, variance = best - climbers.summits[k], self.wander - self.wanders[k]
            improvement = expected_improvement(lead, math.sqrt(variance) + GAIN_ERROR * gain)
            urgency = improvement * (per_look if absence else per_climb)
            if urgency > self.urgency:
                self.urgent, self.urgency = k, urgency
            blur = radius * radius / (1.0 + climbers.stalls[k] ** 2) + self.travel - self.travels[k]
            blur = blur * per_shift + 0.1 * absence
            if blur > DISPLACED:
                error = math.sqrt(variance + future) + gain + 1e-300
                need = min(blur, 4.0) * expected_improvement(lead, error) / error + 2e-4 * blur
                if need > greatest_need:
                    self.neglected, greatest_need = k, need
