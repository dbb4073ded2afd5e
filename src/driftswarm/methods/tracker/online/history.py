"""The recent trials, so that each reading can be paired with the one that caused it."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dead_time import SENSORS, DeadTime
from driftswarm.methods.tracker.online.dither import Dither

UNTOLD = -1  # The ticket of a trial that has had no outcome.


class History(Struct):
    """A ring with a row for each trial that was played. Sensor 0 is the objective's."""

    dead_time: DeadTime
    tickets: Ints
    points: Matrix
    readings: Matrix  # As they were told.
    paired: Vector  # Each sensor's reading of one trial.
    count: int = 0
    tick: int = 0  # Of the latest trial that has had its turn.

    @classmethod
    def of(cls, dither: Dither, start: Vector) -> "History":
        return cls(
            dead_time=DeadTime.of(dither, start),
            tickets=np.full(c.HISTORY, UNTOLD),
            points=np.tile(start, (c.HISTORY, 1)),
            readings=np.full((c.HISTORY, SENSORS), math.nan),
            paired=np.zeros(SENSORS),
        )

    @inline
    def row(self, age: int) -> int:
        return (self.count - age) % c.HISTORY

    @kernel
    def add(self, ticket: int, point: Vector, centre: Vector) -> None:
        self.count += 1
        row = self.row(0)
        self.tickets[row] = ticket
        copy(self.points[row], point)
        for k in range(SENSORS):
            self.readings[row, k] = math.nan
        self.dead_time.note_input(point, centre)

    @kernel
    def reach(self, tick: int, centre: Vector) -> None:
        """The trials before this one that have had no outcome were played all the same."""
        for _ in range(min(tick - self.tick - 1, c.LONGEST_DELAY)):
            self.add(UNTOLD, centre, centre)
        self.tick = tick

    @kernel
    def note(self, reading: float, constraints: Vector) -> bool:
        """Take what came with the latest trial, and return whether a sensor's delay has changed."""
        readings, has_changed = self.readings[self.row(0)], False
        for k in range(1 + len(constraints)):
            readings[k] = constraints[k - 1] if k > 0 else reading
            if abs(readings[k]) < c.LARGEST:
                has_changed |= self.dead_time.learn(k, readings[k])
        return has_changed

    @kernel
    def delay(self) -> int:
        """That of the slowest sensor, for which the others' readings wait."""
        delay = 0
        for each in self.dead_time.delays:
            delay = max(delay, each)
        return delay

    @kernel
    def pair(self, age: int) -> int:
        """Fill in `paired` for this trial, and return how many constraints it broke."""
        breaches = 0
        for k in range(SENSORS):
            self.paired[k] = self.readings[self.row(age - self.dead_time.delays[k]), k]
            breaches += k > 0 and self.paired[k] > 0.0
        if math.isnan(self.paired[0]):
            self.paired[0] = math.inf
        return breaches

    @kernel
    def find_best(self, point: Vector) -> float:
        """Fill in the middle of the three trials in a row whose worst is best, and return that."""
        fewest, best = 3 * SENSORS, math.inf
        for age in range(self.delay() + 1, min(self.count, c.HISTORY) - 1):
            breaches, worst = 0, -math.inf
            for each in range(age - 1, age + 2):
                breaches += self.pair(each)
                worst = max(worst, self.paired[0])
            if worst < math.inf and (breaches, worst) < (fewest, best):
                fewest, best = breaches, worst
                copy(point, self.points[self.row(age)])
        return best
