"""A limit on the distance between one trial and the next."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, fma, read, squared_distance, write
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.method import Batch

MARGIN = 1.0 - 1e-9  # So that rounding cannot take a step past the limit.


class Route(Struct):
    """Hands out a method's batch row by row, with waypoints between rows that are far apart."""

    batch: Batch
    position: Row  # Of the last trial.
    max_step: float  # Infinite for no limit.
    waypoint: int  # A row of the batch that nothing else uses.
    started: bool = False
    first: int = 0  # The method's batch.
    count: int = 0
    target: int = 0

    @inline
    def is_limited(self) -> bool:
        return self.max_step < math.inf

    @kernel
    def set_out(self) -> None:
        """Take over the batch that the method has left."""
        self.first = self.target = self.batch.first
        self.count = self.batch.count
        self.step()

    @kernel
    def arrive(self) -> bool:
        """Take the last trial. True, with the method's batch back in place, if it is complete."""
        batch = self.batch
        trial, goal = batch.points[batch.first], batch.points[self.target]
        if batch.first != self.waypoint:
            self.target += 1
        elif not squared_distance(trial, goal) < squared_distance(self.position, goal):
            copy(goal, trial)  # The device goes no farther, so this is where the row is measured.
            batch.values[self.target] = batch.answer()
            self.target += 1
        copy(self.position, trial)
        self.started = True
        if self.target < self.first + self.count:
            self.step()
            return False
        batch.ask(self.first, self.count)
        return True

    @inline
    def step(self) -> None:
        goal, waypoint = self.batch.points[self.target], self.batch.points[self.waypoint]
        share = (
            MARGIN * self.max_step / max(math.sqrt(squared_distance(self.position, goal)), 1e-300)
        )
        if share >= 1.0 or not self.started:
            self.batch.ask(self.target, 1)
            return
        for at in blocks(len(goal)):
            here = read(self.position, at)
            write(waypoint, at, fma(read(goal, at) - here, share, here))
        self.batch.values[self.waypoint] = math.inf
        self.batch.ask(self.waypoint, 1)
