"""A method started on a box, as Python sees it."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.jit import address_of, entry_point
from driftswarm.compiler.struct import Arrays, Matrix, Row, Vector, numba_type, prefixed, under
from driftswarm.engine.box import Codec
from driftswarm.engine.driver import Driver
from driftswarm.engine.fit import FitLink
from driftswarm.engine.method import Batch, BatchState, Incumbent, Method, Task, TicketState
from driftswarm.engine.objective import Objective
from driftswarm.engine.random import Random, Seed
from driftswarm.engine.record import Record
from driftswarm.engine.trials import Trials

CHUNK_SECONDS = 0.05  # Python handles Ctrl-C only between calls into compiled code.
MOST_EARLIER = 1000  # Of a warm start's points, the method is shown the best so many.


class Best(NamedTuple):
    x: Any  # An array, or from an `Optimizer` with named variables, a dict.
    fun: float
    age: int  # Evaluations since it was measured.


def _pointers(state: Any) -> dict[str, Any]:
    kind = type(state)
    pointers = dict.fromkeys(("advance_at", "propose_at", "accept_at"), 0)
    signatures: dict[str, tuple[Any, ...]] = {"advance": ()}
    if isinstance(state, TicketState):
        signatures = {"propose": (Row,), "accept": (int, Row, float)}
    for name, arguments in (signatures | {"react": ()}).items():
        types = map(numba_type, (kind, *arguments))
        pointers[f"{name}_at"] = address_of(getattr(kind, name), *types)
    return pointers


class Search:
    """`given` holds points to try first. `earlier` holds a warm start's, the best first."""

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
        noisy: bool | None = None,
        x0: Vector | None = None,
        given: Sequence[Vector] = (),
        earlier: Matrix | None = None,
        names: list[Any] | None = None,
        trials: Trials | None = None,
        fit: FitLink | None = None,
        rules: Callable[[Vector], Vector | None] | None = None,
    ) -> None:
        self._plain_codec, codec, variables = codec, method.searched(codec), len(codec.low)
        given = [*([] if x0 is None else [x0]), *given]
        if method.limits_steps and len(given) > 1:
            raise ValueError("max_step allows no leaps to a warm start's rows that have no value")
        may_leap = not (method.limits_steps and given)
        if earlier is not None and may_leap and not any((earlier[0] == x).all() for x in given):
            given.append(earlier[0])
        start = x0 if x0 is not None or not given else given[0] if earlier is None else earlier[0]
        task = Task(
            box=codec.box,
            rng=Random.seeded(None if method.has_own_generator else rng, 2 * codec.box.dim),
            codec=codec,
            steps=codec.steps,
            names=names,
            seed=rng,
            maximize=maximize,
            budget=budget,
            period=period,
            informed=informed and method.responds,
            noisy=noisy,
            x0=None if start is None else codec.encode(start),
            earlier=None if earlier is None else _encoded(codec, earlier[:MOST_EARLIER]),
            fit=fit,
            rules=rules,
        )
        self.method, self.budget, self.names = method.fitted(task), budget, names
        self.noisy = noisy
        self.state: Any = self.method.start(task)
        self.has_tickets = isinstance(self.state, TicketState)
        self.record = Record.empty(variables, maximize)
        self.trials = trials or Trials.empty(variables, None)
        self.driver = self._driver(task)
        if isinstance(self.state, BatchState):
            entry_point(type(self.state).advance, numba_type(type(self.state)))(self.state)
            if earlier is not None and not method.dynamic:  # They are its first population.
                given.extend(earlier[1 : 1 + max(self.state.batch.count - len(given), 0)])
        if given:
            self.try_first(np.array(given))
            if not self.has_tickets:
                self.driver.place_given(self.driver.batch.count)
        self._chunk = 1

    def _driver(self, task: Task) -> Driver:
        state, codec, variables = self.state, task.codec, len(task.codec.low)
        batch = Batch.of(state.batch_size, task.box.dim) if self.has_tickets else state.batch
        return Driver(
            state=state,
            ticketed=state if self.has_tickets else TicketState(**task.ticket_fields(0)),
            batch=batch,
            codec=codec,
            record=self.record,
            trials=self.trials,
            has_tickets=self.has_tickets,
            is_dynamic=self.method.dynamic,
            tickets=np.zeros(len(batch.values), np.int64),
            given=np.zeros((0, variables)),
            given_points=np.zeros((0, task.box.dim)),
            answers=np.zeros(len(batch.values)),
            scratch=np.zeros(variables),
            heeds_convergence=task.budget is None,
            **_pointers(state),
        )

    def try_first(self, points: Matrix) -> None:
        """Have these take the first rows of the next batches."""
        driver = self.driver
        driver.rebind(
            has_given=True,
            given=np.vstack([driver.given, points]),
            given_points=np.vstack([driver.given_points, _encoded(driver.codec, points)]),
        )

    def waiting_rows(self) -> int:
        """How many rows of the batch lack their outcomes. If none does, the next batch is begun."""
        driver = self.driver
        if driver.told == driver.batch.count:
            driver.begin_batch(len(driver.tickets))
        return driver.batch.count - driver.told

    def waiting_points(self) -> Matrix:
        """The variables of the batch's rows whose outcomes the method has not had."""
        driver = self.driver
        points = np.empty((driver.batch.count - driver.told, len(driver.scratch)))
        driver.fill(points)
        return points

    def best(self) -> Best | None:
        """The best feasible point, in the user's direction; for a dynamic method, the best now."""
        record = self.record
        if not record.has_answer:
            return None
        if self.method.dynamic and record.best_merit > self.driver.target:
            best = self._incumbent
            if self.state.estimate(best):
                variables = np.empty(len(record.best_variables))
                self.driver.codec.decode_for_python(best.point, variables)
                if best.value == record.best_value and self._is_best_but_for_rounding(variables):
                    variables[:] = record.best_variables  # x0 or `at`, to the last bit.
                age = self.state.evaluations - best.evaluation
                return Best(variables, record.sign * best.value, age)
        age = record.nfev - record.best_evaluation
        return Best(record.best_variables.copy(), record.sign * record.best_value, age)

    def _is_best_but_for_rounding(self, variables: Vector) -> bool:
        return bool((abs(variables - self.record.best_variables) <= 1e-13 * abs(variables)).all())

    @functools.cached_property
    def _incumbent(self) -> Incumbent:
        return Incumbent(point=np.zeros(self.state.box.dim))

    @property
    def nfev(self) -> int:
        """The evaluations that reached the objective."""
        return self.record.nfev

    def export(self) -> Arrays:
        """All but the table of trials."""
        arrays = prefixed("method", self.state.export()) | prefixed("driver", self.driver.export())
        return arrays | prefixed("batch", self.driver.batch.export() if self.has_tickets else {})

    def restore(self, exported: Arrays) -> None:
        self.state.restore(under("method", exported))
        self.driver.restore(under("driver", exported))
        if self.has_tickets:
            self.driver.batch.restore(under("batch", exported))

    def restart(self) -> None:
        """Have the method forget every value, and begin again from the best point."""
        best, driver = self.best(), self.driver
        fresh = Search(
            self.method,
            self._plain_codec,
            rng=np.random.SeedSequence([self.nfev, *self.state.rng.words.tolist()]),
            budget=self.budget,
            noisy=self.record.is_noisy or self.noisy,
            x0=None if best is None else best.x,
            names=self.names,
        )
        fresh.record.restore(self.record.export())
        fresh.record.outdated, fresh.driver.batches = True, driver.batches + 1
        fresh.state.changes = fresh.driver.changes_seen = self.state.changes
        self.restore(fresh.export())

    def replay(self, values: Vector) -> None:
        """Take these minimised values for its next points, with no objective."""
        driver, first, count = self.driver, self.nfev, 0
        driver.until, driver.heeds_convergence = first + len(values), False
        while count := driver.take(count, 0.0):
            done = self.nfev - first
            driver.answers[:count] = self.record.sign * values[done : done + count]

    def chunk(self, drive: Callable[[], None], until: int, slow: float = math.inf) -> float:
        """Drive for about 50 ms, up to `until` evaluations. Return the seconds that each took.

        Evaluations that take more than `slow` seconds are made one to a call.
        """
        done, started = self.nfev, time.perf_counter()
        self.driver.until = min(until, done + self._chunk)
        drive()
        seconds = max(time.perf_counter() - started, 1e-7) / max(self.nfev - done, 1)
        self._chunk = max(1, min(8 * self._chunk, int(CHUNK_SECONDS / seconds) * (seconds <= slow)))
        return seconds

    def drive(self, objective: Objective, until: int) -> None:
        """Evaluate in compiled code up to `until` evaluations, or until the method converges."""
        drive, driver = driving(self.driver, objective, unlocked=True), self.driver
        while self.nfev < until and not (driver.heeds_convergence and self.state.converged):
            self.chunk(drive, until)


def driving(loop: Any, objective: Objective, unlocked: bool) -> Callable[[], None]:
    """The `drive` of a driver or a dispatcher, with or without the GIL, at no cost of dispatch."""
    kernel = type(loop).drive_unlocked if unlocked else type(loop).drive
    drive = entry_point(kernel, numba_type(type(loop)), numba_type(Objective))
    return functools.partial(drive, loop, objective)


def _encoded(codec: Codec, points: Matrix) -> Matrix:
    return np.array([codec.encode(each) for each in points]).reshape(-1, codec.box.dim)
