"""LAPSO2 (Hamidi and Meybodi 2008), after section III.B of the DPSOLA paper, with its numbers."""

from typing import Any, Literal

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, then
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.pso import PSO, PsoState
from driftswarm.parts.actions import ACTIONS, weights_for
from driftswarm.parts.automata import Automata
from driftswarm.parts.rewards import REWARD_RULES, RewardRule, has_succeeded


class LAPSO2(PSO):
    """Each particle's automaton chooses to follow the best or to continue."""

    name = "lapso2"

    reward: float = parameter(0.01, 0, 1)
    penalty: float = parameter(0.01, 0, 1)
    continuation: Literal["pso", "coast"] = "pso"
    reward_rule: RewardRule = "previous"

    def automata_fields(self, task: Task, automata: int) -> dict[str, Any]:
        return self.static_fields(task) | {
            "automata": Automata.equal(automata, len(ACTIONS), self.reward, self.penalty),
            "coasts": self.continuation == "coast",
            "reward_rule": REWARD_RULES.index(self.reward_rule),
        }

    def start(self, task: Task) -> "Lapso2State":
        return Lapso2State(**self.automata_fields(task, self.particles))


class Lapso2State(PsoState):
    automata: Automata
    coasts: bool
    reward_rule: int

    @kernel
    def move(self) -> None:
        swarm = self.swarm
        for i in swarm.moving():
            weights = weights_for(self.select_action(i), self.weights(), self.coasts)
            swarm.step(i, weights)  # Eq. 8 or 1, and eq. 2.
        swarm.ask_moving()
        then(self.learn)

    @inline
    def select_action(self, i: int) -> int:
        return self.automata.choose(i, self.rng)

    @inline_phase
    def learn(self) -> None:
        swarm = self.swarm
        for i in swarm.moving():
            self.reinforce(i, has_succeeded(self.reward_rule, swarm, i))
            swarm.remember(i, swarm.value(i))
        swarm.end_turn()
        self.move()

    @inline
    def reinforce(self, i: int, success: bool) -> None:
        self.automata.reinforce(i, 1.0 * success)  # Eq. 6 or 7.

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(ACTIONS)
