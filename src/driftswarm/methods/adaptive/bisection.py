"""A global search along each real variable in turn, for variables that are trapped separately.

It is Brent-STEP (Baudiš and Pošík 2015). It follows a bracketed minimum that promises to beat the
best point, and otherwise splits the gap in which the least curvature would hide a better one.
"""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Row, Struct, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.parts.algebra import place_of_least

MOST_PLACES = 96  # Along each variable. Then it starts afresh.
SAME_PLACE = 0.002  # What was measured still serves if the best point has moved less than this.
DEPTH = 0.05  # In a gap, it looks for a gain of this share of the usual rise.
# A bracket is followed if it promises this share, even if its parabola shows only a part of the
# way down.
PROMISE, SHOWN = 1e-5, 0.15
JITTER = 0.2  # Of a gap, so that a search that starts afresh tries other places.


class Bisection(Struct):
    board: Blackboard
    axes: Ints
    places: Matrix  # For each axis, in order, from wall to wall.
    rises: Matrix  # Above the best value. NaN if the outcome is still to come.
    counts: Ints
    bases: Vector  # The best value when its latest point was proposed.
    turn: int = 0

    @classmethod
    def along(cls, board: Blackboard, axes: Ints) -> Self:
        places, rises = np.zeros((2, len(axes), MOST_PLACES))
        counts, bases = np.zeros(len(axes), np.int64), np.zeros(len(axes))
        return cls(board=board, axes=axes, places=places, rises=rises, counts=counts, bases=bases)

    @kernel
    def propose(self, point: Row) -> int:
        """Fill in a point, and return the index of its axis."""
        i, board = self.turn, self.board
        self.turn = (i + 1) % len(self.axes)
        j, places, rises = self.axes[i], self.places[i], self.rises[i]
        copy(point, board.best)
        own = self.locate(i, point[j])
        least = place_of_least(rises, self.counts[i])
        if rises[least] < 0.0 and least != own:  # Another variable's gain was taken instead.
            point[j], rises[least] = places[least], 0.0
        else:
            point[j] = self.next_place(i, own)
        self.bases[i] = board.best_value
        return int(i)

    @inline
    def locate(self, i: int, place: float) -> int:
        """Find the best point among the places, and measure the rises from it."""
        places, rises, count, own = self.places[i], self.rises[i], self.counts[i], 0
        for k in range(count):
            own = k if abs(places[k] - place) < abs(places[own] - place) else own
        if not (0 < count < MOST_PLACES and abs(places[own] - place) < SAME_PLACE):
            own, self.counts[i], rises[0] = 0, 1, 0.0
        level, places[own] = rises[own], place
        for k in range(self.counts[i]):
            rises[k] -= level
        return own

    @inline
    def next_place(self, i: int, own: int) -> float:
        places, rises, count = self.places[i], self.rises[i], self.counts[i]
        box, j, usual = self.board.box, self.axes[i], 0.0
        for k in range(count):
            usual += math.sqrt(max(rises[k], 0.0)) / max(count - 1, 1)
        usual = usual * usual + 1e-300
        found, bar = math.nan, -PROMISE * usual
        for k in range(1, count - 1):
            if rises[k] < min(rises[k - 1], rises[k + 1]):
                slope = (rises[k] - rises[k - 1]) / (places[k] - places[k - 1])
                bend = ((rises[k + 1] - rises[k]) / (places[k + 1] - places[k]) - slope) / (
                    places[k + 1] - places[k - 1]
                )
                vertex = (places[k - 1] + places[k] - slope / bend) / 2
                lowest = rises[k] * SHOWN - bend * (vertex - places[k]) ** 2
                if lowest < bar:
                    found, bar = vertex, lowest
        if not math.isnan(found):
            return found
        ease, share, left, left_root = (
            0.0,
            0.5,
            box.low[j],
            math.sqrt(max(rises[0], 0.0) + DEPTH * usual),
        )
        share += JITTER * (self.board.rng.uniform() - 0.5)
        for k in range(count + 1):
            right = places[k] if k < count else box.high[j]
            right_root = math.sqrt(max(rises[k], 0.0) + DEPTH * usual) if k < count else left_root
            if (right - left) / (left_root + right_root) > ease:
                ease, found = (
                    (right - left) / (left_root + right_root),
                    left + share * (right - left),
                )
            left, left_root = right, right_root
        return found

    @kernel
    def accept(self, i: int, point: Row, value: float) -> None:
        places, rises, count, place = (
            self.places[i],
            self.rises[i],
            self.counts[i],
            point[self.axes[i]],
        )
        k, rise = 0, value - self.bases[i]
        while k < count and places[k] < place:
            k += 1
        if not is_feasible(max(value, self.bases[i])):  # As bad as any.
            rise = 1e-300
            for other in range(count):
                rise = max(rise, rises[other])
        if k == count or places[k] != place:
            if count == MOST_PLACES:
                return
            for later in range(count, k, -1):
                places[later], rises[later] = places[later - 1], rises[later - 1]
            self.counts[i] += 1
        places[k], rises[k] = place, rise
