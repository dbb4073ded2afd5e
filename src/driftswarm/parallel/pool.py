"""`Pool`: one function, applied to many tasks wherever the user wants."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from time import perf_counter
from typing import Any, Protocol, Self

from driftswarm.parallel.finished import Finished

MAX_WORKERS = 1024
MAX_TIMEOUT = 1e9

Workers = int | Executor
_new_tuple = tuple.__new__  # Takes half the time of a named tuple's own constructor.


class _Backend(Protocol):
    @property
    def size(self) -> int | None:
        """How many tasks can run at once now, if that is known."""

    @property
    def running(self) -> int:
        """Tasks that were submitted, and that `wait` has not yet returned."""

    def has_room(self) -> bool:
        """Whether one more task would help to keep the workers busy."""

    def submit(self, task: Any) -> None:
        """Start the task, or queue it if there is no room."""

    def wait(self) -> list[Finished]:
        """Block until tasks finish, and return them, values before errors.

        The list is empty if nothing is running, or if `has_room` last said no and would now say
        yes. A task that a worker's death interrupts is tried again; only one that kills a worker
        by itself fails.
        """

    def abandon(self) -> None:
        """Drop every task that is running. The pool can still be used."""

    def close(self) -> None: ...


class _ThisThread:
    size = 1

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._tasks: deque[Any] = deque()
        self.submit = self._tasks.append
        self.abandon = self.close = self._tasks.clear

    @property
    def running(self) -> int:
        return len(self._tasks)

    def has_room(self) -> bool:
        return not self._tasks

    def wait(self) -> list[Finished]:
        if not self._tasks:
            return []
        task, start = self._tasks.popleft(), perf_counter()
        try:
            value = self._function(task)
        except Exception as error:
            return [Finished(task, None, error, perf_counter() - start)]
        return [_new_tuple(Finished, (task, value, None, perf_counter() - start))]


def _backend(
    function: Callable[[Any], Any], workers: Any, timeout: float | None, on_threads: bool
) -> _Backend:
    # Imported here because workers load this package too, and should start quickly.
    from driftswarm.engine.settings import checked

    timeout = checked("timeout", timeout, float | None, 1e-6, MAX_TIMEOUT)
    if type(workers).__name__ == "ClientExecutor" or hasattr(workers, "get_executor"):
        from driftswarm.parallel.dask_cluster import DaskCluster

        return DaskCluster(function, workers, timeout)
    if hasattr(workers, "submit"):
        from driftswarm.parallel.executors import UsersExecutor

        return UsersExecutor(function, workers, timeout)
    if callable(workers) or workers == 0:
        raise ValueError(
            f"workers must be a number of processes, -1 for every core, or an Executor, "
            f"not {workers!r}"
        )
    count = checked("workers", workers, int, -1, MAX_WORKERS)
    if count == 1 and timeout is None:
        return _ThisThread(function)
    if on_threads:
        from driftswarm.parallel.executors import Threads

        return Threads(function, count)
    from driftswarm.parallel.processes import Processes

    return Processes(function, count, timeout)


class Pool:
    """Use it in a `with` block, which ends every process that it started.

    `workers` is a number of processes (-1 for every core), an `Executor` or a Dask client. With 1
    and no `timeout`, `wait` runs a task in this thread. `timeout` is in seconds, for one task.
    With `on_threads`, the number is of threads. `_Backend` describes the methods.
    """

    def __init__(
        self,
        function: Callable[[Any], Any],
        workers: Workers = 1,
        timeout: float | None = None,
        *,
        on_threads: bool = False,
    ) -> None:
        self._backend = backend = _backend(function, workers, timeout, on_threads)
        self.has_room, self.submit = backend.has_room, backend.submit
        self._closing = contextlib.ExitStack()
        self.wait, self.abandon = backend.wait, backend.abandon

    @property
    def size(self) -> int | None:
        return self._backend.size

    @property
    def running(self) -> int:
        return self._backend.running

    @property
    def identity(self) -> int | None:
        """If the function is sent to our own processes, a hash of all that they get."""
        return getattr(self._backend, "identity", None)

    @property
    def deaths(self) -> int:
        """Of our own processes, even if their tasks were then done by others."""
        return getattr(self._backend, "deaths", 0)

    def run(self, tasks: Iterable[Any]) -> Iterator[Finished]:
        """Each task as it finishes. Tasks are drawn only as workers can take them.

        Dropping the iterator abandons the tasks in flight.
        """
        remaining, end = iter(tasks), object()
        try:
            while True:
                while self.has_room() and (task := next(remaining, end)) is not end:
                    self.submit(task)
                if not self.running:
                    return
                yield from self.wait()
        finally:
            self.abandon()

    def __enter__(self) -> Self:
        if (interrupts := getattr(self._backend, "interrupts", None)) is not None:
            self._closing.enter_context(interrupts.installed())
        return self

    def __exit__(self, *_: object) -> None:
        with self._closing:
            self._backend.close()
