"""What both controllers do: dither round a centre, and move it against the slope that shows."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Flags, Row, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.merit import is_feasible, merit_of
from driftswarm.engine.method import Incumbent, Method, Task, TicketState
from driftswarm.engine.settings import parameter

LARGEST_SIGNAL = 2.0  # In usual differences, so that a false reading cannot throw the centre.
SIZE_MEMORY = 25  # The differences over which their usual size is averaged.
BEST_MEMORY = 20  # The outcomes for which a trial may stand as the best.


class Controller(Method):
    """`dither` is a share of each variable's range, and `gain` sizes a step in dithers."""

    dynamic = True

    dither: float = parameter(0.03, 1e-9, 0.5)
    gain: float = parameter(0.4, 0, 100)

    def searched(self, codec: Codec) -> Codec:
        return codec.of_one_turn()

    def controller_fields(self, task: Task, batch_size: int) -> dict[str, Any]:
        dim = task.box.dim
        return task.ticket_fields(batch_size) | {
            "centre": np.zeros(dim) if task.x0 is None else task.x0.copy(),
            "is_placed": task.x0 is not None,
            "amplitudes": np.maximum(self.dither, task.steps / 2),  # To reach the next integer.
            "is_periodic": task.codec.is_periodic[task.codec.free],
            "gain": self.gain,
            "best": Incumbent(point=np.zeros(dim)),
        }


class ControllerState(TicketState):
    centre: Vector
    is_placed: bool  # Until x0 or a first outcome places the centre, trials go anywhere.
    amplitudes: Vector
    is_periodic: Flags
    gain: float
    best: Incumbent
    usual_difference: float = 0.0
    proposed: int = 0

    @inline
    def within(self, j: int, coordinate: float) -> float:
        if self.is_periodic[j]:
            coordinate -= np.floor(coordinate - self.box.low[j])
        return float(min(max(coordinate, self.box.low[j]), self.box.high[j]))

    @inline
    def merit(self) -> float:
        """Of the outcome at hand. Unlike the driver's, it tells a broken limit from a failure."""
        return merit_of(self.measurement.value, self.measurement.violation)

    @kernel
    def note(self, point: Row, value: float) -> bool:
        """Keep the recent best. True if the outcome can tell of the slope: no failure can."""
        if value == math.inf:
            return False
        best = self.best
        if value <= best.value or self.evaluations - best.evaluation >= BEST_MEMORY:
            copy(best.point, point)
            best.value, best.evaluation = value, self.evaluations
        if self.is_placed:
            return True
        copy(self.centre, point)
        self.is_placed = True
        return False

    @kernel
    def signal(self, value: float, reference: float) -> float:
        """How much worse the value is, in usual differences, so that its units do not matter."""
        if not (is_feasible(value) and is_feasible(reference)):
            return LARGEST_SIGNAL * float(np.sign(value - reference))
        difference = 0.5 * value - 0.5 * reference  # Halved, it cannot overflow.
        weight = 1.0 / SIZE_MEMORY if self.usual_difference > 0.0 else 1.0
        self.usual_difference += weight * (abs(difference) - self.usual_difference)
        if self.usual_difference == 0.0:
            return 0.0
        return min(max(difference / self.usual_difference, -LARGEST_SIGNAL), LARGEST_SIGNAL)

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        copy(best.point, self.best.point)
        best.value, best.evaluation = self.best.value, self.best.evaluation
        return is_feasible(best.value)
