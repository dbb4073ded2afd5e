"""Plants with a physical formula of their own, whose optimum follows from the conditions."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.settings import parameter
from driftswarm.problems.plants.motions import Motions
from driftswarm.problems.plants.plant import MAX_TICKS, Plant, PlantLandscape, Scenario
from driftswarm.problems.plants.sensor import Noise
from driftswarm.space import Choice, Integer, Real

SHORT_CIRCUIT_AMPS, DIODE_VOLTS = 9.0, 18.0  # Of ten panels in full sun.


@kernel
def diode_power(plant: PlantLandscape) -> float:
    volts, sun, open_volts = float(plant.setting[0]), plant.condition(0), plant.condition(1)
    return volts * SHORT_CIRCUIT_AMPS * max(sun - math.exp((volts - open_volts) / DIODE_VOLTS), 0.0)


class SolarString(Plant):
    """Watts from a string of panels under clouds, which fall away above the best voltage."""

    name, maximize = "solar-string", True
    variables: ClassVar = {"volts": Real(100, 450)}
    response, sensor_noise = diode_power, Noise(absolute=10.0)

    ticks: int = parameter(1000, 1, MAX_TICKS)

    def scenario(self, motions: Motions) -> Scenario:
        sun = 0.65 + 0.35 * np.tanh(motions.swell(120))
        open_volts = 370.0 + 15.0 * np.clip(motions.swell(600), -3, 3)
        # At the optimum w = 1 + volts / DIODE_VOLTS solves w + log(w) = target.
        w = target = np.log(sun) + open_volts / DIODE_VOLTS + 1.0
        for _ in range(15):  # Each round gains more than a digit.
            w = target - np.log(w)
        return Scenario(np.array([260.0]), np.hstack([sun, open_volts]), DIODE_VOLTS * (w - 1.0))


@kernel
def rotor_power(plant: PlantLandscape) -> float:
    """The wind's power, times the usual empirical power coefficient."""
    ratio, pitch = float(plant.setting[0]), float(plant.setting[1])
    s = 1.0 / (ratio + 0.08 * pitch) - 0.035 / (pitch**3 + 1.0)
    return plant.condition(0) * 0.22 * (116.0 * s - 0.4 * pitch - 5.0) * math.exp(-12.5 * s)


class WindTurbine(Plant):
    """Watts from a rotor. Gusts move the level, while the optimum stays put, on a bound."""

    name, maximize = "wind-turbine", True
    variables: ClassVar = {"tip_speed_ratio": Real(3, 11), "pitch_degrees": Real(0, 10)}
    response, sensor_noise = rotor_power, Noise(relative=0.01)

    def scenario(self, motions: Motions) -> Scenario:
        wind = 8.0 * np.exp(0.08 * motions.swell(200) + 0.015 * motions.swell(20))
        best_ratio = 1.0 / (1.0 / 12.5 + 5.0 / 116.0 + 0.035)
        solutions = np.tile([best_ratio, 0.0], (self.ticks, 1))
        return Scenario(np.array([5.0, 3.0]), 3000.0 * wind**3, solutions)


# Milliseconds for each worker (locks), page read ahead (waste) and gigabyte (collection).
UNIT_COSTS = (0.5, 1.2, 0.4)
COMPRESSIONS = 4


@kernel
def latency(plant: PlantLandscape) -> float:
    """Each resource shortens a wait, and has a cost. The conditions are the waits."""
    total = plant.condition(len(UNIT_COSTS) + int(plant.setting[len(UNIT_COSTS)]))
    for j in range(len(UNIT_COSTS)):
        total += plant.condition(j) / plant.setting[j] + UNIT_COSTS[j] * plant.setting[j]
    return total


class Database(Plant):
    """Milliseconds a query, with spikes, from integers and a choice. Workloads jump. Minimised."""

    name = "database"
    variables: ClassVar = {
        "workers": Integer(1, 48),
        "pages_ahead": Integer(1, 8),
        "cache_gb": Real(1, 32),
        "compression": Choice(range(COMPRESSIONS)),
    }
    response, sensor_noise = latency, Noise(relative=0.04, spikes=0.02)

    ticks: int = parameter(2000, 1, MAX_TICKS)

    def scenario(self, motions: Motions) -> Scenario:
        workload = np.exp(0.45 * motions.jumps(400, 4))
        waits = np.array([90.0, 11.0, 40.0]) * workload[:, :3] * np.exp(0.2 * motions.swell(500))
        # Each compression costs processor time, and saves time on a disk that may be busy.
        compressions = np.array([0.0, 7.0, 2.5, 5.0]) + workload[:, 3:] * [8.0, 1.5, 4.0, 5.0]
        best = np.sqrt(waits / UNIT_COSTS)
        below = np.floor(best[:, :2])
        best[:, :2] = below + (below * (below + 1) < best[:, :2] ** 2)
        solutions = np.column_stack([best, compressions.argmin(axis=1)])
        solutions = np.clip(solutions, *np.transpose(self.bounds))
        return Scenario(np.array([8.0, 2.0, 6.0, 0.0]), np.hstack([waits, compressions]), solutions)


MOISTURE_LIMIT, OUTLET_LIMIT = 5.0, 95.0  # Per cent, and degrees Celsius.
DRYING_RATE, DRYING_FROM, COOLING, CARRY_OVER = 0.115, 60.0, 8.0, 0.6
LIMIT_NOISE = (0.03, 0.2)


@inline
def _excesses(feed: float, inlet: float, wetness: float, ambient: float) -> tuple[float, float]:
    moisture = wetness * math.exp(-DRYING_RATE * (inlet - DRYING_FROM) / feed)
    outlet = ambient + CARRY_OVER * (inlet - COOLING * feed)
    return moisture - MOISTURE_LIMIT, outlet - OUTLET_LIMIT


@kernel
def fined_profit(plant: PlantLandscape) -> float:
    feed, inlet = float(plant.setting[0]), float(plant.setting[1])
    damp, scorched = _excesses(feed, inlet, plant.condition(0), plant.condition(1))
    plant.fine = 100.0 * max(damp, 0.0) + 12.0 * max(scorched, 0.0)
    return 50.0 * feed - 0.6 * inlet - plant.fine


class Dryer(Plant):
    """Profit an hour from a spray dryer, whose optimum is where two measured limits meet."""

    name, maximize = "dryer", True
    variables: ClassVar = {"feed_tonnes": Real(3, 9), "inlet_celsius": Real(130, 210)}
    response, sensor_noise = fined_profit, Noise(absolute=1.5)

    ticks: int = parameter(800, 1, MAX_TICKS)
    fined: bool = True  # Whether readings include the fines for broken limits, as scores do.

    def scenario(self, motions: Motions) -> Scenario:
        wetness = 40.0 + 3.0 * np.clip(motions.swell(700), -2.5, 2.5)
        ambient = 20.0 + 1.5 * np.clip(motions.swell(1000), -2.5, 2.5)
        heat = np.log(wetness / MOISTURE_LIMIT) / DRYING_RATE  # Degrees for each tonne.
        feed = ((OUTLET_LIMIT - ambient) / CARRY_OVER - DRYING_FROM) / (heat - COOLING)
        errors = motions.generator.normal(0, LIMIT_NOISE, (self.ticks, 2)) * self.noise
        solutions = np.hstack([feed, DRYING_FROM + heat * feed])
        return Scenario(np.array([4.5, 152.0]), np.hstack([wetness, ambient, errors]), solutions)

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> PlantLandscape:
        return super().build(generator, fields | {"reads_fines": self.fined})

    def true_constraints(self, x: ArrayLike) -> list[float]:
        """How far the moisture and the outlet's temperature would be over their limits now."""
        feed, inlet = np.clip(x, self._plant.low, self._plant.high)
        return list(_excesses(feed, inlet, *self._plant.conditions[self.environment, :2]))

    def measure(self, x: ArrayLike) -> tuple[float, list[float]]:
        """Play one tick, and give its reading and its noisy constraints."""
        measured = self.true_constraints(x) + self._plant.conditions[self.environment, 2:]
        return self(x), measured.tolist()
