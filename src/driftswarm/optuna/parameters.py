"""Optuna's distributions as our variables. A parameter's value in our terms is its `code`."""

import math
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution

from driftswarm.space.variables import (
    Choice,
    Integer,
    Real,
    Variable,
    checked_variable,
    is_numeric,
)

# Optuna's base class has none of the fields of its three kinds.
Distribution = Any

MOST_PARENT_VALUES = 32  # An integer with more could seem to explain any other's absence.
OFF_GRID = 1e-7  # Of a step.


def are_same(one: Distribution, other: Distribution) -> bool:
    """The first test is several times quicker than Optuna's, but can miss a NaN among choices."""
    return bool((type(one) is type(other) and vars(one) == vars(other)) or one == other)


def _cells(distribution: Distribution) -> tuple[float, float]:
    """The range on its own scale, in which the end values' cells are as wide as the others."""
    margin = (distribution.step or 0) / 2
    low, high = distribution.low - margin, distribution.high + margin
    return (math.log(low), math.log(high)) if distribution.log else (low, high)


def value_at(distribution: Distribution, fraction: float) -> Any:
    """The value that lies so far through the distribution."""
    if isinstance(distribution, CategoricalDistribution):
        choices = distribution.choices
        return choices[min(int(fraction * len(choices)), len(choices) - 1)]
    (first, last), low, step = _cells(distribution), distribution.low, distribution.step
    value = (1 - fraction) * first + fraction * last
    value = math.exp(value) if distribution.log else value
    value = low + round((value - low) / step) * step if step else value
    return min(max(value, low), distribution.high)


class Parameter:
    """A number that is its own code."""

    variable: Variable

    def __init__(self, distribution: Distribution) -> None:
        self.distribution = distribution
        low, high, log, step = (getattr(distribution, k) for k in ("low", "high", "log", "step"))
        self.kind = int if isinstance(distribution, IntDistribution) else float
        is_plain_integer = self.kind is int and step == 1
        self.variable = checked_variable(
            Integer(low, high, log)
            if is_plain_integer
            else Real(low, high, log, step=None if low == high else step)
        )

    @property
    def codes(self) -> list[Any]:
        """All of them, if they are few enough to decide whether other parameters apply."""
        each = self.distribution
        values = range(each.low, each.high + 1, each.step) if self.kind is int else ()
        return list(values) if len(values) <= MOST_PARENT_VALUES else []

    @property
    def middle(self) -> Any:
        return self.code(value_at(self.distribution, 0.5), self.distribution)

    def is_like(self, distribution: Distribution) -> bool:
        """Whether that distribution's values have codes."""
        return not isinstance(distribution, CategoricalDistribution)

    def value(self, code: Any, distribution: Distribution) -> Any:
        return self.kind(code)

    def code(self, value: Any, distribution: Distribution) -> Any:
        """Of the nearest value that it can take."""
        low, high, step = self.distribution.low, self.distribution.high, self.distribution.step
        value = min(max(value, low), high)
        return min(low + round((value - low) / step) * step, high) if step else value

    def holds(self, value: Any, distribution: Distribution) -> bool:
        slack = OFF_GRID * (self.distribution.step or 0)
        return self.is_like(distribution) and abs(self.code(value, distribution) - value) <= slack


class Proportional(Parameter):
    """A number whose code is how far it lies through the range that its own trial gives it."""

    def __init__(self, distribution: Distribution) -> None:
        self.distribution, self.variable = distribution, Real(0.0, 1.0)

    @property
    def codes(self) -> list[Any]:
        return []

    def value(self, code: Any, distribution: Distribution) -> Any:
        return value_at(distribution, code)

    def code(self, value: Any, distribution: Distribution) -> Any:
        value = min(max(value, distribution.low), distribution.high)
        place, (first, last) = math.log(value) if distribution.log else value, _cells(distribution)
        # In halves, since the whole range may overflow.
        return (place / 2 - first / 2) / (last / 2 - first / 2) if first < last else 0.5

    def holds(self, value: Any, distribution: Distribution) -> bool:
        return self.is_like(distribution) and distribution.low <= value <= distribution.high


class Categorical(Parameter):
    """Choices that are all numbers are searched in their order, and any others in none."""

    def __init__(self, distribution: Distribution) -> None:
        self.distribution, choices = distribution, distribution.choices
        self._codes = list(choices) if is_numeric(choices) else list(map(str, range(len(choices))))
        self._values = dict(zip(self._codes, choices, strict=True))
        self.variable = Choice(sorted(self._codes))

    @property
    def codes(self) -> list[Any]:
        return self._codes

    def is_like(self, distribution: Distribution) -> bool:
        return are_same(distribution, self.distribution)

    def value(self, code: Any, distribution: Distribution) -> Any:
        return self._values[code]

    def code(self, value: Any, distribution: Distribution) -> Any:
        return self._codes[int(self.distribution.to_internal_repr(value))]

    def holds(self, value: Any, distribution: Distribution) -> bool:
        return self.is_like(distribution)


def parameter_of(distribution: Distribution, has_moving_range: bool) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Categorical(distribution)
    try:
        return Proportional(distribution) if has_moving_range else Parameter(distribution)
    except ValueError:  # Past our limits, as a seed of 64 bits is.
        return Proportional(distribution)
