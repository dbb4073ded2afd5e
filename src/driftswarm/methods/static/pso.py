"""Particle swarm optimisation (Kennedy and Eberhart 1995; inertia from Shi and Eberhart 1998)."""

from typing import Any, Final

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.flock import Flock, FlockMethod
from driftswarm.parts.particles import Pulls


class PSO(FlockMethod):
    """The original global-best particle swarm."""

    name = "pso"

    inertia: float = 0.4
    cognitive: float = parameter(2.0, 0)
    social: float = parameter(2.0, 0)

    def pso_fields(self, task: Task) -> dict[str, Any]:
        return self.flock_fields(task) | self.pick("inertia", "cognitive", "social")

    def start(self, task: Task) -> "PsoState":
        return PsoState(**self.pso_fields(task))


class PsoState(Flock):
    inertia: Final[float]
    cognitive: Final[float]
    social: Final[float]

    @inline
    def pulls(self) -> Pulls:
        return Pulls(self.inertia, self.cognitive, self.social)

    @inline
    def move(self, i: int) -> None:
        self.particles.step(i, self.particles.bests[self.leader], self.pulls())
