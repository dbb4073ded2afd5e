"""What problems that move have in common: the clock, noise and drift."""

from typing import Any, cast

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.random import Random
from driftswarm.engine.settings import parameter
from driftswarm.problems.landscape import Landscape
from driftswarm.problems.problem import Problem
from driftswarm.problems.walks import Drift, Glide, Walk

MAX_PEAKS = 100_000
MAX_LANDSCAPE_NUMBERS = 100_000_000


@inline
def drawn_length(mean: int, irregularity: float, uniform: float) -> int:
    return max(1, round(mean * (1.0 + irregularity * (2.0 * uniform - 1.0))))


class DynamicLandscape(Landscape):
    rng: Random
    change_every: int
    budget: int
    irregularity: float
    noise: float
    noise_rng: Random  # Apart from `rng`, so that noise leaves the landscapes as they are.
    drifts: bool
    drift: Drift
    centre_walk: Walk  # Its severity is the length of a move.
    height_walk: Walk
    width_walk: Walk

    def change(self) -> None:
        """Move to the next environment, and set `summit`."""
        raise NotImplementedError

    @inline
    def aim(self, evaluations: int) -> None:
        """Set the drift's speeds, so that it covers one change in this many evaluations."""
        self.drift.aim(evaluations, self.rng)

    def slide(self) -> None:
        """Take one step of the drift, and set `summit`."""
        raise NotImplementedError

    @kernel
    def end_environment(self) -> None:
        length = self.change_every
        if self.irregularity > 0.0:
            length = drawn_length(length, self.irregularity, self.rng.uniform())
        if self.next_environment(length, self.budget) and not self.drifts:
            self.change()

    @kernel
    def evaluate_disturbed(self) -> float:
        """`evaluate` with noise and drift, kept apart so that plain problems pay nothing."""
        value = self.evaluate()
        if self.drifts and not self.done:
            if self.changed or self.evaluations == 1:
                self.aim(self.environment_end - self.evaluations)
            self.hide_change()
            self.slide()
        return value + self.noise * self.noise_rng.normal()


class DynamicProblem(Problem):
    """Peaks that move straight after every `change_every` evaluations. They are maximised."""

    maximize = dynamic = True

    peaks: int = parameter(10, 1, MAX_PEAKS)
    dim: int = parameter(5, 1, 10_000)
    change_every: int = parameter(5000, 1, 10**12)
    environments: int = parameter(100, 1, 10**6)
    shift: float = parameter(1.0, 0)
    box: tuple[float, float] = (0.0, 100.0)
    heights: tuple[float, float] = (30.0, 70.0)
    height_severity: float = parameter(7.0, 0)
    irregularity: float = parameter(0.0, 0, 1)  # Periods vary uniformly by this share either way.
    noise: float = parameter(0.0, 0)  # Each reading's standard deviation. Scores use true values.
    drift: bool = False  # Spread each change evenly over its period, instead of jumping.

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self.parameters().items():
            if isinstance(value, tuple) and value[0] > value[1]:
                raise ValueError(f"{name} must run from low to high, not {value}")
        if self.peaks * self.numbers_per_peak > MAX_LANDSCAPE_NUMBERS:
            raise ValueError(
                f"{self.peaks:,} peaks in {self.dim:,} dimensions are past the limit of "
                f"{MAX_LANDSCAPE_NUMBERS:,} stored numbers"
            )

    @property
    def numbers_per_peak(self) -> int:
        return self.dim

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [self.box] * self.dim

    @property
    def budget(self) -> int:
        return self.change_every * self.environments

    @property
    def period(self) -> int:
        return self.change_every

    @property
    def disturbed(self) -> bool:
        return self.drift or self.noise > 0.0

    def _width_walk(self) -> Walk:
        return Walk.within((0.0, 0.0), 0.0)

    def dynamic_fields(self, generator: np.random.Generator) -> dict[str, Any]:
        aside = np.random.Generator(cast(np.random.PCG64, generator.bit_generator).jumped())
        length = drawn_length(self.change_every, self.irregularity, aside.random())
        centres = Walk.within(self.box, self.shift)
        heights = Walk.within(self.heights, self.height_severity)
        widths = self._width_walk()
        return {
            "rng": Random.seeded(generator),
            "change_every": self.change_every,
            "environment_end": min(length, self.budget),
            "budget": self.budget,
            "irregularity": self.irregularity,
            "noise": self.noise,
            "noise_rng": Random.seeded(aside),
            "drifts": self.drift,
            "drift": Drift(
                centres=Glide(walk=centres, speeds=np.zeros(self.peaks * self.dim)),
                heights=Glide(walk=heights, speeds=np.zeros(self.peaks)),
                widths=Glide(walk=widths, speeds=np.zeros(self.peaks)),
            ),
            "centre_walk": centres,
            "height_walk": heights,
            "width_walk": widths,
        }


class ProblemWithWidths(DynamicProblem):
    """Peaks whose widths change too."""

    widths: tuple[float, float] = parameter((1.0, 12.0), 0)
    width_severity: float = parameter(1.0, 0)

    def _width_walk(self) -> Walk:
        return Walk.within(self.widths, self.width_severity)
