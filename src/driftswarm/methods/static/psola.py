"""PSO-LA (Sheybani and Meybodi 2007), or LAPSO1, after section III.B of the DPSOLA paper."""

from typing import Literal

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.lapso2 import LAPSO2, Lapso2State
from driftswarm.parts.steering import Vote


class PSOLA(LAPSO2):
    """One automaton chooses for the whole swarm to follow the best or to continue."""

    name = "psola"

    continuation: Literal["pso", "coast"] = "coast"
    quorum: float = parameter(0.5, 0, 1)  # A reward needs more than this share to succeed.

    def start(self, task: Task) -> "PsolaState":
        vote = Vote(voters=self.particles, quorum=self.quorum)
        return PsolaState(**self.steered_fields(task, 1), vote=vote)


class PsolaState(Lapso2State):
    vote: Vote

    @inline
    def prepare(self, first: int, count: int) -> None:
        if first == 0:
            self.automata.choose(0, self.rng)

    @inline
    def move(self, i: int) -> None:
        self.act(i, self.automata.chosen[0])

    @inline
    def learn(self, i: int, value: float) -> None:
        if self.vote.cast(self.succeeded(i, value)):
            self.automata.reinforce(0, 1.0 * self.vote.carried)
