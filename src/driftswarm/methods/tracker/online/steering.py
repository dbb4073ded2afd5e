"""Where the centre goes, and how widely to dither about it."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.actuator import Actuator
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.hazards import Hazards
from driftswarm.methods.tracker.online.model import Model
from driftswarm.methods.tracker.online.region import Region
from driftswarm.methods.tracker.online.rules import Rules
from driftswarm.methods.tracker.online.setbacks import Setbacks
from driftswarm.methods.tracker.online.terms import Terms
from driftswarm.parts.algebra import TINY


class Steering(Struct):
    """Newton steps on the model, kept within the region and near ground that has been tried."""

    actuator: Actuator
    dither: Dither
    model: Model
    region: Region
    hazards: Hazards
    rules: Rules
    setbacks: Setbacks
    centre: Vector
    fallback: Vector  # The running mean of the trials that read well.
    model_origin: Vector  # Where the centre was when the latest reading was taken.
    velocity: Vector  # The centre's mean move in a tick.
    curvature: Vector  # The model's, and what the region adds.
    pinning: Vector
    stiffness: Vector
    ones: Vector
    step: Vector
    balance: float
    least_cost: float
    lateness: float = 0.0  # The usual number of trials that are out when a reading comes.
    belief: float = 1.0  # That readings are paired with the right trials. Doubt shortens steps.
    may_widen: bool = True  # False while `max_step` keeps the trials short of the dither.
    has_seen_signal: bool = False
    turn: int = 0  # The axis to align next.

    @classmethod
    def of(cls, actuator: Actuator, rng: Random, start: Vector) -> "Steering":
        dim = len(start)
        dither = Dither.of(Terms.of(dim), actuator.cells, actuator.is_unordered)
        region, centre = Region.of(dither, actuator.low, actuator.high), start.copy()
        return cls(
            actuator=actuator,
            dither=dither,
            model=Model.of(dither),
            region=region,
            hazards=Hazards.of(dither, region),
            rules=Rules.of(region),
            setbacks=Setbacks.of(dither, rng, centre),
            centre=centre,
            fallback=start.copy(),
            model_origin=start.copy(),
            velocity=np.zeros(dim),
            curvature=np.zeros(len(dither.moments)),
            pinning=np.zeros(len(dither.moments)),
            stiffness=np.zeros(dim),
            ones=np.ones(dim),
            step=np.zeros(dim),
            balance=c.BALANCE * dim**-c.BALANCE_POWER,
            least_cost=c.LEAST_COST * dim**-c.LEAST_COST_POWER,
        )

    @kernel
    def trial(self, side: int, point: Vector) -> None:
        """The dithered centre, kept behind the hazards, or no further in than the centre is."""
        dither, region = self.dither, self.region
        copy(point, self.centre)
        self.actuator.snap(point)
        spared = self.spared()
        for i in range(len(point)):
            lead = (self.centre[i] - self.fallback[i]) * (dither.cells[i] == 0.0)
            offset = side * (dither.offset[i] - spared * lead)
            room = region.high[i] - point[i] if offset > 0.0 else point[i] - region.low[i]
            most = max(min(c.EDGE_SHARE * room, c.FURTHEST), dither.cells[i])
            point[i] += min(max(offset, -most), most)
        if self.hazards.is_fenced():
            self.retract(point)

    @kernel
    def is_ahead(self, point: Vector) -> bool:
        """Whether it lies beyond the centre, on the way that the centre has been going."""
        along = 0.0
        for k in range(len(point)):
            lead = self.dither.coordinate(self.centre, self.fallback, k)
            along += lead * self.dither.coordinate(point, self.centre, k)
        return along > 0.0

    @kernel
    def spared(self) -> float:
        """How much of the offset to leave out, in multiples of the centre's lead on the fallback.

        A lead that changes the reading by more than the noise shows the slope that way, if the
        level is steady. Dithering along it too would only reach further over any cliff ahead.
        """
        model, dither, dim = self.model, self.dither, len(self.centre)
        squares = overlap = change = 0.0
        for k in range(dim):
            lead = dither.coordinate(self.centre, self.fallback, k) * (dither.cells[k] == 0.0)
            squares += lead * lead
            change += lead * model.slopes[k]
            for i in dither.terms.coupled_to(k):
                overlap += lead * dither.duals[k, i] * dither.offset[i]
        is_telling = change * change > 1.0 > model.weighted(model.filters.level_drift)
        return overlap / (squares + 2.0 * dim) if is_telling else 0.0

    @kernel
    def retract(self, point: Vector) -> None:
        """Move a trial behind the hazards.

        Cutting one variable short at a bound can throw it far out of a thin, slanting dither,
        where the hazards' models say nothing. So it is first drawn back towards the centre.
        """
        dither, region, step, dim = self.dither, self.region, self.step, len(point)
        squares = TINY
        for k in range(dim):
            squares += dither.coordinate(point, self.centre, k) ** 2 * (dither.cells[k] == 0.0)
        excess = max(1.0 - math.sqrt(2.0 * dim / squares), 0.0)  # Over the longest draw.
        for i in range(dim):
            point[i] += excess * (self.centre[i] - point[i]) * (dither.cells[i] == 0.0)
        self.hazards.fence(point, self.lateness)
        self.rules.fence(point)
        for j in range(len(region.rooms)):
            back = 0.0
            for k in range(dim * region.is_used[j]):
                back += region.slopes[j, k] * dither.coordinate(self.centre, point, k)
            region.rooms[j] = max(region.rooms[j], min(back, 0.0))
        for k in range(dim):
            step[k] = 0.0
        region.project(point, step, self.ones)
        for k in range(dim):
            dither.displace(point, k, min(max(step[k], -c.TRUST_RADIUS), c.TRUST_RADIUS))

    @kernel
    def place(self, point: Vector) -> None:
        copy(self.centre, point)
        copy(self.fallback, point)
        copy(self.model_origin, point)

    @inline
    def update_fallback(self, point: Vector) -> None:
        for i in range(len(point)):
            self.fallback[i] += c.FALLBACK_RATE * (point[i] - self.fallback[i])

    @kernel
    def resolve(self) -> None:
        """Turn an axis towards the model's curvature, and read the model along all of them."""
        model, curvature = self.model, self.curvature
        for t in range(len(curvature)):
            curvature[t] = model.blend[model.terms.curvature + t] + self.pinning[t]
        self.turn = (self.turn + 1) % len(self.centre)
        self.dither.align(curvature, self.turn)
        model.resolve(curvature)

    @kernel
    def steer(self, may_shrink: bool) -> None:
        """Take the Newton step from the model's origin, less the steps that have no reading yet."""
        model, dither, stiffness, step = self.model, self.dither, self.stiffness, self.step
        rates, steepness = model.blend[model.terms.gradient_rate :], 0.0
        for k in range(len(step)):
            slope = model.slopes[k] + self.lateness * dither.slope(rates, k)
            stiffness[k] = max(model.bends[k], 0.0) + c.CAUTION * model.bend_errors[k]
            in_flight = dither.coordinate(self.centre, self.model_origin, k)
            step[k] = -slope / stiffness[k] * (not dither.is_unordered[k]) - in_flight
            steepness += slope * slope
        self.move(stiffness, self.belief * c.STRIDE, c.TRUST_RADIUS)
        self.region.pin(self.pinning, math.sqrt(steepness))
        self.size_dither(steepness, c.SHRINKAGE * may_shrink)

    @kernel
    def size_dither(self, steepness: float, shrinkage: float) -> None:
        """Along each axis, the dither should cost about as much as the centre's error does.

        That error is slope_error / bend, in dithers, and it falls as the dither widens.
        """
        model, dither, dim = self.model, self.dither, len(self.centre)
        self.has_seen_signal = self.has_seen_signal or model.is_sloped() or model.is_curved()
        least = self.least_cost * (1.0 if self.has_seen_signal else c.FIRST_COST)
        stake = self.setbacks.stake(model.level, model.noise, least * dim) / dim
        growth = c.SETBACK_GROWTH if stake > 0.0 else c.GROWTH
        eagerness = self.may_widen / (1.0 + c.LATE_GROWTH * self.lateness)
        eagerness /= 1.0 + steepness / (c.STEEP**2 * dim)
        for k in range(dim):
            bend = max(model.bends[k], 0.0) + c.DITHER_CAUTION * model.bend_errors[k]
            cost = max(self.balance * model.slope_errors[k], least, stake)
            change = min(max(c.ADAPTATION * math.log(cost / bend), -shrinkage), growth)
            change *= eagerness if change > 0.0 else 1.0
            # Steps are counted in dithers, so after a quiet spell the centre could only crawl.
            is_fine = dither.length(k) < c.FIRST_DITHER / c.NEW_GROUND
            if is_fine and abs(self.step[k]) > c.TRUST_RADIUS:
                change = c.PURSUIT_GROWTH * self.may_widen
            dither.stretch(k, 1.0 + change)
        dither.summarise()

    @kernel
    def hold(self, target: Vector, idle: int) -> None:
        """With no reading to go by, fall back to the target, and behind the hazards."""
        for k in range(len(self.step)):
            self.step[k] = self.dither.coordinate(target, self.centre, k)
        self.move(self.ones, c.STRIDE, c.TRUST_RADIUS * (1 + idle * self.hazards.has_cliff()))

    @kernel
    def move(self, stiffness: Vector, stride: float, trust_radius: float) -> None:
        """Take a part of `step`, and stay within `trust_radius` dithers of the fallback."""
        dither, centre, step, dim = self.dither, self.centre, self.step, len(self.step)
        if self.hazards.is_fenced():
            self.hazards.fence(centre, self.lateness)
        self.rules.fence(centre)
        self.region.project(centre, step, stiffness)
        squares = TINY
        for k in range(dim):
            squares += step[k] ** 2
        if not squares < c.LARGEST:
            self.region.release()
            return
        gain = min(c.STEP_GAIN, stride * dim**0.25 / math.sqrt(squares))
        for i in range(dim):
            self.velocity[i] -= c.DRIFT_RATE * (self.velocity[i] + centre[i])
        for k in range(dim):
            away = dither.coordinate(centre, self.fallback, k)
            slack = trust_radius + dither.cells[k] * dither.duals[k, k]
            dither.displace(centre, k, min(max(gain * step[k], -slack - away), slack - away))
        behind = self.lateness / (1.0 + self.lateness)
        for i in range(dim):
            centre[i] = min(max(centre[i], self.region.low[i]), self.region.high[i])
            self.velocity[i] += c.DRIFT_RATE * centre[i]
            self.model_origin[i] = centre[i] + behind * (self.model_origin[i] - centre[i])
        self.actuator.measure_cells(centre)
