"""Adaptive mQSO (Blackwell, Branke and Li 2008).

"Particle Swarms for Dynamic Optimization Problems". We do not have its text. Section 4.2 of the
LADABPSO paper gives its settings, and the steps' numbers are ours. An iteration:

1. Count the free swarms: those that have not converged.
2. With none free, add a swarm. With too many, delete the worst of them.
3. Each swarm in turn probes its best, and moves; or after a change, becomes a cloud round it.
4. Exclusion: of two swarms that are too close, the worse starts again.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, is_next, phase, then
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.extents import is_wider
from driftswarm.parts.limits import MAX_SWARMS, Size, pairs
from driftswarm.parts.quantum import QuantumMethod, QuantumSwarms
from driftswarm.parts.sampling import Shape
from driftswarm.parts.skeleton import DynamicState


class AMQSO(QuantumMethod):
    """mQSO that adds a swarm whenever all have converged."""

    name = "amqso"

    quantum: int = parameter(1, 0, MAX_PARTICLES)
    cloud: Shape = "centre-weighted"
    max_free: int = parameter(3, 1, MAX_SWARMS)  # n_excess
    max_swarms: int = parameter(200, 1, MAX_SWARMS)
    initial_speed: float = parameter(0.5, 0)

    def size(self, dim: int) -> Size:
        swarms, diameter = self.max_swarms, pairs(self.neutral, dim)
        particles = swarms * (self.neutral + self.quantum)
        return Size(particles, swarms=swarms, operations=swarms * diameter)

    def start(self, task: Task) -> "AmqsoState":
        return AmqsoState(
            **self.quantum_fields(task, self.max_swarms), **self.pick("max_free", "initial_speed")
        )


class AmqsoState(DynamicState):
    swarms: QuantumSwarms
    max_free: int
    initial_speed: float
    exclusion_radius: float = 0.0
    responds_anew: bool = True

    @phase
    def initialise(self) -> None:
        self.iterate()  # No swarm is free, so step 2 adds the first.

    @kernel
    def iterate(self) -> None:
        swarms = self.swarms
        self.exclusion_radius = 0.5 * share_of_box(swarms.count, self.box.dim)
        free, worst_free = self.count_free()
        if free == 0:  # Step 2.
            s = swarms.worst() if swarms.is_full() else swarms.add(swarms.swarm_size)
            swarms.scatter(s, self.initial_speed)
            then(self.end_addition)
            return
        if free > self.max_free:
            swarms.remove(worst_free)
        self.begin_turn(0)

    @inline
    def count_free(self) -> tuple[int, int]:
        """Step 1. Also returns the worst of them."""
        swarms, free, worst = self.swarms, 0, 0
        for s in range(swarms.count):
            if is_wider(swarms, s, swarms.neutral, 2.0 * self.exclusion_radius):
                if free == 0 or swarms.best_values[s] > swarms.best_values[worst]:
                    worst = s
                free += 1
        return free, worst

    @phase
    def end_addition(self) -> None:
        self.swarms.learn()
        self.begin_turn(0)

    @inline
    def begin_turn(self, s: int) -> None:
        self.swarms.current = s
        self.probe(self.swarms.bests[s], self.swarms.best_values[s])

    @inline_phase
    def detect_change(self) -> None:
        """Step 3."""
        swarms = self.swarms
        if self.has_changed(swarms.count):
            self.make_quantum(swarms.current, swarms.current + 1, self.batch.answer())
            then(self.recover_alone)
        else:
            swarms.move_first(self.weights())
            then(self.learn)

    @inline_phase
    def learn(self) -> None:
        """Step 3 with no change, after each particle."""
        if not self.swarms.move_next(self.weights()):
            self.end_turn()

    @kernel
    def make_quantum(self, first: int, stop: int, fresh_value: float) -> None:
        """Step 3 after a change, for these swarms. The old best stays, at its fresh value."""
        swarms, particles = self.swarms, self.particles
        for s in range(first, stop):
            swarms.set_best(s, swarms.bests[s], fresh_value)
            swarms.marked[s] = False
            for i in swarms.members(s):
                swarms.cloud.sample(particles.positions[i], swarms.bests[s], swarms.cloud_radius)
                particles.forget(i)
        swarms.ask(first, stop)

    @phase
    def recover_alone(self) -> None:
        self.recover()
        self.end_turn()

    @kernel
    def end_turn(self) -> None:
        if self.swarms.current + 1 < self.swarms.count:
            self.begin_turn(self.swarms.current + 1)
        else:
            exclude(self.swarms, self.exclusion_radius)  # Step 4.
            self.restart_excluded()

    @kernel
    def restart_excluded(self) -> None:
        """Step 4, one swarm at a time."""
        for s in range(self.swarms.count):
            if self.swarms.marked[s]:
                self.swarms.scatter(s, self.initial_speed)
                then(self.end_restart)
                return
        self.iterate()

    @phase
    def end_restart(self) -> None:
        self.swarms.learn()
        self.restart_excluded()

    @inline
    def respond(self) -> None:
        """When we are told of a change, all the swarms take step 3's response at once."""
        if is_next(self.learn):
            self.swarms.abandon_moves()
        self.make_quantum(0, self.swarms.count, math.inf)

    @inline
    def recover(self) -> None:
        self.swarms.learn()
