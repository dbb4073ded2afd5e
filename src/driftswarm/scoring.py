"""`run`: one method on one benchmark, with its scores."""

import contextlib
import dataclasses
import functools
import inspect
import numbers
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.method import Method
from driftswarm.engine.random import Seed
from driftswarm.engine.search import Search
from driftswarm.engine.settings import checked, naming_unknown_options
from driftswarm.methods import DEFAULT_DYNAMIC, DEFAULT_STATIC, as_method
from driftswarm.problems import Problem

MAX_EVALUATIONS = 2**62
FALLBACK_EVALUATIONS_PER_VARIABLE = 10_000
AUDITS = 2000  # Of a problem with noise or drift, unless a number is stated.
GOLDEN = (5**0.5 - 1) / 2


class AskTell(Protocol):
    """A user's own method. It may also have `notify_change()`, and `best`: a point, or has `x`."""

    def ask(self) -> Any: ...

    def tell(self, points: Any, values: Any) -> object: ...


Factory = Callable[[list[tuple[float, float]], bool, np.random.Generator], AskTell]


@dataclasses.dataclass(frozen=True)
class Run:
    """On a problem that moves, `x` and `fun` are the best since the method's last known change."""

    method: str
    informed: bool  # Whether the method was told of changes.
    nfev: int
    fun: float
    offline_error: float
    best_error_before_change: float
    mean_trial_error: float
    tracking_error: float | None  # The mean true error at the method's `best.x`, if audited.
    worst_trial_error: float | None  # On a plant.
    x: Vector = dataclasses.field(repr=False, compare=False)
    trace: Vector | None = dataclasses.field(repr=False, compare=False)


def _start(problem: Problem) -> Vector | None:
    return None if problem.x0 is None else np.array(problem.x0, float)


class _BuiltInPlayer:
    def __init__(self, search: Search, problem: Problem) -> None:
        self.search, self.problem = search, problem
        self.name, self.informed = search.method.name, search.state.informed

    def play(self, until: int) -> None:
        self.search.drive(self.problem.landscape, until)

    def best(self) -> tuple[Vector, float]:
        best = self.search.best()
        return (self.search.record.best_variables, np.nan) if best is None else (best.x, best.fun)

    def believed(self) -> Vector:
        return self.best()[0]


class _UsersPlayer:
    def __init__(self, factory: Factory, problem: Problem, rng: Seed, informed: bool) -> None:
        self.problem, self.name = problem, getattr(factory, "__name__", type(factory).__name__)
        if problem.x0 is not None and "x0" in inspect.signature(factory).parameters:
            factory = functools.partial(factory, x0=_start(problem))  # type: ignore[call-arg]
        self.method = factory(problem.bounds, problem.maximize, problem.generator_for_method(rng))
        self.informed = informed and hasattr(self.method, "notify_change")
        self._points: Any = []
        self._values: list[float] = []
        self._best = (np.full(len(problem.bounds), np.nan), np.nan)
        self._highest = -np.inf

    def play(self, until: int) -> None:
        problem, landscape = self.problem, self.problem.landscape
        while landscape.evaluations < until:
            if not self._values:
                self._points = self.method.ask()
                if len(self._points) == 0:
                    raise ValueError(f"{self.name}.ask() gave no points")
            if landscape.highest == -np.inf:  # The problem has moved, so earlier values are void.
                self._highest = -np.inf
            point = self._points[len(self._values)]
            self._values.append(value := problem(point))
            if landscape.sign * value > self._highest:
                self._best, self._highest = (np.array(point, float), value), landscape.sign * value
            notify, landscape.changed = self.informed and landscape.changed, False
            if notify or landscape.done or len(self._values) == len(self._points):
                self.method.tell(self._points[: len(self._values)], np.array(self._values))
                self._values = []
            if notify:
                self.method.notify_change()  # type: ignore[attr-defined]

    def best(self) -> tuple[Vector, float]:
        return self._best

    def believed(self) -> Vector:
        """The point that the method holds to be best, or else its best reading's."""
        best = getattr(self.method, "best", None)
        point: Any = getattr(best, "x", best)
        if point is None or isinstance(point, numbers.Real):  # A number is a best value.
            return self._best[0]
        with contextlib.suppress(TypeError, ValueError):
            if np.shape(point) == self._best[0].shape:
                return np.asarray(point, float)
        raise ValueError(
            f"{self.name}.best must be a point of shape {self._best[0].shape}, or have one as its "
            f"x, not {best!r}"
        )


class StagedRun:
    """A run that can be played in stages, to watch it. It works on a fresh copy of the problem."""

    def __init__(
        self,
        problem: Problem,
        method: str | Method | Factory | None = None,
        *,
        rng: Seed = None,
        informed: bool = False,
        max_evals: int | None = None,
        trace: bool = False,
        audits: int | None = None,
    ) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(f"run takes one of driftswarm.problems, not {problem!r}; see minimize")
        stated = checked("max_evals", max_evals, int | None, 1, MAX_EVALUATIONS)
        budget = min((limit for limit in (stated, problem.budget) if limit), default=None)
        informed, dim = checked("informed", informed, bool) and problem.dynamic, len(problem.bounds)
        if method is None and problem.live:
            method = as_method(DEFAULT_DYNAMIC).replace(online=True)
        elif method is None:
            method = DEFAULT_DYNAMIC if problem.dynamic else DEFAULT_STATIC
        audits = checked("audits", audits, int | None, 0)
        self._audits = AUDITS * problem.disturbed if audits is None else audits
        self._audited, self._audit_sum = 0, 0.0
        self.search: Search | None = None
        self._player: _BuiltInPlayer | _UsersPlayer
        if callable(method) and not (isinstance(method, type) and issubclass(method, Method)):
            self.budget = budget or FALLBACK_EVALUATIONS_PER_VARIABLE * dim
            self.problem = problem.fresh(self.budget * trace)
            self._player = _UsersPlayer(cast(Factory, method), self.problem, rng, informed)
            return
        method = as_method(method)
        budget = budget or method.default_budget(dim)
        self.budget = budget or MAX_EVALUATIONS
        self.problem = problem.fresh(self.budget * trace)
        self.search = Search(
            method,
            problem.codec(),
            rng=rng,
            maximize=problem.maximize,
            budget=budget,
            period=problem.period,
            informed=informed,
            x0=_start(self.problem),
        )
        if budget and not problem.dynamic:
            self.search.state.foresee(budget, -np.inf)
        self._player = _BuiltInPlayer(self.search, self.problem)

    def play(self, until: int = MAX_EVALUATIONS) -> None:
        """Go on until this many evaluations are made in all, or the run ends."""
        problem, until = self.problem, min(until, self.budget)
        while self._audited < min(self._audits, self.budget) and self._next_audit() <= until:
            self._player.play(self._next_audit())
            error = problem.optimum - problem.peek(self._player.believed())
            self._audit_sum += problem.landscape.sign * error
            self._audited += 1
        self._player.play(until)

    def _next_audit(self) -> int:
        """One falls in each equal part of the run, at a place that keeps step with no period."""
        part = self._audited + self._audited * GOLDEN % 1
        return 1 + int(part * (self.budget / min(self._audits, self.budget)))

    def result(self) -> Run:
        x, fun = self._player.best()
        return Run(
            method=self._player.name,
            informed=self._player.informed,
            nfev=self.problem.nfev,
            fun=fun,
            offline_error=self.problem.offline_error,
            best_error_before_change=self.problem.best_error_before_change,
            mean_trial_error=self.problem.mean_trial_error,
            tracking_error=self._audit_sum / self._audited if self._audited else None,
            worst_trial_error=self.problem.worst_trial_error,
            x=x,
            trace=self.problem.trace if len(self.problem.trace) else None,
        )


@naming_unknown_options
def run(
    problem: Problem,
    method: str | Method | Factory | None = None,
    *,
    rng: Seed = None,
    informed: bool = False,
    max_evals: int | None = None,
    trace: bool = False,
    audits: int | None = None,
) -> Run:
    """Run a method on a fresh copy of a built-in problem, and score it.

    `method` is a name, a method's parameters, or your own `factory(bounds, maximize, rng)`.
    With `informed`, the method is told of each change instead of having to detect it.
    With `trace`, the result holds the current error after every evaluation.
    `audits` is how many times the true value at the method's best point is looked up, uncounted,
    for `tracking_error`. The default is 2,000 under noise or drift, and none otherwise.
    """
    staged = StagedRun(
        problem, method, rng=rng, informed=informed, max_evals=max_evals, trace=trace, audits=audits
    )
    staged.play()
    return staged.result()
