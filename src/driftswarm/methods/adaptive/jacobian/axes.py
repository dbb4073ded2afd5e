"""The variables that a local search moves, on the scales on which models are most linear."""

import numpy as np

from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.engine import scales
from driftswarm.engine.method import Task

RULE_STEP = 1e-7  # In the box, for the slopes of `constraints=`.
OPEN_SIZE = 2.0  # An open variable counts as having a range of this many times its magnitude.


class Axes:
    """A position holds each real variable's own value, or its logarithm if it has `log`.

    With `takes_whole` it also holds the ranks of whole variables that lie evenly along a line.
    The box bends open variables, which would hide that a model is linear in them.
    """

    def __init__(self, task: Task, takes_whole: bool) -> None:
        self.codec, self._rules = task.codec, task.rules
        codec, box = task.codec, task.box
        is_taken = ~codec.is_whole
        if takes_whole and task.rules is None and len(codec.conditions.children) == 0:
            is_taken |= ~(codec.is_unordered | codec.is_periodic | codec.is_log)
        self.coordinates = np.flatnonzero((is_taken & (codec.high > codec.low))[codec.free])
        self.variables = at = codec.free[self.coordinates]
        self._anchor, self._span = codec.anchor[at], codec.span[at]
        self._bent = np.flatnonzero(codec.units[at] > 0.0)
        self._units, self._zeros = codec.units[at][self._bent], codec.zeros[at][self._bent]
        self._round = np.flatnonzero(codec.is_periodic[at])
        self._turns = (codec.high - codec.low)[at][self._round]
        self.is_whole: Flags = codec.is_whole[at]
        self._whole = np.flatnonzero(self.is_whole)
        self._ranks = codec.low[at][self._whole], codec.high[at][self._whole]
        self._walls = box.low[self.coordinates], box.high[self.coordinates]
        self.low, self.high = self.position(box.low), self.position(box.high)
        self.is_log: Flags = codec.is_log[at]
        self._is_open = codec.is_open[at]

    def __len__(self) -> int:
        return len(self.variables)

    def position(self, point: Vector) -> Vector:
        position: Vector = self._anchor + self._span * point[self.coordinates]
        if len(self._bent):
            position[self._bent] = self._zeros + self._units * scales.expanded(position[self._bent])
        if len(self._whole):
            position[self._whole] = np.clip(np.rint(position[self._whole]), *self._ranks)
        return position

    def moved(self, point: Vector, step: Vector) -> Vector:
        """The point in the box that lies a step away. A step to a wall ends exactly on it."""
        position = self.position(point)
        target = position + step
        if len(self._round):
            start = self.low[self._round] + self._turns / 2
            target[self._round] = start + (target[self._round] - start) % self._turns
        is_low, is_high = step <= self.low - position, step >= self.high - position
        is_low[self._round] = is_high[self._round] = False
        if len(self._bent):
            target[self._bent] = scales.compressed((target[self._bent] - self._zeros) / self._units)
        low, high = self._walls
        inside = np.minimum(np.maximum((target - self._anchor) / self._span, low), high)
        inside[is_low], inside[is_high] = low[is_low], high[is_high]
        moved = np.array(point)
        moved[self.coordinates] = np.where(step == 0.0, point[self.coordinates], inside)
        return moved

    def step(self, start: Vector, end: Vector) -> Vector:
        """From one point to another, the short way round."""
        step = self.position(end) - self.position(start)
        if len(self._round):
            step[self._round] -= self._turns * np.rint(step[self._round] / self._turns)
        return step

    def share_whole_values(self, one: Vector, other: Vector) -> bool:
        is_equal = self.codec.variables_at(one) == self.codec.variables_at(other)
        return bool(is_equal[self.codec.is_whole].all())

    def room(self, point: Vector) -> tuple[Vector, Vector]:
        """The longest steps down and up."""
        position = self.position(point)
        down, up = np.minimum(self.low - position, 0.0), np.maximum(self.high - position, 0.0)
        down[self._round], up[self._round] = -self._turns / 4, self._turns / 4
        return down, up

    def ranges(self, point: Vector) -> Vector:
        ranges: Vector = np.where(self._is_open, OPEN_SIZE, self.high - self.low)
        distances = abs(self.position(point)[self._bent] - self._zeros)
        ranges[self._bent] *= np.maximum(distances, self._units)
        return ranges

    def magnitudes(self, point: Vector) -> Vector:
        """The sizes of the numbers that the objective computes with, in steps."""
        return np.where(self.is_log, 1.0, abs(self.position(point)))

    def rules(self, point: Vector) -> Matrix:
        """`constraints=`, linearised, a row for each side: its excess, then its slopes."""
        rules = self._rules
        excesses = None if rules is None else rules(self.codec.variables_at(point))
        if rules is None or excesses is None:
            return np.zeros((0, 1 + len(self)))
        table = np.zeros((len(excesses), 1 + len(self)))
        # The point was let through, so whatever excess it has is tolerated.
        is_equality = np.tile(np.add(*np.split(excesses, 2)) == 0.0, 2)
        table[:, 0] = np.where(is_equality, 0.0, np.minimum(excesses, 0.0))
        for j, k in enumerate(self.coordinates):
            near = np.array(point)
            near[k] += RULE_STEP if point[k] + RULE_STEP <= self._walls[1][j] else -RULE_STEP
            found = rules(self.codec.variables_at(near))
            if found is not None:
                table[:, 1 + j] = (found - excesses) / self.step(point, near)[j]
        table[~np.isfinite(table).all(axis=1)] = 0.0
        return table
