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
    places: Matrix  # For each axis, in order.
    rises: Matrix  # Above the best value.
    counts: Ints
    bases: Vector  # The best value when its latest point was proposed.
    roots: Vector
    turn: int = 0

    @classmethod
    def along(cls, board: Blackboard, axes: Ints) -> Self:
        return cls(
            board=board,
            axes=axes,
            places=np.zeros((len(axes), MOST_PLACES)),
            rises=np.zeros((len(axes), MOST_PLACES)),
            counts=np.zeros(len(axes), np.int64),
            bases=np.zeros(len(axes)),
            roots=np.zeros(MOST_PLACES),
        )

    @kernel
    def propose(self, point: Row) -> int:
        """Fill in a point, and return the index of its axis."""
        i, board = self.turn, self.board
        self.turn = (i + 1) % len(self.axes)
        j, places, rises = self.axes[i], self.places[i], self.rises[i]
        copy(point, board.best)
        self.locate(i, point[j])
        least, lowest = 0, 0.0
        for k in range(self.counts[i]):
            if rises[k] < lowest:
                least, lowest = k, rises[k]
        if lowest < 0.0:  # Another variable's gain was taken instead.
            point[j], rises[least] = places[least], 0.0
        else:
            point[j] = self.next_place(i)
        self.bases[i] = board.best_value
        return int(i)

    @inline
    def rank_of(self, i: int, place: float) -> int:
        """How many of the places lie below this one."""
        places, below = self.places[i], 0
        for k in range(self.counts[i]):
            below += places[k] < place
        return below

    @inline
    def locate(self, i: int, place: float) -> None:
        """Find the best point among the places, and measure the rises from it."""
        places, rises, count = self.places[i], self.rises[i], self.counts[i]
        own = self.rank_of(i, place)
        if own > 0 and (own == count or place - places[own - 1] < places[own] - place):
            own -= 1
        if not (0 < count < MOST_PLACES and abs(places[own] - place) < SAME_PLACE):
            own, self.counts[i], rises[0] = 0, 1, 0.0
        level, places[own] = rises[own], place
        for k in range(self.counts[i] if level != 0.0 else 0):
            rises[k] -= level

    @inline
    def next_place(self, i: int) -> float:
        rises, count, usual = self.rises[i], self.counts[i], 0.0
        stride = 1 + count // 8
        for k in range(0, count, stride):
            usual += math.sqrt(rises[k])
        usual = (usual * stride / max(count - 1, 1)) ** 2 + 1e-300
        place = self.in_bracket(i, -PROMISE * usual)
        return self.in_gap(i, DEPTH * usual) if math.isnan(place) else place

    @inline
    def in_bracket(self, i: int, bar: float) -> float:
        """The vertex of the parabola that goes lowest, or NaN if none goes below the bar."""
        places, rises, found = self.places[i], self.rises[i], math.nan
        for k in range(1, self.counts[i] - 1):
            if rises[k] < min(rises[k - 1], rises[k + 1]):
                slope = (rises[k] - rises[k - 1]) / (places[k] - places[k - 1])
                beyond = (rises[k + 1] - rises[k]) / (places[k + 1] - places[k])
                bend = (beyond - slope) / (places[k + 1] - places[k - 1])
                vertex = (places[k - 1] + places[k] - slope / bend) / 2
                lowest = rises[k] * SHOWN - bend * (vertex - places[k]) ** 2
                if lowest < bar:
                    found, bar = vertex, lowest
        return found

    @inline
    def in_gap(self, i: int, depth: float) -> float:
        """A wall is taken to be as high as the place next to it."""
        places, rises, roots, count = self.places[i], self.rises[i], self.roots, self.counts[i]
        for k in range(count):
            roots[k] = math.sqrt(rises[k] + depth)
        left = self.board.box.low[self.axes[i]]
        width, height = places[0] - left, 2 * roots[0]
        for k in range(count):
            right = places[k + 1] if k + 1 < count else self.board.box.high[self.axes[i]]
            sides = roots[k] + roots[min(k + 1, count - 1)]
            if (right - places[k]) * height > width * sides:
                left, width, height = places[k], right - places[k], sides
        return float(left + width * (0.5 + JITTER * (self.board.rng.uniform() - 0.5)))

    @kernel
    def accept(self, i: int, point: Row, value: float) -> None:
        places, rises, count = self.places[i], self.rises[i], self.counts[i]
        place, rise = point[self.axes[i]], value - self.bases[i]
        k = self.rank_of(i, place)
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
