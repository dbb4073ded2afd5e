"""Measured constraints, and the edge of a cliff, as planes to stay behind."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import WIDTH, copy
from driftswarm.compiler.struct import Matrices, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.filters import Filters
from driftswarm.methods.tracker.online.region import Region
from driftswarm.methods.tracker.online.sensors import RESTART, USE, Sensors
from driftswarm.methods.tracker.online.terms import GRADIENT, RATE

MOST_CONSTRAINTS = CLIFF = WIDTH - 1  # The last lane is the cliff's.
SILENT = -1


class Hazards(Struct):
    """One filter for each constraint, and one for a cliff.

    A fall is a trial that fails or is far worse than forecast. The cliff is a probit model: a
    trial falls if a plane plus unit noise is above 0 there, or else by chance. It is heeded only
    once it has foretold falls, so that spikes and lost readings fence nothing off.
    """

    dither: Dither
    region: Region
    filters: Filters
    sensors: Sensors
    windows: Matrices  # The points of the readings in each sensor's window.
    gradient: Vector
    outcomes: int = 0  # Since it started here,
    breaches: int = 0  # and the latest of them in a row that broke a constraint.
    is_measured: bool = False  # Some constraint has a model.
    watch: int = 0  # Ticks until the cliff is forgotten.
    evidence: float = 0.0  # The log odds of a cliff against chance.
    is_steep: bool = False  # The falls are bad readings, so missing ones are no part of it.
    pending: float = 0.0  # The evidence of a fall that is not yet over.
    usual_risk: float = 0.0  # The mean probability of a fall, as forecast.
    chance: float = 0.0  # The probability of a fall anywhere.

    @classmethod
    def of(cls, dither: Dither, region: Region) -> "Hazards":
        memories = [(c.CONSTRAINT_MEMORY, 3 * c.CONSTRAINT_MEMORY)] * MOST_CONSTRAINTS
        filters = Filters.of(dither, [*memories, (c.CLIFF_TURN, math.inf)])
        filters.curves[CLIFF] = 0.0
        return cls(
            dither=dither,
            region=region,
            filters=filters,
            sensors=Sensors.of(MOST_CONSTRAINTS),
            windows=np.zeros((MOST_CONSTRAINTS, c.WINDOW, dither.terms.dim)),
            gradient=np.zeros(dither.terms.dim),
        )

    @inline
    def is_watching(self) -> bool:
        return self.is_measured or self.watch > 0

    @inline
    def is_fenced(self) -> bool:
        return self.is_measured or self.has_cliff()

    @inline
    def has_cliff(self) -> bool:
        return bool(self.region.is_used[CLIFF])

    @inline
    def starts_in_breach(self) -> bool:
        return 0 < self.outcomes <= min(self.breaches, c.URGENT)

    @kernel
    def forget(self) -> None:
        for k in range(WIDTH):
            self.region.is_used[k] = False
        for k in range(MOST_CONSTRAINTS):
            self.sensors.counts[k] = 0
        self.is_measured = False
        self.watch = self.outcomes = self.breaches = 0

    @inline
    def forget_cliff(self) -> None:
        self.region.is_used[CLIFF], self.watch = False, 0

    @kernel
    def trips(self, constraints: Vector) -> bool:
        """Whether a constraint that is too abrupt to model is broken, such as a flag."""
        for k in range(len(constraints)):
            if constraints[k] > 0.0 and not self.region.is_used[k]:
                return True
        return False

    @kernel
    def predict(self, point: Vector) -> None:
        filters = self.filters
        filters.terms.describe(point, filters.origin, filters.features)
        filters.predict(filters.features)

    @kernel
    def learn(self, centre: Vector, point: Vector, constraints: Vector, fall: int) -> None:
        """`fall` is 1 or 0, or SILENT if the trial says nothing of a cliff."""
        filters, sensors, is_used = self.filters, self.sensors, self.region.is_used
        if self.is_watching():
            filters.advance(centre, 1.0)
        else:
            copy(filters.origin, centre)
        if fall > 0 and self.watch == 0:
            filters.reset(CLIFF, c.CLIFF_LEVEL, 1.0, c.CLIFF_SLOPE)
            filters.level_drift[CLIFF] = c.CLIFF_DRIFT
            self.watch, self.evidence, self.pending = 1, 0.0, 0.0
            self.usual_risk, self.chance = c.FIRST_RISK, c.FIRST_CHANCE
        if self.is_watching():
            self.predict(point)
        is_breach = False
        for k in range(len(constraints)):
            is_breach |= 0.0 < constraints[k] < c.LARGEST
        self.outcomes, self.breaches = self.outcomes + 1, (self.breaches + 1) * is_breach
        for k in range(len(constraints)):
            if not abs(constraints[k]) < c.LARGEST:
                continue
            sensors.note(k, constraints[k])
            copy(self.windows[k, sensors.slot(k, 0)], point)
            is_young = sensors.counts[k] < c.WINDOW
            if is_young and not is_used[k] and min(self.breaches, sensors.counts[k]) >= c.URGENT:
                filters.reset(k, constraints[k], sensors.resolutions[k], c.FIRST_SLOPE)
                is_used[k] = self.is_measured = True
                continue
            if (is_young and not is_used[k]) or (not is_young and sensors.is_flag(k)):
                is_used[k] = False
                continue
            error = filters.error(k, constraints[k]) if is_used[k] else math.nan
            verdict = sensors.judge(k, error, filters.noise[k], c.WINDOW)
            if verdict == USE:
                filters.weigh(k, constraints[k], sensors.rounding(k))
            elif verdict == RESTART or not is_used[k]:
                filters.reset(k, sensors.level(k), sensors.scatter(k), c.FIRST_SLOPE)
                is_used[k] = self.is_measured = True
        if self.watch > 0 and fall != SILENT:
            self.weigh_fall(fall > 0)
        if self.is_watching():
            filters.update()
        for k in range(len(constraints)):
            if is_used[k] and filters.counts[k] == 0.0:
                self.replay(k)

    @kernel
    def replay(self, k: int) -> None:
        """Give a new filter the readings that its sensor remembers."""
        filters, sensors = self.filters, self.sensors
        for age in range(min(sensors.counts[k], c.WINDOW) - 1, -1, -1):
            slot = sensors.slot(k, age)
            self.predict(self.windows[k, slot])
            filters.weigh(k, sensors.windows[k, slot], sensors.rounding(k))
            filters.update()

    @kernel
    def weigh_fall(self, fell: bool) -> None:
        """Match the moments of the probit's posterior, as assumed-density filtering does."""
        filters = self.filters
        root = math.sqrt(filters.variance[CLIFF])
        height = filters.forecast[CLIFF] / root
        over = 0.5 * math.erfc(-height / math.sqrt(2.0))
        risk = self.chance + (1.0 - self.chance - c.CLIFF_MISS) * over
        density = (1.0 - self.chance) * math.exp(-0.5 * height**2) / math.sqrt(2.0 * math.pi)
        pull = density / risk if fell else -density / (1.0 - risk)
        filters.shifts[CLIFF] = pull / root
        filters.weights[CLIFF] = min(max(pull * (pull + height), 0.0), 0.9) / root**2
        if not fell:  # A fall counts once it is over, since a jump or an outage starts alike.
            self.evidence = min(max(self.evidence + self.pending, 0.0), c.MOST_EVIDENCE)
            self.pending = 0.0
        elif self.pending == 0.0:
            self.pending = math.log(risk / self.usual_risk)
        self.chance += c.CHANCE_RATE * (fell * self.chance / risk - self.chance) + 1e-5
        self.usual_risk += 0.1 * (risk - self.usual_risk)
        self.watch = (int(c.CLIFF_MEMORY) if fell else self.watch - 1) * math.isfinite(height)
        self.region.is_used[CLIFF] = self.watch > 0 and self.evidence > c.CLIFF_EVIDENCE

    @kernel
    def fence(self, point: Vector, lateness: float) -> None:
        """Set the region's planes for steps from this point, behind margins for their errors."""
        filters, region, dim = self.filters, self.region, len(point)
        self.predict(point)
        for j in range(WIDTH):
            if not region.is_used[j]:
                continue
            noise, squares = filters.noise[j], 0.0
            for i in range(dim):
                self.gradient[i] = filters.mean[GRADIENT + i, j] / noise
            for k in range(dim):
                slope = self.dither.slope(self.gradient, k) * (not self.dither.is_unordered[k])
                region.slopes[j, k] = slope
                squares += slope * slope
            variance = filters.variance[j] - (j != CLIFF) + lateness * filters.level_drift[j]
            # A constraint that is no longer told must not drive the centre away for ever.
            blur = math.sqrt(min(max(variance, 1e-6), 9.0 + 4.0 * squares))
            rise = lateness * max(filters.mean[RATE, j], 0.0)
            margin = blur * (c.CLIFF_BACK_OFF if j == CLIFF else c.BACK_OFF)
            region.rooms[j], region.blurs[j] = -(filters.forecast[j] + rise) / noise - margin, blur
            region.is_used[j] = abs(region.rooms[j]) + squares + blur < c.LARGEST
