"""Cheap points, sent to a worker several at a time. Each is still called and timed alone."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from driftswarm.outcome import detached
from driftswarm.parallel.finished import Finished

GROUP_SECONDS = 0.004  # Some fifty times what a message costs.
SENT_ALONE = 16  # At first, to learn what they cost.


class _Failure(Finished):
    def __reduce__(self) -> tuple[Any, ...]:
        from driftswarm.parallel.calls import packed, unpacked  # One worker does not need them.

        return unpacked, (packed(self),)


def on_tasks(function: Callable[[Any], Any], takes_batches: bool) -> Callable[[Any], Any]:
    """A task is its jobs' numbers, and their point or points."""

    def called(task: Any) -> Any:
        jobs, x = task
        return detached(function(x)) if takes_batches or len(jobs) == 1 else _each_of(function, x)

    return called


def _each_of(function: Callable[[Any], Any], points: Any) -> list[tuple[Any, ...]]:
    """The fields of a `Finished` for each. It stops after an error, or if they prove slow."""
    answers: list[tuple[Any, ...]] = []
    first = started = perf_counter()
    for point in points:
        try:
            value = detached(function(point))
        except Exception as error:
            return [*answers, _Failure(None, None, error, perf_counter() - started)]
        answers.append((None, value, None, (now := perf_counter()) - started))
        if (started := now) > first + 4 * GROUP_SECONDS:
            break
    return answers


class GroupSize:
    """As many points as take `GROUP_SECONDS`, going by the latest trials."""

    def __init__(self) -> None:
        self._timed, self._seconds = 0, 0.0

    def after(self, seconds_each: float, most: int) -> int:
        self._timed += 1
        self._seconds += (seconds_each - self._seconds) / min(self._timed, SENT_ALONE)
        fitting = int(GROUP_SECONDS / max(self._seconds, GROUP_SECONDS / most))
        return max(fitting, 1) if self._timed >= SENT_ALONE else 1
