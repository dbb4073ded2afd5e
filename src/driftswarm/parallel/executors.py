"""Tasks on the user's `concurrent.futures.Executor`, which we never shut down."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from driftswarm.parallel.calls import Call, SharedFunction, answer_of
from driftswarm.parallel.finished import Finished
from driftswarm.parallel.futures import LONGEST_WAIT, FutureBackend
from driftswarm.parallel.pool import MAX_WORKERS
from driftswarm.parallel.processes import ProcessExecutor

SHORTEST_WAIT = 1e-4


class UsersExecutor(FutureBackend):
    def __init__(
        self, function: Callable[[Any], Any], executor: Executor, timeout: float | None
    ) -> None:
        super().__init__(timeout)
        self._shared, self._executor = SharedFunction(function), executor
        self._size: int | None = getattr(executor, "_max_workers", None)
        self._replacement: ProcessExecutor | None = None
        self._last_event = time.monotonic()

    @property
    def size(self) -> int | None:
        return self._replacement.size if self._replacement else self._size

    def abandon(self) -> None:
        super().abandon()
        if self._replacement:
            self._replacement.abandon()

    def close(self) -> None:
        super().close()
        if self._replacement:
            self._replacement.close()

    def _has_room(self) -> bool:
        if self.size is not None:
            return super()._has_room()
        is_waiting = any(not (each.running() or each.done()) for each in reversed(self._tasks))
        return not is_waiting and self.running < MAX_WORKERS

    def _wait_seconds(self) -> float:
        """Nothing signals that a task has started. It is likeliest just after another event."""
        if self.size is not None or not self._was_full:
            return LONGEST_WAIT
        return min(max(time.monotonic() - self._last_event, SHORTEST_WAIT), LONGEST_WAIT)

    def _start(self, task: Any) -> Future[Any]:
        self._last_event = time.monotonic()
        if self._replacement is None:
            try:
                return self._executor.submit(Call(self._shared, task, self._timeout))
            except BrokenProcessPool:
                pass
        return self._replaced().submit(task)

    def _read(self, future: Future[Any], task: Any) -> Finished | None:
        self._last_event = time.monotonic()
        try:
            return answer_of(future)
        except BrokenProcessPool:
            self._replaced()
            self.submit(task)
            return None
        except CancelledError:  # The executor was closed under us, which is no fault of the task.
            raise
        except Exception as error:
            return Finished(task, error=error)

    def _replaced(self) -> ProcessExecutor:
        """A process pool is useless for ever once one of its workers has died."""
        if self._replacement is None:
            warnings.warn("the executor broke; going on in new processes", RuntimeWarning, 2)
            function = self._shared.function
            self._replacement = ProcessExecutor(function, self._size or -1, self._timeout)
        return self._replacement
