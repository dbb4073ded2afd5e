"""The settings that the plant can take, and how far it may move at once."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Flags, Struct, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Task
from driftswarm.methods.tracker.max_step import INSIDE, ROUNDING, MaxStep, own_limits
from driftswarm.methods.tracker.online import constants as c
from driftswarm.parts.algebra import TINY

ENDLESS = 1e9  # Turns.


class Actuator(Struct):
    """Whole variables are counted by rank, as the codec counts them.

    A periodic coordinate counts its turns, so that the model never meets a seam.
    """

    unexported = ("codec",)

    codec: Codec
    span: Vector  # These are the codec's, by coordinate.
    is_whole: Flags
    is_periodic: Flags
    is_choice: Flags
    is_unordered: Flags
    corner: Vector  # Of the box.
    low: Vector  # The box, cut to the middles of the outermost cells.
    high: Vector
    cells: Vector
    limits: Vector  # In the variables' own units.
    reach: float  # The longest step in the box.
    is_limited: bool
    position: Vector  # The last setting.

    @classmethod
    def of(cls, task: Task, max_step: MaxStep) -> "Actuator":
        codec, free = task.codec, task.codec.free
        levels = np.split(codec.levels, codec.starts[1:-1])
        is_unordered = np.array(
            [0 < len(each) <= c.MOST_OPTIONS and all(each == range(len(each))) for each in levels]
        )
        is_whole, is_periodic = codec.is_whole[free], codec.is_periodic[free]
        low, high = (
            np.where(is_whole, [codec.coordinate(i, ends[i]) for i in free], side)
            for ends, side in ((codec.low, task.box.low), (codec.high, task.box.high))
        )
        reach = max_step if isinstance(max_step, float) else math.inf
        return cls(
            codec=codec,
            span=codec.span[free],
            is_whole=is_whole,
            is_periodic=is_periodic,
            is_choice=(np.diff(codec.starts) > 0)[free],
            is_unordered=is_unordered[free],
            corner=np.array(task.box.low),
            low=np.where(is_periodic, -ENDLESS, low),
            high=np.where(is_periodic, ENDLESS, high),
            cells=task.steps.copy(),
            limits=own_limits(task, max_step, levels)[free],
            reach=reach * INSIDE,
            is_limited=max_step is not None,
            position=np.zeros(len(free)),
        )

    @kernel
    def own(self, i: int, coordinate: float) -> float:
        """A real variable's value, or a whole one's rank."""
        value = self.codec.unrounded(self.codec.free[i], coordinate)
        return float(np.rint(value) if self.is_whole[i] else value)

    @kernel
    def coordinate(self, i: int, own: float) -> float:
        coordinate = self.codec.coordinate(self.codec.free[i], own)
        return float(min(max(coordinate, self.low[i]), self.high[i]))

    @kernel
    def turn_towards(self, point: Vector, other: Vector) -> None:
        """Turn the periodic variables by whole turns, to lie nearest to the other point's."""
        for i in range(len(point)):
            if self.is_periodic[i]:
                point[i] += np.rint(other[i] - point[i])

    @inline
    def in_box(self, i: int) -> float:
        """The position's coordinate, without its turns."""
        turns = np.floor(self.position[i] - self.corner[i]) if self.is_periodic[i] else 0.0
        return float(self.position[i] - turns)

    @kernel
    def cell_of(self, i: int, coordinate: float) -> float:
        return self.coordinate(i, self.own(i, coordinate))

    @kernel
    def snap(self, point: Vector) -> None:
        """Move to the nearest setting."""
        for i in range(len(point)):
            wanted = self.position[i] if math.isnan(point[i]) else point[i]
            point[i] = min(max(wanted, self.low[i]), self.high[i])
            if self.is_whole[i]:
                point[i] = self.cell_of(i, point[i])

    @kernel
    def measure_cells(self, centre: Vector) -> None:
        """On a log or open scale they differ from place to place."""
        codec = self.codec
        for i in range(len(centre)):
            variable = codec.free[i]
            if self.is_whole[i] and (codec.is_log[variable] or codec.units[variable] > 0.0):
                rank = self.own(i, centre[i])
                above = codec.coordinate(variable, rank + 1.0)
                self.cells[i] = above - codec.coordinate(variable, rank)

    @kernel
    def steps_between(self, start: Vector, end: Vector) -> float:
        """About how many limited steps apart two points are."""
        squares, most = 0.0, 0.0
        for i in range(len(start) * self.is_limited):
            near = end[i] - (np.rint(end[i] - start[i]) if self.is_periodic[i] else 0.0)
            squares += (near - start[i]) ** 2 * (not self.is_choice[i])
            change = abs(self.own(i, near) - self.own(i, start[i]))
            change *= self.codec.step(self.codec.free[i])
            most = max(most, change / self.limits[i])
        return max(most, math.sqrt(squares) / self.reach)

    @kernel
    def approach(self, target: Vector) -> bool:
        """Step from the position towards the nearest setting, and return whether it is reached."""
        position, left, is_reached = self.position, self.reach**2, True
        self.snap(target)
        self.turn_towards(position, target)
        share = 1.0 / max(1.0, self.steps_between(position, target))
        squares = 0.0
        for i in range(len(position)):
            if self.is_whole[i] and self.is_limited:
                place = self.furthest_cell(i, target[i], share, left)
                left -= (place - position[i]) ** 2 * (not self.is_choice[i])
                position[i] = place
            else:
                squares += (target[i] - position[i]) ** 2
        share = min(share, math.sqrt(max(left, 0.0) / (squares + TINY)))
        for i in range(len(position)):
            if share < 1.0 and not self.is_whole[i]:
                start = self.own(i, position[i])
                end = self.own(i, position[i] + share * (target[i] - position[i]))
                limit = self.limits[i] * INSIDE
                position[i] = self.coordinate(i, min(max(end, start - limit), start + limit))
            elif not (self.is_whole[i] and self.is_limited):
                position[i] = target[i]
            is_reached &= position[i] == target[i]
        return is_reached

    @kernel
    def furthest_cell(self, i: int, target: float, share: float, left: float) -> float:
        """Go this share of the way but at least one cell, then back off until the limits hold."""
        start, end = self.own(i, self.position[i]), self.own(i, target)
        cells = np.ceil(abs(end - start) * (1.0 if self.is_choice[i] else share))
        while cells > 0.0:
            rank = start + math.copysign(cells, end - start)
            place = self.coordinate(i, rank)
            change = abs(self.value(i, rank) - self.value(i, start))
            is_near = self.is_choice[i] or (place - self.position[i]) ** 2 <= left
            if is_near and change <= self.limits[i] * (1.0 + ROUNDING):
                return place
            cells = min(cells - 1.0, np.floor(0.9 * cells))
        return float(self.position[i])

    @inline
    def value(self, i: int, rank: float) -> float:
        """Up to a constant, so that it goes on round a periodic variable."""
        variable = self.codec.free[i]
        if self.is_choice[i]:
            return self.codec.value(variable, rank)
        return rank * self.codec.step(variable)
