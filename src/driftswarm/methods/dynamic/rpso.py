"""RPSO (Hu and Eberhart 2002).

"Adaptive Particle Swarm Optimization: Detection and Response to Dynamic Systems". We do not have
its text. Section 2.2 of the LADABPSO paper outlines it, and equation numbers are that paper's.

One swarm follows its best. After a change, its worse particles start again anywhere, and every
memory is evaluated anew.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.limits import Size
from driftswarm.parts.particles import Particles
from driftswarm.parts.reevaluation import ask_memories, take_memories
from driftswarm.parts.skeleton import DynamicMethod, DynamicState
from driftswarm.parts.swarms import Swarms


class RPSO(DynamicMethod):
    """One swarm, which restarts its worse particles at each change."""

    name = "rpso"

    particles: int = parameter(100, 1, MAX_PARTICLES)
    restarted: float = parameter(0.5, 0, 1)  # The fraction of the particles.

    def size(self, dim: int) -> Size:
        return Size(self.particles, trials=self.particles, swarms=1)

    def start(self, task: Task) -> "RpsoState":
        fields = self.dynamic_fields(task)
        return RpsoState(
            **fields,
            swarms=Swarms.empty(fields["particles"], 1),
            size=self.particles,
            kept=self.particles - math.ceil(round(self.restarted * self.particles, 9)),
        )


class RpsoState(DynamicState):
    swarms: Swarms  # Just one.
    size: int
    kept: int

    @phase
    def initialise(self) -> None:
        self.swarms.add(self.size)
        self.iterate()

    @kernel
    def iterate(self) -> None:
        swarms = self.swarms
        if swarms.has_failed():  # There is nothing to follow yet.
            swarms.scatter(0, 0.0)
        else:
            swarms.step_first(self.weights())  # Eqs. 1 and 2.
        then(self.learn)

    @phase
    def learn(self) -> None:
        self.swarms.learn()
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @inline
    def respond(self) -> None:
        bring_best_forward(self.particles, self.kept)
        for i in range(self.kept, self.size):
            self.particles.scatter(i, 0.0)
        ask_memories(self.swarms, 0, 1)

    @inline
    def recover(self) -> None:
        take_memories(self.swarms)


@inline
def bring_best_forward(particles: Particles, count: int) -> None:
    """Hoare's selection: that many particles with the best memories come first."""
    values, low, high = particles.best_values, 0, len(particles.values) - 1
    while low < high and count <= high:
        pivot, i, j = values[count], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                particles.swap(i, j)
                i, j = i + 1, j - 1
        low = i if j < count else low
        high = j if i > count else high
