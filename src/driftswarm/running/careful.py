"""The loop for runs that look at every evaluation: workers, constraints, checkpoints and logs."""

import contextlib
import math
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.ledger import Ledger
from driftswarm.engine.objective import Objective
from driftswarm.engine.record import INFEASIBLE
from driftswarm.engine.search import Search
from driftswarm.parallel import Pool, TimedOutError, WorkerDiedError
from driftswarm.running.function import Function, as_number, as_numbers, is_fault
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options
from driftswarm.running.screen import Screen
from driftswarm.space import Space

PARTS_OF_A_BATCH = 8  # For an executor; a number of workers gets a part each.
_Answer = tuple[int, float, BaseException | None]  # A row, its value and its error.


class Evaluation(NamedTuple):
    number: int  # As `nfev` counts, from 1.
    variables: Vector
    value: float
    error: BaseException | None = None


def discrete_size(search: Search) -> float:
    """How many points there are, if their values are worth remembering; otherwise 0."""
    return 0.0 if search.method.dynamic else search.driver.codec.size()


def _caller(function: Function) -> Callable[[Any], Any]:
    """It travels by value, so that a worker need not import Numba."""
    fun, args = function.fun, function.args
    return lambda task: fun(task[1], *args)


class Careful:
    def __init__(
        self,
        function: Function,
        space: Space,
        search: Search,
        limits: Limits,
        options: Options,
        compiled: Objective | None,
    ) -> None:
        self._space, self._search, self._limits = space, search, limits
        self._batch, self._skips_errors, workers = function.batch, options.skips, options.workers
        self._parts = workers if isinstance(workers, int) and workers > 0 else PARTS_OF_A_BATCH
        self.screen = Screen(space, search, options) if options.constraints else None
        self.ledger = Ledger.on(search.driver, discrete_size(search), limits.patience, compiled)
        self.pool = Pool(_caller(function), workers, options.timeout)
        self.listeners: list[Callable[[Evaluation], None]] = []
        self.finished: dict[int, Evaluation] = {}  # Paid for, but perhaps not yet absorbed.
        self._first_error: BaseException | None = None

    @property
    def first_error(self) -> BaseException | None:
        return self._first_error or (self.screen.first_error if self.screen else None)

    def unabsorbed(self) -> list[Evaluation]:
        nfev = self._search.nfev
        return [each for number, each in sorted(self.finished.items()) if number > nfev]

    def credit_unabsorbed(self) -> None:
        for each in self.unabsorbed():
            self._search.credit(each.variables, each.value)
        self.finished = {}

    def run(self, allowance: int) -> None:
        """Evaluate the rest of the batch. Rows are absorbed in order, whenever they finish."""
        search, driver = self._search, self._search.driver
        end = driver.publish()
        if self.screen is not None:
            self.screen.repair_batch()
        rows = self.ledger.new_rows()
        if self.screen is not None:
            rows = self.screen.feasible(rows)
        if len(rows) >= allowance:
            rows, end = rows[:allowance], rows[allowance - 1] + 1
        numbers = dict(zip(rows, range(search.nfev + 1, search.nfev + 1 + len(rows)), strict=True))
        waiting = set(rows)
        try:
            self._collect(numbers, waiting)
        finally:
            self._absorb(min(waiting, default=end))

    def run_compiled(self, compiled: Objective, allowance: int) -> None:
        search, driver = self._search, self._search.driver
        self.ledger.is_answered = False
        objective = self.ledger if self.ledger.memo.size else compiled
        try:
            search.chunk(objective, search.state.evaluations + allowance)
        except Exception as error:
            self._tolerate(error)
            driver.answers[driver.told] = math.nan
            self._absorb(driver.told + 1)

    def measure(self, variables: Vector) -> float:
        """One evaluation that the search neither sees nor counts."""
        trials = self._search.driver.trials
        trials[0] = variables
        ((_, value, _),) = self._evaluate([0])
        return value

    def _absorb(self, end: int) -> None:
        search, driver, target = self._search, self._search.driver, self._search.driver.target
        self.ledger.is_answered = True
        if self._batch:  # Every row was paid for, also those after one that met the target.
            driver.target = -math.inf
        search.drive_to(driver, self.ledger, search.state.evaluations + end - driver.told)
        driver.target = target
        self.finished = {each.number: each for each in self.unabsorbed()}

    def _collect(self, numbers: dict[int, int], waiting: set[int]) -> None:
        driver, limits, sign = self._search.driver, self._limits, self._search.record.sign
        trials, answers, last = driver.trials.copy(), driver.answers, math.inf
        if self.finished:
            for row, number in numbers.items():
                known = self.finished.get(number)
                if known is not None and np.array_equal(known.variables, trials[row]):
                    answers[row] = known.value
                    waiting.remove(row)
                    last = min(last, row) if limits.is_reached_by(known.value, sign) else last
        rows = [row for row in sorted(waiting) if row < last or self._batch]
        with contextlib.closing(self._evaluate(rows)) as outcomes:
            for row, value, error in outcomes:
                if self.screen is not None and INFEASIBLE <= sign * value < math.inf:
                    value = sign * INFEASIBLE / 2
                evaluation = Evaluation(numbers[row], trials[row], value, error)
                self.finished[evaluation.number], answers[row] = evaluation, value
                for listener in self.listeners:
                    listener(evaluation)
                waiting.remove(row)
                if self._batch:
                    continue
                if limits.is_reached_by(value, sign):
                    last = min(last, row)
                if last < math.inf and min(waiting, default=math.inf) > last:
                    return
                if time.perf_counter() >= limits.deadline:
                    return

    def _evaluate(self, rows: list[int]) -> Generator[_Answer, None, None]:
        if self._batch:
            size = max(1, math.ceil(len(rows) / self._parts))
            yield from self._in_parts([rows[at : at + size] for at in range(0, len(rows), size)])
            return
        trials, point = self._search.driver.trials, self._space.point
        for (row, _), answer, error, _ in self.pool.run((row, point(trials[row])) for row in rows):
            if error is None:
                try:
                    answer = as_number(answer)
                except (TypeError, OverflowError) as wrong:
                    error = wrong
            if error is not None:
                self._tolerate(error)
            yield row, answer if error is None else math.nan, error

    def _in_parts(self, parts: list[list[int]]) -> Iterator[_Answer]:
        trials, points = self._search.driver.trials, self._space.points
        suspects: list[list[int]] = []
        for (rows, _), answer, error, _ in self.pool.run((p, points(trials[p])) for p in parts):
            if error is None:
                for row, value in zip(rows, as_numbers(answer, len(rows)).tolist(), strict=True):
                    yield row, value, None
                continue
            self._tolerate(error)
            if len(rows) == 1:
                yield rows[0], math.nan, error
            else:
                suspects += ([row] for row in rows)
        if suspects:
            yield from self._in_parts(suspects)

    def _tolerate(self, error: BaseException) -> None:
        is_lost = isinstance(error, TimedOutError | WorkerDiedError)
        if not is_lost and (not self._skips_errors or is_fault(error)):
            raise error
        self._first_error = self._first_error or error
