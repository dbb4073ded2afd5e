"""Particle swarm optimisation (Kennedy and Eberhart 1995; inertia from Shi and Eberhart 1998).

It follows figure 1 of the LADABPSO paper. Equations 1 and 2 are the same in the DPSOLA paper.
"""

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.phases import inline_phase, then
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.single_swarm import StaticMethod, StaticState


class PSO(StaticMethod):
    """The original global-best particle swarm."""

    name = "pso"

    inertia: float = 0.4
    cognitive: float = parameter(2.0, 0)
    social: float = parameter(2.0, 0)

    def start(self, task: Task) -> "PsoState":
        return PsoState(**self.static_fields(task))


class PsoState(StaticState):
    @kernel
    def move(self) -> None:
        swarm, best = self.swarm, self.particles.bests[self.swarm.leader]
        for i in swarm.moving():
            self.particles.step(i, best, self.weights())  # Eqs. 1 and 2.
        swarm.ask_moving()
        then(self.learn)

    @inline_phase
    def learn(self) -> None:
        self.swarm.remember_batch()  # pbest and gbest.
        self.swarm.end_turn()
        self.move()
