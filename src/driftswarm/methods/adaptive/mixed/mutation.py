"""Random changes that suit each kind of variable."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Flags, Ints, Row, Struct
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Task
from driftswarm.engine.random import Random

ANOTHER_CHANGE = 0.4  # The chance that a change is followed by one more.
WIDEST, DECADES = 0.4, 1.3  # A step's scale is log-uniform, over so many decades below the widest.
SAME_WAY = (
    0.25  # The chance that the next variable in `step_integers` goes the same way as the last.
)
MOST_TRIES = 16
NO_AXIS = -1


class Mutation(Struct):
    """Its points lie in the middles of their cells, and in a periodic variable's middle turn."""

    unexported = ("codec",)

    codec: Codec
    rng: Random
    options: Ints  # How many each unordered choice has; 0 for any other coordinate.
    integers: Ints  # The other whole coordinates.
    is_absent: Flags  # At the point that was last marked.

    @classmethod
    def of(cls, task: Task) -> "Mutation":
        codec = task.codec
        options = (np.diff(codec.starts) * codec.is_unordered)[codec.free]
        return cls(
            codec=codec,
            rng=task.rng,
            options=options,
            integers=np.flatnonzero((task.steps > 0.0) & (options == 0)),
            is_absent=np.zeros(task.box.dim, np.bool_),
        )

    @kernel
    def rank(self, k: int, coordinate: float) -> float:
        return self.codec.own(k, coordinate)

    @inline
    def is_whole(self, k: int) -> bool:
        return bool(self.codec.steps[k] > 0.0)

    @kernel
    def snapped(self, k: int, coordinate: float) -> float:
        codec = self.codec
        if self.is_whole(k) or codec.is_periodic[codec.free[k]]:
            return self.codec.place(k, self.rank(k, coordinate))
        return float(min(max(coordinate, codec.box.low[k]), codec.box.high[k]))

    @kernel
    def snap(self, point: Row) -> None:
        for k in range(len(point)):
            point[k] = self.snapped(k, point[k])

    @kernel
    def mark_absent(self, point: Row) -> None:
        codec = self.codec
        if len(codec.conditions.children):
            copy(codec.point, point)
            codec.translate()
            for k in range(len(point)):
                self.is_absent[k] = codec.is_absent[codec.free[k]]

    @kernel
    def scatter(self, point: Row) -> None:
        self.codec.box.scatter(point, self.rng)
        self.snap(point)

    @kernel
    def changed(self, k: int, coordinate: float, scale: float) -> float:
        """Another option, or a normal step. A whole variable goes at least next door."""
        rng, options = self.rng, self.options[k]
        if options > 0:
            option = int(self.rank(k, coordinate)) + 1 + rng.below(options - 1)
            return self.codec.place(k, float(option % options))
        step = scale * rng.normal()
        moved = self.snapped(k, coordinate + step)
        if self.is_whole(k):
            rank = self.rank(k, coordinate)
            for side in (step, -step):
                if self.rank(k, moved) == rank:
                    moved = self.snapped(k, self.codec.place(k, rank + math.copysign(1.0, side)))
        return moved

    @kernel
    def mutate(self, point: Row, held: int) -> None:
        """Change one or more of the variables that apply, but not coordinate `held`."""
        rng, dim = self.rng, len(point)
        scale = WIDEST * math.exp(-DECADES * math.log(10.0) * rng.uniform())
        self.mark_absent(point)
        for _ in range(4 * dim):
            k = rng.below(dim)
            if k != held and not self.is_absent[k]:
                point[k] = self.changed(k, point[k], scale)
                if rng.uniform() > ANOTHER_CHANGE:
                    return

    @kernel
    def step_integers(self, point: Row) -> None:
        """Change a whole variable, mostly by few units, and perhaps others by as many.

        However wide its range, a whole variable is settled in single units. Under a constraint on
        their sum, or in a narrow valley, none can move alone.
        """
        rng, k = self.rng, self.integers[self.rng.below(len(self.integers))]
        start = self.rank(k, point[k])
        farthest = abs(self.rank(k, point[k] + WIDEST * rng.normal()) - start)
        units = math.copysign(np.floor((farthest + 1.0) ** rng.uniform() ** 2), rng.normal())
        for _ in range(MOST_TRIES):
            before = self.rank(k, point[k])
            point[k] = self.codec.place(k, before + units)
            if self.rank(k, point[k]) != before:  # Else it is at a bound.
                if rng.below(2) == 0:
                    return
                units = units if rng.uniform() < SAME_WAY else -units
            k = self.integers[rng.below(len(self.integers))]
