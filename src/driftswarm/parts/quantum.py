"""Swarms of neutral and quantum particles, which move one at a time."""

from typing import Any, Final

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.particles import Weights
from driftswarm.parts.sampling import Cloud, Shape
from driftswarm.parts.skeleton import DynamicMethod
from driftswarm.parts.swarms import Swarms


class QuantumMethod(DynamicMethod):
    neutral: int = parameter(5, 1, MAX_PARTICLES)
    quantum: int = parameter(5, 0, MAX_PARTICLES)
    cloud_radius: float = parameter(0.005, 0)
    cloud: Shape = "ball"

    def quantum_fields(self, task: Task, capacity: int) -> dict[str, Any]:
        fields = self.dynamic_fields(task)
        swarms = QuantumSwarms.empty(
            fields["particles"],
            capacity,
            cloud=Cloud.of(self.cloud, task.box, task.rng),
            swarm_size=self.neutral + self.quantum,
            **self.pick("neutral", "cloud_radius"),
        )
        return fields | {"swarms": swarms}


class QuantumSwarms(Swarms):
    """In each swarm, the neutral particles come first."""

    cloud: Cloud
    swarm_size: Final[int]
    neutral: Final[int]
    cloud_radius: Final[float]
    current: int = 0  # The swarm whose turn it is,
    first_row: int = 0  # and its first particle.

    @kernel
    def move_first(self, weights: Weights) -> None:
        self.first_row = self.starts[self.current]
        self.move(self.current, self.first_row, True, weights)

    @inline
    def move_next(self, weights: Weights) -> bool:
        """Update the best with the last particle's value, and move the next. False if none is."""
        s, i, value = self.current, self.batch.first, self.batch.answer()
        moved = i + 1 - self.first_row
        if value < self.best_values[s]:  # `update_memories` does the rest.
            self.best_values[s] = value
            copy(self.bests[s], self.particles.positions[i])
        if moved == self.swarm_size:
            self.update_memories(i + 1)
            return False
        self.move(s, i + 1, moved < self.neutral, weights)
        return True

    @inline
    def move(self, s: int, i: int, is_neutral: bool, weights: Weights) -> None:
        """A neutral particle takes a PSO step; a quantum one lands in the cloud round the best."""
        if is_neutral:
            self.particles.step(i, self.bests[s], weights)
        else:
            self.cloud.sample(self.particles.positions[i], self.bests[s], self.cloud_radius)
        self.batch.ask(i, 1)

    @kernel
    def update_memories(self, stop: int) -> None:
        """No particle's memory bears on another's move, so all are updated here, in one go."""
        s = self.current
        self.particles.remember_all(self.first_row, stop)
        self.set_best(s, self.bests[s], self.best_values[s])

    @inline
    def abandon_moves(self) -> None:
        """The particle that has just moved will get no value."""
        self.update_memories(self.batch.first)
