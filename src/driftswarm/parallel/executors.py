"""Tasks on the user's `Executor`, which we never shut down, or on our threads."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import loky

from driftswarm.parallel.calls import Call, SharedFunction, answer_of
from driftswarm.parallel.finished import Finished
from driftswarm.parallel.futures import LONGEST_WAIT, FutureBackend
from driftswarm.parallel.pool import MAX_WORKERS
from driftswarm.parallel.processes import Processes

SHORTEST_WAIT = 1e-4
FIRST_GUESS = 8  # Tasks in flight on an executor that shows neither its size nor its queue.
SILENCE_SECONDS = 0.02  # If none of our tasks runs by then, the executor may never show it.
QUEUED_SHARE = 0.1  # A task was queued if it was delayed by this share of its own time.
SHRINK = 0.25  # Against a growth of 1, so four tasks in five are queued briefly.


class _Queue:
    """Judges whether an executor of unknown size has room, from the tasks that it holds.

    `Future.running` shows whether a task is still waiting. Some executors never set it. There the
    number in flight grows by one with each task that was not delayed, and falls with each that was.
    """

    def __init__(self) -> None:
        self._submitted: dict[Future[Any], float] = {}
        self._shows_starts = False
        self._limit, self._least_delay = float(FIRST_GUESS), math.inf
        self._first_event: float | None = None
        self._last_event = 0.0

    def add(self, future: Future[Any]) -> None:
        self._submitted[future] = self._last_event = time.monotonic()
        self._first_event = self._first_event or self._last_event

    def remove(self, future: Future[Any], seconds: float) -> None:
        self._last_event = time.monotonic()
        delay = self._last_event - self._submitted.pop(future) - seconds
        self._least_delay = min(self._least_delay, delay)
        if delay > self._least_delay + QUEUED_SHARE * seconds:
            self._limit = max(self._limit - SHRINK, FIRST_GUESS)
        elif 2 * len(self._submitted) >= self._limit:  # An unused limit has not been tested.
            self._limit = min(self._limit + 1, MAX_WORKERS)

    def clear(self) -> None:
        self._submitted.clear()

    def has_room(self) -> bool:
        if not self._submitted:
            return True
        # Dask's futures, which a wrapper may hand on, lack the method.
        started = [getattr(each, "running", bool)() for each in self._submitted]
        self._shows_starts = self._shows_starts or any(started)
        if self._shows_starts:
            return all(started) and len(started) < MAX_WORKERS
        is_silent = time.monotonic() > (self._first_event or 0) + SILENCE_SECONDS
        return is_silent and len(started) < self._limit

    def wait_seconds(self) -> float:
        """Nothing signals that a task has started. It is likeliest just after another event."""
        return min(max(time.monotonic() - self._last_event, SHORTEST_WAIT), LONGEST_WAIT)


class UsersExecutor(FutureBackend):
    def __init__(
        self, function: Callable[[Any], Any], executor: Executor, timeout: float | None
    ) -> None:
        super().__init__(timeout)
        self._shared, self._executor = SharedFunction(function), executor
        self._size: int | None = getattr(executor, "_max_workers", None)
        self._replacement: Processes | None = None
        self._queue = _Queue()

    @property
    def size(self) -> int | None:
        return self._replacement.size if self._replacement else self._size

    @property
    def running(self) -> int:
        return super().running + (self._replacement.running if self._replacement else 0)

    def submit(self, task: Any) -> None:
        if self._replacement is None:
            with contextlib.suppress(BrokenProcessPool):
                return super().submit(task)
        return self._replaced().submit(task)

    def wait(self) -> list[Finished]:
        finished = super().wait()
        return finished or (self._replacement.wait() if self._replacement else [])

    def abandon(self) -> None:
        super().abandon()
        self._queue.clear()
        if self._replacement:
            self._replacement.abandon()

    def close(self) -> None:
        super().close()
        if self._replacement:
            self._replacement.close()

    def _has_room(self) -> bool:
        if self.size is not None:
            return super()._has_room()
        return self._queue.has_room()

    def _wait_seconds(self) -> float:
        is_polling = self.size is None and self._was_full
        return self._queue.wait_seconds() if is_polling else LONGEST_WAIT

    def _start(self, task: Any) -> Future[Any]:
        future = self._executor.submit(Call(self._shared, task, self._timeout))
        self._queue.add(future)
        return future

    def _read(self, future: Future[Any], task: Any) -> Finished | None:
        finished = None
        try:
            finished = answer_of(future)
        except BrokenProcessPool:
            self._replaced()
            self.submit(task)
        except CancelledError:  # The executor was closed under us, which is no fault of the task.
            raise
        except Exception as error:
            finished = Finished(task, error=error)
        self._queue.remove(future, finished.seconds if finished else 0.0)
        return finished

    def _replaced(self) -> Processes:
        """A process pool is useless for ever once one of its workers has died."""
        if self._replacement is None:
            warnings.warn("the executor broke; going on in new processes", RuntimeWarning, 2)
            function = self._shared.function
            self._replacement = Processes(function, self._size or -1, self._timeout)
            self._replacement.interrupts = self.interrupts
        return self._replacement


class Threads(UsersExecutor):
    """For a function that frees the GIL. More threads than cores would only get in the way."""

    def __init__(self, function: Callable[[Any], Any], count: int) -> None:
        cores = loky.cpu_count()
        size = min(count, cores) if count > 0 else cores
        super().__init__(function, ThreadPoolExecutor(size, "driftswarm"), None)

    def close(self) -> None:
        super().close()
        self._executor.shutdown(wait=False)
