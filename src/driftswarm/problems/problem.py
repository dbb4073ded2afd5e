"""What every built-in problem is: frozen parameters, and a landscape that keeps its own score."""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from driftswarm.compiler.jit import address_of, entry_point
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Vector, numba_type
from driftswarm.engine.box import Codec
from driftswarm.engine.random import Seed
from driftswarm.engine.settings import Settings, checked
from driftswarm.problems.landscape import Landscape

MAX_DIM = 100_000
MAX_TRACE = 100_000_000


class Problem(Settings):
    """A benchmark. Calling it is one counted evaluation, so any optimiser can be scored."""

    name: ClassVar[str]
    maximize: ClassVar[bool] = False
    dynamic: ClassVar[bool] = False  # Whether it has a clock, which each evaluation advances.
    _lock: ClassVar[threading.RLock]  # Each instance has its own.
    live: ClassVar[bool] = False  # Every trial is played for real, so each one's error counts.

    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["_lock"] = threading.RLock()
        # Every copy must meet the same landscape, so the seed is settled now.
        if self.rng is None or isinstance(self.rng, np.random.Generator):
            vars(self)["rng"] = int(np.random.default_rng(self.rng).integers(2**63))
        elif not isinstance(self.rng, np.random.SeedSequence):
            vars(self)["rng"] = checked("rng", self.rng, int, 0)

    @property
    def bounds(self) -> list[tuple[float, float]]:
        raise NotImplementedError

    def codec(self) -> Codec:
        return Codec.between(*np.transpose(self.bounds))

    @property
    def x0(self) -> ArrayLike | None:
        """A safe start, if the problem has one."""
        return None

    @property
    def budget(self) -> int | None:
        """The evaluations in a whole run, if the problem sets them."""
        return None

    @property
    def period(self) -> int | None:
        """The evaluations between changes."""
        return None

    @property
    def disturbed(self) -> bool:
        """Whether it has noise or drift, so that two readings of one point always differ."""
        return False

    @property
    def _evaluator(self) -> str:
        return "evaluate_disturbed" if self.disturbed else "evaluate"

    def generator_for_method(self, rng: Seed) -> np.random.Generator:
        """Random numbers for a user's method, apart from the problem's even if the seeds agree."""
        return np.random.default_rng(rng)

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> Landscape:
        """The landscape in its first environment, given the fields that all landscapes have."""
        raise NotImplementedError

    def fresh(self, trace: int = 0) -> Self:
        """An unevaluated copy, which will keep the error of its first `trace` evaluations."""
        copy = self.replace()
        trace = checked("the trace's length", trace, int, 0, MAX_TRACE)
        vars(copy)["landscape"] = copy._start(trace)
        return copy

    def _start(self, trace: int) -> Landscape:
        sign, variables = 1.0 if self.maximize else -1.0, padded(len(self.bounds))
        fields = {"evaluate_at": 0, "variables": variables, "sign": sign, "trace": np.zeros(trace)}
        # A jump keeps this stream apart from that of an optimiser with the same seed.
        assert not isinstance(self.rng, np.random.Generator)
        stream = np.random.PCG64(self.rng).jumped()
        landscape = self.build(np.random.default_rng(stream), fields)
        kind = type(landscape)
        evaluate = getattr(kind, self._evaluator)
        landscape.evaluate_at = address_of(evaluate, numba_type(kind))
        return landscape

    @functools.cached_property
    def landscape(self) -> Landscape:
        # Threads that come here at once must all get the same one.
        first: Landscape = vars(self).setdefault("landscape", self._start(0))
        return first

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[Landscape]:
        """The landscape, for compiled code to evaluate, while other threads' calls wait."""
        with self._lock:
            yield self.landscape

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy goes on from the same evaluation, with the same scores and future."""
        with self._lock:
            progress = self.landscape.export() if "landscape" in vars(self) else None
        return *super().__reduce__(), progress

    def __setstate__(self, progress: dict[str, Any]) -> None:
        vars(self)["landscape"] = self._start(len(progress["trace"]))
        self.landscape.restore(progress)

    def _caller(self, name: str) -> Callable[[ArrayLike], float]:
        landscape, row, lock = self.landscape, self.landscape.variables, self._lock
        kind = type(landscape)
        function = entry_point(getattr(kind, name), numba_type(kind))

        def at(x: ArrayLike) -> float:
            point = np.asarray(x, float)
            if point.shape != row.shape:
                raise ValueError(
                    f"{self.name} takes a point of shape {row.shape}, not {point.shape}"
                )
            with lock:
                row[:] = point
                return float(function(landscape))

        return at

    @functools.cached_property
    def _evaluate(self) -> Callable[[ArrayLike], float]:
        return self._caller(self._evaluator)

    def __call__(self, x: ArrayLike) -> float:
        return self._evaluate(x)

    @functools.cached_property
    def peek(self) -> Callable[[ArrayLike], float]:
        """The value at a point, neither counted nor scored: for plots."""
        return self._caller("peek")

    @property
    def nfev(self) -> int:
        return self.landscape.evaluations

    @property
    def environment(self) -> int:
        """The environment of the next evaluation, counted from 0."""
        return self.landscape.environment

    @property
    def done(self) -> bool:
        return self.landscape.done

    @property
    def optimum(self) -> float:
        """The best possible value now."""
        return self.landscape.sign * self.landscape.summit + 0.0

    @property
    def current_error(self) -> float:
        """How far this environment's best value is from the optimum; inf before its first."""
        return self.landscape.summit - self.landscape.highest

    @property
    def offline_error(self) -> float:
        """The mean of the current error over all evaluations."""
        return self.landscape.error_sum / self.nfev if self.nfev else math.nan

    @property
    def mean_trial_error(self) -> float:
        """The mean error of all evaluations, good and bad: what it costs to play each for real."""
        return self.landscape.trial_error_sum / self.nfev if self.nfev else math.nan

    @property
    def worst_trial_error(self) -> float | None:
        """The greatest error of any evaluation, on a live problem."""
        return None

    @property
    def best_error_before_change(self) -> float:
        """The mean of each environment's last error, the one under way included."""
        errors, count = self.landscape.final_error_sum, self.environment
        if math.isfinite(self.current_error):
            errors, count = errors + self.current_error, count + 1
        return errors / count if count else math.nan

    @property
    def trace(self) -> Vector:
        return self.landscape.trace[: self.nfev]
