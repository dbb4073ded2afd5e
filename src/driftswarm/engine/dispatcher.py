"""Many trials at once: points go out in order, and outcomes come back in any order, or never."""

import math

import numpy as np

from driftswarm.compiler.jit import allocating_kernel, call, inline, kernel, unlocked_kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Vector
from driftswarm.engine.driver import Driver
from driftswarm.engine.in_flight import OPEN, WITHDRAWN, InFlight
from driftswarm.engine.method import REPEAT, UNASKED
from driftswarm.engine.objective import Objective
from driftswarm.engine.repeats import NOWHERE, Repeats, are_equal
from driftswarm.engine.sequencer import ANSWERED, OUT, REPEATED, RULED_OUT, WHOLE_BATCH, Sequencer

NEEDS_REPAIR, NEEDS_ROOM = -1, -2  # What `hand_out` may return instead of a count.
LOST_AFTER = 2000  # Outcomes. A point that has been out for longer may be proposed again.


class Dispatcher(Sequencer):
    """Every change is one call into compiled code, which Ctrl-C cannot split."""

    unexported = (
        "driver",
        "repeats",
        "outbox",
        "found",
        "is_constrained",
        "patience",
        "size",
        "pauses",
    )
    resizable = ("constraints",)

    in_flight: InFlight
    outbox: Matrix  # The variables of the points last handed out.
    found: Ints  # The entries of the points last matched.
    plain: Vector  # An outcome that is only a value.
    skips_twins: bool  # A point is not handed out while an earlier batch has it out.
    pauses: bool = False  # `drive` returns after each batch.
    matches: int = 0

    @classmethod
    def on(
        cls, driver: Driver, repeats: Repeats, is_constrained: bool, skips_twins: bool
    ) -> "Dispatcher":
        rows, variables = len(driver.tickets), len(driver.scratch)
        return cls(
            driver=driver,
            in_flight=InFlight.empty(variables, driver.codec.box.dim),
            repeats=repeats,
            outbox=np.zeros((rows, variables)),
            found=np.zeros(rows, np.int64),
            plain=np.zeros(2),
            fates=np.zeros(rows, np.int64),
            constraints=np.zeros((rows, 0)),
            is_constrained=is_constrained,
            skips_twins=skips_twins,
            size=driver.codec.size() or math.inf,
            merits=np.zeros(rows),
            values=np.zeros(rows),
            violations=np.zeros(rows),
        )

    @kernel
    def hand_out(self, wanted: int, overlaps: bool, skips_repeats: bool) -> int:
        """Put new points of one batch in `outbox`, and return how many.

        With `overlaps`, a method with tickets proposes more while earlier points are out.
        """
        driver, flight, batch = self.driver, self.in_flight, self.driver.batch
        overlaps = overlaps and driver.has_tickets
        self.enter_batch()
        if overlaps and self.reached == batch.count:
            self.give_answered()
            driver.batches += 1
            driver.begin_batch(wanted)
            self.enter_batch()
        if not self.is_repaired:
            return NEEDS_REPAIR
        if flight.end + min(wanted, batch.count) > len(flight.states):
            return NEEDS_ROOM
        count, repeats = 0, self.repeats
        skips_repeats &= repeats.remembers or repeats.believes_earlier or self.skips_twins
        # What a warm start's check shows decides which of the next points are repeats.
        while count < wanted and self.reached < batch.count and (overlaps or not self.check_is_out):
            row, variables = self.reached, self.outbox[count]
            driver.decode_apart(row, variables)
            self.reached += 1
            if self.is_constrained and self.violations[row] > 0.0:
                self.fates[row], self.values[row] = RULED_OUT, math.inf
                self.merits[row] = driver.note(variables, math.inf, self.violations[row], 0)
            elif skips_repeats and driver.tickets[row] < REPEAT and self.is_repeat(variables):
                self.fates[row] = REPEATED
            else:
                self.send(row, variables)
                count += 1
        self.give_in_order()
        return count

    @inline
    def is_repeat(self, variables: Vector) -> bool:
        driver, flight, entry = self.driver, self.in_flight, self.in_flight.first_like(variables)
        while entry != NOWHERE:
            is_out = (
                flight.states[entry] == OPEN
                and driver.record.nfev < flight.times[entry] + LOST_AFTER
            )
            is_earlier = self.skips_twins and flight.batches[entry] != driver.batches
            if (
                is_out
                and (self.repeats.remembers or is_earlier)
                and are_equal(flight.variables[entry], variables)
            ):
                return True
            entry = flight.links[entry]
        return self.repeats.find(variables, self.first_trial) != NOWHERE

    @kernel
    def send(self, row: int, variables: Vector) -> None:
        driver = self.driver
        point = driver.batch.points[driver.batch.first + row]
        self.in_flight.add(
            variables, point, driver.tickets[row], row, driver.batches, driver.record.nfev
        )
        self.fates[row] = OUT
        self.check_is_out |= self.repeats.is_the_check(variables)

    @kernel
    def hand_out_again(self, wanted: int) -> int:
        """Put rows that are still out in `outbox`, each in its turn."""
        told, flight, count = self.driver.told, self.in_flight, 0
        waiting, first = self.reached - told, max(self.again - told, 0)
        if flight.end + min(wanted, waiting) > len(flight.states):
            return NEEDS_ROOM
        for turn in range(waiting):
            row = told + (first + turn) % waiting
            if self.fates[row] == OUT and count < wanted:
                self.driver.decode_apart(row, self.outbox[count])
                self.send(row, self.outbox[count])
                count, self.again = count + 1, row + 1
        return count

    @kernel
    def inform(self) -> None:
        """The objective has changed, so the outcomes of the points that are out will not count."""
        driver, flight, batch = self.driver, self.in_flight, self.driver.batch
        for entry in range(flight.end):
            if flight.states[entry] == OPEN:
                flight.states[entry] = WITHDRAWN
        has_answers, self.check_is_out = self.give_answered(), False
        if has_answers and self.batch_number == driver.batches:
            for row in range(driver.told, self.reached):
                if self.fates[row] == OUT:
                    batch.values[batch.first + row] = math.inf
            driver.told = max(driver.told, self.reached)
        driver.inform(has_answers)

    @inline
    def row_of(self, entry: int) -> int:
        """The row that waits for the entry's outcome, if one does."""
        flight, driver, row = self.in_flight, self.driver, self.in_flight.rows[entry]
        is_current = flight.batches[entry] == driver.batches and row >= driver.told
        return int(row) if is_current and self.fates[row] == OUT else NOWHERE

    @inline
    def is_spare(self, entry: int) -> bool:
        """Whether a batch's row was handed out twice, and has its answer already."""
        was_in_batch = not self.driver.has_tickets and self.in_flight.rows[entry] != NOWHERE
        return was_in_batch and self.row_of(entry) == NOWHERE

    @kernel
    def match(self, points: Matrix, found: Ints) -> int:
        """Find each point's entry: the oldest, but a spare one last. Return how many have none."""
        flight, missing = self.in_flight, 0
        self.matches += 1
        for k in range(len(points)):
            entry, found[k] = flight.first_like(points[k]), NOWHERE
            while entry != NOWHERE:
                is_free = flight.claims[entry] != self.matches
                if is_free and are_equal(flight.variables[entry], points[k]):
                    found[k] = entry
                    if flight.states[entry] == WITHDRAWN or not self.is_spare(entry):
                        break
                entry = flight.links[entry]
            if found[k] == NOWHERE:
                missing += 1
            else:
                flight.claims[found[k]] = self.matches
        return missing

    @kernel
    def settle(
        self, entry: int, variables: Vector, moved: Vector, outcome: Vector, seconds: float
    ) -> None:
        """Take the outcome of an entry, or of a point that was never asked.

        `outcome` holds the answer, the violation and any constraints. `moved` is the point in the
        box if it is not the entry's own, and is otherwise empty.
        """
        driver, flight, batch = self.driver, self.in_flight, self.driver.batch
        row, ticket, spare = NOWHERE, UNASKED, len(batch.values) - 1
        if entry != NOWHERE:
            is_ignored = flight.states[entry] == WITHDRAWN or self.is_spare(entry)
            row, ticket = self.row_of(entry), flight.tickets[entry]
            flight.close(entry)
            if is_ignored:
                return
        is_moved, has_no_row = len(moved) > 0, row == NOWHERE
        if row == NOWHERE and not driver.has_tickets:  # It takes the oldest waiting row's place.
            self.enter_batch()
            row, self.reached = driver.told, max(self.reached, driver.told + 1)
        place = spare if row == NOWHERE else row
        if is_moved or has_no_row:
            point = batch.points[spare if row == NOWHERE else batch.first + row]
            copy(point, moved if is_moved else flight.points[entry])
        self.values[place], self.violations[place] = driver.record.sign * outcome[0], outcome[1]
        self.merits[place] = self.count(variables, self.values[place], outcome[1], seconds)
        for k in range(self.constraints.shape[1]):
            self.constraints[place, k] = outcome[2 + k] if 2 + k < len(outcome) else math.nan
        self.fates[place] = ANSWERED
        if row == NOWHERE:
            driver.tickets[spare] = ticket
            self.give_row(spare)
        else:
            self.give_in_order()

    @kernel
    def tell(self, points: Matrix) -> bool:
        """Settle points with the driver's `answers`. False, and no change, if one is unknown."""
        if self.match(points, self.found) > 0:
            return False
        for k in range(len(points)):
            self.plain[0] = self.driver.answers[k]
            self.settle(self.found[k], points[k], self.plain[:0], self.plain, math.nan)
        return True

    @allocating_kernel
    def drive(self, objective: Objective) -> None:
        """`Driver.drive` for a search that skips repeats. Nothing else may be in flight."""
        driver, trials, variables = self.driver, self.driver.trials, self.outbox[0]
        last = driver.batches if self.pauses else WHOLE_BATCH
        while (
            driver.record.nfev < driver.until and driver.batches <= last and not self.is_stalled()
        ):
            if self.hand_out(1, False, True) == 1:
                copy(objective.variables, variables)
                self.plain[0] = call(objective.evaluate_at, objective)
                self.settle(0, variables, self.plain[:0], self.plain, trials.seconds[trials.at])

    @unlocked_kernel
    def drive_unlocked(self, objective: Objective) -> None:
        self.drive(objective)
