"""Tasks on the user's Dask cluster, whose workers come and go."""

import math
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from driftswarm.parallel.calls import Call, SharedFunction, answer_of
from driftswarm.parallel.finished import Finished, WorkerDiedError
from driftswarm.parallel.futures import FutureBackend

RECOUNT_SECONDS = 0.25


class DaskCluster(FutureBackend):
    def __init__(self, function: Callable[[Any], Any], workers: Any, timeout: float | None) -> None:
        super().__init__(timeout)
        # Dask's executor never completes a future whose result died with a worker; its client does.
        executor = workers.get_executor() if hasattr(workers, "get_executor") else workers
        self._client, self._options = executor._client, executor._kwargs
        self._shared = SharedFunction(function)
        self._threads, self._counted_at = 0, -math.inf
        # Dask gives up on all the tasks of a worker that keeps dying. Each then runs alone.
        self._suspects: deque[Any] = deque()
        self._held_back: deque[Any] = deque()
        self._is_alone = False

    @property
    def size(self) -> int:
        if time.monotonic() > self._counted_at + RECOUNT_SECONDS:
            self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads

    @property
    def running(self) -> int:
        return len(self._tasks) + len(self._suspects) + len(self._held_back)

    def submit(self, task: Any) -> None:
        if self._suspects or self._is_alone:
            self._held_back.append(task)
        else:
            super().submit(task)

    def abandon(self) -> None:
        self._suspects.clear()
        self._held_back.clear()
        self._is_alone = False
        super().abandon()

    def _has_room(self) -> bool:
        return not (self._suspects or self._is_alone) and super()._has_room()

    def _start(self, task: Any) -> Future[Any]:
        call, key = Call(self._shared, task, self._timeout), f"driftswarm-{uuid.uuid4().hex}"
        future: Future[Any] = self._client.submit(call, key=key, **self._options)
        return future

    def _read(self, future: Future[Any], task: Any) -> Finished | None:
        finished = None
        try:
            finished = answer_of(future)
        except CancelledError:  # The client was closed under us, which is no fault of the task.
            raise
        except Exception as error:
            if type(error).__name__ != "KilledWorker":
                finished = Finished(task, error=error)
            elif self._is_alone:
                finished = Finished(task, error=WorkerDiedError(str(error)))
            else:
                self._suspects.append(task)
        if not self._tasks:
            self._is_alone = bool(self._suspects)
            if self._is_alone:
                super().submit(self._suspects.popleft())
            while self._held_back and not self._is_alone:
                super().submit(self._held_back.popleft())
        return finished
