"""PSO-LA (Sheybani and Meybodi 2007), or LAPSO1, after section III.B of the DPSOLA paper."""

from typing import Literal

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.lapso2 import LAPSO2, Lapso2State
from driftswarm.parts.rewards import Vote


class PSOLA(LAPSO2):
    """One automaton chooses for the whole swarm to follow the best or to continue."""

    name = "psola"

    continuation: Literal["pso", "coast"] = "coast"
    quorum: float = parameter(0.5, 0, 1)  # A reward needs more than this share to succeed.

    def start(self, task: Task) -> "PsolaState":
        vote = Vote(voters=self.particles, quorum=self.quorum)
        return PsolaState(**self.automata_fields(task, 1), vote=vote)


class PsolaState(Lapso2State):
    """It is LAPSO2, but for who selects and who is reinforced."""

    vote: Vote

    @inline
    def select_action(self, i: int) -> int:
        if i == 0:  # Once an iteration.
            self.automata.choose(0, self.rng)
        return int(self.automata.chosen[0])

    @inline
    def reinforce(self, i: int, success: bool) -> None:
        if self.vote.cast(success):
            self.automata.reinforce(0, 1.0 * self.vote.is_won)  # Eq. 6 or 7.
