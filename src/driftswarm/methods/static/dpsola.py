"""DPSOLA (Hasanzadeh, Meybodi and Shiry Ghidary 2011), after algorithm 1 of the paper.

"Improving Learning Automata based Particle Swarm: An Optimization Algorithm". Its start, a random
swarm with its personal and global bests, is `StaticState`'s. The loop is here.
"""

from typing import Any, Literal

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, then
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.dglcpso import DGLCPSO, DglcpsoState
from driftswarm.parts.automata import Automata

SEARCHES = ("combined search", "local search", "global search")
COMBINED, LOCAL, GLOBAL = range(len(SEARCHES))
# Reward and penalty rates. Section V's L_ReP is the reverse of section III's definition.
SCHEMES = {"rp": (0.01, 0.01), "rep": (0.001, 0.01), "ri": (0.01, 0.0)}


class DPSOLA(DGLCPSO):
    """Each particle's automaton chooses a local, a global or a combined search."""

    name = "dpsola"

    scheme: Literal["rp", "rep", "ri"] = "rp"
    reward: float | None = parameter(None, 0, 1)  # Unset: the scheme's.
    penalty: float | None = parameter(None, 0, 1)

    def dpsola_fields(self, task: Task) -> dict[str, Any]:
        fields = self.combined_fields(task, len(SEARCHES))
        reward, penalty = SCHEMES[self.scheme]
        reward = reward if self.reward is None else self.reward
        penalty = penalty if self.penalty is None else self.penalty
        return fields | {"automata": Automata.equal(self.particles, len(SEARCHES), reward, penalty)}

    def start(self, task: Task) -> "DpsolaState":
        return DpsolaState(**self.dpsola_fields(task))


class DpsolaState(DglcpsoState):
    automata: Automata

    @kernel
    def move(self) -> None:
        """Each automaton selects a search, and its particle moves by it."""
        swarm, automata = self.swarm, self.automata
        self.neighbourhoods.update_bests(swarm)  # Eq. 5, from the values last taken.
        automata.expect(len(SEARCHES))
        for i in swarm.moving():
            automata.choose(i, self.rng)
        self.define_searches()
        for i in swarm.moving():
            self.search(i, automata.chosen[i])
        swarm.ask_moving()
        then(self.learn)

    @inline
    def search(self, i: int, search: int) -> None:
        self.step(i, search)  # Eq. 3, 9 or 10, and eq. 4.

    @inline
    def define_searches(self) -> None:
        """Eq. 9 prints the personal best in both terms. The second is read as the local best."""
        searches, w, (a, b), c = self.searches, self.inertia, self.scheduled_weights(), self.c
        searches.define(COMBINED, inertia=w, personal=a, local=b, social=c)  # Eq. 3.
        w = self.partial_inertia()
        searches.define(LOCAL, inertia=w, personal=a, local=b, social=0.0)  # Eq. 9.
        searches.define(GLOBAL, inertia=w, personal=a, local=0.0, social=c)  # Eq. 10.

    @inline
    def partial_inertia(self) -> float:
        """Of the local and the global search."""
        return 0.0

    @inline_phase
    def learn(self) -> None:
        """Update the personal and global bests, and each automaton's probabilities."""
        swarm, automata = self.swarm, self.automata
        automata.expect(len(SEARCHES))
        for i in swarm.moving():
            success = swarm.has_improved(i)  # Eq. 11, for minimising.
            swarm.remember(i, swarm.value(i))
            automata.reinforce(i, 1.0 * success)  # Eq. 6 or 7.
        swarm.end_turn()
        self.move()

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(SEARCHES)
