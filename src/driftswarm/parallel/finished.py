"""What becomes of a task."""

from typing import Any, NamedTuple


class WorkerDiedError(RuntimeError):
    """A task ended its worker's process, and did so again when it was tried alone."""


class TimedOutError(TimeoutError):
    """A task passed the pool's timeout, as opposed to raising a TimeoutError of its own."""


class Finished(NamedTuple):
    task: Any
    value: Any = None
    error: BaseException | None = None  # The task's own, a TimedOutError or a WorkerDiedError.
    seconds: float = 0.0  # Of the call itself, measured where it ran.


def timed_out(timeout: float) -> Finished:
    error = TimedOutError(f"no answer within the timeout of {timeout:g} s")
    return Finished(None, None, error, timeout)


def of_task(task: Any, finished: Finished, timeout: float | None) -> Finished:
    """With its `task` filled in. A late value is never used."""
    if timeout is not None and finished.seconds > timeout:
        finished = timed_out(timeout)
    return Finished(task, *finished[1:])


def values_first(finished: list[Finished]) -> list[Finished]:
    """So that no value is lost if the caller stops at an error."""
    return sorted(finished, key=lambda each: each.error is not None)
