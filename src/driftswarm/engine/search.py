"""A method started on a box, as Python sees it."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.jit import address_of, entry_point
from driftswarm.compiler.lanes import aligned
from driftswarm.compiler.struct import Vector, numba_type
from driftswarm.engine.box import Codec
from driftswarm.engine.callbacks import PythonObjective
from driftswarm.engine.driver import Driver
from driftswarm.engine.method import Incumbent, Method, Task
from driftswarm.engine.objective import Objective
from driftswarm.engine.random import Random, Seed
from driftswarm.engine.record import Record

CHUNK_SECONDS = 0.05  # Python handles Ctrl-C only between calls into compiled code.
_DRIVER, _INT = numba_type(Driver), numba_type(int)


class Best(NamedTuple):
    x: Any  # An array, or from an `Optimizer` with named variables, a dict.
    fun: float
    age: int  # Evaluations since it was measured.


class Search:
    def __init__(
        self,
        method: Method,
        codec: Codec,
        *,
        rng: Seed = None,
        maximize: bool = False,
        budget: int | None = None,
        period: int | None = None,
        informed: bool = False,
        x0: Vector | None = None,
    ) -> None:
        task = Task(
            box=codec.box,
            codec=codec,
            rng=Random.seeded(rng, 2 * codec.box.dim),
            steps=codec.steps,
            budget=budget,
            period=period,
            informed=informed and method.responds,
            x0=None if x0 is None else codec.encode(x0),
        )
        self.method, self.budget = method.fitted(task), budget
        self.state: Any = self.method.start(task)
        kind: Any = type(self.state)
        rows, variables = len(self.state.batch.values), len(codec.low)
        self.driver = Driver(
            state=self.state,
            codec=codec,
            record=Record.empty(variables, maximize),
            advance_at=address_of(kind.advance, numba_type(kind)),
            react_at=address_of(kind.react, numba_type(kind)),
            trials=aligned(rows, variables),
            answers=np.zeros(rows),
            x0=np.zeros(variables) if x0 is None else x0,
            x0_waits=x0 is not None,
        )
        self.record = self.driver.record
        entry_point(kind.advance, numba_type(kind))(self.state)
        if task.x0 is not None:
            self.state.batch.points[self.state.batch.first] = task.x0
        self.answers: Any = self.driver.answers.data  # Quicker than the array, for one float.
        self._chunk = 1

    def best(self) -> Best | None:
        """The best point, in the user's direction; for a dynamic method, the best one now."""
        record, now = self.record, self.state.evaluations
        if record.best_evaluation == 0:
            return None
        if self.method.dynamic and record.best_value > self.driver.target:
            best = self._incumbent
            if self.state.estimate(best):
                variables = np.empty(len(record.best_variables))
                self.driver.codec.decode_for_python(best.point, variables)
                if best.value == record.best_value and self._is_best_but_for_rounding(variables):
                    variables[:] = record.best_variables  # x0 or `at`, to the last bit.
                return Best(variables, record.sign * best.value, now - best.evaluation)
        age = now - record.best_evaluation
        return Best(record.best_variables.copy(), record.sign * record.best_value, age)

    def _is_best_but_for_rounding(self, variables: Vector) -> bool:
        return bool((abs(variables - self.record.best_variables) <= 1e-13 * abs(variables)).all())

    @functools.cached_property
    def _incumbent(self) -> Incumbent:
        return Incumbent(point=np.zeros(self.state.box.dim))

    @property
    def nfev(self) -> int:
        """The evaluations that reached the objective."""
        return self.state.evaluations - self.record.unpaid

    def credit(self, variables: Vector, answer: float) -> None:
        """Count an evaluation that the method will never see."""
        record, value = self.record, self.record.sign * answer
        self.state.evaluations += 1
        if not math.isfinite(value):
            record.failures += 1
        elif value < record.best_value:
            record.improve(value, self.state.evaluations)
            record.best_variables[:] = variables

    def restart(self) -> None:
        """Forget every value, and begin again from the best point. The counts go on."""
        state, driver, best = self.state, self.driver, self.best()
        seed = np.random.SeedSequence([state.evaluations, *state.rng.words.tolist()])
        x0 = None if best is None else best.x
        fresh = Search(self.method, driver.codec, rng=seed, budget=self.budget, x0=x0)
        fresh.state.evaluations = state.evaluations
        fresh.state.changes = driver.changes_seen = state.changes + 1
        state.restore(fresh.state.export())
        driver.told, driver.x0_waits, driver.x0[:] = 0, x0 is not None, fresh.driver.x0
        self.record.outdated = True

    # These are `Driver`'s kernels, without the cost of dispatch.
    @functools.cached_property
    def tell(self) -> Callable[[Driver, int, int], int]:
        return entry_point(Driver.tell, _DRIVER, _INT, _INT)

    @functools.cached_property
    def drive_to(self) -> Callable[[Driver, Objective, int], bool]:
        return entry_point(Driver.drive, _DRIVER, numba_type(Objective), _INT)

    @functools.cached_property
    def _drive_unlocked(self) -> Callable[[Driver, Objective, int], bool]:
        return entry_point(Driver.drive_unlocked, _DRIVER, numba_type(Objective), _INT)

    def chunk(self, objective: Objective, until: int) -> bool:
        """Run in compiled code for about 50 ms, up to `until` evaluations. True if it is over."""
        drive = self.drive_to if isinstance(objective, PythonObjective) else self._drive_unlocked
        done, started = self.state.evaluations, time.perf_counter()
        is_over = drive(self.driver, objective, min(until, done + self._chunk))
        rate = (self.state.evaluations - done) / max(time.perf_counter() - started, 1e-7)
        self._chunk = max(1, min(8 * self._chunk, int(rate * CHUNK_SECONDS)))
        return is_over

    def drive(self, objective: Objective, until: int) -> None:
        while self.state.evaluations < until and not self.chunk(objective, until):
            pass
