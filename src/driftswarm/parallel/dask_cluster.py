"""Tasks on the user's Dask cluster, whose workers come and go."""

import contextlib
import functools
import math
import time
import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any

from distributed import Event, KilledWorker

from driftswarm.parallel.calls import Call, SharedFunction, answer_of, in_thread
from driftswarm.parallel.finished import Finished, WorkerDiedError
from driftswarm.parallel.futures import LONGEST_WAIT, FutureBackend

RECOUNT_SECONDS = 0.25
# Dask sends its messages in batches, so a trip to a worker and back takes about this long.
TRIP_SECONDS = 0.02
NEGLIGIBLE_SHARE = 0.01


class _InterruptedError(Exception):
    """The task had been started before, on a worker that died."""


def _call_once(call: Call, key: str) -> Any:
    """Dask would run a frozen call again, and freeze a worker with it, several times over."""
    started = Event(key)
    if started.is_set():
        raise _InterruptedError("the worker died twice on this task")
    started.set()
    return call()


class DaskCluster(FutureBackend):
    """Dask's own waits are deaf to Ctrl-C on Windows, so they all happen in other threads."""

    def __init__(self, function: Callable[[Any], Any], workers: Any, timeout: float | None) -> None:
        super().__init__(timeout)
        # Dask's executor never completes a future whose result died with a worker; its client does.
        executor = workers.get_executor() if hasattr(workers, "get_executor") else workers
        self._client, self._options = executor._client, executor._kwargs
        self._shared = SharedFunction(function)
        self._recount()
        while not wait([self._count], LONGEST_WAIT).done:
            pass
        self._threads: dict[str, int] = {}  # Of each worker.
        self._calls, self._seconds = 0, 0.0
        # A worker's death interrupts all of its tasks. Each then runs alone, to see which fails.
        self._suspects: deque[Any] = deque()
        self._held_back: deque[Any] = deque()
        self._alone_since: float | None = None

    @property
    def size(self) -> int:
        if self._count.done():
            self._threads = self._count.result()
            if time.monotonic() > self._counted_at + RECOUNT_SECONDS:
                self._recount()
        return sum(self._threads.values())

    @property
    def running(self) -> int:
        return len(self._tasks) + len(self._suspects) + len(self._held_back)

    def submit(self, task: Any) -> None:
        if self._is_isolating():
            self._held_back.append(task)
        else:
            super().submit(task)

    def abandon(self) -> None:
        self._suspects.clear()
        self._held_back.clear()
        self._alone_since = None
        super().abandon()

    def _recount(self) -> None:
        self._count, self._counted_at = in_thread(self._client.nthreads), time.monotonic()

    def _is_isolating(self) -> bool:
        return bool(self._suspects) or self._alone_since is not None

    def _has_room(self) -> bool:
        return not self._is_isolating() and self.running < self.size + self._spare_tasks()

    def _spare_tasks(self) -> int:
        """They take over a thread that falls free, which would otherwise wait for a whole trip.

        Each waits at one worker, so every worker needs its own. There is always one, which is what
        makes an adaptive cluster grow.
        """
        lost = TRIP_SECONDS * self._calls / self._seconds if self._seconds else 0
        if lost < NEGLIGIBLE_SHARE:
            return 1
        on_the_way = self.size * lost
        return max(1, len(self._threads), math.ceil(min(2 * on_the_way, self.size)))

    def _start(self, task: Any) -> Future[Any]:
        key = f"driftswarm-{uuid.uuid4().hex}"
        call: Any = Call(self._shared, task, self._timeout)
        if self._timeout is not None:
            call = functools.partial(_call_once, call, key)
        remote = self._client.submit(call, key=key, **self._options)
        local: Future[Any] = Future()

        def fetch() -> Any:
            try:
                return remote.result()
            finally:
                self._forget(key)

        def cancel() -> None:
            remote.cancel()
            self._forget(key)

        remote.add_done_callback(lambda _: in_thread(fetch, local))
        local.add_done_callback(lambda done: in_thread(cancel) if done.cancelled() else None)
        return local

    def _forget(self, key: str) -> None:
        if self._timeout is not None:
            with contextlib.suppress(OSError, RuntimeError):  # The client may have been closed.
                Event(key, self._client).clear()

    def _read(self, future: Future[Any], task: Any) -> Finished | None:
        finished = None
        try:
            finished = answer_of(future)
            self._calls, self._seconds = self._calls + 1, self._seconds + finished.seconds
        except CancelledError:  # The client was closed under us, which is no fault of the task.
            raise
        except (KilledWorker, _InterruptedError) as error:
            if self._alone_since is None:
                self._suspects.append(task)
            else:  # `wait` calls it a timeout if the worker lasted that long.
                seconds = time.monotonic() - self._alone_since
                finished = Finished(task, None, WorkerDiedError(str(error)), seconds)
        except Exception as error:
            finished = Finished(task, error=error)
        if not self._tasks:
            self._go_on()
        return finished

    def _go_on(self) -> None:
        self._alone_since = time.monotonic() if self._suspects else None
        if self._suspects:
            super().submit(self._suspects.popleft())
            return
        while self._held_back:
            super().submit(self._held_back.popleft())
