"""A user's own function as a problem, scored by the same code as the built-in ones."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Address, Row, Vector
from driftswarm.engine.random import Random
from driftswarm.engine.settings import checked, parameter
from driftswarm.problems.landscape import NEVER, Landscape
from driftswarm.problems.problem import Problem

SAMPLED_ENVIRONMENTS = 500  # At most.
REMEMBERED_POINTS = 10_000
SECOND_LOOKS = (1, 10, 100, 1000)  # Which of the values that beat the optimum are read again.
ROUNDING = 1e-9  # Sums in another order differ by less.
NOISY = (
    "It is noisy, so offline error would reward lucky readings. Give the same function without "
    "its noise as true_value"
)

ValueAt = Callable[[Vector, float], float]


class Reading(NamedTuple):
    environment: float
    x: Vector
    value: float


class FunctionLandscape(Landscape):
    value_at: Address
    noisy_value_at: Address  # 0 if the function has no noise of its own.
    summit_at: Address
    change_every: int
    environments: int
    noise: float
    noise_rng: Random
    drifts: bool

    @inline
    def value(self, x: Row) -> float:
        """x is `variables`, which the callback reads."""
        return call_python(self.value_at)

    @kernel
    def evaluate_disturbed(self) -> float:
        """Score the true value, and answer with the noisy one."""
        if self.noisy_value_at:
            reading = call_python(self.noisy_value_at)
            self.evaluate()
        else:
            reading = self.evaluate()
        if self.drifts and not self.done:
            self.hide_change()
            self.summit = call_python(self.summit_at)
        return reading + self.noise * self.noise_rng.normal()

    @inline
    def end_environment(self) -> None:
        if self.next_environment(self.change_every, self.change_every * self.environments):
            self.summit = call_python(self.summit_at)


def _differ(value: float, again: float, scale: float = 0.0) -> bool:
    """By more than rounding. A failed reading differs from none."""
    return abs(again - value) > ROUNDING * max(scale, abs(value), abs(again))


class _Sampler:
    """Passes calls on, and keeps some: calls 1, 2, 4 and so on, and each environment's first."""

    def __init__(self, value_at: ValueAt, environments: int) -> None:
        self.readings: list[Reading] = []
        self._value_at, self._stride = value_at, math.ceil(environments / SAMPLED_ENVIRONMENTS)
        self._calls, self._next_call, self._next_environment = 0, 1, 0.0

    def __call__(self, x: Vector, environment: float) -> float:
        value = self._value_at(x, environment)
        self._calls += 1
        if self._calls >= self._next_call or environment >= self._next_environment:
            self._next_call = 1 << self._calls.bit_length()
            self._next_environment = environment + self._stride
            self.readings.append(Reading(environment, x.copy(), value))
        return value


class _NoiseGuard:
    """Passes calls on, and refuses a function that gives one point two values.

    Budgets are exact, so it makes a call of its own only after a value that beats the optimum.
    """

    def __init__(self, value_at: ValueAt, landscape: Landscape) -> None:
        self._value_at, self._landscape = value_at, landscape
        self._seen: dict[int, float] = {}
        self._scale, self._too_good = 0.0, 0

    def __call__(self, x: Vector, environment: float) -> float:
        value, landscape = self._value_at(x, environment), self._landscape
        if len(self._seen) == REMEMBERED_POINTS:
            self._seen.clear()
        other = self._seen.setdefault(hash((environment, x.tobytes())), value)
        self._scale = max(self._scale, min(abs(value), 1.0))  # A penalty must not hide noise.
        height, summit = landscape.sign * value, landscape.summit
        if other == value and height > summit and _differ(height, summit, self._scale):
            self._too_good += 1
            if self._too_good in SECOND_LOOKS:
                other = self._value_at(x, environment)
        if other != value and _differ(value, other, self._scale):
            raise ValueError(f"the function gave one point {other:.10g} and {value:.10g}. {NOISY}")
        return value


def _start_within(x0: Any, bounds: list[tuple[float, float]]) -> tuple[float, ...]:
    if not isinstance(x0, list | tuple | np.ndarray) or len(x0) != len(bounds):
        raise ValueError(f"x0 must hold a number for each of the {len(bounds)} bounds, not {x0!r}")
    return tuple(checked(f"x0[{i}]", x0[i], float, *bounds[i]) for i in range(len(bounds)))


class Function(Problem):
    """Your own `function(x)`; or, given `change_every`, `function(x, environment)`.

    Errors are measured from `best`: the optimum's value, or a function of the environment.
    If `function` is noisy, `true_value` is the same without noise: methods see only the first,
    and scores use only the second. `noise` adds seeded normal noise of this deviation to what
    methods see. With `drift`, the environment is a float that grows at every evaluation.
    """

    name = "function"

    function: Callable[..., float] = parameter(kw_only=False)
    bounds: list[tuple[float, float]] = parameter((), kw_only=False)
    maximize: bool = False  # type: ignore[misc]
    best: float | Callable[..., float] = 0.0
    true_value: Callable[..., float] | None = None
    change_every: int | None = parameter(None, 1, 10**12)
    environments: int = parameter(100, 1, 10**6)
    noise: float = parameter(0.0, 0)
    drift: bool = False
    x0: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise TypeError(f"function must be callable, not {self.function!r}")
        if not (self.true_value is None or callable(self.true_value)):
            raise TypeError(f"true_value must be callable, not {self.true_value!r}")
        if not callable(self.best):
            checked("best", self.best, float)
        if not isinstance(self.bounds, list | tuple | np.ndarray) or len(self.bounds) == 0:
            raise ValueError("bounds must hold a [low, high] for each variable")
        pairs = [
            checked(f"bounds[{i}]", pair, tuple[float, float]) for i, pair in enumerate(self.bounds)
        ]
        for i, (low, high) in enumerate(pairs):
            if low > high:
                raise ValueError(f"bounds[{i}] must run from low to high, not {low, high}")
        if self.drift and self.change_every is None:
            raise ValueError("drift needs change_every: the evaluations that one environment takes")
        x0 = None if self.x0 is None else _start_within(self.x0, pairs)
        vars(self).update(bounds=pairs, dynamic=self.change_every is not None, x0=x0)

    @property
    def budget(self) -> int | None:
        return self.change_every and self.change_every * self.environments

    @property
    def period(self) -> int | None:
        return self.change_every

    @property
    def disturbed(self) -> bool:
        return self.true_value is not None or self.noise > 0.0 or self.drift

    @property
    def readings(self) -> list[Reading]:
        """A sample of the true values so far, by which a later change to the function shows."""
        return list(vars(self.landscape)["sampler"].readings)

    def _as_given(self, environment: float) -> float:
        return float(environment) if self.drift else int(environment)

    def _call(self, function: Callable[..., float], x: Vector, environment: float) -> float:
        x = x.copy()
        answer = float(function(x, self._as_given(environment)) if self.dynamic else function(x))
        return answer if math.isfinite(answer) else math.nan

    def value_at(self, x: Vector, environment: float) -> float:
        """The true value, uncounted, in any environment."""
        return self._call(self.true_value or self.function, x, environment)

    def is_noisy(self) -> bool:
        """Read a point twice, uncounted, in the first environment and another in the last."""
        low, high = np.transpose(self.bounds)
        points = np.random.default_rng(0).uniform(low, high, (2, len(low)))
        places = zip(points, (0, self.environments - 1), strict=True)
        return any(_differ(self.value_at(*place), self.value_at(*place)) for place in places)

    def best_in(self, environment: float) -> float:
        return float(self.best(self._as_given(environment)) if callable(self.best) else self.best)

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> FunctionLandscape:
        def now() -> float:
            if not self.drift:
                return landscape.environment
            return (landscape.evaluations - landscape.done) / landscape.change_every

        def value() -> float:
            return sampler(point, now())

        def noisy_value() -> float:
            return self._call(self.function, point, now())

        def summit() -> float:
            return landscape.sign * self.best_in(now())

        point = fields["variables"]
        landscape = FunctionLandscape(
            **fields,
            value_at=id(value),
            noisy_value_at=0 if self.true_value is None else id(noisy_value),
            summit_at=id(summit),
            change_every=self.change_every or NEVER,
            environment_end=self.change_every or NEVER,
            environments=self.environments,
            noise=self.noise,
            noise_rng=Random.seeded(generator),
            drifts=self.drift,
        )
        guarded = _NoiseGuard(self.value_at, landscape) if self.dynamic else self.value_at
        sampler = _Sampler(guarded, self.environments)
        # This keeps the callbacks alive.
        vars(landscape).update(callbacks=(value, noisy_value, summit), sampler=sampler)
        landscape.summit = summit()
        return landscape
