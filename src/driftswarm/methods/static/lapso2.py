"""LAPSO2 (Hamidi and Meybodi 2008), as section III.B of the DPSOLA paper describes it."""

from typing import Any, Literal

from driftswarm.compiler.jit import inline
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.pso import PSO, PsoState
from driftswarm.parts.automata import Automata
from driftswarm.parts.steering import ACTIONS, REWARD_RULES, RewardRule, earns_reward, steered


class LAPSO2(PSO):
    """Each particle's automaton chooses to follow the best or to continue."""

    name = "lapso2"

    reward: float = parameter(0.01, 0, 1)
    penalty: float = parameter(0.01, 0, 1)
    continuation: Literal["pso", "coast"] = "pso"
    reward_rule: RewardRule = "previous"

    def steered_fields(self, task: Task, automata: int) -> dict[str, Any]:
        return self.pso_fields(task) | {
            "automata": Automata.equal(automata, len(ACTIONS), self.reward, self.penalty),
            "coasts": self.continuation == "coast",
            "reward_rule": REWARD_RULES.index(self.reward_rule),
        }

    def start(self, task: Task) -> "Lapso2State":
        return Lapso2State(**self.steered_fields(task, self.particles))


class Lapso2State(PsoState):
    automata: Automata
    coasts: bool
    reward_rule: int

    @inline
    def move(self, i: int) -> None:
        self.act(i, self.automata.choose(i, self.rng))

    @inline
    def act(self, i: int, action: int) -> None:
        pulls = steered(self.pulls(), action, self.coasts)
        self.particles.step(i, self.particles.bests[self.leader], pulls)

    @inline
    def succeeded(self, i: int, value: float) -> bool:
        return earns_reward(self.reward_rule, self.particles, i, self.leader, value)

    @inline
    def learn(self, i: int, value: float) -> None:
        self.automata.reinforce(i, 1.0 * self.succeeded(i, value))

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(ACTIONS)
