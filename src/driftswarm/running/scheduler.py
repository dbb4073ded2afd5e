"""The loop in Python: it keeps the workers supplied, and passes each trial to all who want it."""

import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.fit import FitLink
from driftswarm.engine.in_flight import OPEN
from driftswarm.engine.merit import merit_of
from driftswarm.engine.trial import Trial, describe
from driftswarm.interrupts import Interrupts
from driftswarm.outcome import Outcome, as_answer, as_answers, as_residuals
from driftswarm.parallel import Finished, Pool, TimedOutError, WorkerDiedError
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.function import BATCH_DEMAND, Function, is_fault
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options

PARTS_OF_A_BATCH = 8  # For an executor that does not show its size.
FRUITLESS_ASKS = 100  # After so many batches without a new point, it waits for a running trial.
IDLE_SHARE, IDLE_SECONDS = 0.25, 0.05  # Of the time, and in all: when idle workers are mentioned.

Answer = float | Outcome | BaseException


class Scheduler:
    """In order, trials are told as they were asked, so workers cannot change the run.

    Otherwise each is told as it finishes, and a free worker always gets a new point.
    """

    def __init__(
        self, function: Function, search: AskTell, limits: Limits, options: Options
    ) -> None:
        self._search, self._limits, self._batch = search, limits, function.batch
        self._record, self._skips_errors, self._fit = search.record, options.skips, function.fit
        self.pool = Pool(function.for_workers(), options.workers, options.timeout)
        could_overlap = search.search.has_tickets and options.workers != 1
        is_wanted = not options.is_seeded if options.asynchronous is None else options.asynchronous
        self.is_in_order = not (could_overlap and is_wanted)
        self._mentions_idling = could_overlap and options.asynchronous is None and not is_wanted
        self.interrupts = Interrupts()
        self.listeners: list[Callable[[Trial], None]] = []
        self.first_error: str | None = None
        # Both go by a job's number. In order, that is the trial's too.
        self._running: dict[int, Vector] = {}
        self._untold: dict[int, Trial] = {}
        self._last_job = 0
        self._recovered: dict[bytes, Trial] = {}  # Paid for before, and not yet asked again.
        self._last_recovered = 0  # The greatest of their numbers.
        self._adopted: deque[tuple[Answer, float]] = deque()
        self._has_target = False
        self._started, self._idled = time.perf_counter(), 0.0

    @property
    def is_waiting(self) -> bool:
        return bool(self._running)

    @property
    def is_idle(self) -> bool:
        """Whether the compiled loop could go on from here."""
        has_work = self._running or self._untold or self._recovered or self._adopted
        search = self._search
        return not has_work and not (search.is_dispatching and search.dispatcher.in_flight.count)

    def waiting(self) -> list[Trial]:
        """The trials that were paid for, but that the search has not been told."""
        trials = [*self._untold.values(), *self._recovered.values()]
        nfev = self._record.nfev
        return sorted((each for each in trials if each.number > nfev), key=lambda each: each.number)

    def recover(self, trials: list[Trial], will_recur: bool) -> None:
        """Take what an earlier process paid for. Unless it `will_recur`, tell it at once."""
        if self._fit is not None:  # Without its residuals, a fit takes another path.
            will_recur &= all(t.residuals is not None for t in trials if math.isfinite(t.value))
        for trial in trials:
            if will_recur and self.is_in_order:
                self._recovered[_key(trial.number, trial.variables)] = trial
                self._last_recovered = max(self._last_recovered, trial.number)
            else:
                self._tell(trial)

    def adopt(self, answers: Iterable[Answer], seconds: float) -> None:
        """These answer the next points. The compiled loop met them, and takes only numbers."""
        self._search.trials.write_points()
        self._adopted.extend((answer, seconds) for answer in answers)

    def tell_waiting(self) -> None:
        """At the end, count the trials that finished out of turn."""
        for trial in self.waiting():
            self._tell(trial)

    def measure(self, variables: Vector) -> Trial:
        """One evaluation that is neither counted nor told."""
        point = self._search.space.points(variables[None])
        (finished,) = self.pool.run([((0,), point if self._batch else point[0])])
        return Trial.of(0, variables, self._answers(finished)[0], finished.seconds)

    def repeat(self, variables: Vector, count: int) -> None:
        """So many trials of one point, which are counted and told like any other."""
        self._last_job = self._record.nfev
        self._submit(np.tile(variables, (max(count, 0), 1)))
        while self._running:
            for finished in self.pool.wait():
                self._collect(finished)
        self.tell_waiting()

    def step(self) -> None:
        """Supply the workers, and wait for at least one trial."""
        is_held_back = self._supply()
        # Every row of an objective's batch is told, so that workers do not change what is.
        while self._running:
            started = time.perf_counter()
            for finished in self.pool.wait():
                self._collect(finished)
            if is_held_back and self._mentions_idling:
                self._note_idling(started)
            if not (self._batch and self.is_in_order):
                break
        self._tell_in_order()

    def _supply(self) -> bool:
        """True if a worker is left idle for want of a point."""
        search, pool, fruitless = self._search, self.pool, 0
        if not self._running and not self._untold:
            self._last_job = self._record.nfev
            if search.dispatcher.in_flight.count:  # They were under way when a process ended.
                self._submit(search.points_in_flight(OPEN)[: self._allowance()])
        while (self._adopted or pool.has_room()) and (allowance := self._allowance()) > 0:
            if self._untold and not self._running:  # They were answered without a worker.
                break
            with self.interrupts:  # A move written in Python could be split.
                points = search.ask(allowance if self._batch else 1, not self.is_in_order)
            self._submit(points)
            fruitless = 0 if len(points) else fruitless + 1
            if fruitless and (self.is_in_order or not self._running or fruitless > FRUITLESS_ASKS):
                return True
        return False

    def _allowance(self) -> int:
        is_over = self._has_target and not self._record.is_noisy
        return 0 if is_over else self._limits.evaluations - self._last_job

    def _submit(self, points: Matrix) -> None:
        jobs = []
        for variables in points:
            job = self._last_job = self._last_job + 1
            if self._recovered and (key := _key(job, variables)) in self._recovered:
                self._untold[job] = self._recovered.pop(key)
                continue
            self._running[job] = variables
            if self._adopted:
                self._finish(job, *self._adopted.popleft())
            else:
                jobs.append(job)
        size = math.ceil(len(jobs) / (self.pool.size or PARTS_OF_A_BATCH)) if self._batch else 1
        for first in range(0, len(jobs), size or 1):
            self._send(jobs[first : first + size])

    def _send(self, jobs: list[int]) -> None:
        space, running = self._search.space, self._running
        if self._batch:
            self.pool.submit((jobs, space.points(np.array([running[job] for job in jobs]))))
        else:
            self.pool.submit((jobs, space.point(running[jobs[0]])))

    def _answers(self, finished: Finished) -> list[Answer]:
        (jobs, _), answer, error, _ = finished
        if error is None and self._batch:
            if self._fit is not None:
                return self._residuals(self._fit, answer, len(jobs))
            found = as_answers(answer, len(jobs), BATCH_DEMAND)
            return found if isinstance(found, list) else found.tolist()
        try:
            if error is None and self._fit is not None:
                return self._residuals(self._fit, answer, None)
            return [self.tolerated(error) if error is not None else as_answer(answer)]
        except (TypeError, OverflowError) as wrong:
            return [self.tolerated(wrong)]

    @staticmethod
    def _residuals(fit: FitLink, answer: Any, rows: int | None) -> list[Answer]:
        """A failure may have any length, as a lone NaN has."""
        outcomes = as_residuals(answer, rows)
        for outcome in outcomes:
            if math.isfinite(outcome.value):
                fit.check(outcome.residuals)
        return list(outcomes)

    def tolerated(self, error: BaseException) -> BaseException:
        """Raise the error, unless it is only to fail its trial."""
        is_lost = isinstance(error, TimedOutError | WorkerDiedError)
        is_skipped = self._skips_errors or self._search.space.excuses(error)
        if not is_lost and (not is_skipped or is_fault(error)):
            raise error
        self.first_error = self.first_error or describe(error)
        return error

    def _collect(self, finished: Finished) -> None:
        jobs, answers = finished.task[0], self._answers(finished)
        if len(answers) < len(jobs):  # A batch raised, so each of its rows is tried alone.
            for job in jobs:
                self._send([job])
            return
        for job, answer in zip(jobs, answers, strict=True):
            self._finish(job, answer, finished.seconds / len(jobs))

    def _finish(self, job: int, answer: Answer, seconds: float) -> None:
        number = job if self.is_in_order else self._record.nfev + 1
        trial = Trial.of(number, self._running[job], answer, seconds)
        with self.interrupts:
            for listener in self.listeners:
                listener(trial)
            if self.is_in_order:
                self._untold[job] = trial
            else:
                self._tell(trial)
            del self._running[job]
        if self._limits.target is not None:
            merit = merit_of(self._record.sign * trial.value, trial.violation)
            self._has_target |= merit <= self._search.driver.target

    def _tell_in_order(self) -> None:
        record, untold, target = self._record, self._untold, self._search.driver.target
        while (job := record.nfev + 1) in untold and (self._batch or record.best_merit > target):
            with self.interrupts:
                self._tell(untold[job])
                del untold[job]
        if self._recovered and record.nfev >= self._last_recovered:
            self._recovered.clear()

    def _tell(self, trial: Trial) -> None:
        (entry,) = self._search.match(trial.variables[None])
        self._search.tell(entry, trial)

    def _note_idling(self, since: float) -> None:
        now = time.perf_counter()
        self._idled += now - since
        is_too_many = (self.pool.size or 0) > self._search.search.state.batch_size
        if is_too_many or self._idled > max(IDLE_SHARE * (now - self._started), IDLE_SECONDS):
            self._mentions_idling = False
            print(
                "driftswarm: workers are idle so that this rng always gives the same run; "
                "asynchronous=True (--asynchronous) keeps them busy.",
                file=sys.stderr,
            )


def _key(number: int, variables: Vector) -> bytes:
    return b"%d %b" % (number, variables.tobytes())
