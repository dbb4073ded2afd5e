"""Staying on one hill, whatever the sensor does."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Matrix, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.methods.tracker.online.hazards import SILENT, Hazards
from driftswarm.methods.tracker.online.model import Model
from driftswarm.methods.tracker.online.sensors import IGNORE, RESTART, USE, Sensors
from driftswarm.methods.tracker.online.steering import Steering
from driftswarm.methods.tracker.online.terms import assign, distance


class Controller(Struct):
    """Decides what each reading means, and so whether to steer, hold or start a new model.

    A break is a run of readings that the model cannot explain. The optimum may have jumped, the
    sensor may have been rescaled, or it may now show only noise. So a new model starts, and the
    centre stays where it is until the readings are seen to depend on the setting.
    """

    steering: Steering
    dither: Dither
    model: Model
    hazards: Hazards
    centre: Vector
    sensor: Sensors
    window: Matrix  # The points of the readings in the sensor's window.
    home: Vector  # The centre before the last break.
    glimpse: Vector
    scratch: Vector
    has_model: bool = False
    idle: int = 0  # Outcomes since the last that was learned from.
    failures: int = 0  # Outcomes in a row that were missing or infeasible.
    unconfirmed: int = 0  # Readings since a break, while they do not depend on the setting.
    trusted_level: float = math.inf  # The levels before that break,
    broken_level: float = math.inf  # and after it.
    has_glimpse: bool = False  # The last trial, at `glimpse`, read as well as before the break.
    widening: float = 1.0  # Of the dither, in search of that dependence.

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
            home=np.zeros(dim),
            glimpse=np.zeros(dim),
            scratch=np.zeros(dim),
            **shared,
        )

    @inline
    def is_holding(self) -> bool:
        return self.has_model and (self.idle > 2 or self.unconfirmed > c.CONFIRMATION)

    @inline
    def is_lost(self) -> bool:
        patience = c.PATIENCE if self.has_model else c.FIRST_PATIENCE
        return max(self.idle, self.unconfirmed, self.failures) > patience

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
        assign(self.scratch, self.centre)
        self.steering.actuator.snap(self.scratch)
        model.feel(self.scratch)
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
        self.has_model, self.widening, self.trusted_level = False, 1.0, math.inf
        self.sensor.counts[0] = self.unconfirmed = self.idle = self.failures = 0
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
        for point in (self.centre, self.home, steering.refuge, steering.trail, origin):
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
                model.advance(steering.trail, min(float(self.idle), c.LONGEST_AGEING))
                error = model.error(reading - model.lag.echo)
            model.lag.learn(model.blend, model.noise, error, model.weighted(model.filters.variance))
            model.learn(reading - model.lag.echo, self.sensor.rounding(0))
        if verdict != IGNORE and not model.is_sound():
            verdict, self.has_model, model.level = IGNORE, False, math.inf
        self.heed_glimpse(point, reading, error)
        fell = self.watch_hazards(point, constraints, error, verdict)
        self.idle = self.idle + 1 if verdict == IGNORE else 0
        if (verdict != IGNORE and not fell) or self.hazards.is_measured:
            steering.tread(point)
        if self.hazards.starts_in_breach():  # Staying is unsafe too, so find the slopes quickly.
            self.dither.widen(c.URGENT_GROWTH)
        if verdict == IGNORE:
            steering.hold(steering.refuge if self.idle < 2 * c.WINDOW else self.centre, self.idle)
            return False
        steering.resolve()
        if self.hazards.trips(constraints):
            steering.hold(steering.refuge, 1)
        elif self.unconfirmed == 0 or self.confirm():
            steering.steer(self.unconfirmed == 0)
        else:
            self.search_for_signal()
            steering.hold(self.centre, 0)
        model.advance(steering.trail, 1.0)
        return True

    @kernel
    def confirm(self) -> bool:
        """Whether to steer after a break. A slope proves real only when following it tells."""
        model = self.model
        change = abs(model.level - self.broken_level) / model.noise
        if change > c.LEVEL_SIGNAL * model.significance() or model.is_curved():
            self.unconfirmed = 0
        elif model.is_sloped():
            self.search_for_signal()
            self.unconfirmed = min(self.unconfirmed, c.WINDOW)
        else:
            self.unconfirmed += 1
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
            model.feel(point)
        if reading == math.inf:
            return IGNORE, math.inf
        sensor.note(0, reading)
        assign(self.window[sensor.slot(0, 0)], point)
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

    @inline
    def heed_glimpse(self, point: Vector, reading: float, error: float) -> None:
        """If only some trials read as before the break, the centre is over an edge: go to them."""
        is_good = error < -c.SURPRISE and self.is_trusted(reading)
        if is_good:
            assign(self.glimpse, point)
        elif self.has_glimpse and abs(error) < c.SURPRISE:
            self.steering.place(self.glimpse)
            assign(self.home, self.glimpse)
        self.has_glimpse = is_good

    @inline
    def is_trusted(self, level: float) -> bool:
        """Whether this is much nearer the level before the break than the model's is."""
        return abs(level - self.trusted_level) < 0.5 * abs(self.model.level - self.trusted_level)

    @kernel
    def watch_hazards(self, point: Vector, constraints: Vector, error: float, verdict: int) -> bool:
        """Return whether the trial fell. A long run of falls is an outage, and no cliff."""
        hazards = self.hazards
        fell = error > c.FALL or hazards.trips(constraints)
        is_telling = self.idle < (c.LONGEST_RETREAT if hazards.has_cliff() else 2)
        is_telling &= verdict != RESTART and not (error == math.inf and hazards.is_steep)
        if self.idle >= c.LONGEST_RETREAT and hazards.has_cliff():
            hazards.forget_cliff()
            assign(self.centre, self.steering.refuge)
        hazards.learn(self.centre, point, constraints, int(fell) if is_telling else SILENT)
        hazards.is_steep = hazards.watch > 0 and (hazards.is_steep or c.FALL < error < math.inf)
        return fell

    @kernel
    def widen_to(self, widening: float) -> None:
        self.dither.widen(widening / self.widening)
        self.widening = widening

    @inline
    def ends_outage(self, level: float) -> bool:
        """Whether the old level is back, or the centre has since roamed without any effect."""
        model = self.model
        if self.unconfirmed > 0 or self.trusted_level == math.inf:
            return self.is_trusted(level)
        change = abs(model.level - self.broken_level)
        is_flat = change < c.FLAT * abs(self.trusted_level - self.broken_level)
        is_back = distance(self.centre, self.home) > c.WIDEST_DITHER or self.is_trusted(level)
        return bool(is_flat and is_back and model.filters.counts[0] < c.PATIENCE)

    @kernel
    def restart(self) -> None:
        """Start a model from the last few readings."""
        model, sensor = self.model, self.sensor
        level = sensor.level(0)
        if self.has_model and self.ends_outage(level):
            self.steering.place(self.home)
            self.widen_to(1.0)
            if self.unconfirmed == 0:
                self.dither.moderate()
            self.unconfirmed, self.trusted_level = 0, math.inf
        elif self.has_model and self.unconfirmed == 0:
            assign(self.home, self.centre)
            self.trusted_level, self.unconfirmed, self.widening = model.level, 1, 1.0
            if self.idle < c.LONGEST_RETREAT:  # After a gap, a break is no fault of the model.
                model.lag.doubt()
        self.hazards.forget_cliff()
        self.broken_level, self.steering.setbacks.best = level, math.inf
        model.restart(self.centre, level, sensor.scatter(0))
        for age in range(c.WINDOW - 1, -1, -1):
            slot = sensor.slot(0, age)
            model.feel(self.window[slot])
            model.error(sensor.windows[0, slot])
            model.learn(sensor.windows[0, slot], sensor.rounding(0))
        self.has_model, self.has_glimpse = True, False
