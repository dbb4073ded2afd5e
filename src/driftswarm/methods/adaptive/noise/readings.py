"""Fresh readings at a point that has been chosen already, so that their mean is unbiased."""

import math
from typing import Self

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.engine.estimate import Estimate, widening
from driftswarm.engine.merit import is_feasible, merit_of
from driftswarm.engine.method import Measurement
from driftswarm.engine.repeats import ATTEMPTS
from driftswarm.methods.adaptive.noise.delegate import Budget
from driftswarm.methods.adaptive.tickets import Tickets
from driftswarm.parts.algebra import TINY

IDLE, OPEN, PUBLISHED, BEATEN, INFEASIBLE = range(5)
# In standard errors: a point that the search recommends replaces the estimate unless it is clearly
# worse, and any other only if it is clearly better. So luck hardly ever decides.
RECOMMENDED, CHALLENGING = -3.0, 2.5
SURE = 2.0  # Standard errors by which a target must be met, before readings that confirm it.
LEAST_TO_COMPARE = 3


@inline
def averaged(count: float, mean: float, scatter: float, value: float) -> tuple[float, float]:
    """Welford's step to this count. `scatter` is the root of the squares, which cannot overflow."""
    offset = value - mean
    return mean + offset / count, math.hypot(scatter, offset * math.sqrt(1.0 - 1.0 / count))


class Mean(Struct):
    count: int = 0
    value: float = 0.0
    scatter: float = 0.0

    @inline
    def add(self, value: float) -> None:
        self.count += 1
        self.value, self.scatter = averaged(self.count, self.value, self.scatter, value)

    @inline
    def deviation(self, grain: float) -> float:
        """Counts that all agree may yet differ by their `grain`."""
        return math.hypot(self.scatter, grain) / math.sqrt(max(self.count - 1, 1))

    def clear(self) -> None:
        self.count, self.value, self.scatter = 0, 0.0, 0.0


class Readings(Struct):
    estimate: Estimate
    budget: Budget
    tickets: Tickets
    point: Row
    values: Mean
    breaches: Mean  # The largest constraint of each reading.
    status: int = IDLE
    wanted: int = 0
    sent: int = 0
    answered: int = 0
    first: int = 0  # A reading with an earlier serial is of an earlier point.
    last: int = 0
    lead: float = RECOMMENDED
    confirms: bool = False  # Earlier readings at this point surely met the target.
    is_retry: bool = False  # They follow at once on those of a point that proved infeasible.
    failures_pass: bool = False  # One point has both failed and given a value.
    grain: float = 0.0  # The least difference between two values.
    noise: float = 0.0  # The latest standard deviation that was not 0.
    support: int = 0  # Readings behind the estimate.

    @classmethod
    def empty(cls, estimate: Estimate, budget: Budget, tickets: Tickets, dim: int) -> Self:
        return cls(
            estimate=estimate,
            budget=budget,
            tickets=tickets,
            point=padded(dim),
            values=Mean(),
            breaches=Mean(),
        )

    def begin(self, point: Vector, wanted: int, lead: float) -> None:
        self.values.clear()
        self.breaches.clear()
        self.point[:], self.first, self.sent, self.answered = point, self.tickets.issued, 0, 0
        self.wanted, self.lead, self.confirms, self.status = wanted, lead, False, OPEN

    @inline
    def offer(self, point: Row, merit: float, measurement: Measurement) -> None:
        """Until there is an estimate, the first feasible reading is one, of unknown error."""
        if self.estimate.value == math.inf and is_feasible(merit) and measurement.is_fresh:
            copy(self.estimate.point, point)
            self.write(measurement.value, math.nan, math.nan)

    def publish_one(self, point: Vector, value: float) -> None:
        self.estimate.point[:] = point
        self.write(value, self.error(), self.noise)

    @inline
    def write(self, value: float, error: float, noise: float) -> None:
        """Stopping at the first estimate that meets a target would pick a lucky one."""
        estimate, target = self.estimate, self.budget.target
        estimate.value, estimate.error, estimate.noise = value, error, noise
        merit = merit_of(value, 0.0)
        is_withheld = merit <= target and not self.confirms
        estimate.merit = target + abs(target) * 1e-15 + TINY if is_withheld else merit
        estimate.is_new = True

    def surely_meets_target(self) -> bool:
        estimate = self.estimate
        is_met = estimate.value + SURE * estimate.error <= self.budget.target
        return is_met and self.status == PUBLISHED

    @inline
    def is_short(self) -> bool:
        """Whether another reading is to be asked for."""
        if self.status == OPEN and self.tickets.is_overdue(max(self.last, self.first)):
            self.sent = self.answered
        return self.status == OPEN and self.sent < self.wanted

    @inline
    def is_standing(self) -> bool:
        return self.status == OPEN or self.status == PUBLISHED

    @inline
    def send(self, point: Row) -> None:
        copy(point, self.point)
        self.sent, self.last = self.sent + 1, self.tickets.issued

    @kernel
    def receive(self, point: Row, merit: float, measurement: Measurement) -> None:
        values, estimate = self.values, self.estimate
        if self.answered == 0:  # `constraints=` may have moved it.
            copy(self.point, point)
        self.answered += 1
        breach = measurement.breach(merit)
        if abs(breach) < math.inf:
            self.breaches.add(breach)
        if measurement.is_fresh and measurement.value < math.inf:
            values.add(measurement.value)
        self.failures_pass |= measurement.is_fresh and 0 < values.count < self.answered
        if self.status == OPEN:
            self.status = self.verdict(measurement.is_fresh)
        if self.status == PUBLISHED and self.meets_constraints():
            if values.scatter > 0.0:
                self.noise = values.deviation(0.0)
            copy(estimate.point, self.point)
            self.support = values.count
            self.write(values.value, self.error(), self.deviation())

    @inline
    def deviation(self) -> float:
        """If the readings all agree, they may have missed a rare outlier."""
        return self.values.deviation(max(self.grain, self.noise * (self.values.scatter == 0.0)))

    @inline
    def error(self) -> float:
        count = self.values.count
        if count < 2:
            return widening(2) * self.noise if self.noise > 0.0 else math.nan
        return widening(count) * self.deviation() / math.sqrt(count)

    @inline
    def meets_constraints(self) -> bool:
        """On average, by a standard error."""
        breaches = self.breaches
        return breaches.value + breaches.deviation(0.0) / math.sqrt(max(breaches.count, 1)) <= 0.0

    @inline
    def verdict(self, was_evaluated: bool) -> int:
        values, breaches, estimate = self.values, self.breaches, self.estimate
        is_plainly_infeasible = breaches.count > 1 and breaches.value > breaches.deviation(0.0)
        always_fails = self.answered >= ATTEMPTS and not (values.count > 0 or self.failures_pass)
        if not was_evaluated or is_plainly_infeasible or always_fails:
            return INFEASIBLE
        if self.lead > 0.0 and values.count > 0 and values.value >= estimate.value:
            return BEATEN
        if self.answered < self.wanted:
            return OPEN
        if values.count == 0 or not self.meets_constraints():
            return INFEASIBLE
        if self.support < LEAST_TO_COMPARE or self.confirms:
            return PUBLISHED
        error = math.hypot(self.error(), estimate.error)
        return BEATEN if estimate.value - values.value < self.lead * error else PUBLISHED
