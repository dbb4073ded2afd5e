"""The one driver behind all three callers: it counts, keeps the best, and steps the method."""

import math
from typing import Final

from driftswarm.compiler.jit import (
    allocating_kernel,
    call,
    inline,
    kernel,
    perform,
    rarely,
    unlocked_kernel,
)
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Address, Matrix, Struct, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.method import BatchState
from driftswarm.engine.objective import Objective
from driftswarm.engine.record import Record


class Driver(Struct):
    """It reaches the method through pointers, so it is compiled once for all of them."""

    state: BatchState
    codec: Codec
    record: Record
    advance_at: Final[Address]
    react_at: Address
    trials: Matrix  # The batch as variables, for callers in Python.
    answers: Vector  # Their values, in the user's direction.
    x0: Vector
    x0_waits: bool  # The batch's first row is x0, to the last bit.
    target: float = -math.inf
    told: int = 0  # How many rows of the batch have their value.
    changes_seen: int = 0

    @inline
    def decode(self, row: int, variables: Vector) -> None:
        if rarely(self.x0_waits and row == 0):
            copy(variables, self.x0)
        else:
            batch = self.state.batch
            self.codec.decode(batch.points[batch.first + row], variables)

    @inline
    def absorb(self, row: int, answer: float) -> None:
        state, record = self.state, self.record
        state.evaluations += 1
        self.told += 1
        value, batch = record.sign * answer, state.batch
        batch.values[batch.first + row] = value
        if rarely(not record.best_value <= value < math.inf or record.outdated):
            self.note(row, value)

    @kernel
    def note(self, row: int, value: float) -> None:
        """The value is a failure or a new best."""
        state, record = self.state, self.record
        if math.isfinite(value):
            record.improve(value, state.evaluations)
            self.decode(row, record.best_variables)
        else:
            state.batch.values[state.batch.first + row] = math.inf
            record.failures += 1

    @inline
    def next_batch(self) -> None:
        perform(self.advance_at, self.state)
        self.told, self.x0_waits = 0, False
        if rarely(self.state.changes != self.changes_seen):
            self.changes_seen, self.record.outdated = self.state.changes, True

    @kernel
    def fill(self, trials: Matrix, first: int) -> None:
        """Decode the batch from its row `first` on."""
        for row in range(len(trials)):
            self.decode(first + row, trials[row])

    @kernel
    def publish(self) -> int:
        """Fill `trials` from the batch, and return its size."""
        self.fill(self.trials[: self.state.batch.count], 0)
        return self.state.batch.count

    @kernel
    def take(self, first: int, count: int) -> int:
        """Absorb these `answers`. If that ends the batch, return the next one's size; if not, 0."""
        for row in range(first, first + count):
            self.absorb(row, self.answers[row])
        if self.told < self.state.batch.count:
            return 0
        self.next_batch()
        return self.state.batch.count

    @kernel
    def tell(self, first: int, count: int) -> int:
        """`take`, and publish the next batch."""
        return self.publish() if self.take(first, count) else 0

    @kernel
    def inform(self) -> None:
        """Tell the method of a change. The rows from `told` on are dropped, and cost nothing."""
        batch = self.state.batch
        if self.told > 0:
            for row in range(self.told, batch.count):
                batch.values[batch.first + row] = math.inf
            self.next_batch()
        self.state.changes += 1
        self.changes_seen, self.record.outdated = self.state.changes, True
        if self.state.evaluations > 0:
            perform(self.react_at, self.state)

    @inline
    def is_over(self) -> bool:
        return self.record.best_value <= self.target or self.state.converged

    @allocating_kernel  # Only so that it can carry an exception with a computed message.
    def drive(self, objective: Objective, until: int) -> bool:
        """Evaluate row by row until that many evaluations are made. True if the run is over."""
        state, variables = self.state, objective.variables
        while state.evaluations < until and not self.is_over():
            self.decode(self.told, variables)
            self.absorb(self.told, call(objective.evaluate_at, objective))
            if self.told == state.batch.count:
                self.next_batch()
            if rarely(objective.changed):
                objective.changed = False
                if state.informed:
                    self.inform()
        return self.is_over()

    @unlocked_kernel
    def drive_unlocked(self, objective: Objective, until: int) -> bool:
        return self.drive(objective, until)
