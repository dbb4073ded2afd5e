"""The loop in compiled code, for runs in which no trial needs Python but for the objective."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Matrix, bound
from driftswarm.engine.driver import Driver
from driftswarm.engine.python_objective import PythonObjective
from driftswarm.engine.search import CHUNK_SECONDS, driving
from driftswarm.outcome import Outcome, as_answers, as_number
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.function import BATCH_DEMAND, Function
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options
from driftswarm.running.scheduler import Scheduler

WORTH_A_RECORD = 2e-4  # Seconds. With a checkpoint, each slower evaluation is journaled.
WORTH_DEFERRING = 2_000_000  # Bytes of points in the table of trials.


class _MoreThanNumbersError(Exception):
    """The objective returned outcomes, which the scheduler must take from here on."""


def _as_number(answer: Any) -> float:
    if isinstance(answer, Outcome):
        raise _MoreThanNumbersError([answer])
    return as_number(answer)


class CompiledLoop:
    def __init__(
        self,
        function: Function,
        search: AskTell,
        limits: Limits,
        options: Options,
        scheduler: Scheduler,
        is_saved: bool,
    ) -> None:
        self._function, self._search, self._limits = function, search, limits
        self._scheduler, self._slow = scheduler, WORTH_A_RECORD if is_saved else math.inf
        self._objective: Any = None
        self.was_slow = False
        # An exception must be known to be the objective's, and to be one point's.
        is_unclear = (function.batch or search.method.has_own_generator) and (
            options.skips or search.space.is_open
        )
        needs_python = options.log is not None or search.feasibility is not None
        needs_python |= function.fit is not None
        needs_python |= options.has_pool and not options.has_own_workers
        self.is_usable = not (
            needs_python or is_unclear or (is_saved and search.trials.violations.any())
        )
        self._compiled = function.compiled(search.space) if self.is_usable else None
        if self._compiled is None and (is_saved or (function.batch and search.skips_points)):
            self.is_usable = False
        self._pauses = options.callback is not None
        is_quick = self.is_usable and (function.batch or self._compiled is not None)
        can_replay = not (is_saved or search.skips_points or search.method.has_own_generator)
        if is_quick and can_replay and search.trials.variables.nbytes > WORTH_DEFERRING:
            search.defer_points(limits.foreseen(search))
        if self._compiled is not None:
            self._drive(self._compiled)  # It is compiled before any clock runs.

    @property
    def is_whole(self) -> bool:
        """Whether the objective is compiled too."""
        return self._compiled is not None

    def step(self) -> None:
        """Go on until Python has something to decide, or for about 50 ms."""
        started = perf_counter()
        try:
            if self._compiled is not None:
                self._with_compiled_objective()
            elif self._function.batch:
                self._with_batch_objective()
            else:
                self._with_python_objective()
        except _MoreThanNumbersError as found:
            self.is_usable, (answers,) = False, found.args
            since = started if self._objective is None else self._objective.clock
            self._scheduler.adopt(answers, (perf_counter() - since) / len(answers))
        except Exception as error:
            self._scheduler.adopt([self._scheduler.answers.tolerated(error)], math.nan)

    def _until(self) -> int:
        """The `nfev` at which Python must look again: for a callback, the batch's end."""
        search, evaluations = self._search, self._limits.evaluations
        if self._pauses:
            return min(evaluations, search.record.nfev + search.search.waiting_rows())
        return evaluations

    def _drive(self, objective: Any) -> Callable[[], None]:
        loop = self._search.dispatcher if self._search.skips_points else self._search.driver
        return driving(loop, objective, unlocked=objective is self._compiled)

    def _deadline(self) -> float:
        """An objective that turns slow soon gives Python its turn."""
        return min(self._limits.deadline, perf_counter() + 2 * CHUNK_SECONDS)

    def _chunk(self, objective: Any, until: int) -> float:
        search = self._search
        if search.skips_points:
            search.dispatcher.pauses = self._pauses
        else:
            until = min(until, self._until())
        return search.search.chunk(self._drive(objective), until, self._slow)

    def _with_compiled_objective(self) -> None:
        """Timing each evaluation would cost more than some take, so they share a chunk's time."""
        trials, seconds = self._search.trials, math.nan
        row, nfev = trials.at, self._search.record.nfev
        try:
            with self._function.exclusive():
                seconds = self._chunk(self._compiled, self._limits.evaluations)
        finally:
            trials.share_time(row, nfev, seconds)
            self.was_slow = seconds > self._slow

    def _caller(self) -> Callable[[Any], Any]:
        call, space = self._function.of_point(), self._search.space
        if space.is_named:
            named = space.points if self._function.batch else space.point
            return lambda x: call(named(x))
        return call

    def _with_python_objective(self) -> None:
        search, limits = self._search, self._limits
        if self._objective is None or self._objective.room() == 0:
            call = self._caller()
            self._objective = PythonObjective.of(call, _as_number, search.driver)
        self._drive(self._objective)
        self._objective.clock, self._objective.deadline = perf_counter(), self._deadline()
        until = min(limits.evaluations, search.record.nfev + self._objective.room())
        self._chunk(self._objective, until)

    def _with_batch_objective(self) -> None:
        call, driver, deadline = self._caller(), self._search.driver, self._deadline()
        fill, take = bound(Driver.fill, driver, Matrix), bound(Driver.take, driver, int, float)
        answers, width, empty = driver.answers, len(driver.scratch), np.empty
        view: Any = answers.data  # It takes only floats of the right shape, and checks quickest.
        driver.until = self._until()
        count, started = take(0, 0.0), perf_counter()
        while count > 0:
            points = empty((count, width))  # The objective may edit it, or keep it.
            fill(points)
            values = call(points)
            try:
                view[:count] = values
            except (TypeError, ValueError):
                if isinstance(found := as_answers(values, count, BATCH_DEMAND), list):
                    raise _MoreThanNumbersError(found) from None
                answers[:count] = found
            now = perf_counter()
            count, started = take(count, now - started), now
            if now >= deadline:
                return
