"""RPSO (Hu and Eberhart 2002).

"Adaptive Particle Swarm Optimization: Detection and Response to Dynamic Systems".

One swarm follows its best. After a change, its worse particles start again anywhere, and every
memory is evaluated anew.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import MAX_PARTICLES, START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.response import BEGIN, END, DynamicMethod, Responder
from driftswarm.parts.swarms import Swarms

MOVE = BEGIN + 1


class RPSO(DynamicMethod):
    """One swarm, which restarts its worse particles at each change."""

    name = "rpso"

    particles: int = parameter(100, 1, MAX_PARTICLES)
    restarted: float = parameter(0.5, 0, 1)  # The fraction of the particles.

    def start(self, task: Task) -> "RpsoState":
        fields = self.swarm_fields(task, self.particles, copies=self.particles)
        return RpsoState(
            **fields,
            swarms=Swarms.none(fields["particles"], fields["batch"], 1),
            size=self.particles,
            kept=self.particles - math.ceil(round(self.restarted * self.particles, 9)),
        )


class RpsoState(Responder):
    swarms: Swarms
    size: int
    kept: int

    @inline
    def proceed(self) -> None:
        swarms = self.swarms
        if self.phase == MOVE:
            swarms.learn()
            self.skip_to(END)
            return
        if self.phase == START:
            swarms.add(self.size)
        self.phase = MOVE
        if swarms.best_values[0] < math.inf:
            swarms.fly(0, self.pulls())
        else:  # There is nothing to follow yet.
            swarms.scatter(0, 0.0)

    @kernel
    def respond(self) -> None:
        self.bring_best_forward()
        for i in range(self.kept, self.size):
            self.particles.scatter(i, 0.0)
        self.ask_memories(0, self.size)

    @inline
    def bring_best_forward(self) -> None:
        """Hoare's selection: the `kept` best particles end in the first rows."""
        values, low, high = self.particles.best_values, 0, self.size - 1
        while low < high and self.kept <= high:
            pivot, i, j = values[self.kept], low, high
            while i <= j:
                while values[i] < pivot:
                    i += 1
                while values[j] > pivot:
                    j -= 1
                if i <= j:
                    self.particles.swap(i, j)
                    i, j = i + 1, j - 1
            low = i if j < self.kept else low
            high = j if i > self.kept else high

    @inline
    def recover(self) -> None:
        self.take_memories(0)
        self.swarms.elect(0)

    @inline
    def nominate_best(self) -> None:
        self.nominate(self.swarms.bests[0], self.swarms.best_values[0])
