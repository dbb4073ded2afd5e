"""One call of the function where it runs, and its answer's way back."""

import contextlib
import faulthandler
import functools
import os
import pickle
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any

import cloudpickle

from driftswarm.parallel.finished import Finished, timed_out

GRACE_SECONDS = 5.0
_unpickled = functools.lru_cache(maxsize=4)(pickle.loads)
_deadlines: list[float] = []
_deadlines_lock = threading.Lock()


class WorkerTracebackError(Exception):
    """The cause of an error that came from another process, since tracebacks do not travel."""


def timed_call(function: Callable[[Any], Any], task: Any) -> Finished:
    start = time.perf_counter()
    try:
        return Finished(None, function(task), None, time.perf_counter() - start)
    except BaseException as error:
        return Finished(None, None, error, time.perf_counter() - start)


def _rebuild(kind: type[BaseException], args: tuple[Any, ...], state: dict[str, Any]) -> Any:
    error = kind.__new__(kind, *args)
    error.args = args
    vars(error).update(state)
    return error


class _WithoutConstructor:
    """Pickles an exception whose constructor takes other arguments than its `args`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self.error), self.error.args, vars(self.error))


def _portable(error: BaseException) -> object:
    for form in (error, _WithoutConstructor(error)):
        with contextlib.suppress(Exception):
            if str(pickle.loads(cloudpickle.dumps(form))) == str(error):
                return form
    with contextlib.suppress(Exception):  # Its text may hold an address, which a copy changes.
        pickle.loads(cloudpickle.dumps(error))
        return error
    return RuntimeError(traceback.format_exception_only(error)[0].strip())


def packed(finished: Finished) -> bytes:
    """As bytes, which no executor's own serialiser can fail on."""
    _, value, error, seconds = finished
    if error is None:
        try:
            return bytes(cloudpickle.dumps((value, None, seconds, "")))
        except Exception as cause:
            error = TypeError(f"the value cannot be sent back from a worker process ({cause})")
    text = "".join(traceback.format_exception(error))
    return bytes(cloudpickle.dumps((None, _portable(error), seconds, text)))


def unpacked(message: bytes) -> Finished:
    try:
        value, error, seconds, text = pickle.loads(message)
    except Exception as unreadable:
        return Finished(None, None, unreadable)
    if error is not None:
        BaseException.__setattr__(error, "__cause__", WorkerTracebackError(f"\n{text}"))
    return Finished(None, value, error, seconds)


def pickled_function(function: Callable[[Any], Any]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise TypeError(
            f"the function cannot be sent to a worker process ({error}); make that object "
            "inside the function, or pass a ThreadPoolExecutor as workers"
        ) from error


class SharedFunction:
    """A function for the user's executor. It is pickled once, and only if it has to travel."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    @functools.cached_property
    def pickled(self) -> bytes:
        return pickled_function(self.function)


@contextlib.contextmanager
def _exit_if_frozen(seconds: float) -> Iterator[None]:
    """A call that never frees the GIL can only be ended with its process.

    `faulthandler` needs no GIL, but has one timer for all threads: it gets the earliest deadline.
    """

    def change(how: Callable[[float], None]) -> None:
        with _deadlines_lock:
            how(deadline)
            if _deadlines:
                left = max(min(_deadlines) - time.monotonic(), 1e-3)
                faulthandler.dump_traceback_later(left, exit=True, file=2)
            else:
                faulthandler.cancel_dump_traceback_later()

    deadline = time.monotonic() + seconds
    change(_deadlines.append)
    try:
        yield
    finally:
        change(_deadlines.remove)


def in_thread(function: Callable[[], Any], answer: Future[Any] | None = None) -> Future[Any]:
    """Call it in a thread that, unlike an executor's, does not keep the program from ending."""
    future = answer or Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _call_within(function: Callable[[Any], Any], task: Any, timeout: float | None) -> Finished:
    if timeout is None:
        return timed_call(function, task)
    answer: Future[Finished] = in_thread(lambda: timed_call(function, task))
    wait([answer], min(timeout, threading.TIMEOUT_MAX))
    return answer.result() if answer.done() else timed_out(timeout)


class Call:
    """One call on the user's executor. It keeps its own time, so queueing does not count."""

    def __init__(self, shared: SharedFunction, task: Any, timeout: float | None) -> None:
        self._shared, self._task, self._timeout = shared, task, timeout

    def __call__(self) -> Finished:
        return _call_within(self._shared.function, self._task, self._timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        task = cloudpickle.dumps(self._task)
        return _SentCall, (self._shared.pickled, task, self._timeout, os.getpid())


class _SentCall:
    """What a `Call` becomes when it is pickled."""

    def __init__(self, function: bytes, task: bytes, timeout: float | None, sender: int) -> None:
        self._function, self._task, self._timeout, self._sender = function, task, timeout, sender

    def __call__(self) -> bytes:
        function, task = _unpickled(self._function), pickle.loads(self._task)
        with contextlib.ExitStack() as stack:
            if self._timeout is not None and os.getpid() != self._sender:
                stack.enter_context(_exit_if_frozen(self._timeout + GRACE_SECONDS))
            return packed(_call_within(function, task, self._timeout))


def answer_of(future: Future[Any]) -> Finished:
    """What a `Call` returned. Raises what the executor raised, and a task's Ctrl-C or exit."""
    answer = future.result()
    finished = answer if isinstance(answer, Finished) else unpacked(answer)
    if finished.error is not None and not isinstance(finished.error, Exception):
        raise finished.error
    return finished
