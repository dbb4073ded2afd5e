"""The bookkeeping of tasks in flight, on an executor or a cluster."""

import abc
import queue
from concurrent.futures import Future
from typing import Any

from driftswarm.interrupts import Interrupts
from driftswarm.parallel.finished import Finished, of_task, values_first

LONGEST_WAIT = 0.1  # Seconds. On Windows, Ctrl-C is heard only between waits.


class FutureBackend(abc.ABC):
    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        self._tasks: dict[Future[Any], Any] = {}
        self._done: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._was_full = False
        # Ctrl-C inside a future's method can leave its lock held, and its thread stuck for ever.
        self.interrupts = Interrupts()

    @property
    @abc.abstractmethod
    def size(self) -> int | None: ...

    @abc.abstractmethod
    def _start(self, task: Any) -> Future[Any]: ...

    @abc.abstractmethod
    def _read(self, future: Future[Any], task: Any) -> Finished | None:
        """None if the task is to be tried again. `wait` fills in the field `task`."""

    def _has_room(self) -> bool:
        return self.running < (self.size or 1)

    def _wait_seconds(self) -> float:
        return LONGEST_WAIT

    @property
    def running(self) -> int:
        return len(self._tasks)

    def has_room(self) -> bool:
        with self.interrupts:
            self._was_full = not self._has_room()
        return not self._was_full

    def submit(self, task: Any) -> None:
        with self.interrupts:
            future = self._start(task)
            self._tasks[future] = task
            future.add_done_callback(self._done.put)

    def wait(self) -> list[Finished]:
        finished: list[Finished] = []
        while self._tasks and not (finished and self._done.empty()):
            if not finished and self._done.empty() and self._was_full and self.has_room():
                break
            try:
                future = self._done.get(timeout=self._wait_seconds())
            except queue.Empty:
                continue
            if future in self._tasks:
                task = self._tasks.pop(future)
                with self.interrupts:
                    each = self._read(future, task)
                if each is not None:
                    finished.append(of_task(task, each, self._timeout))
        return values_first(finished)

    def abandon(self) -> None:
        with self.interrupts:
            while self._tasks:
                self._tasks.popitem()[0].cancel()

    def close(self) -> None:
        self.abandon()
