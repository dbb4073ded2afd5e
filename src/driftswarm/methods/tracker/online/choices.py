"""Variables whose options have no order."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.actuator import Actuator
from driftswarm.methods.tracker.online.alternatives import Alternatives


class Choices(Struct):
    """Each option but the one in use is an alternative: the centre, with that option put in."""

    options: Alternatives
    variables: Ints  # For each option, its coordinate,
    places: Vector  # and where its cell lies along that.

    @classmethod
    def of(cls, actuator: Actuator, centre: Vector) -> "Choices":
        variables, places = [], []
        for i in np.flatnonzero(actuator.is_unordered):
            count = round(actuator.span[i])
            variables += [i] * count
            places += np.linspace(actuator.low[i], actuator.high[i], count).tolist()
        choices = cls(
            options=Alternatives.of(len(places)),
            variables=np.array(variables, np.int64),
            places=np.array(places, float),
        )
        choices.reopen(centre)
        return choices

    @kernel
    def reopen(self, centre: Vector) -> None:
        """Forget the gaps."""
        for k in range(len(self.places)):
            is_held = abs(self.places[k] - centre[self.variables[k]]) < 0.5 / c.MOST_OPTIONS
            self.options.is_open[k], self.options.errors[k] = not is_held, math.inf

    @kernel
    def measure(self, k: int, gap: float, error: float, tick: int, level: float) -> bool:
        """Return whether to switch to option k, in which case the gaps are now from it."""
        options = self.options
        if options.errors[k] == math.inf:
            options.open(k, gap, error, c.OPTION_WAIT, tick, level)
            return False
        if not (options.is_open[k] and options.measure(k, gap, error, tick, level)):
            return False
        gap = options.gaps[k]
        for other in range(len(self.places)):
            options.best_levels[other] += gap
            options.worst_levels[other] += gap
            if self.variables[other] == self.variables[k] and options.is_open[other]:
                options.gaps[other] -= gap * (other != k)
            elif self.variables[other] == self.variables[k]:
                options.open(other, -gap, options.errors[k], c.OPTION_WAIT, tick, level + gap)
        options.is_open[k] = False
        return True
