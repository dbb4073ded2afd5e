"""DPSOLA (Hasanzadeh, Meybodi and Shiry Ghidary 2011).

"Improving Learning Automata based Particle Swarm: An Optimization Algorithm".
"""

from typing import Literal

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.dglcpso import DGLCPSO, SEARCHES, DglcpsoState
from driftswarm.parts.automata import Automata

# Reward and penalty rates. Section V's L_ReP is the reverse of section III's definition.
SCHEMES = {"rp": (0.01, 0.01), "rep": (0.001, 0.01), "ri": (0.01, 0.0)}


class DPSOLA(DGLCPSO):
    """Each particle's automaton chooses a local, a global or a combined search."""

    name = "dpsola"

    scheme: Literal["rp", "rep", "ri"] = "rp"
    reward: float | None = parameter(None, 0, 1)  # Unset: the scheme's.
    penalty: float | None = parameter(None, 0, 1)

    def start(self, task: Task) -> "DpsolaState":
        reward, penalty = SCHEMES[self.scheme]
        automata = Automata.equal(
            self.particles,
            len(SEARCHES),
            reward if self.reward is None else self.reward,
            penalty if self.penalty is None else self.penalty,
        )
        return DpsolaState(**self.combined_fields(task), automata=automata)


class DpsolaState(DglcpsoState):
    automata: Automata

    @inline
    def prepare(self, first: int, count: int) -> None:
        self.prepare_searches(first, count)
        self.automata.expect(len(SEARCHES))
        for i in range(first, first + count):
            self.automata.choose(i, self.rng)

    @inline
    def move(self, i: int) -> None:
        self.search(i, self.weights[self.automata.chosen[i]])

    @inline
    def learn(self, i: int, value: float) -> None:
        self.automata.expect(len(SEARCHES))
        self.automata.reinforce(i, 1.0 * (value < self.particles.values[i]))  # Eq. 11.

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(SEARCHES)
