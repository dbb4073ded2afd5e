"""Simultaneous perturbation stochastic approximation (Spall 1992), with constant gains."""

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Row, Vector
from driftswarm.engine.method import UNASKED, Task
from driftswarm.methods.controllers.controller import Controller, ControllerState

WAITING_PAIRS = 32  # How many may be half told at once. Beyond that, a later one displaces one.


class SPSA(Controller):
    """Steps against the difference between two opposite random trials. Local."""

    name = "spsa"

    def start(self, task: Task) -> "SpsaState":
        return SpsaState(
            **self.controller_fields(task, 2),
            perturbation=np.zeros(task.box.dim),
            waiting_pairs=np.full(WAITING_PAIRS, -1),
            waiting_points=np.zeros((WAITING_PAIRS, task.box.dim)),
            waiting_values=np.zeros(WAITING_PAIRS),
        )


class SpsaState(ControllerState):
    """Tickets 2k and 2k + 1 are pair k. The first of its outcomes waits for the other."""

    perturbation: Vector
    waiting_pairs: Ints
    waiting_points: Matrix
    waiting_values: Vector

    @kernel
    def propose(self, point: Row) -> int:
        ticket = self.proposed
        self.proposed += 1
        self.has_more = ticket % 2 == 0
        for j in range(self.box.dim):
            if ticket % 2 == 0:
                self.perturbation[j] = self.amplitudes[j] * (2 * self.rng.below(2) - 1)
            else:
                self.perturbation[j] = -self.perturbation[j]
            point[j] = self.within(j, self.centre[j] + self.perturbation[j])
        if not self.is_placed:
            self.box.scatter(point, self.rng)
        return ticket

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        value = self.merit()
        if not self.note(point, value) or ticket == UNASKED:
            return
        pair = ticket // 2
        slot = pair % WAITING_PAIRS
        other = self.waiting_points[slot]
        if self.waiting_pairs[slot] != pair:
            self.waiting_pairs[slot], self.waiting_values[slot] = pair, value
            copy(other, point)
            return
        rate = self.gain * self.signal(value, self.waiting_values[slot])
        for j in range(self.box.dim):
            # The perturbation as it was played, which a bound or an operator may have changed.
            across = point[j] - other[j]
            across -= np.rint(across) if self.is_periodic[j] else 0.0
            played = min(max(0.5 * across, -self.amplitudes[j]), self.amplitudes[j])
            self.centre[j] = self.within(j, self.centre[j] - rate * played)
