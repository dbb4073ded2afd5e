"""When a run stops, and why."""

import math
import time

from driftswarm.engine.ledger import Ledger
from driftswarm.engine.method import Method
from driftswarm.engine.search import Search
from driftswarm.engine.settings import checked

UNLIMITED = 2**62
LEAST_PATIENCE, MOST_PATIENCE = 2_000, 50_000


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
        self.deadline = math.inf

    def start_clock(self) -> None:
        if self.max_time is not None:
            self.deadline = time.perf_counter() + self.max_time

    def is_reached_by(self, value: float, sign: float) -> bool:
        return self.target is not None and -math.inf < sign * value <= sign * self.target

    def reason(self, search: Search, ledger: Ledger | None) -> str | None:
        record = search.record
        if self.is_reached_by(record.sign * record.best_value, record.sign):
            return f"target ({self.target:g}) was reached"
        if search.nfev >= self.evaluations:
            name = "max_evals" if self.max_evals else "the default max_evals"
            return f"{name} ({self.evaluations:,}) was reached"
        if ledger is not None and 0 < ledger.memo.size == ledger.memo.count:
            return "every point of the space was tried"
        if ledger is not None and ledger.streak >= self.patience and search.driver.told == 0:
            return f"the last {ledger.streak:,} points were all infeasible or tried before"
        if search.state.evaluations and time.perf_counter() >= self.deadline:
            return f"max_time ({self.max_time:g} s) was reached"
        if search.state.converged and not self.is_stated:
            has_answer = record.best_value < record.feasible_below
            return f"{search.method.name} {'converged' if has_answer else 'gave up'}"
        search.state.converged = False
        return None
