"""Leaps along a narrow, bending valley, in which BFGS's straight steps must stay short.

As in Gelfand and Tsetlin's ravine method, a leap may land high on a side, and a few steps then
find the floor again. It follows the parabola through the last three places on the floor.
"""

import math
from typing import Self

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Row, Rows, Struct

# It leaps after so many legs in a row that each gained this share of what the one before did.
LEAST_CRAWLS, CRAWL = 2, 0.3
FIRST_REACH, MOST_REACH = 1.0, 2.0  # Of a leap, in lengths of the last leg.
GROWTH, CUT = 1.3, 0.3  # Of the reach, after a leap that paid and one that did not.
SETTLED = 0.2  # It is on the floor when a step gains less than this share of the whole leg.
STAY, LEAP, RETURN = range(3)


class Ravine(Struct):
    places: Rows  # The latest first.
    landing: Row
    leg: int  # In steps.
    due: int = 0
    crawls: int = 0
    value: float = math.inf  # At the latest place,
    gain: float = math.inf  # and by how much that beat the one before.
    reach: float = FIRST_REACH
    has_leapt: bool = False

    @classmethod
    def of(cls, dim: int) -> Self:
        leg = 2 * (dim + 1)  # Enough to learn the curvature anew.
        return cls(places=padded(3, dim), landing=padded(dim), leg=leg)

    @inline
    def forget(self) -> None:
        self.due, self.crawls, self.value, self.has_leapt = self.leg, 0, math.inf, False
        self.gain, self.reach = math.inf, FIRST_REACH

    @inline
    def is_due(self, steps: int, value: float, gain: float) -> bool:
        """A leg that began with a leap ends as soon as it is back on the floor."""
        return steps >= self.due or (self.has_leapt and gain < SETTLED * (self.value - value))

    @inline
    def end_leg(self, steps: int, place: Row, value: float) -> int:
        """What BFGS is to do next. To `LEAP` is to go on from `landing`."""
        places, has_leapt, self.has_leapt = self.places, self.has_leapt, False
        self.due = steps + self.leg
        if has_leapt and not value < self.value:
            self.reach, self.crawls = CUT * self.reach, 0
            return RETURN
        if has_leapt:
            self.reach = min(GROWTH * self.reach, MOST_REACH)
        self.crawls = self.crawls + 1 if self.value - value > CRAWL * self.gain else 0
        self.gain, self.value = self.value - value, value
        copy(places[2], places[1])
        copy(places[1], places[0])
        copy(places[0], place)
        last = math.sqrt(squared_distance(places[0], places[1]))
        before = math.sqrt(squared_distance(places[1], places[2]))
        if self.crawls < LEAST_CRAWLS or last * before == 0.0:
            return STAY
        ahead = self.reach * last
        for j in range(len(place)):
            slope = (places[0, j] - places[1, j]) / last
            bend = (slope - (places[1, j] - places[2, j]) / before) / (last + before)
            self.landing[j] = place[j] + ahead * (slope + (ahead + last) * bend)
        self.has_leapt = True
        return LEAP
