"""LAPSO3 (Hamidi and Meybodi 2008), after section III.B of the DPSOLA paper.

That gives it one sentence, so the trigger and the new velocity are our own choices.
"""

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.lapso2 import LAPSO2, Lapso2State
from driftswarm.parts.actions import CONTINUE


class LAPSO3(LAPSO2):
    """LAPSO2, with a new velocity for a particle that is stuck."""

    name = "lapso3"

    stuck_speed: float = parameter(1e-12, 0)  # A fraction of the range.

    def start(self, task: Task) -> "Lapso3State":
        fields = self.automata_fields(task, self.particles)
        return Lapso3State(**fields, stuck_speed=self.stuck_speed)


class Lapso3State(Lapso2State):
    stuck_speed: float

    @inline
    def select_action(self, i: int) -> int:
        action, particles = self.automata.choose(i, self.rng), self.particles
        # The trap of the DPSOLA paper's section IV.A: continuing with no velocity.
        if particles.is_slower(i, self.stuck_speed) and action == CONTINUE:
            particles.shake(i, particles.starting_speed())
        return action
