"""A user's own function as a problem, scored by the same code as the built-in ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Address, Row
from driftswarm.engine.callbacks import call_python
from driftswarm.engine.settings import checked, parameter
from driftswarm.problems.problem import NEVER, Landscape, Problem


class FunctionLandscape(Landscape):
    value_at: Address
    summit_at: Address
    change_every: int
    environments: int

    @inline
    def value(self, x: Row) -> float:
        """x is `variables`, which the callback reads."""
        return call_python(self.value_at)

    @inline
    def end_environment(self) -> None:
        if self.next_environment(self.change_every, self.change_every * self.environments):
            self.summit = call_python(self.summit_at)


class Function(Problem):
    """Your own `function(x)`; or, given `change_every`, `function(x, environment)`.

    Errors are measured from `best`: the optimum's value, or a function of the environment.
    """

    name = "function"

    function: Callable[..., float] = parameter(kw_only=False)
    bounds: list[tuple[float, float]] = parameter((), kw_only=False)
    maximize: bool = False  # type: ignore[misc]
    best: float | Callable[[int], float] = 0.0
    change_every: int | None = parameter(None, 1, 10**12)
    environments: int = parameter(100, 1, 10**6)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.function):
            raise TypeError(f"function must be callable, not {self.function!r}")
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
        vars(self).update(bounds=pairs, dynamic=self.change_every is not None)

    @property
    def budget(self) -> int | None:
        return self.change_every and self.change_every * self.environments

    @property
    def period(self) -> int | None:
        return self.change_every

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> FunctionLandscape:
        def value() -> float:
            when = (landscape.environment,) if self.dynamic else ()
            answer = float(self.function(point.copy(), *when))
            return answer if math.isfinite(answer) else math.nan

        def summit() -> float:
            best = self.best(landscape.environment) if callable(self.best) else self.best
            return landscape.sign * float(best)

        point = fields["variables"]
        landscape = FunctionLandscape(
            **fields,
            value_at=id(value),
            summit_at=id(summit),
            change_every=self.change_every or NEVER,
            environment_end=self.change_every or NEVER,
            environments=self.environments,
        )
        vars(landscape)["callbacks"] = value, summit  # Keeps them alive.
        landscape.summit = summit()
        return landscape
