"""A Python function of one point, which the compiled loop calls back."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from driftswarm.compiler.callbacks import call_holding_gil, call_on_next
from driftswarm.compiler.jit import address_of, kernel, rarely
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Address, Matrix, numba_type
from driftswarm.engine.driver import Driver
from driftswarm.engine.objective import Objective

COORDINATES_AT_ONCE, LEAST_POINTS = 2**15, 32  # A point that the objective keeps holds as many.


class PythonObjective(Objective):
    """Each point goes into a row of its own, which the function may edit or keep.

    A view of a row costs a third as much as a copy. The loop must hold the GIL.
    """

    driver: Driver
    points: Matrix
    function_at: Address
    rows_at: Address
    convert_at: Address
    float_at: Address
    clock_at: Address
    deadline: float = 0.0
    clock: float = 0.0  # When the last evaluation ended.
    used: int = 0

    @classmethod
    def of(
        cls,
        function: Callable[[Any], Any],
        convert: Callable[[Any], float],
        driver: Driver,
    ) -> "PythonObjective":
        """`convert` takes any answer that is not a float."""
        width = len(driver.scratch)
        points = np.empty((max(COORDINATES_AT_ONCE // width, LEAST_POINTS), width))
        objects = {"function_at": function, "rows_at": iter(points), "convert_at": convert}
        objects |= {"float_at": float, "clock_at": time.perf_counter}
        addresses: dict[str, Any] = {name: id(each) for name, each in objects.items()}
        objective = cls(
            evaluate_at=address_of(cls.evaluate, numba_type(cls)),
            variables=padded(width),
            driver=driver,
            points=points,
            **addresses,
        )
        vars(objective)["kept_alive"] = objects
        return objective

    def room(self) -> int:
        """How many more evaluations it can make."""
        return len(self.points) - self.used

    @kernel
    def evaluate(self) -> float:
        copy(self.points[self.used], self.variables)
        self.used += 1
        value = call_on_next(self.function_at, self.rows_at, self.convert_at, self.float_at)
        now, trials = call_holding_gil(self.clock_at), self.driver.trials
        trials.seconds[trials.at], self.clock = now - self.clock, now
        if rarely(now >= self.deadline):
            self.driver.until = 0
        return value
