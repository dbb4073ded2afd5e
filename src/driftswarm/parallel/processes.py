"""Our own worker processes. One starts when it is first needed, and its death harms no other."""

import contextlib
import dataclasses
import enum
import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from multiprocessing import connection as connections
from typing import Any

import cloudpickle
import loky

from driftswarm.interrupts import Interrupts
from driftswarm.parallel.calls import pickled_function, unpacked
from driftswarm.parallel.finished import Finished, WorkerDiedError, of_task, timed_out, values_first

if sys.platform == "win32":
    from driftswarm.parallel.windows import Launcher
else:
    from driftswarm.parallel.posix import Launcher

EXIT_SECONDS = 5.0  # For idle workers to run their exit handlers.
LONGEST_POLL = 3600.0  # The system's own limit is 24 days.
MOST_HANDLES, TURN_SECONDS = 60, 0.005  # Windows waits on at most 63 at once.


class _Stage(enum.Enum):
    """What a worker's next message ends."""

    STARTING = enum.auto()
    LOADING = enum.auto()
    UNPICKLING = enum.auto()  # With a timeout, whose clock starts once the task's imports are done.
    CALLING = enum.auto()


@dataclasses.dataclass(slots=True)
class _Job:
    task: Any
    message: bytes
    is_retry: bool = False
    pid: int = 0
    stage: _Stage = _Stage.STARTING
    since: float = 0.0
    deadline: float = math.inf


def _environment(threads: int) -> dict[str, str]:
    """OpenBLAS, MKL and BLIS follow OMP_NUM_THREADS unless their own variable is set."""
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = wanted if wanted.isdecimal() and int(wanted) > 0 else str(threads)
    return {"OMP_NUM_THREADS": limit, "NUMBA_NUM_THREADS": limit, **os.environ}


def _readable(waiting: list[Any], seconds: float) -> list[Any]:
    if sys.platform != "win32" or len(waiting) <= MOST_HANDLES:
        return connections.wait(waiting, max(min(seconds, LONGEST_POLL), 0.0))
    parts = (waiting[at : at + MOST_HANDLES] for at in range(0, len(waiting), MOST_HANDLES))
    return [each for part in parts for each in connections.wait(part, TURN_SECONDS)]


class Processes:
    """A backend of `Pool`. It has no threads, since waking one would delay every task."""

    def __init__(self, function: Callable[[Any], Any], count: int, timeout: float | None) -> None:
        self._function, self._timeout = pickled_function(function), timeout
        cores = loky.cpu_count()
        self.size: int = count if count > 0 else cores
        self._launcher = Launcher(self.size, _environment(max(1, cores // self.size)))
        self.interrupts, self.deaths = Interrupts(), 0
        self._idle: list[tuple[int, Any]] = []  # Each worker's pid and connection.
        self._busy: dict[Any, _Job] = {}  # By connection.
        self._queued: deque[_Job] = deque()
        self._finished: list[Finished] = []

    @property
    def identity(self) -> int:
        return hash(self._function)

    @property
    def running(self) -> int:
        return len(self._queued) + len(self._busy) + len(self._finished)

    def has_room(self) -> bool:
        return self.running < self.size

    def submit(self, task: Any) -> None:
        try:
            message = cloudpickle.dumps(task)
        except Exception as error:
            raise TypeError(f"the point cannot be sent to a worker process ({error})") from error
        must_start = not self._idle and len(self._busy) < self.size
        self._queued.append(_Job(task, message))
        self._assign()
        if must_start:  # Those that were started before need not wait for all the others.
            self._attend(0.0)

    def wait(self) -> list[Finished]:
        while self._busy and not self._finished:
            self._attend(min(job.deadline for job in self._busy.values()) - time.monotonic())
        finished, self._finished = self._finished, []
        return values_first(finished)

    def abandon(self) -> None:
        with self.interrupts:
            busy, self._busy, self._finished = self._busy, {}, []
            self._queued.clear()
            self._launcher.kill(*(job.pid for job in busy.values()))
            for connection in busy:
                connection.close()

    def close(self) -> None:
        try:
            self.abandon()
            for _, connection in self._idle:
                with contextlib.suppress(OSError):
                    connection.send_bytes(b"")
            deadline = time.monotonic() + EXIT_SECONDS
            while self._idle:
                with self._idle.pop()[1] as connection, contextlib.suppress(OSError):
                    _readable([connection], deadline - time.monotonic())
        finally:
            self._launcher.close()

    def _assign(self) -> None:
        while self._queued and len(self._busy) < self.size:
            with self.interrupts:
                job = self._queued.popleft()
                is_new = job.is_retry or not self._idle
                job.pid, connection = self._launcher.start() if is_new else self._idle.pop()
                job.since, self._busy[connection] = time.monotonic(), job
                if not is_new:
                    self._guarded(self._send, connection)

    def _attend(self, seconds: float) -> None:
        """Wait so long for a message. One that has come is read before its deadline is judged."""
        readable = _readable(list(self._busy), seconds)
        with self.interrupts:
            now = time.monotonic()
            for connection in readable:
                self._guarded(self._read, connection)
            for connection, job in list(self._busy.items()) if self._timeout else ():
                if now >= job.deadline and not _readable([connection], 0.0):
                    self._end(connection)
                    self._finish(job, timed_out(self._timeout or 0))
        self._assign()

    def _guarded(self, step: Callable[[Any, _Job], None], connection: Any) -> None:
        job = self._busy[connection]
        try:
            step(connection, job)
        except (EOFError, OSError):
            seconds, status = time.monotonic() - job.since, self._end(connection)
            self.deaths += 1
            if job.is_retry:
                text = f"the worker process died twice on this task (exit code {status})"
                self._finish(job, Finished(None, None, WorkerDiedError(text), seconds))
            else:  # Something else may have killed it.
                self._queued.appendleft(_Job(job.task, job.message, is_retry=True))

    def _send(self, connection: Any, job: _Job) -> None:
        job.stage = _Stage.CALLING if self._timeout is None else _Stage.UNPICKLING
        job.since = time.monotonic()
        connection.send_bytes(job.message)

    def _read(self, connection: Any, job: _Job) -> None:
        message = connection.recv_bytes()
        if job.stage is _Stage.CALLING:
            self._idle.append((self._busy.pop(connection).pid, connection))
            self._finish(job, unpacked(message))
        elif job.stage is _Stage.UNPICKLING:
            job.stage, job.deadline = _Stage.CALLING, time.monotonic() + (self._timeout or 0)
        elif job.stage is _Stage.STARTING:
            job.stage = _Stage.LOADING
            connection.send((sys.path, sys.argv, self._function, self._timeout is not None))
        elif (error := unpacked(message).error) is not None:
            raise RuntimeError(f"a worker could not load the function: {error!r}") from error
        else:
            self._send(connection, job)

    def _finish(self, job: _Job, finished: Finished) -> None:
        self._finished.append(of_task(job.task, finished, self._timeout))

    def _end(self, connection: Any) -> int | None:
        """Kill a worker, and return its exit code."""
        with connection:
            return self._launcher.kill(self._busy.pop(connection).pid)
