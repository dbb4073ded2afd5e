"""Outcomes, held until their turn, so that the order of answers does not change a search."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.engine.driver import Driver
from driftswarm.engine.merit import merit_of
from driftswarm.engine.repeats import NOWHERE, Repeats

WHOLE_BATCH = 2**62
OUT, ANSWERED, RULED_OUT, REPEATED = range(4)  # What became of a row that was reached.


class Sequencer(Struct):
    """It gives the method a batch's outcomes in the order of its rows, whenever they come."""

    driver: Driver
    repeats: Repeats
    fates: Ints  # These five hold each row's outcome.
    merits: Vector
    values: Vector
    violations: Vector
    constraints: Matrix
    is_constrained: bool  # Each batch goes through `constraints=` first.
    size: float  # Of a discrete space, or else infinite.
    patience: int = WHOLE_BATCH  # So many points in a row that cost nothing stall the search.
    streak: int = 0
    batch_number: int = -1  # Of the batch that the next four describe.
    reached: int = 0  # No later row has been looked at.
    is_repaired: bool = False
    first_trial: int = 0
    again: int = 0  # The row from which to look for one to hand out again.
    check_is_out: bool = False  # A warm start's best point is being measured.

    @inline
    def is_exhausted(self) -> bool:
        return self.repeats.settled >= self.size and not self.driver.ticketed.wants_repeat

    @inline
    def is_stalled(self) -> bool:
        is_between_batches = self.batch_number != self.driver.batches
        return self.is_exhausted() or (is_between_batches and self.streak >= self.patience)

    @kernel
    def enter_batch(self) -> None:
        driver = self.driver
        if driver.told == driver.batch.count:
            driver.begin_batch(WHOLE_BATCH)
        if self.batch_number != driver.batches:
            self.batch_number, self.first_trial = driver.batches, driver.record.nfev + 1
            self.reached, self.again, self.is_repaired = 0, 0, not self.is_constrained
        self.reached = max(self.reached, driver.told)

    @kernel
    def take_repairs(self, points: Matrix, variables: Matrix, violations: Vector) -> None:
        """These are the batch's rows from `reached` on, after `constraints=`."""
        driver, batch = self.driver, self.driver.batch
        for k in range(len(points)):
            row = self.reached + k
            point, repair = batch.points[batch.first + row], driver.ticketed.repair
            for i in range(len(repair)):
                repair[i] = (points[k, i] - point[i]) * (violations[k] == 0.0)
            copy(point, points[k])
            self.violations[row] = violations[k]
            if row < driver.given_rows:
                copy(driver.given[driver.given_used - driver.given_rows + row], variables[k])
        self.is_repaired = True

    @kernel
    def give_row(self, row: int) -> None:
        driver, fate, trials = self.driver, self.fates[row], self.driver.trials
        measurement = driver.ticketed.measurement
        measurement.is_fresh = fate == ANSWERED
        self.streak = 0 if fate == ANSWERED else self.streak + 1
        if fate == REPEATED:
            driver.decode_apart(row, driver.scratch)
            known = self.repeats.find(driver.scratch, self.first_trial)
            # If its twin is still out, it counts as failed, so that the method looks elsewhere.
            self.values[row] = trials.values[known] if known != NOWHERE else math.inf
            self.violations[row] = trials.violations[known] if known != NOWHERE else 0.0
            self.merits[row] = merit_of(self.values[row], self.violations[row])
        for k in range(len(measurement.constraints)):
            measurement.constraints[k] = self.constraints[row, k] if fate == ANSWERED else math.nan
        driver.give(
            row, self.merits[row], self.values[row], self.violations[row], driver.has_tickets
        )

    @kernel
    def give_in_order(self) -> None:
        driver = self.driver
        while self.batch_number == driver.batches and driver.told < self.reached:
            if self.fates[driver.told] == OUT:
                return
            self.give_row(driver.told)
            driver.next_row(driver.has_tickets)

    @kernel
    def give_answered(self) -> bool:
        """Give up waiting for the batch. True if any of its rows had an answer."""
        driver, has_answers = self.driver, self.driver.told > 0
        for row in range(driver.told, self.reached if self.batch_number == driver.batches else 0):
            if self.fates[row] != OUT:
                self.give_row(row)
                has_answers = True
        return has_answers

    @kernel
    def count(self, variables: Vector, value: float, violation: float, seconds: float) -> float:
        """Enter an evaluation in the record and the table. Return the merit for the method."""
        driver, trials = self.driver, self.driver.trials
        driver.record.nfev += 1
        row = trials.at
        copy(trials.variables[row], variables)
        trials.violations[row], trials.seconds[row] = violation, seconds
        trials.commit(driver.record.nfev, value)
        self.repeats.add(row)
        self.check_is_out &= self.repeats.awaits_check
        return driver.note(variables, value, violation, driver.record.nfev)
