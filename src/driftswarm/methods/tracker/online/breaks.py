"""Runs of readings that the model cannot explain, and what was known before them."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.model import Model
from driftswarm.methods.tracker.online.steering import Steering
from driftswarm.methods.tracker.online.terms import distance


class Break(Struct):
    """The optimum may have jumped, or the sensor been rescaled, or it may now show only noise.

    So a new model starts, and the centre stays where it is until the readings are seen to depend
    on the setting.
    """

    steering: Steering
    model: Model
    centre_before: Vector
    good_point: Vector
    level_before: float = math.inf
    level_after: float = math.inf
    unconfirmed: int = 0  # Readings since, while they do not depend on the setting.
    has_good_point: bool = False  # The last trial, at `good_point`, read as well as before.

    @classmethod
    def of(cls, steering: Steering) -> "Break":
        before, good = np.zeros((2, len(steering.centre)))
        return cls(steering=steering, model=steering.model, centre_before=before, good_point=good)

    @inline
    def begin(self) -> None:
        copy(self.centre_before, self.steering.centre)
        self.level_before, self.unconfirmed = self.model.level, 1

    @inline
    def end(self) -> None:
        self.level_before, self.unconfirmed = math.inf, 0

    @inline
    def is_as_before(self, level: float) -> bool:
        """Whether this is much nearer the level before the break than the model's is."""
        return abs(level - self.level_before) < 0.5 * abs(self.model.level - self.level_before)

    @inline
    def has_level_moved(self) -> bool:
        change = abs(self.model.level - self.level_after) / self.model.noise
        return change > c.LEVEL_SIGNAL * self.model.significance()

    @inline
    def follow_good_trials(self, point: Vector, reading: float, error: float) -> None:
        """If only some trials read as before the break, the centre is over an edge: go to them."""
        is_good = error < -c.SURPRISE and self.is_as_before(reading)
        if is_good:
            copy(self.good_point, point)
        elif self.has_good_point and abs(error) < c.SURPRISE:
            self.steering.place(self.good_point)
            copy(self.centre_before, self.good_point)
        self.has_good_point = is_good

    @inline
    def was_outage(self, level: float) -> bool:
        """Whether the old level is back, or the centre has since roamed without any effect."""
        if self.unconfirmed > 0 or self.level_before == math.inf:
            return self.is_as_before(level)
        change = abs(self.model.level - self.level_after)
        is_flat = change < c.FLAT * abs(self.level_before - self.level_after)
        has_roamed = distance(self.steering.centre, self.centre_before) > c.WIDEST_DITHER
        is_young = self.model.filters.counts[0] < c.PATIENCE
        return bool(is_flat and (has_roamed or self.is_as_before(level)) and is_young)
