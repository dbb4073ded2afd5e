"""What every plant is: a response to its settings and conditions, read through a sensor."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from driftswarm.compiler.jit import address_of, call, inline, kernel
from driftswarm.compiler.struct import Address, Flags, Matrix, Row, Vector, numba_type
from driftswarm.engine.box import Codec
from driftswarm.engine.settings import parameter
from driftswarm.problems.landscape import Landscape
from driftswarm.problems.plants.motions import Motions
from driftswarm.problems.plants.sensor import Fault, Noise, Sensor
from driftswarm.problems.problem import Problem
from driftswarm.space import Choice, Real, Space, Variable

MAX_TICKS = 100_000


@dataclasses.dataclass(frozen=True)
class Scenario:
    """One seed's plant. `conditions` and `solutions` have a row for each tick."""

    x0: Vector
    conditions: Matrix
    solutions: Matrix
    metric: Matrix = dataclasses.field(default_factory=lambda: np.zeros((0, 0)))


class PlantLandscape(Landscape):
    """Each tick is an environment."""

    response_at: Address  # Of a kernel that takes this struct, and gives the value at `setting`.
    sensor: Sensor
    low: Vector
    high: Vector
    is_whole: Flags
    x0: Vector
    setting: Vector
    conditions: Matrix
    solutions: Matrix
    optima: Vector
    metric: Matrix  # Turns an offset from a peak into widths of that peak.
    fine: float = 0.0  # What the response took off for broken limits.
    reads_fines: bool = True
    worst_error: float = 0.0

    @inline
    def condition(self, column: int) -> float:
        return float(self.conditions[self.environment, column])

    @inline
    def squared_widths(self, first: int) -> float:
        """How far the setting is from the centre that the conditions hold from this column on."""
        total = 0.0
        for i in range(len(self.metric)):
            along = 0.0
            for j in range(len(self.setting)):
                along += self.metric[i, j] * (self.setting[j] - self.condition(first + j))
            total += along * along
        return total

    @inline
    def value(self, x: Row) -> float:
        """Actuators stop at their bounds, and whole ones go to the nearest step."""
        for j in range(len(x)):
            if math.isnan(x[j]):
                return math.nan
            within = min(max(x[j], self.low[j]), self.high[j])
            self.setting[j] = np.rint(within) if self.is_whole[j] else within
        return call(self.response_at, self)

    @kernel
    def find_optima(self) -> None:
        for tick in range(len(self.optima) - 1, -1, -1):
            self.environment = tick
            self.optima[tick] = self.value(self.solutions[tick])
        self.summit = self.sign * self.optima[0]

    @inline
    def end_environment(self) -> None:
        self.worst_error = max(self.worst_error, self.summit - self.highest)
        if self.next_environment(1, len(self.optima)):
            self.summit = self.sign * self.optima[self.environment]
            self.changed = False  # Nobody announces a plant's changes.

    @kernel
    def evaluate_disturbed(self) -> float:
        tick = self.environment
        value = self.evaluate()
        return self.sensor.read(value if self.reads_fines else value + self.fine, tick)


class Plant(Problem):
    """A simulated live system. Each evaluation is a tick, and is played for real."""

    dynamic = live = True
    variables: ClassVar[dict[str, Variable]]  # A choice's options are 0, 1, 2 and so on.
    response: ClassVar[Callable[[PlantLandscape], float]]
    sensor_noise: ClassVar[Noise]

    ticks: int = parameter(1500, 1, MAX_TICKS)
    drift: float = parameter(1.0, 0, 3)  # Multiplies the size of every motion.
    noise: float = parameter(1.0, 0, 10)  # Multiplies the sensor's noise.
    lag: float = parameter(0.0, 0, MAX_TICKS)  # The sensor's time constant, in ticks.
    delay: int = parameter(0, 0, MAX_TICKS)  # A reading is of the trial this many ticks before.
    resolution: float = parameter(0.0, 0)  # Readings are rounded to multiples of this.
    fault: Fault | None = None
    fault_start: int | None = parameter(None, 0, MAX_TICKS)  # None: half-way.
    fault_ticks: int = parameter(20, 1, MAX_TICKS)
    fault_value: float = 0.0  # What a stuck sensor reads, or a rescaled one multiplies by.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fault_start is not None and self.fault_start >= self.ticks:
            raise ValueError(f"fault_start must be below ticks ({self.ticks:,})")
        if self.fault == "rescaled" and self.fault_value == 0.0:
            raise ValueError("a rescaled sensor needs its factor as fault_value")

    def scenario(self, motions: Motions) -> Scenario:
        raise NotImplementedError

    @property
    def space(self) -> list[Variable]:
        """`bounds`, with the integers and choices marked as such."""
        return list(self.variables.values())

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [
            (0, len(each.options) - 1) if isinstance(each, Choice) else (each.low, each.high)
            for each in self.space
        ]

    def codec(self) -> Codec:
        return Space(self.space).codec()

    @property
    def budget(self) -> int:
        return self.ticks

    @property
    def period(self) -> int:
        """No change is announced or marked, so the whole run is one period."""
        return self.ticks

    @property
    def disturbed(self) -> bool:
        return True

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> PlantLandscape:
        sensor = self._sensor(np.random.default_rng(generator.integers(2**63)))
        scenario = self.scenario(Motions(generator, self.ticks, self.drift))
        low, high = np.array(self.bounds, float).T.copy()
        for name, array in vars(scenario).items():
            fields[name] = np.ascontiguousarray(array, float)
        landscape = PlantLandscape(
            **fields,
            response_at=address_of(type(self).response, numba_type(PlantLandscape)),
            sensor=sensor,
            low=low,
            high=high,
            is_whole=np.array([not isinstance(each, Real) for each in self.space]),
            setting=np.zeros(len(low)),
            optima=np.zeros(self.ticks),
            environment_end=1,
        )
        landscape.find_optima()
        return landscape

    def _sensor(self, generator: np.random.Generator) -> Sensor:
        sensor = Sensor(
            **self.sensor_noise.drawn(generator, self.ticks, self.noise),
            settled=np.zeros(self.ticks),
            inertia=math.exp(-1 / self.lag) if self.lag else 0.0,
            delay=self.delay,
            resolution=self.resolution,
        )
        if self.fault is not None:
            start = self.ticks // 2 if self.fault_start is None else self.fault_start
            sensor.break_down(self.fault, start, self.fault_ticks, self.fault_value)
        return sensor

    @property
    def _plant(self) -> PlantLandscape:
        assert isinstance(self.landscape, PlantLandscape)
        return self.landscape

    @property
    def x0(self) -> Vector:
        return self._plant.x0.copy()

    @property
    def solutions(self) -> Matrix:
        """The best setting at each tick."""
        return self._plant.solutions.copy()

    @property
    def optima(self) -> Vector:
        """The best true value at each tick."""
        return self._plant.optima.copy()

    @property
    def worst_trial_error(self) -> float:
        return self._plant.worst_error if self.nfev else math.nan
