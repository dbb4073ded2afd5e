"""Cheap points, sent to a worker several at a time. Each is still called and timed alone."""

import copy
from collections.abc import Callable
from time import perf_counter
from typing import Any

from driftswarm.outcome import Outcome
from driftswarm.parallel.finished import Finished

GROUP_SECONDS = 0.004  # Some fifty times what a message costs.


class _Failure(Finished):
    def __reduce__(self) -> tuple[Any, ...]:
        from driftswarm.parallel.calls import packed, unpacked  # One worker does not need them.

        return unpacked, (packed(self),)


def on_tasks(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A task is its jobs' numbers and one argument, or a tuple of points."""
    return lambda task: _each_of(function, x) if type(x := task[1]) is tuple else function(x)


def _each_of(function: Callable[[Any], Any], points: Any) -> list[tuple[Any, ...]]:
    """The fields of a `Finished` for each. It stops after an error, or if they prove slow."""
    answers: list[tuple[Any, ...]] = []
    first = started = perf_counter()
    for point in points:
        try:
            value = function(point)
        except Exception as error:
            return [*answers, _Failure(None, None, error, perf_counter() - started)]
        if not isinstance(value, float | Outcome):  # It may write into the same array again.
            value = copy.copy(value)
        answers.append((None, value, None, (now := perf_counter()) - started))
        if (started := now) > first + 4 * GROUP_SECONDS:
            break
    return answers
