"""The one driver: it takes a method's points in order, counts, and gives it their outcomes."""

import math
from typing import Final

from driftswarm.compiler.jit import (
    allocating_kernel,
    call,
    call_for_int,
    inline,
    kernel,
    perform,
    rarely,
    unlocked_kernel,
)
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Address, Ints, Matrix, Row, Struct, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import UNASKED, Batch, State, TicketState
from driftswarm.engine.objective import Objective
from driftswarm.engine.record import Record
from driftswarm.engine.trials import Trials


class Driver(Struct):
    """It reaches the method through pointers, so it is compiled once for all of them.

    Every method's points pass through `batch`. A batch method fills it itself. For a method with
    tickets, the driver does, when a point is wanted.
    """

    unexported = (
        *("state", "ticketed", "batch", "codec", "trials"),
        *("target", "heeds_convergence", "answers"),
    )
    resizable = ("given", "given_points")

    state: State
    ticketed: TicketState  # The same state, if it has tickets; otherwise a blank one.
    batch: Batch
    codec: Codec
    record: Record
    trials: Trials
    has_tickets: Final[bool]
    is_dynamic: Final[bool]
    advance_at: Final[Address]
    propose_at: Final[Address]
    accept_at: Final[Address]
    react_at: Address
    tickets: Ints  # Of the batch's rows.
    given: Matrix  # Points to try before the method's own, such as x0: as variables,
    given_points: Matrix  # and in the box.
    scratch: Vector
    answers: Vector  # Values in the user's direction, for `take`.
    has_given: bool = False  # Some are in the batch, or still to be placed.
    given_used: int = 0
    given_rows: int = 0  # The batch's first rows are the last given points used, to the last bit.
    target: float = -math.inf  # A merit.
    heeds_convergence: bool = False
    until: int = 0  # `drive` goes on up to this `nfev`. Whatever must stop it sets this to 0.
    told: int = 0  # The method has the outcomes of the rows before this one.
    batches: int = 0  # How many have ended.
    changes_seen: int = 0

    @inline
    def decode(self, row: int, variables: Vector) -> None:
        if rarely(row < self.given_rows):
            copy(variables, self.given[self.given_used - self.given_rows + row])
        else:
            self.codec.decode(self.batch.points[self.batch.first + row], variables)

    @kernel
    def place_given(self, most: int) -> None:
        """Put the next given points in the batch's first rows."""
        batch, self.given_rows = self.batch, min(len(self.given) - self.given_used, most)
        for row in range(self.given_rows):
            copy(batch.points[batch.first + row], self.given_points[self.given_used + row])
            self.tickets[row] = UNASKED
        self.given_used += self.given_rows
        self.has_given = self.given_rows > 0 or self.given_used < len(self.given)

    @inline
    def advance(self) -> None:
        """Have a batch method read its values and leave the next batch."""
        perform(self.advance_at, self.state)
        self.told = 0
        self.heed_changes()
        if rarely(self.has_given):
            self.place_given(self.batch.count)

    @kernel
    def begin_batch(self, most: int) -> None:
        if not self.has_tickets:  # Its `advance`, written in Python, raised an exception.
            self.advance()
            return
        state, batch = self.ticketed, self.batch
        most = min(most, state.batch_size)
        self.place_given(most)
        self.told, batch.count = 0, self.given_rows
        state.has_more |= self.given_rows == 0
        while state.has_more and batch.count < most:
            point = batch.points[batch.count]
            self.tickets[batch.count] = call_for_int(self.propose_at, state, point)
            batch.count += 1

    @inline
    def give(
        self, row: int, merit: float, value: float, violation: float, has_tickets: bool
    ) -> None:
        """Give the method the outcome of a row."""
        batch = self.batch
        self.state.evaluations += 1
        if has_tickets:
            self.accept(self.tickets[row], batch.points[row], merit, value, violation)
        else:
            batch.values[batch.first + row] = merit

    @inline
    def accept(self, ticket: int, point: Row, merit: float, value: float, violation: float) -> None:
        measurement = self.ticketed.measurement
        measurement.value = value if math.isfinite(value) else math.inf
        measurement.violation = violation
        perform(self.accept_at, self.ticketed, ticket, point, merit)
        self.heed_changes()
        if rarely(self.ticketed.noisy_best.is_new):
            self.take_estimate()
        if self.state.converged and self.heeds_convergence:
            self.until = 0

    @lazy
    def take_estimate(self) -> None:
        estimate = self.ticketed.noisy_best
        self.codec.decode(estimate.point, self.scratch)
        self.record.adopt(self.scratch, estimate)
        estimate.is_new = False
        if estimate.merit <= self.target:
            self.until = 0

    @inline
    def heed_changes(self) -> None:
        if rarely(self.state.changes != self.changes_seen):
            self.changes_seen, self.record.outdated = self.state.changes, True

    @inline
    def next_row(self, has_tickets: bool) -> None:
        self.told += 1
        if self.told == self.batch.count:
            self.batches += 1
            if not has_tickets:
                self.advance()

    @inline
    def as_seen(self, merit: float, value: float) -> float:
        """A dynamic method computes with what it is given, so that is a value or a failure."""
        if self.is_dynamic:
            return value if is_feasible(merit) else math.inf
        return merit

    @kernel
    def note(self, variables: Vector, value: float, violation: float, evaluation: int) -> float:
        """`Record.note`, with the merit as the method is to see it."""
        merit = self.record.note(variables, value, violation, evaluation)
        if merit <= self.target and not self.record.is_noisy:
            self.until = 0
        return self.as_seen(merit, value)

    @inline
    def absorb(self, answer: float, has_tickets: bool, is_kept: bool) -> None:
        """Take the value of row `told`, whose variables the table has."""
        record, row = self.record, self.told
        value = merit = record.sign * answer
        record.nfev += 1
        if is_kept:
            self.trials.commit(record.nfev, value)
        if rarely(not record.is_routine(value)):
            self.decode_apart(row, self.scratch)
            merit = self.note(self.scratch, value, 0.0, record.nfev)
        self.give(row, merit, value, 0.0, has_tickets)
        self.next_row(has_tickets)

    @kernel
    def decode_apart(self, row: int, variables: Vector) -> None:
        self.decode(row, variables)

    @kernel
    def inform(self, has_answers: bool) -> None:
        """Tell the method of a change. The rows from `told` on are dropped, and cost nothing."""
        state, batch = self.state, self.batch
        self.given_used -= max(self.given_rows - self.told, 0)
        if has_answers and not self.has_tickets:
            for row in range(self.told, batch.count):
                batch.values[batch.first + row] = math.inf
            perform(self.advance_at, state)
        state.changes += 1
        self.changes_seen, self.record.outdated = state.changes, True
        if state.evaluations > 0:
            perform(self.react_at, state)
        self.told, self.batches = 0, self.batches + 1
        if self.has_tickets:
            batch.count = 0
        self.place_given(batch.count)

    @lazy
    def inform_between_rows(self) -> None:
        self.inform(self.told > 0)

    @inline
    def evaluate_rows(self, objective: Objective, has_tickets: bool, is_kept: bool) -> None:
        """Up to `until`. Constant flags give a loop of its own, without the other cases' tests."""
        record, trials, variables = self.record, self.trials, objective.variables
        while record.nfev < self.until:
            if has_tickets and self.told == self.batch.count:
                self.begin_batch(len(self.tickets))
            self.decode(self.told, variables)
            if is_kept and trials.at >= trials.deferred:
                copy(trials.variables[trials.at], variables)
            self.absorb(call(objective.evaluate_at, objective), has_tickets, is_kept)
            if rarely(objective.changed):
                objective.changed = False
                if self.state.informed:
                    self.inform_between_rows()

    @allocating_kernel  # Only so that it can carry an exception with a computed message.
    def drive(self, objective: Objective) -> None:
        if self.has_tickets:
            self.evaluate_rows(objective, True, self.trials.is_kept)
            return
        if self.told == self.batch.count:
            self.begin_batch(0)
        if self.trials.is_kept:
            self.evaluate_rows(objective, False, True)
        else:
            self.evaluate_rows(objective, False, False)

    @unlocked_kernel
    def drive_unlocked(self, objective: Objective) -> None:
        self.drive(objective)

    @kernel
    def fill(self, points: Matrix) -> None:
        """For an objective of many points: decode the batch from row `told` on."""
        for row in range(len(points)):
            self.decode(self.told + row, points[row])

    @kernel
    def take(self, count: int, seconds: float) -> int:
        """Absorb so many `answers`, to what was filled. Return how many rows to fill next."""
        trials, each = self.trials, seconds / count
        for row in range(count):
            is_soon_overwritten = (
                trials.at >= trials.head and count - row > len(trials.values) - trials.head
            )
            if trials.at >= trials.deferred and not is_soon_overwritten:
                self.decode(self.told, trials.variables[trials.at])
            trials.seconds[trials.at] = each
            self.absorb(self.answers[row], self.has_tickets, True)
        if self.told == self.batch.count:
            self.begin_batch(len(self.tickets))
        return min(self.batch.count - self.told, self.until - self.record.nfev)
