"""The loop in Python: it keeps the workers supplied, and passes each trial to all who want it."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.in_flight import OPEN
from driftswarm.engine.merit import merit_of
from driftswarm.engine.trial import Trial
from driftswarm.interrupts import Interrupts
from driftswarm.parallel import Finished, Pool
from driftswarm.parallel.groups import GroupSize
from driftswarm.running.answers import Answer, Answers
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.function import Function
from driftswarm.running.idling import Idling
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options

PARTS_OF_A_BATCH = 8  # For an executor that does not show its size.
FRUITLESS_ASKS = 100  # After so many batches without a new point, it waits for a running trial.
MOST_IN_A_GROUP = 256


class Scheduler:
    """In order, trials are told as they were asked, so workers cannot change the run.

    Otherwise each is told as it finishes, and a free worker always gets a new point.
    """

    def __init__(
        self, function: Function, search: AskTell, limits: Limits, options: Options, pool: Pool
    ) -> None:
        self._search, self._limits, self._batch = search, limits, function.batch
        self._record, self._fit = search.record, function.fit
        self.answers = Answers(function, search.space, options.skips)
        self.pool = pool
        self.busy = 0.0  # The seconds of all trials.
        self._may_group = options.has_pool and options.timeout is None and not function.batch
        self._may_group &= not isinstance(options.workers, ThreadPoolExecutor)
        self._group, self._group_size = 1, GroupSize()
        could_overlap = search.search.has_tickets and options.workers != 1
        is_wanted = not options.is_seeded if options.asynchronous is None else options.asynchronous
        self.is_in_order = not (could_overlap and is_wanted)
        is_for_rng = could_overlap and options.asynchronous is None and not is_wanted
        self.idling = Idling(search.search.state.batch_size if is_for_rng else None)
        self.interrupts = Interrupts()
        self.listeners: list[Callable[[Trial], None]] = []
        # Both go by a job's number. In order, that is the trial's too.
        self._running: dict[int, Vector] = {}
        self._untold: dict[int, Trial] = {}
        self._last_job = 0
        self._recovered: dict[bytes, Trial] = {}  # Paid for before, and not yet asked again.
        self._last_recovered = 0  # The greatest of their numbers.
        self._adopted: deque[tuple[Answer, float]] = deque()
        self._has_target = False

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
        self._adopted.extend((answer, seconds) for answer in answers)

    def tell_waiting(self) -> None:
        """At the end, count the trials that finished out of turn."""
        for trial in self.waiting():
            self._tell(trial)

    def measure(self, variables: Vector) -> Trial:
        """One evaluation that is neither counted nor told."""
        point = self._search.space.points(variables[None])
        (finished,) = self.pool.run([((0,), point if self._batch else point[0])])
        return Trial.of(0, variables, self._answers_of(finished)[0], finished.seconds)

    def repeat(self, variables: Vector, count: int) -> None:
        """So many trials of one point, which are counted and told like any other."""
        self._last_job = self._record.nfev
        self._submit(np.tile(variables, (max(count, 0), 1)))
        self._drain()
        self.tell_waiting()

    def move_to(self, pool: Pool) -> None:
        """Wait for the running trials, and use that pool from then on."""
        self._drain()
        self._tell_in_order()
        self.pool = pool

    def _drain(self) -> None:
        while self._running:
            for finished in self.pool.wait():
                self._collect(finished)

    def step(self) -> None:
        """Supply the workers, and wait for at least one trial."""
        is_held_back = self._supply()
        # Every row of an objective's batch is told, so that workers do not change what is.
        while self._running:
            started, busy = perf_counter(), self.busy
            for finished in self.pool.wait():
                self._collect(finished)
            if is_held_back and self._group == 1:
                waited = min(perf_counter() - started, self.busy - busy)  # Without start-up.
                self.idling.add(waited, self.pool.size)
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
                points = self._ask(allowance)
            self._submit(points)
            fruitless = 0 if len(points) else fruitless + 1
            if fruitless and (self.is_in_order or not self._running or fruitless > FRUITLESS_ASKS):
                return True
        return False

    def _ask(self, allowance: int) -> Matrix:
        """A group for each worker in order, since the batch may end. Otherwise one group."""
        search, overlaps = self._search, not self.is_in_order
        if self._batch or self._group == 1:
            return search.ask(allowance if self._batch else 1, overlaps)
        if self.is_in_order:
            return search.ask(min(self._group * (self.pool.size or 1), allowance), False)
        points = search.ask(wanted := min(self._group, allowance), True)
        while 0 < len(points) < wanted and len(more := search.ask(wanted - len(points), True)):
            points = np.concatenate([points, more])
        return points

    def _fit_groups(self, seconds_each: float) -> None:
        """A file gets each trial as it finishes, and a worker's death repeats a whole group."""
        most = 1 if self.listeners or self.pool.deaths else MOST_IN_A_GROUP
        if not self.is_in_order:  # One batch between them, since more in flight costs trials.
            share = self._search.search.state.batch_size / (self.pool.size or MOST_IN_A_GROUP)
            most = min(most, math.ceil(share))
        self._group = self._group_size.after(seconds_each, most)

    def _allowance(self) -> int:
        is_over = self._has_target and not self._record.is_noisy
        return 0 if is_over else self._limits.evaluations - self._last_job

    def _submit(self, points: Matrix) -> None:
        self._search.trials.write_points()  # A replay would not visit these.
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
        size = math.ceil(len(jobs) / (self.pool.size or PARTS_OF_A_BATCH))
        if not self._batch:
            size = min(size, self._group) if self.is_in_order else self._group
        for first in range(0, len(jobs), size or 1):
            self._send(jobs[first : first + size])

    def _send(self, jobs: list[int]) -> None:
        space, running = self._search.space, self._running
        if self._batch or len(jobs) > 1:
            self.pool.submit((jobs, space.points(np.array([running[job] for job in jobs]))))
        else:
            self.pool.submit((jobs, space.point(running[jobs[0]])))

    def _answers_of(self, finished: Finished) -> list[Answer]:
        (jobs, _), returned, error, _ = finished
        if self._batch:
            return self.answers.of_batch(returned, error, len(jobs))
        return [self.answers.of_point(returned, error)]

    def _collect(self, finished: Finished) -> None:
        jobs = finished.task[0]
        if self._batch or len(jobs) == 1 or finished.error is not None:
            answers = self._answers_of(finished)
            answers = answers if len(answers) == len(jobs) else []  # A whole task raised.
            for job, answer in zip(jobs, answers, strict=False):
                self._finish(job, answer, finished.seconds / len(jobs))
        else:
            answers = finished.value
            for job, each in zip(jobs, finished.value, strict=False):
                self._finish(job, self.answers.of_point(*each[1:3]), each[3])
        if self._may_group and answers:
            self._fit_groups(finished.seconds / len(answers))
        for job in jobs[len(answers) :]:
            self._send([job])

    def _finish(self, job: int, answer: Answer, seconds: float) -> None:
        number = job if self.is_in_order else self._record.nfev + 1
        trial = Trial.of(number, self._running[job], answer, seconds)
        self.busy += seconds if seconds > 0.0 else 0.0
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
        self._search.tell(self._search.entry_of(trial.variables), trial)


def _key(number: int, variables: Vector) -> bytes:
    return b"%d %b" % (number, variables.tobytes())
