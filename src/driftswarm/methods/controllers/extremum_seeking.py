"""Extremum seeking with sinusoidal dither, in discrete time."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Row, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import UNASKED, Task
from driftswarm.methods.controllers.controller import Controller, ControllerState

WASHOUT = 0.3  # How far the level moves towards each reading.
# Radians a trial: above the washout's corner, and short of pi, where a sampled sine vanishes.
SLOWEST, FASTEST = math.pi / 3, 0.9 * math.pi


class ExtremumSeeking(Controller):
    """Shakes each variable at its own frequency, and follows the response. Local."""

    name = "extremum-seeking"

    def start(self, task: Task) -> "SeekingState":
        shares = (np.arange(task.box.dim) + 0.5) / task.box.dim
        frequencies = SLOWEST + (FASTEST - SLOWEST) * shares
        return SeekingState(**self.controller_fields(task, 1), frequencies=frequencies)


class SeekingState(ControllerState):
    """A ticket is the time of its trial, so a late reading meets the dither that caused it."""

    frequencies: Vector
    level: float = math.inf

    @inline
    def dither(self, j: int, time: int) -> float:
        return float(self.amplitudes[j]) * math.sin(self.frequencies[j] * time)

    @kernel
    def propose(self, point: Row) -> int:
        self.proposed += 1
        if self.is_placed:
            for j in range(self.box.dim):
                point[j] = self.within(j, self.centre[j] + self.dither(j, self.proposed))
        else:
            self.box.scatter(point, self.rng)
        return self.proposed

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        value = self.merit()
        if not self.note(point, value):
            return
        if ticket != UNASKED and self.level < math.inf:
            # Wash out the level, demodulate and integrate. Two readings make one of SPSA's steps.
            rate = 0.5 * self.gain * self.signal(value, self.level)
            for j in range(self.box.dim):
                self.centre[j] = self.within(j, self.centre[j] - rate * self.dither(j, ticket))
        if is_feasible(value) and is_feasible(self.level):
            self.level = (1.0 - WASHOUT) * self.level + WASHOUT * value
        else:
            self.level = value
