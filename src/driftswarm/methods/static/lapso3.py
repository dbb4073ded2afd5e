"""LAPSO3 (Hamidi and Meybodi 2008). Its trigger and its new velocity are our own choices."""

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import dot
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.lapso2 import LAPSO2, Lapso2State
from driftswarm.parts.steering import CONTINUE


class LAPSO3(LAPSO2):
    """LAPSO2, with a new velocity for a particle that is stuck."""

    name = "lapso3"

    stuck_speed: float = parameter(1e-12, 0)  # A fraction of the range.

    def start(self, task: Task) -> "Lapso3State":
        fields = self.steered_fields(task, self.particles)
        return Lapso3State(**fields, stuck_speed=self.stuck_speed)


class Lapso3State(Lapso2State):
    stuck_speed: float

    @inline
    def move(self, i: int) -> None:
        action, velocity = self.automata.choose(i, self.rng), self.particles.velocities[i]
        # The trap of the DPSOLA paper's section IV.A: continuing with no velocity.
        if dot(velocity, velocity) < self.stuck_speed**2 and action == CONTINUE:
            self.particles.shake(i, self.particles.starting_speed())
        self.act(i, action)
