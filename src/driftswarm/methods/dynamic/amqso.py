"""Adaptive mQSO (Blackwell, Branke and Li 2008).

"Particle Swarms for Dynamic Optimization Problems". An iteration:

1. With no swarm free, add one. With too many, delete the worst of them.
2. Each swarm in turn probes its best, and moves; or after a change, becomes a cloud round it.
3. Of two swarms that are too close, the worse starts again.
"""

import math

from driftswarm.compiler.jit import kernel
from driftswarm.engine.method import MAX_PARTICLES, START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import Shape
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.quantum import MOVE, RESPOND_ALONE, SCATTER, QuantumMethod, QuantumState
from driftswarm.parts.response import BEGIN, PROBE, RESPOND
from driftswarm.parts.swarms import MAX_SWARMS


class AMQSO(QuantumMethod):
    """mQSO that adds a swarm whenever all have converged."""

    name = "amqso"

    quantum: int = parameter(1, 0, MAX_PARTICLES)
    cloud: Shape = "centre-weighted"
    max_free: int = parameter(3, 1, MAX_SWARMS)  # n_excess
    max_swarms: int = parameter(200, 1, MAX_SWARMS)
    initial_speed: float = parameter(0.5, 0)

    def start(self, task: Task) -> "AmqsoState":
        return AmqsoState(
            **self.quantum_fields(task, self.max_swarms, copies=False),
            **self.pick("max_free", "max_swarms", "initial_speed"),
        )


class AmqsoState(QuantumState):
    max_free: int
    max_swarms: int
    initial_speed: float
    exclusion_radius: float = 0.0

    @kernel
    def between_turns(self) -> None:
        phase = self.phase
        if phase not in (START, PROBE, MOVE):
            self.swarms.learn()
        if phase == PROBE:
            if self.has_changed():
                self.phase = RESPOND_ALONE
                self.resample(self.turn, self.turn + 1, self.batch.answer())
            else:
                self.start_moving()
        elif phase == BEGIN:  # The new swarm has its values.
            self.take_turn(0)
        elif phase in (START, RESPOND):
            self.begin_iteration()
        elif phase == SCATTER:
            self.restart_excluded()
        elif self.turn + 1 < self.swarms.count:
            self.take_turn(self.turn + 1)
        else:
            exclude(self.swarms, self.exclusion_radius)
            self.restart_excluded()

    @kernel
    def begin_iteration(self) -> None:
        if not self.adapt():
            self.take_turn(0)

    @kernel
    def adapt(self) -> bool:
        """Keep from 1 to `max_free` swarms free. True if a new swarm waits for its values."""
        swarms = self.swarms
        self.exclusion_radius = 0.5 * share_of_box(swarms.count, self.box.dim)
        free, worst = 0, 0
        for s in range(swarms.count):
            if swarms.is_wider(s, self.neutral, 2.0 * self.exclusion_radius):
                if free == 0 or swarms.best_values[s] > swarms.best_values[worst]:
                    worst = s
                free += 1
        if free > self.max_free:
            swarms.remove(worst)
        if free > 0:
            return False
        self.phase = BEGIN
        s = swarms.add(self.size) if swarms.count < self.max_swarms else swarms.worst()
        swarms.scatter(s, self.initial_speed)
        return True

    @kernel
    def take_turn(self, s: int) -> None:
        self.turn = s
        if not self.probe():
            self.start_moving()

    @kernel
    def restart_excluded(self) -> None:
        """One at a time. When none is left, the next iteration begins."""
        for s in range(self.swarms.count):
            if self.swarms.marked[s]:
                self.phase = SCATTER
                self.swarms.scatter(s, self.initial_speed)
                return
        self.begin_iteration()

    @kernel
    def react(self) -> None:
        self.interrupt()
        self.resample(0, self.swarms.count, math.inf)

    @kernel
    def resample(self, first: int, stop: int, fresh_value: float) -> None:
        """For one iteration every particle is quantum. The old best stays, at its fresh value."""
        swarms = self.swarms
        for s in range(first, stop):
            swarms.best_values[s], swarms.marked[s], swarms.moved[s] = fresh_value, False, True
            for i in range(swarms.starts[s], swarms.starts[s + 1]):
                self.cloud.sample(self.particles.positions[i], swarms.bests[s], self.cloud_radius)
                self.particles.forget(i)
        swarms.ask(first, stop)
