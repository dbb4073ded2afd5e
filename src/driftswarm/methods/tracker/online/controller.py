"""Staying on one hill, whatever the sensor does."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.breaks import Break
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.hazards import SILENT, Hazards
from driftswarm.methods.tracker.online.model import Model
from driftswarm.methods.tracker.online.sensors import IGNORE, RESTART, USE, Sensors
from driftswarm.methods.tracker.online.steering import Steering


class Controller(Struct):
    """Decides what each reading means, and so whether to steer, hold or start a new model."""

    steering: Steering
    dither: Dither
    model: Model
    hazards: Hazards
    centre: Vector
    sensor: Sensors
    window: Matrix  # The points of the readings in the sensor's window.
    last_break: Break
    scratch: Vector
    has_model: bool = False
    idle: int = 0  # Outcomes since the last that was learned from.
    failures: int = 0  # Outcomes in a row that were missing or infeasible.
    widening: float = 1.0  # Of the dither, while the readings do not depend on the setting.

    @classmethod
    def of(cls, steering: Steering) -> "Controller":
        dim = len(steering.centre)
        shared = {
            name: getattr(steering, name) for name in ("dither", "model", "hazards", "centre")
        }
        return cls(
            steering=steering,
            sensor=Sensors.of(1),
            window=np.zeros((c.WINDOW, dim)),
            last_break=Break.of(steering),
            scratch=np.zeros(dim),
            **shared,
        )

    @inline
    def is_holding(self) -> bool:
        return self.has_model and (self.idle > 2 or self.last_break.unconfirmed > c.CONFIRMATION)

    @inline
    def is_lost(self) -> bool:
        patience = c.PATIENCE if self.has_model else c.FIRST_PATIENCE
        return max(self.idle, self.last_break.unconfirmed, self.failures) > patience

    @inline
    def noise(self) -> float:
        return self.model.noise if self.has_model else 0.0

    @kernel
    def level(self) -> float:
        """What the centre reads; infinite if it has long read nothing, or been infeasible."""
        if self.is_lost() and self.failures > c.WINDOW:
            return math.inf
        is_stale = not self.has_model or self.idle > c.PATIENCE
        return float(self.sensor.latest[0]) if is_stale else self.model.level

    @kernel
    def gap(self, reading: float) -> tuple[float, float]:
        """How much worse than the centre another setting reads, and the error of that."""
        model, share = self.model, self.model.lag.share()
        if not self.has_model or self.is_lost():
            return reading - self.level(), self.noise()
        copy(self.scratch, self.centre)
        self.steering.actuator.snap(self.scratch)
        model.note_input(self.scratch)
        model.error(model.level)
        excess = reading - model.weighted(model.filters.forecast)
        gap = (excess - model.lag.echo) / (1.0 - share)
        model.lag.echo = excess if math.isfinite(excess) else 0.0
        return gap, model.noise * math.sqrt(model.weighted(model.filters.variance)) / (1.0 - share)

    @kernel
    def is_near(self, point: Vector) -> bool:
        """Whether the model can use a trial at this point."""
        dither = self.dither
        for k in range(len(point)):
            if dither.is_unordered[k] and abs(point[k] - self.centre[k]) > 0.5 * dither.cells[k]:
                return False
            if abs(dither.coordinate(point, self.centre, k)) > c.NEAR:
                return False
        return True

    @kernel
    def relocate(self, point: Vector) -> None:
        """Start afresh from this point."""
        self.steering.place(point)
        self.dither.moderate()
        self.last_break.end()
        self.has_model, self.widening = False, 1.0
        self.sensor.counts[0] = self.idle = self.failures = 0
        self.hazards.forget()
        self.steering.rules.forget()

    @kernel
    def go_back(self, point: Vector) -> None:
        """Return to this point, and keep the curvature and the noise."""
        self.steering.place(point)
        if self.has_model:
            self.model.advance(point, 1.0)
            self.model.loosen()

    @kernel
    def switch(self, i: int, place: float, gap: float) -> None:
        """Change an unordered variable, which shifts the level and leaves the rest."""
        steering, origin = self.steering, self.hazards.filters.origin
        before = self.last_break.centre_before
        for point in (self.centre, before, steering.fallback, steering.model_origin, origin):
            point[i] = place
        self.model.shift(i, place, gap)
        if not self.has_model or self.is_lost():
            self.relocate(self.centre)

    @kernel
    def take(self, point: Vector, reading: float, constraints: Vector) -> bool:
        """Learn from a trial near the centre, and return whether its reading was believed."""
        model, steering = self.model, self.steering
        verdict, error = self.screen(point, reading)
        if verdict == RESTART:
            self.restart()
        elif verdict == USE:
            if self.idle > c.LONGEST_RETREAT:  # Or a change of level would pass for a steep slope.
                model.doubt_level()
            if self.idle > 0:
                model.advance(steering.model_origin, min(float(self.idle), c.LONGEST_AGEING))
                error = model.error(reading - model.lag.echo)
            model.lag.learn(model.blend, model.noise, error, model.weighted(model.filters.variance))
            model.learn(reading - model.lag.echo, self.sensor.rounding(0))
        if verdict != IGNORE and not model.is_sound():
            verdict, self.has_model, model.level = IGNORE, False, math.inf
        self.last_break.follow_good_trials(point, reading, error)
        fell = self.watch_hazards(point, constraints, error, verdict)
        self.idle = self.idle + 1 if verdict == IGNORE else 0
        if (verdict != IGNORE and not fell) or self.hazards.is_measured:
            steering.update_fallback(point)
        if self.hazards.starts_in_breach():  # Staying is unsafe too, so find the slopes quickly.
            self.dither.widen(c.URGENT_GROWTH)
        if verdict == IGNORE:
            steering.hold(steering.fallback if self.idle < 2 * c.WINDOW else self.centre, self.idle)
            return False
        steering.resolve()
        # The model makes light of a far worse reading, so its next step would go the same way.
        # But one behind the centre more likely shows that the optimum is moving on.
        if (error > c.CLIP and steering.is_ahead(point)) or self.hazards.trips(constraints):
            steering.hold(steering.fallback, 1)
        elif self.last_break.unconfirmed == 0 or self.confirm():
            steering.steer(self.last_break.unconfirmed == 0)
        else:
            self.search_for_signal()
            steering.hold(self.centre, 0)
        model.advance(steering.model_origin, 1.0)
        return True

    @kernel
    def confirm(self) -> bool:
        """Whether to steer after a break. A slope proves real only when following it tells."""
        last_break = self.last_break
        if last_break.has_level_moved() or self.model.is_curved():
            last_break.unconfirmed = 0
        elif self.model.is_sloped():
            self.search_for_signal()
            last_break.unconfirmed = min(last_break.unconfirmed, c.WINDOW)
        else:
            last_break.unconfirmed += 1
            return False
        return True

    @kernel
    def search_for_signal(self) -> None:
        """Widen the dither. Once lost, sweep its size, since a wide one can miss a narrow peak."""
        if self.has_model and not self.is_lost():
            self.widen_to(min(self.widening * c.WIDENING, c.DOUBTFUL_GROWTH))
        elif self.dither.longest() * c.SWEEP < c.WIDEST_DITHER:
            self.widen_to(self.widening * (c.SWEEP if self.has_model else c.WIDENING))
        else:
            self.widen_to(1.0)

    @kernel
    def screen(self, point: Vector, reading: float) -> tuple[int, float]:
        """What to do with the reading, and its error."""
        model, sensor = self.model, self.sensor
        if self.has_model:
            model.note_input(point)
        if reading == math.inf:
            return IGNORE, math.inf
        sensor.note(0, reading)
        copy(self.window[sensor.slot(0, 0)], point)
        if self.has_model:
            error = model.error(reading - model.lag.echo)
            is_over_cliff = self.hazards.has_cliff() and error > 0.0
            patience = c.LONGEST_RETREAT if is_over_cliff else c.WINDOW
            verdict = sensor.judge(0, error, model.noise, patience)
            # After a gap the model takes up any level, but one near 0 may be a dead sensor's.
            is_suspect = self.idle > c.LONGEST_RETREAT and abs(error) > c.SURPRISE
            is_suspect &= abs(reading) < c.DEAD * abs(model.level)
            return (IGNORE if is_suspect and verdict == USE else verdict), error
        # Equal readings may mean a meter too coarse for the dither, or else an outage.
        if sensor.repeats[0] > 0:
            self.search_for_signal()
        else:
            self.widen_to(max(0.5 * self.widening, 1.0))
        return (RESTART if sensor.counts[0] >= c.WINDOW else IGNORE), 0.0

    @kernel
    def watch_hazards(self, point: Vector, constraints: Vector, error: float, verdict: int) -> bool:
        """Return whether the trial fell. A long run of falls is an outage, and no cliff."""
        hazards = self.hazards
        fell = error > c.FALL or hazards.trips(constraints)
        is_telling = self.idle < (c.LONGEST_RETREAT if hazards.has_cliff() else 2)
        is_telling &= verdict != RESTART and not (error == math.inf and hazards.is_steep)
        if self.idle >= c.LONGEST_RETREAT and hazards.has_cliff():
            hazards.forget_cliff()
            copy(self.centre, self.steering.fallback)
        hazards.learn(self.centre, point, constraints, int(fell) if is_telling else SILENT)
        hazards.is_steep = hazards.watch > 0 and (hazards.is_steep or c.FALL < error < math.inf)
        return fell

    @kernel
    def widen_to(self, widening: float) -> None:
        self.dither.widen(widening / self.widening)
        self.widening = widening

    @kernel
    def restart(self) -> None:
        """Start a model from the last few readings."""
        model, sensor, last_break = self.model, self.sensor, self.last_break
        level = sensor.level(0)
        if self.has_model and last_break.was_outage(level):
            self.steering.place(last_break.centre_before)
            self.widen_to(1.0)
            if last_break.unconfirmed == 0:
                self.dither.moderate()
            last_break.end()
        elif self.has_model and last_break.unconfirmed == 0:
            last_break.begin()
            self.widening = 1.0
            if self.idle < c.LONGEST_RETREAT:  # After a gap, a break is no fault of the model.
                model.lag.doubt()
        self.hazards.forget_cliff()
        last_break.level_after, self.steering.setbacks.best = level, math.inf
        model.restart(self.centre, level, sensor.scatter(0))
        for age in range(c.WINDOW - 1, -1, -1):
            slot = sensor.slot(0, age)
            model.note_input(self.window[slot])
            model.error(sensor.windows[0, slot])
            model.learn(sensor.windows[0, slot], sensor.rounding(0))
        self.has_model, last_break.has_good_point = True, False
