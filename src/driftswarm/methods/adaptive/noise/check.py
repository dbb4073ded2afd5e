"""The exact search, with a repeat now and then. If one differs, the noisy search takes over."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Address, Row, Struct
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import REPEAT, UNASKED, Measurement, Task, TicketState
from driftswarm.engine.repeats import is_coarse
from driftswarm.methods.adaptive.noise.delegate import UNKNOWN, Budget, Delegate

CHECK = REPEAT + REPEAT // 2  # The first check's ticket.
SECOND_CHECK = 100  # Evaluations. The first check follows the first outcome, and later ones double.
THIRD_DISCRETE_CHECK = 5000  # Here a user expects no point to be paid for twice.
# Counts can agree by chance, and passes and failures mostly do, so their checks come sooner.
COARSE_FIRST, COARSE_GROWTH = 12, 3.0
TWO_VALUED_FIRST, TWO_VALUED_GROWTH, TWO_VALUED_CHECKS = 6, 1.3, 8
# A reading beside the best one makes that look like an outlier if it is steeper by this factor
# than the run's whole gain over the whole box. Then a check comes early, after so much growth.
STEEP, EARLY_GROWTH = 300.0, 1.5
LEAST_WAIT, WAITS = 16, 3  # For a check's outcome: evaluations, and times the number that are out.
JITTER = 1e-12  # Of the values' size. A sum in another order differs by less.
SLIGHT = 1e-4  # Under less noise than this, the exact search is still the better one.


class Reading(Struct):
    point: Row
    merit: float
    value: float = math.nan
    constraints: float = 0.0  # Their sum, which shows the noise of any.
    is_repeated: bool = True

    @inline
    def take(self, point: Row, merit: float, measurement: Measurement) -> None:
        copy(self.point, point)
        self.merit, self.value, self.is_repeated = merit, measurement.value, False
        self.constraints = 0.0
        for k in range(len(measurement.constraints)):
            self.constraints += measurement.constraints[k]


class NoiseCheck(TicketState):
    """It repeats only points of its own, since x0's last bits may not survive the box."""

    unexported = ("is_wanted",)

    search: Delegate
    budget: Budget
    best: Reading
    worst: Reading  # Since it was last repeated.
    original: Reading  # Of the latest check,
    repeat: Reading  # and its outcome.
    size: float  # Of a discrete space, or else infinite.
    is_wanted: bool  # The user has not said whether there is noise, and none has been found.
    prepare_at: Address = 0
    judge_at: Address = 0
    count: int = 0  # Evaluations that gave an outcome.
    answered: int = 0  # With those that failed.
    due: float = 1.0
    two_valued_due: float = TWO_VALUED_FIRST
    early_from: float = math.inf
    issued: int = 0
    repeats_best: bool = True
    agreements: int = 0
    opening: float = 0.0  # The first value that was checked.
    levels: int = 0  # How many different merits there were, up to 3.
    one_level: float = math.nan
    other_level: float = math.nan

    @classmethod
    def around(cls, exact: TicketState, task: Task) -> Self:
        shared: dict[str, Any] = {"measurement": exact.measurement, "repair": exact.repair}
        size, merits = task.codec.size() or math.inf, (math.inf, -math.inf, math.nan, math.nan)
        best, worst, original, repeat = (
            Reading(point=padded(task.box.dim), merit=each) for each in merits
        )
        check = cls(
            **task.ticket_fields(exact.batch_size) | shared,
            best=best,
            worst=worst,
            original=original,
            repeat=repeat,
            search=Delegate.to(exact),
            budget=Budget(),
            has_more=exact.has_more,
            size=size,
            is_wanted=task.noisy is None,
        )
        prepare, judge = check.prepare, check.judge
        vars(check).update(exact=exact, task=task, kept_alive=(prepare, judge))
        check.prepare_at, check.judge_at = id(prepare), id(judge)
        if task.noisy:
            check.start_noisy_search()
        return check

    @property
    def exact(self) -> Any:
        return vars(self)["exact"]

    @kernel
    def propose(self, point: Row) -> int:
        self.budget.spent += 1
        if rarely(self.is_wanted and self.wants_repeat):
            call_python(self.prepare_at)
            copy(point, self.original.point)
            return CHECK + self.issued
        return self.search.propose(self, point)

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        is_fresh = self.measurement.is_fresh
        self.budget.spent += int(is_fresh) - int(ticket != UNASKED)
        self.answered += is_fresh
        if rarely(ticket >= CHECK):
            if self.is_wanted and ticket == CHECK + self.issued:
                self.repeat.take(point, value, self.measurement)
                call_python(self.judge_at)
            return
        self.search.accept(ticket, point, value)
        self.converged = self.search.state.converged
        if self.is_wanted:
            if is_fresh and value < math.inf:
                self.watch(ticket, point, value)
            self.wants_repeat = self.is_due()

    @inline
    def is_due(self) -> bool:
        due = min(self.due, self.two_valued_due) if self.levels == 2 else self.due
        return self.count >= due and self.best.merit < math.inf

    @inline
    def watch(self, ticket: int, point: Row, merit: float) -> None:
        self.count += 1
        if self.levels < 3 and merit != self.one_level and merit != self.other_level:
            self.levels, self.one_level, self.other_level = self.levels + 1, merit, self.one_level
        if ticket != UNASKED and merit < self.best.merit:
            self.best.take(point, merit, self.measurement)
        if ticket != UNASKED and merit > self.worst.merit:
            self.worst.take(point, merit, self.measurement)
        if self.count >= self.early_from and not self.best.is_repeated and is_feasible(merit):
            distance = math.sqrt(squared_distance(point, self.best.point)) + JITTER
            if merit - self.best.merit > STEEP * distance * abs(self.opening - self.best.merit):
                self.due = self.count

    def prepare(self) -> float:
        """A lucky outlier would be the best reading, and an unlucky one the worst."""
        is_two_valued, worst = self.levels == 2, self.worst
        is_best = not self.best.is_repeated or (is_two_valued and not self.repeats_best)
        is_best |= worst.merit == -math.inf
        chosen = self.best if is_best else worst
        original = self.original
        original.point[:], original.merit = chosen.point, chosen.merit
        original.value, original.constraints = chosen.value, chosen.constraints
        wait = LEAST_WAIT + WAITS * (self.budget.spent - self.answered)
        self.due = self.two_valued_due = self.count + wait  # In case its outcome never comes.
        self.issued, self.wants_repeat, self.repeats_best = self.issued + 1, False, is_best
        chosen.is_repeated, self.early_from = True, math.inf
        if not (is_best or is_two_valued):
            worst.merit = -math.inf
        return 0.0

    def judge(self) -> float:
        original, repeat = self.original, self.repeat
        if repeat.merit == math.inf or not np.array_equal(original.point, repeat.point):
            self.due = self.two_valued_due = max(self.due, COARSE_GROWTH * self.count)
            return 0.0
        # A round first value may be a penalty.
        scale = 0.0 if is_coarse(self.opening) else abs(self.opening)
        gap, size = abs(repeat.value - original.value), max(abs(original.value), scale)
        gap, breach = gap if gap < math.inf else 0.0, abs(repeat.constraints - original.constraints)
        if breach > JITTER * max(abs(original.constraints), 1.0):
            is_slight = breach < SLIGHT * abs(original.constraints) and not gap > SLIGHT * size
            self.take_over(gap, size, is_slight)
        elif gap > JITTER * size:
            self.take_over(gap, size, gap < SLIGHT * size)
        else:
            self.agreements += 1
            self.schedule(original.value)
        return 0.0

    def schedule(self, value: float) -> None:
        """A small space is checked again when its last point has been tried."""
        count, is_discrete, is_round = self.count, self.size < math.inf, is_coarse(value)
        due = max(SECOND_CHECK, 2.0 * count)
        if is_discrete and self.agreements == 1 and count < self.size:
            due = min(due, self.size)
        elif is_discrete:
            due = max(due, THIRD_DISCRETE_CHECK)
        elif is_round:
            due = min(due, max(COARSE_FIRST, COARSE_GROWTH * count))
        last = self.size if self.agreements < TWO_VALUED_CHECKS else math.inf
        self.two_valued_due = max(TWO_VALUED_FIRST, min(TWO_VALUED_GROWTH * count, last))
        self.due, self.early_from = due, max(SECOND_CHECK, EARLY_GROWTH * count)
        if self.agreements == 1:
            self.opening, self.early_from = value, SECOND_CHECK if is_round else count
        self.early_from = math.inf if is_discrete else self.early_from
        self.wants_repeat = self.is_due()

    def take_over(self, gap: float, size: float, is_slight: bool) -> None:
        """The second reading did not choose its point, so it is the first estimate."""
        best, planner = self.best, self.start_noisy_search()
        known = self.repeat if self.repeats_best else best
        planner.take_over(best.point, best.merit, gap / math.sqrt(2.0), size, is_slight)
        if is_feasible(known.merit):
            planner.readings.publish_one(known.point, known.value)

    def start_noisy_search(self) -> Any:
        from driftswarm.methods.adaptive.noise.search import NoisySearch

        task = vars(self)["task"]
        search = NoisySearch.beside(self.exact, task, self.budget, self.noisy_best)
        search.planner.begin(task.x0)
        self.search.switch_to(search)
        self.is_wanted, self.wants_repeat, self.converged = False, True, False
        return search.planner

    def foresee(self, evaluations: int, target: float) -> None:
        self.budget.evaluations = min(self.answered + evaluations, UNKNOWN)
        self.budget.target = target

    def restore(self, exported: Mapping[str, NDArray[Any]]) -> None:
        was_noisy = any(name.startswith("search.state.plan.") for name in exported)
        if was_noisy and self.search.state is self.exact and vars(self)["task"].noisy is None:
            self.start_noisy_search()
        super().restore(exported)
        self.wants_repeat &= self.is_wanted or self.search.state is not self.exact

    def action_probabilities(self) -> dict[str, float]:
        probabilities: dict[str, float] = self.exact.action_probabilities()
        return probabilities
