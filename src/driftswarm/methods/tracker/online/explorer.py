"""Looking for a better hill."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.actuator import Actuator
from driftswarm.methods.tracker.online.alternatives import NONE, Alternatives
from driftswarm.methods.tracker.online.terms import distance
from driftswarm.parts.algebra import TINY, rank

NEW, CLIMB = c.RIVALS, c.RIVALS + 1  # Visits that are not to a remembered point.


class Explorer(Struct):
    """Remembers points spread over the box as rivals to the centre, within an allowance of regret.

    A rival that comes close to the centre's level is improved by mirrored random steps.
    Gaps are log ratios of heights above the floor, so a gain that affects all alike changes none.
    """

    actuator: Actuator
    rng: Random
    centre: Vector  # The controller's.
    rivals: Alternatives
    points: Matrix
    strides: Vector  # For climbing from each.
    radius: float  # Points this close count as one.
    candidate: Vector
    direction: Vector
    values: Vector  # Read at the first new points and the latest.
    order: Ints
    allowance: float
    floor: float = -math.inf  # About the worst that the plant reads.
    samples: int = 0  # New points that have been read,
    sampled: int = 0  # and the tick when the last was asked for.
    arrived: int = 0  # The tick of the last move to a rival,
    tenure: float = c.FIRST_TENURE  # and the usual time between such moves.
    climber: int = NONE
    failures: int = 0

    @classmethod
    def of(cls, actuator: Actuator, rng: Random, centre: Vector) -> "Explorer":
        dim = len(centre)
        return cls(
            actuator=actuator,
            rng=rng,
            centre=centre,
            rivals=Alternatives.of(c.RIVALS),
            points=np.zeros((c.RIVALS, dim)),
            strides=np.zeros(c.RIVALS),
            radius=c.RIVAL_RADIUS * dim**0.5,
            candidate=np.zeros(dim),
            direction=np.zeros(dim),
            values=np.zeros(c.RIVALS),
            order=np.zeros(c.RIVALS, np.int64),
            allowance=c.RESERVE * dim**0.5,
        )

    @inline
    def earn(self) -> None:
        self.allowance = min(self.allowance + c.ALLOWANCE, c.RESERVE * len(self.centre) ** 0.5)

    @inline
    def has_surveyed(self) -> bool:
        """With limited steps, each point costs too much to be passed over for the next."""
        return self.samples >= c.FIRST_SAMPLES or self.actuator.is_limited

    @inline
    def may_climb(self) -> bool:
        return self.climber != NONE and self.allowance > -c.OVERDRAFT * len(self.centre)

    @kernel
    def expect_change(self) -> None:
        for k in range(c.RIVALS):
            self.rivals.errors[k] += c.CHANGE_DOUBT
        self.climber = NONE

    @kernel
    def nearest(self, point: Vector) -> tuple[int, float]:
        nearest, least = 0, math.inf
        for k in range(c.RIVALS):
            apart = distance(self.points[k], point)
            if self.rivals.is_open[k] and apart < least:
                nearest, least = k, apart
        return nearest, least

    @inline
    def height(self, level: float, noise: float) -> float:
        return max(self.floor - level, c.SURPRISE * noise, TINY)

    @kernel
    def plan(self, tick: int, level: float, noise: float, is_lost: bool, point: Vector) -> int:
        """Fill in the point of a visit and return its kind, or return NONE."""
        rivals, dim, height = self.rivals, len(point), self.height(level, noise)
        if self.may_climb() and not is_lost:
            self.plan_climb(point)
            return CLIMB
        for k in range(c.RIVALS):
            steps = self.actuator.steps_between(self.centre, self.points[k])
            is_here = distance(self.points[k], self.centre) < self.radius
            rivals.costs[k] = math.inf if is_here else max(1.0, c.TRANSIT_SHARE * 2.0 * steps)
        # The emptier the allowance, the stronger the case must be.
        bar = math.exp(-c.BAR_RANGE * self.allowance / (c.RESERVE * dim**0.5))
        unrest = c.UNREST / max(self.tenure, tick - self.arrived)
        k = rivals.ahead(tick)
        is_low = is_lost or self.floor - level < c.SURPRISE * noise  # There is nothing to lose.
        if k == NONE and not is_low and self.has_surveyed():
            least_gap = c.LEAST_GAP * noise / height + c.LEAST_RIVAL_GAP
            k = rivals.most_due(tick, -math.log(height), least_gap, unrest, bar)
        if k != NONE:
            rivals.asked[k] = tick
            copy(point, self.points[k])
            return k
        wait = min(c.NEW_WAIT * (self.samples / dim**0.5 - c.FIRST_SAMPLES), c.LONGEST_NEW_WAIT)
        if not is_low and (tick - self.sampled < wait * bar or self.allowance < 0.0):
            return NONE
        self.plan_new(point)
        self.sampled = tick
        return NEW

    @kernel
    def plan_climb(self, point: Vector) -> None:
        """Go on after a success; else take a new way, and then its opposite."""
        direction, squares = self.direction, 0.0
        for i in range(len(point)):
            if self.failures > 0:
                direction[i] = -direction[i] if self.failures % 2 else self.rng.normal()
            squares += direction[i] ** 2
        step = self.strides[self.climber] / math.sqrt(squares)
        for i in range(len(point)):
            point[i] = self.points[self.climber, i] + step * direction[i]

    @kernel
    def plan_new(self, point: Vector) -> None:
        """Of some random points, the furthest from known ground for its likely cost."""
        candidate, greatest = self.candidate, -1.0
        for _ in range(c.CANDIDATES):
            for i in range(len(point)):
                candidate[i] = self.actuator.corner[i] + self.rng.uniform()
            k, clearance = self.nearest(candidate)
            steps = self.actuator.steps_between(self.centre, candidate)
            cost = (c.NEW_COST + max(self.rivals.gaps[k], 0.0)) * math.sqrt(1.0 + steps)
            appeal = min(clearance, distance(candidate, self.centre)) / cost
            if appeal > greatest:
                greatest = appeal
                copy(point, candidate)

    @kernel
    def survey(self, value: float) -> None:
        """Keep the floor a little beyond a high quantile, which false readings cannot move."""
        half = c.RIVALS // 2
        slot = self.samples if self.samples < c.RIVALS else half + self.samples % half
        self.samples += 1
        self.values[slot], count = value, min(self.samples, c.RIVALS)
        rank(self.values, count, self.order)
        middle = self.values[self.order[count // 2]]
        high = self.values[self.order[(count - 1) * 7 // 8]]
        self.floor = high + c.FLOOR_MARGIN * abs(high - middle)

    @kernel
    def measure(
        self, visit: int, point: Vector, gap: float, error: float, tick: int, level: float
    ) -> bool:
        """Take the outcome of a visit or a step on the way, and return whether to move there."""
        rivals, k = self.rivals, visit
        if visit == NEW and gap < math.inf:
            self.survey(level + gap)
        height = self.height(level, error)
        share = min(max(1.0 - gap / height, c.LEAST_SHARE), 1e6)
        cost = max(1.0 - share, c.ALLOWANCE) * (c.TRANSIT_SHARE if visit == NONE else 1.0)
        self.allowance = max(self.allowance - cost, -c.RESERVE - c.OVERDRAFT * len(point))
        gap, error, level = -math.log(share), error / height, -math.log(height)
        if visit == NONE:
            is_promising = gap < min(-error, rivals.gaps[self.nearest(point)[0]])
            if is_promising and distance(point, self.centre) > self.radius:
                self.remember(point, gap, error, tick, level)
            return False
        if visit == CLIMB:
            self.climb(point, gap, error)
            return False
        if visit == NEW or distance(self.points[k], point) > self.radius:
            k = self.remember(point, gap, error, tick, level)
        elif rivals.measure(k, gap, error, tick, level) and gap < -c.LEAP * error:
            self.tenure += c.PACE_RATE * (max(tick - self.arrived, c.LEAST_TENURE) - self.tenure)
            self.arrived, self.climber = tick, NONE
            for other in range(c.RIVALS):
                rivals.rebase(other, gap)
            old = self.remember(self.centre, -gap, error, tick, level + gap)
            self.strides[old], rivals.returns[old] = 0.0, 1.0 / self.tenure
            return True
        self.strides[k] = max(self.strides[k], c.LEAST_STRIDE * self.radius)
        if self.has_hope(k) and self.climber == NONE and self.has_surveyed():
            self.climber, self.failures = k, 2
        return False

    @inline
    def has_hope(self, k: int) -> bool:
        return bool(0.0 <= self.rivals.gaps[k] < c.REACH * self.strides[k])

    @kernel
    def climb(self, point: Vector, gap: float, error: float) -> None:
        rivals, k = self.rivals, self.climber
        if k == NONE:
            return
        if distance(point, self.centre) < c.OWN_HILL * self.radius:
            self.strides[k], self.climber = 0.0, NONE
            return
        if gap < rivals.gaps[k] - error:
            copy(self.points[k], point)
            rivals.gaps[k], rivals.errors[k], self.failures = gap, error, 0
            self.strides[k] *= c.STRIDE_GROWTH
        else:
            self.failures += 2 if self.failures == 0 else 1
            self.strides[k] *= c.STRIDE_DECAY ** (1.0 / len(point))
        if not self.has_hope(k) or self.strides[k] < 0.5 * c.LEAST_STRIDE * self.radius:
            self.climber = NONE
            for other in range(c.RIVALS):
                if other != k and distance(self.points[other], self.points[k]) < self.radius:
                    rivals.is_open[other] = False

    @kernel
    def remember(self, point: Vector, gap: float, error: float, tick: int, level: float) -> int:
        """In place of a point close by, or else in a free place or that of the worst."""
        rivals = self.rivals
        k, clearance = self.nearest(point)
        if clearance > self.radius:
            for other in range(c.RIVALS):
                is_worse = not rivals.is_open[other] or rivals.gaps[other] > rivals.gaps[k]
                if rivals.is_open[k] and is_worse:
                    k = other
            rivals.returns[k] = 0.0
        if self.climber == k:
            self.climber = NONE
        copy(self.points[k], point)
        rivals.open(k, gap, error, c.FIRST_WAIT * abs(gap), tick, level)
        self.strides[k] = c.FIRST_STRIDE * min(clearance, distance(point, self.centre))
        return k
