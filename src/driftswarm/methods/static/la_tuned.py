"""Automata that choose PSO's weights (Hashemi and Meybodi 2011), in all four variants."""

from typing import Literal

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Ints, Struct
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.automata import Automata
from driftswarm.parts.flock import Flock, FlockMethod
from driftswarm.parts.particles import Pulls
from driftswarm.parts.steering import REWARD_RULES, RewardRule, Vote, earns_reward

NUDGES = ("decrease", "keep", "increase")


class LATuned(FlockMethod):
    """Automata choose the inertia and the two pulls."""

    name = "la-tuned"

    scope: Literal["swarm", "particle"] = "particle"  # Who shares a choice.
    style: Literal["adventurous", "conservative"] = "adventurous"  # Pick a value, or nudge it.
    reward: float = parameter(0.01, 0, 1)
    penalty: float = parameter(0.01, 0, 1)
    reward_rule: RewardRule = "previous"
    quorum: float = parameter(0.5, 0, 1)  # A shared reward needs more than this share to succeed.

    def start(self, task: Task) -> "TunedState":
        shared, nudges = self.scope == "swarm", self.style == "conservative"
        owners = 1 if shared else self.particles

        def dial(marks: int, spacing: float) -> Dial:
            actions = len(NUDGES) if nudges else marks
            return Dial(
                automata=Automata.equal(owners, actions, self.reward, self.penalty),
                settings=np.full(owners, marks // 2, np.int64),
                marks=marks,
                spacing=spacing,
                nudges=nudges,
            )

        return TunedState(
            **self.flock_fields(task),
            inertia=dial(20, 0.05),  # From 0 to 0.95.
            cognitive=dial(10, 0.2),  # From 0 to 1.8.
            social=dial(10, 0.2),
            shared=shared,
            vote=Vote(voters=self.particles if shared else 1, quorum=self.quorum * shared),
            reward_rule=REWARD_RULES.index(self.reward_rule),
        )


class Dial(Struct):
    """One weight, which each owner's automaton sets to a multiple of `spacing`."""

    automata: Automata
    settings: Ints
    marks: int
    spacing: float
    nudges: bool

    @inline
    def weight(self, owner: int) -> float:
        return float(self.settings[owner] * self.spacing)

    @inline
    def turn(self, owner: int, action: int) -> None:
        nudged = min(max(self.settings[owner] + action - 1, 0), self.marks - 1)
        self.settings[owner] = nudged if self.nudges else action

    def probabilities(self, label: str) -> dict[str, float]:
        values = [f"{mark * self.spacing:.2g}" for mark in range(self.marks)]
        actions = NUDGES if self.nudges else values
        return self.automata.mean_probabilities([f"{label}: {action}" for action in actions])


class TunedState(Flock):
    inertia: Dial
    cognitive: Dial
    social: Dial
    shared: bool
    vote: Vote
    reward_rule: int

    @inline
    def move(self, i: int) -> None:
        owner = 0 if self.shared else i
        if owner == i:  # Shared dials turn once an iteration, with the first particle.
            for dial in (self.inertia, self.cognitive, self.social):
                dial.turn(owner, dial.automata.choose(owner, self.rng))
        weights = (
            self.inertia.weight(owner),
            self.cognitive.weight(owner),
            self.social.weight(owner),
        )
        self.particles.step(i, self.particles.bests[self.leader], Pulls(*weights))

    @inline
    def learn(self, i: int, value: float) -> None:
        if self.vote.cast(earns_reward(self.reward_rule, self.particles, i, self.leader, value)):
            for dial in (self.inertia, self.cognitive, self.social):
                dial.automata.reinforce(0 if self.shared else i, 1.0 * self.vote.carried)

    def action_probabilities(self) -> dict[str, float]:
        dials = {"w": self.inertia, "c1": self.cognitive, "c2": self.social}
        return {
            action: probability
            for label, dial in dials.items()
            for action, probability in dial.probabilities(label).items()
        }
