"""The loop that every single swarm for static problems shares."""

import math
from typing import Any, Literal

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import MAX_PARTICLES, START, BatchState, Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.particles import Particles

PAPER_ITERATIONS = 5000
SCATTERED, FLYING = 1, 2


class FlockMethod(Method):
    """The defaults are those of DPSOLA's section V."""

    particles: int = parameter(150, 1, MAX_PARTICLES)
    speed_limit: float = parameter(0.05, 0)  # A fraction of each variable's range.
    update: Literal["iteration", "particle"] = "iteration"  # When the shared bests are updated.

    def default_budget(self, dim: int) -> int:
        return self.particles * (PAPER_ITERATIONS + 1)

    def flock_fields(self, task: Task) -> dict[str, Any]:
        fields = task.fields(self.particles)
        return fields | {
            "particles": Particles.on(
                fields["batch"], self.particles, task.box, task.rng, self.speed_limit
            ),
            "stride": self.particles if self.update == "iteration" else 1,
        }


class Flock(BatchState):
    """A subclass says how a particle moves, and what it learns from the result."""

    particles: Particles
    stride: int  # How many particles move between updates of the shared bests.
    leader: int = 0  # The particle that holds the global best.
    iteration: int = 0

    def move(self, i: int) -> None:
        raise NotImplementedError

    @inline
    def prepare(self, first: int, count: int) -> None:
        """These particles are about to move. An iteration begins when `first` is 0."""

    @inline
    def learn(self, i: int, value: float) -> None:
        """Particle i's move gave this value. Its memory is still as it was before the move."""

    @kernel
    def advance(self) -> None:
        particles, batch, size = self.particles, self.batch, len(self.particles.values)
        if self.phase != START:
            for i in range(batch.first, batch.first + batch.count):
                if self.phase == FLYING:
                    self.learn(i, batch.values[i])
                particles.remember(i, batch.values[i])
                if batch.values[i] < particles.best_values[self.leader]:
                    self.leader = i
        if particles.best_values[self.leader] == math.inf:  # There is nothing to follow yet.
            for i in range(size):
                particles.scatter(i, particles.starting_speed())
            self.phase = SCATTERED
            batch.ask(0, size)
            return
        first = batch.first + batch.count
        if first == size:
            first = 0
            self.iteration += 1
        self.prepare(first, self.stride)
        for i in range(first, first + self.stride):
            self.move(i)
        self.phase = FLYING
        batch.ask(first, self.stride)
