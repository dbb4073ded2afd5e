"""The loops for a Python objective with no option that needs a look at each evaluation."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from driftswarm.compiler.jit import entry_point
from driftswarm.compiler.struct import Matrix, numba_type
from driftswarm.engine.callbacks import PythonObjective
from driftswarm.engine.driver import Driver
from driftswarm.engine.search import Search
from driftswarm.running.function import Function, as_number, as_numbers
from driftswarm.running.limits import Limits
from driftswarm.space import Space

COORDINATES_AT_ONCE, LEAST_POINTS = 2**15, 32  # A point that the objective keeps holds as many.


def _caller(function: Function, space: Space) -> Callable[[Any], Any]:
    fun, args = function.fun, function.args
    if space.is_named:
        named = space.points if function.batch else space.point
        return lambda x: fun(named(x), *args)
    return (lambda x: fun(x, *args)) if args else fun


class Direct:
    def __init__(self, function: Function, space: Space, search: Search, limits: Limits) -> None:
        self._search, self._call, self._limits = search, _caller(function, space), limits
        self._objective: PythonObjective | None = None
        self._batch = function.batch

    def run(self, allowance: int) -> None:
        (self._by_batch if self._batch else self._by_point)(allowance)

    def _by_point(self, allowance: int) -> None:
        if self._objective is None or self._objective.room() == 0:
            self._objective = self._new_objective()
        until = self._search.state.evaluations + min(allowance, self._objective.room())
        self._search.chunk(self._objective, until)

    def _new_objective(self) -> PythonObjective:
        call, state, limits = self._call, self._search.state, self._limits
        width = len(self._search.driver.x0)
        points = np.empty((max(COORDINATES_AT_ONCE // width, LEAST_POINTS), width))
        rows = iter(points)

        def value() -> float:
            answer = call(next(rows))
            return answer if isinstance(answer, float) else as_number(answer)

        def value_until_deadline() -> float:
            answer = value()
            state.converged |= perf_counter() >= limits.deadline
            return answer

        is_timed = limits.max_time is not None
        return PythonObjective.of(value_until_deadline if is_timed else value, points)

    def _by_batch(self, allowance: int) -> None:
        search, call, deadline = self._search, self._call, self._limits.deadline
        driver, state, record, answers = search.driver, search.state, search.record, search.answers
        fill = entry_point(Driver.fill, *map(numba_type, (Driver, Matrix, int)))
        take = entry_point(Driver.take, *map(numba_type, (Driver, int, int)))
        target, width, empty = driver.target, len(driver.x0), np.empty
        is_watched = target > -math.inf or deadline < math.inf
        first, count = driver.told, state.batch.count - driver.told
        while allowance > 0 and not state.converged:
            count = count if count < allowance else allowance
            points = empty((count, width))  # The objective may edit it, or keep it.
            fill(driver, points, first)
            values = call(points)
            try:  # A memoryview takes only floats of the right shape, and checks them quickest.
                answers[first : first + count] = values
            except (TypeError, ValueError):
                driver.answers[first : first + count] = as_numbers(values, count)
            first, count, allowance = 0, take(driver, first, count), allowance - count
            if is_watched and (record.best_value <= target or perf_counter() >= deadline):
                return
