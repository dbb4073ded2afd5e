"""Our own worker processes. A thread of this process attends to each busy one."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle
import loky

from driftswarm.parallel.calls import pickled_function, unpacked
from driftswarm.parallel.finished import Finished, WorkerDiedError, timed_out
from driftswarm.parallel.futures import FutureBackend

if sys.platform == "win32":
    from driftswarm.parallel.windows import Launcher
else:
    from driftswarm.parallel.posix import Launcher

EXIT_SECONDS = 5.0  # For idle workers to run their exit handlers.
LONGEST_POLL = 3600.0  # The system's own limit is 24 days.


class _Worker(NamedTuple):
    pid: int
    connection: Any  # A `Connection`, or on Windows a `PipeConnection`.


def _environment(threads: int) -> dict[str, str]:
    """OpenBLAS, MKL and BLIS follow OMP_NUM_THREADS unless their own variable is set."""
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = wanted if wanted.isdecimal() and int(wanted) > 0 else str(threads)
    return {"OMP_NUM_THREADS": limit, "NUMBA_NUM_THREADS": limit, **os.environ}


def _answers_within(connection: Connection, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not connection.poll(min(max(deadline - time.monotonic(), 0), LONGEST_POLL)):
        if time.monotonic() >= deadline:
            return False
    return True


class ProcessExecutor:
    """Runs one function. A worker starts when it is first needed, and its death harms no other."""

    def __init__(self, function: Callable[[Any], Any], count: int, timeout: float | None) -> None:
        self.pickled, self._timeout = pickled_function(function), timeout
        cores = loky.cpu_count()
        self.size: int = count if count > 0 else cores
        self._launcher = Launcher(self.size, _environment(max(1, cores // self.size)))
        self._threads = ThreadPoolExecutor(self.size, "driftswarm")
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self.deaths = 0
        self._generation = 0  # Tasks of an earlier one were abandoned.

    def submit(self, task: Any) -> Future[Finished]:
        try:
            message = cloudpickle.dumps(task)
        except Exception as error:
            raise TypeError(f"the point cannot be sent to a worker process ({error})") from error
        return self._threads.submit(self._run, message, self._generation)

    def abandon(self) -> None:
        self._generation += 1  # At once, so that no thread that waits for the lock starts a worker.
        with self._lock:
            busy, self._busy = self._busy, set()
        self._launcher.kill(*(worker.pid for worker in busy))

    def close(self) -> None:
        try:
            self.abandon()
            for worker in self._idle:
                with contextlib.suppress(OSError):
                    worker.connection.send_bytes(b"")
            deadline = time.monotonic() + EXIT_SECONDS
            while self._idle:
                with self._idle.pop().connection as connection, contextlib.suppress(OSError):
                    _answers_within(connection, deadline - time.monotonic())
        finally:
            self._launcher.close()
            self._threads.shutdown(cancel_futures=True)

    def _run(self, message: bytes, generation: int) -> Finished:
        for is_retry in (False, True):  # Something else may have killed the first worker.
            worker, is_new = self._take_worker(generation, is_retry)
            is_sound, start = False, time.perf_counter()
            try:
                if is_new:
                    self._load(worker.connection)
                    start = time.perf_counter()
                finished = self._call(worker.connection, message)
                is_sound = finished is not None
                return finished or timed_out(self._timeout or 0)
            except (EOFError, OSError):
                seconds, self.deaths = time.perf_counter() - start, self.deaths + 1
            finally:
                status = self._release(worker, is_sound)
        error = WorkerDiedError(f"the worker process died twice on this task (exit code {status})")
        return Finished(None, None, error, seconds)

    def _take_worker(self, generation: int, must_be_new: bool) -> tuple[_Worker, bool]:
        with self._lock:
            if generation != self._generation:
                raise CancelledError
            is_new = must_be_new or not self._idle
            worker = _Worker(*self._launcher.start()) if is_new else self._idle.pop()
            self._busy.add(worker)
        return worker, is_new

    def _release(self, worker: _Worker, is_sound: bool) -> int | None:
        """Keep the worker for another task, or end it and return its exit code."""
        with self._lock:
            is_sound = is_sound and worker in self._busy
            self._busy.discard(worker)
            if is_sound:
                self._idle.append(worker)
                return None
        with worker.connection:
            return self._launcher.kill(worker.pid)

    def _load(self, connection: Connection) -> None:
        connection.send((sys.path, sys.argv, self.pickled, self._timeout is not None))
        if (error := unpacked(connection.recv_bytes()).error) is not None:
            raise RuntimeError(f"a worker could not load the function: {error!r}") from error

    def _call(self, connection: Connection, message: bytes) -> Finished | None:
        """None if it is late."""
        connection.send_bytes(message)
        if self._timeout is not None:
            connection.recv_bytes()  # The clock starts once the task's imports are done.
            if not _answers_within(connection, self._timeout):
                return None
        return unpacked(connection.recv_bytes())


class Processes(FutureBackend):
    def __init__(self, function: Callable[[Any], Any], count: int, timeout: float | None) -> None:
        super().__init__(timeout)
        self._executor = ProcessExecutor(function, count, timeout)

    @property
    def size(self) -> int:
        return self._executor.size

    @property
    def identity(self) -> int:
        return hash(self._executor.pickled)

    @property
    def deaths(self) -> int:
        return self._executor.deaths

    def abandon(self) -> None:
        super().abandon()
        self._executor.abandon()

    def close(self) -> None:
        self._executor.close()

    def _start(self, task: Any) -> Future[Finished]:
        return self._executor.submit(task)

    def _read(self, future: Future[Finished], task: Any) -> Finished:
        return future.result()
