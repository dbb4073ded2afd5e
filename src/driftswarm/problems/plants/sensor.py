"""From a plant's true value to the number that its controller reads."""

import dataclasses
import math
from typing import Any, Literal

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Struct, Vector

Fault = Literal["missing", "stuck", "frozen", "rescaled"]


@dataclasses.dataclass(frozen=True)
class Noise:
    relative: float = 0.0  # The standard deviation of the reading's logarithm.
    absolute: float = 0.0  # In the reading's units.
    freedom: float | None = None  # Makes the absolute noise Student's t, with heavy tails.
    spikes: float = 0.0  # The share of readings that are multiplied by a Pareto number above 2.
    counts: bool = False  # The reading is a Poisson count.

    def drawn(self, generator: np.random.Generator, ticks: int, size: float) -> dict[str, Any]:
        """The sensor's `gains`, `offsets` and `quantiles`."""
        spread = size * self.relative
        gains = generator.lognormal(-0.5 * spread**2, spread, ticks)
        is_spike = generator.random(ticks) < size * self.spikes
        gains *= np.where(is_spike, 2 * (1 + generator.pareto(1.5, ticks)), 1.0)
        if self.freedom is None:
            errors = generator.normal(size=ticks)
        else:
            errors = generator.standard_t(self.freedom, ticks)
        quantiles = generator.random(ticks if self.counts and size else 0)
        return {"gains": gains, "offsets": size * self.absolute * errors, "quantiles": quantiles}


@inline
def poisson_quantile(mean: float, share: float) -> float:
    """For a mean under 700, above which the first term underflows."""
    count, term = 0.0, math.exp(-mean)
    while share > term > 0.0:
        share -= term
        count += 1.0
        term *= mean / count
    return count


class Sensor(Struct):
    """Its noise is drawn beforehand, so that every controller meets the same."""

    gains: Vector
    offsets: Vector
    quantiles: Vector  # Empty unless it counts.
    settled: Vector  # The true value at each tick so far, after the lag.
    inertia: float  # The share of its last value that a lagging sensor keeps.
    delay: int
    resolution: float
    fault_start: int = 0
    fault_end: int = 0
    fault_gain: float = 0.0
    fault_offset: float = 0.0
    freezes: bool = False
    last: float = math.nan

    def break_down(self, fault: Fault, start: int, ticks: int, value: float) -> None:
        self.fault_start, self.fault_end, self.freezes = start, start + ticks, fault == "frozen"
        self.fault_gain = value if fault == "rescaled" else 0.0
        self.fault_offset = {"missing": math.nan, "stuck": value}.get(fault, 0.0)

    @kernel
    def read(self, value: float, tick: int) -> float:
        if tick > 0 and self.inertia > 0.0 and not math.isnan(self.settled[tick - 1]):
            value += self.inertia * (self.settled[tick - 1] - value)
        self.settled[tick] = value
        reading = float(self.settled[max(tick - self.delay, 0)])
        if len(self.quantiles) > 0 and not math.isnan(reading):
            reading = poisson_quantile(reading, self.quantiles[tick])
        reading = reading * self.gains[tick] + self.offsets[tick]
        if self.resolution > 0.0:
            reading = self.resolution * np.rint(reading / self.resolution)
        if self.fault_start <= tick < self.fault_end:
            reading = self.last if self.freezes else self.fault_gain * reading + self.fault_offset
        self.last = reading
        return reading
