"""When a run stops, and why."""

import enum
import math
import time

from driftswarm.engine.merit import merit_of
from driftswarm.engine.method import Method
from driftswarm.engine.settings import checked
from driftswarm.running.ask_tell import AskTell

UNLIMITED = 2**62
LEAST_PATIENCE, MOST_PATIENCE = 2_000, 50_000


class Stop(enum.Enum):
    TARGET = "target ({target:g}) was reached"
    MAX_EVALS = "max_evals ({budget:,}) was reached"
    DEFAULT_MAX_EVALS = "the default max_evals ({budget:,}) was reached"
    MAX_TIME = "max_time ({max_time:g} s) was reached"
    EXHAUSTED = "every point of the space was tried"
    STALLED = "{patience:,} points in a row were infeasible or tried before"
    CONSTRAINT_CALLS = "the constraints were called as often as max_evals allows"
    CONVERGED = "{method} converged"
    NOISE_FLOOR = "{method} found no further gain that stands out from the noise"
    GAVE_UP = "{method} gave up"
    CALLBACK = "the callback asked to stop"


class Limits:
    def __init__(
        self,
        max_evals: int | None,
        max_time: float | None,
        target: float | None,
        method: Method,
        dim: int,
    ) -> None:
        self.max_evals = checked("max_evals", max_evals, int | None, 1, UNLIMITED)
        max_time = None if max_time == math.inf else max_time
        self.max_time = checked("max_time", max_time, float | None, 0)
        self.target = checked("target", target, float | None)
        self.is_stated = max_evals is not None or max_time is not None
        self.budget = self.max_evals if self.is_stated else method.default_budget(dim)
        self.evaluations: int = self.budget or UNLIMITED
        self.patience = min(max(self.evaluations, LEAST_PATIENCE), MOST_PATIENCE)
        self.deadline, self.method, self.kept_back = math.inf, method.name, 0

    def keep_back(self, count: int) -> None:
        """So many evaluations come after the search."""
        self.evaluations, self.kept_back = self.evaluations - count, count

    def foreseen(self, search: AskTell) -> tuple[int, float]:
        """The evaluations that are left, and the target as a merit."""
        record = search.record
        target = -math.inf if self.target is None else merit_of(record.sign * self.target, 0.0)
        return self.budget - record.nfev if self.budget else UNLIMITED, target

    def impose_on(self, search: AskTell) -> None:
        """Start the clock, and let compiled code stop by itself."""
        if self.max_time is not None:
            self.deadline = time.perf_counter() + self.max_time
        evaluations, search.driver.target = self.foreseen(search)
        search.search.state.foresee(evaluations, search.driver.target)
        search.driver.heeds_convergence = not self.is_stated
        if search.skips_points:
            search.dispatcher.patience = self.patience
        if search.feasibility is not None:
            search.feasibility.budget = min(self.evaluations, MOST_PATIENCE)

    def describe(self, stop: Stop) -> str:
        return stop.value.format_map(vars(self))

    def reason(self, search: AskTell, is_waiting: bool) -> Stop | None:
        """`is_waiting` says that trials are under way, which may yet change things."""
        record, driver = search.record, search.driver
        if record.best_merit <= driver.target:
            return Stop.TARGET
        if record.nfev >= self.evaluations:
            return Stop.MAX_EVALS if self.max_evals else Stop.DEFAULT_MAX_EVALS
        if self.max_time is not None and time.perf_counter() >= self.deadline:
            return Stop.MAX_TIME if driver.state.evaluations else None
        if driver.heeds_convergence and driver.state.converged:
            found = Stop.NOISE_FLOOR if record.is_noisy else Stop.CONVERGED
            return found if record.has_answer else Stop.GAVE_UP
        return self._out_of_points(search) if search.skips_points and not is_waiting else None

    def _out_of_points(self, search: AskTell) -> Stop | None:
        dispatcher, feasibility = search.dispatcher, search.feasibility
        if dispatcher.is_exhausted():
            return Stop.EXHAUSTED
        if dispatcher.streak == 0 or dispatcher.batch_number == search.driver.batches:
            return None
        if feasibility is not None and feasibility.calls >= feasibility.allowance(
            search.record.nfev
        ):
            return Stop.CONSTRAINT_CALLS
        if dispatcher.streak >= self.patience and not search.retry_failures():
            return Stop.STALLED
        return None
