"""Swarms of neutral and quantum particles, each of which probes for changes in its own turn."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import Cloud, Shape
from driftswarm.parts.detection import differs
from driftswarm.parts.response import BEGIN, PROBE, RESPOND, DynamicMethod, DynamicState
from driftswarm.parts.swarms import Swarms

MOVE, SCATTER, RESPOND_ALONE = range(BEGIN + 1, BEGIN + 4)


class QuantumMethod(DynamicMethod):
    neutral: int = parameter(5, 1, MAX_PARTICLES)
    quantum: int = parameter(5, 0, MAX_PARTICLES)
    cloud_radius: float = parameter(0.005, 0)
    cloud: Shape = "ball"

    def quantum_fields(self, task: Task, swarms: int, copies: bool) -> dict[str, Any]:
        size = self.neutral + self.quantum
        fields = self.swarm_fields(task, swarms * size, swarms * size * copies)
        return fields | {
            "swarms": Swarms.none(fields["particles"], fields["batch"], swarms),
            "cloud": Cloud.of(self.cloud, task.box, task.rng),
            "size": size,
            **self.pick("neutral", "cloud_radius"),
        }


class QuantumState(DynamicState):
    swarms: Swarms
    cloud: Cloud
    size: int
    neutral: int
    cloud_radius: float
    turn: int = 0
    first_row: int = 0  # Of the swarm whose turn it is.
    unaware: int = 0  # Swarms that have not probed since the last change was counted.

    def between_turns(self) -> None:
        """Go on from the end of a swarm's moves, or from any other phase."""
        raise NotImplementedError

    @kernel
    def advance(self) -> None:
        swarms, i, s = self.swarms, self.batch.first, self.turn
        if self.phase == MOVE:
            if self.batch.values[i] < swarms.best_values[s]:  # `end_turn` does the rest.
                swarms.best_values[s] = self.batch.values[i]
                copy(swarms.bests[s], self.particles.positions[i])
            if i + 1 < self.first_row + self.size:
                self.move(i + 1)
                return
            self.end_turn(i + 1)
        self.between_turns()

    @kernel
    def end_turn(self, stop: int) -> None:
        """No particle's memory bears on another's move, so all are updated here, in one go."""
        swarms, s = self.swarms, self.turn
        self.particles.remember_all(self.first_row, stop, self.batch.values)
        swarms.lead(s, swarms.bests[s], swarms.best_values[s])

    @inline
    def interrupt(self) -> None:
        """We are told of a change, perhaps in the middle of a turn."""
        if self.phase == MOVE:
            self.end_turn(self.batch.first)
        self.phase, self.unaware = RESPOND, 0

    @inline
    def move(self, i: int) -> None:
        best = self.swarms.bests[self.turn]
        if i - self.first_row < self.neutral:
            self.particles.step(i, best, self.pulls())
        else:
            self.cloud.sample(self.particles.positions[i], best, self.cloud_radius)
        self.batch.ask(i, 1)

    @kernel
    def start_moving(self) -> None:
        self.phase, self.first_row = MOVE, self.swarms.starts[self.turn]
        self.move(self.first_row)

    @inline
    def probe(self) -> bool:
        """Ask for the best of the swarm whose turn it is. False if there is no need."""
        if self.informed or self.swarms.best_values[self.turn] == math.inf:
            return False
        self.phase = PROBE
        self.batch.ask_copy(self.swarms.bests[self.turn])
        return True

    @inline
    def has_changed(self) -> bool:
        """Read the probe. Every swarm notices a change, but it is counted once."""
        changed = differs(self.swarms.best_values[self.turn], self.batch.answer())
        if changed and self.unaware <= 0:
            self.changes += 1
            self.unaware = self.swarms.count
        self.unaware -= 1
        return changed
