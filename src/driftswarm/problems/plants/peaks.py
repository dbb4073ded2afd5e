"""Plants whose response is a peak or a bowl, with coupled variables, round a centre that moves."""

import math
from typing import ClassVar

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Matrix
from driftswarm.engine.settings import parameter
from driftswarm.problems.plants.motions import Motions
from driftswarm.problems.plants.plant import MAX_TICKS, Plant, PlantLandscape, Scenario
from driftswarm.problems.plants.sensor import Noise
from driftswarm.space import Real, Variable

LEVEL, CENTRE = 0, 1  # Columns of the conditions: the value at the centre, then the centre.


@kernel
def gaussian(plant: PlantLandscape) -> float:
    return plant.condition(LEVEL) * math.exp(-0.5 * plant.squared_widths(CENTRE))


@kernel
def lorentzian(plant: PlantLandscape) -> float:
    return plant.condition(LEVEL) / (1.0 + plant.squared_widths(CENTRE))


@kernel
def bowl(plant: PlantLandscape) -> float:
    return plant.condition(LEVEL) * (1.0 + plant.squared_widths(CENTRE))


@kernel
def funnel(plant: PlantLandscape) -> float:
    return plant.condition(LEVEL) * math.sqrt(1.0 + plant.squared_widths(CENTRE))


@kernel
def main_lobe(plant: PlantLandscape) -> float:
    """In decibels: 3 down at half a beamwidth, and level from 25 down."""
    return plant.condition(LEVEL) - min(12.0 * plant.squared_widths(CENTRE), 25.0)


@kernel
def knocking(plant: PlantLandscape) -> float:
    """From 1 degree past the best advance, knock takes 40% of the torque within 2 degrees."""
    knock = (plant.setting[0] - plant.condition(CENTRE) - 1.0) / 2.0
    return lorentzian(plant) * (1.0 - 0.4 * min(max(float(knock), 0.0), 1.0))


@kernel
def stronger_gaussian(plant: PlantLandscape) -> float:
    second = CENTRE + len(plant.setting)
    other = plant.condition(second + LEVEL) * math.exp(-0.5 * plant.squared_widths(second + CENTRE))
    return max(gaussian(plant), other)


def _numbered(stem: str, count: int, low: float, high: float) -> dict[str, Variable]:
    return {f"{stem}_{number}": Real(low, high) for number in range(1, count + 1)}


class PeakPlant(Plant):
    maximize = True
    widths: ClassVar[tuple[float, float]]  # The narrowest and widest, as shares of the ranges.
    start: ClassVar[float]  # How far x0 is from the centre, in widths.

    def course(self, motions: Motions) -> tuple[Matrix | float, Matrix]:
        """The level at each tick, and how far the centre is from its home, in ranges."""
        raise NotImplementedError

    def scenario(self, motions: Motions) -> Scenario:
        home = motions.generator.uniform(0.35, 0.65, len(self.variables))
        return self.peak(motions, home)

    def peak(self, motions: Motions, home: Matrix) -> Scenario:
        generator, dim = motions.generator, len(self.variables)
        low, high = np.array(self.bounds).T
        rotation = np.linalg.qr(generator.normal(size=(dim, dim))).Q
        metric = rotation / np.geomspace(*self.widths, dim)[:, None] / (high - low)
        away = generator.normal(size=dim)
        away = np.linalg.solve(metric, self.start * away / np.linalg.norm(away))
        levels, shifts = self.course(motions)
        centres = np.clip(low + (home + shifts) * (high - low), low, high)
        conditions = np.column_stack([np.broadcast_to(levels, (self.ticks, 1)), centres])
        return Scenario(np.clip(centres[0] + away, low, high), conditions, centres, metric)


class LaserCavity(PeakPlant):
    """Milliwatts through a cavity, from three mirrors that warm up. Dark a short way off."""

    name = "laser-cavity"
    variables = _numbered("tilt_mrad", 6, -2.5, 2.5)
    response, widths, start = gaussian, (0.04, 0.14), 0.9
    sensor_noise = Noise(relative=0.015, absolute=0.1)

    ticks: int = parameter(2400, 1, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[float, Matrix]:
        return 38.0, 0.04 * motions.swell(2500, 6)


class Beamline(PeakPlant):
    """Amperes on a target, from 14 magnets that drift and a source that flickers."""

    name = "beamline"
    variables = _numbered("steerer_amps", 8, -10, 10) | _numbered("quadrupole_amps", 6, 80, 240)
    response, widths, start = lorentzian, (0.15, 0.7), 0.5
    sensor_noise = Noise(relative=0.005)

    ticks: int = parameter(3000, 1, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        return 4e-9 * np.exp(0.1 * motions.walk(400)), 0.05 * motions.swell(4000, 14)


class Telescope(PeakPlant):
    """The Strehl ratio of a deformable mirror, whose 30 aberrations take random walks."""

    name = "telescope"
    variables = _numbered("actuator_volts", 30, 0, 150)
    response, widths, start = gaussian, (0.2, 0.5), 0.7
    sensor_noise = Noise(relative=0.004)

    ticks: int = parameter(3000, 1, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[float, Matrix]:
        return 0.85, 0.04 * motions.walk(1500, 30)


class PhotonSource(PeakPlant):
    """Photons counted from an emitter under a stage that creeps: about 120 a tick at best."""

    name = "photon-source"
    variables: ClassVar = {"x_um": Real(41, 43), "y_um": Real(17, 19), "z_um": Real(-3, 3)}
    response, widths, start = gaussian, (0.1, 0.16), 0.8
    sensor_noise = Noise(counts=True)

    def course(self, motions: Motions) -> tuple[float, Matrix]:
        return 120.0, 0.08 * motions.walk(700, 3)


class RFMatch(PeakPlant):
    """Watts into a plasma through two capacitors. The match jumps with each new recipe."""

    name = "rf-match"
    variables: ClassVar = {"load_farads": Real(1e-10, 1.5e-9), "tune_farads": Real(2e-11, 5e-10)}
    response, widths, start = lorentzian, (0.1, 0.3), 0.5
    sensor_noise = Noise(absolute=6.0)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        recipes = motions.jumps(250, 3)
        return 900.0 * np.exp(0.08 * recipes[:, :1]), 0.06 * recipes[:, 1:]


class Antenna(PeakPlant):
    """A satellite's signal in dBm, on a meter that shows whole decibels."""

    name = "antenna"
    variables: ClassVar = {"azimuth": Real(172, 182), "elevation": Real(28, 36)}
    response, widths, start = main_lobe, (0.14, 0.18), 0.4
    sensor_noise = Noise(absolute=0.1)

    ticks: int = parameter(1200, 1, MAX_TICKS)
    resolution: float = parameter(1.0, 0)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        return -42.0 + 0.5 * motions.swell(900), 0.08 * motions.swell(900, 2)


class Chiller(PeakPlant):
    """Kilowatts drawn by a cooling plant, which settles over several ticks. Minimised."""

    name, maximize = "chiller", False
    variables: ClassVar = {
        "tower_fan_hz": Real(20, 60),
        "condenser_flow_lps": Real(40, 130),
        "supply_kelvin": Real(277, 285),
    }
    response, widths, start = bowl, (0.3, 0.7), 0.4
    sensor_noise = Noise(absolute=1.5)

    lag: float = parameter(3.0, 0, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        return 420.0 * np.exp(0.04 * motions.swell(700)), 0.09 * motions.swell(1200, 3)


class NMRShim(PeakPlant):
    """A line's width in hertz, from 8 shim coils, by a fit that is often far out. Minimised."""

    name, maximize = "nmr-shim", False
    variables = _numbered("shim_counts", 8, -32768, 32767)
    response, widths, start = funnel, (0.08, 0.3), 1.0
    sensor_noise = Noise(absolute=0.008, freedom=1.5)

    ticks: int = parameter(2400, 1, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[float, Matrix]:
        return 0.6, 0.03 * motions.swell(3000, 8) + 0.01 * motions.jumps(800, 8)


class Fermenter(PeakPlant):
    """Grams a litre from a culture that ages, through a probe that lags a little."""

    name = "fermenter"
    variables: ClassVar = {
        "celsius": Real(28, 40),
        "ph": Real(5.5, 7.5),
        "feed_per_hour": Real(0.02, 0.3),
        "stirrer_rpm": Real(200, 1200),
    }
    response, widths, start = gaussian, (0.15, 0.4), 0.7
    sensor_noise = Noise(relative=0.02)

    ticks: int = parameter(900, 1, MAX_TICKS)
    lag: float = parameter(0.8, 0, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        return 24.0 * np.exp(0.1 * motions.swell(3000)), 0.08 * motions.swell(2000, 4)


class Engine(PeakPlant):
    """Torque in newton metres, with a cliff of knock just past the best spark advance."""

    name = "engine"
    variables: ClassVar = {
        "advance_degrees": Real(0, 45),
        "air_fuel_ratio": Real(11, 16),
        "cam_degrees": Real(-25, 25),
    }
    response, widths, start = knocking, (0.35, 0.6), 0.0
    sensor_noise = Noise(absolute=1.5)

    def course(self, motions: Motions) -> tuple[float, Matrix]:
        return 210.0, 0.08 * motions.swell(1200, 3)

    def scenario(self, motions: Motions) -> Scenario:
        scenario = super().scenario(motions)
        scenario.x0[0] = max(scenario.x0[0] - 8.0, 0.0)  # Retarded, as a safe start is.
        return scenario


class RadioLink(PeakPlant):
    """Megabits a second along the better of two paths, which fade in turn: a second hill."""

    name = "radio-link"
    variables: ClassVar = {"azimuth": Real(-60, 60), "elevation": Real(-20, 20)}
    response, widths, start = stronger_gaussian, (0.11, 0.15), 0.6
    sensor_noise = Noise(relative=0.015)

    ticks: int = parameter(2000, 1, MAX_TICKS)

    def course(self, motions: Motions) -> tuple[Matrix, Matrix]:
        return 300.0 * np.exp(0.2 * motions.swell(2000)), 0.04 * motions.swell(1500, 2)

    def scenario(self, motions: Motions) -> Scenario:
        angle = motions.generator.uniform(0, 2 * math.pi)
        apart = 0.22 * np.array([math.cos(angle), math.sin(angle)])
        paths = self.peak(motions, 0.5 + apart), self.peak(motions, 0.5 - apart)
        direct, reflected = sorted(paths, key=lambda path: -path.conditions[0, LEVEL])
        is_direct = direct.conditions[:, [LEVEL]] >= reflected.conditions[:, [LEVEL]]
        solutions = np.where(is_direct, direct.solutions, reflected.solutions)
        conditions = np.hstack([direct.conditions, reflected.conditions])
        return Scenario(direct.x0, conditions, solutions, direct.metric)
