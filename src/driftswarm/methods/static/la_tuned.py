"""Automata that choose PSO's weights (Hashemi and Meybodi 2011), in all four variants.

We have only its abstract, so equation numbers are those of the DPSOLA paper.
"""

from typing import Literal

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, then
from driftswarm.compiler.struct import Ints, Struct
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.automata import Automata
from driftswarm.parts.limits import Size
from driftswarm.parts.particles import Weights
from driftswarm.parts.rewards import REWARD_RULES, RewardRule, Vote, has_succeeded
from driftswarm.parts.single_swarm import StaticMethod, StaticState

CONSERVATIVE_ACTIONS = ("decrease", "keep", "increase")
# How many values each weight can take, and their spacing: w from 0 to 0.95, c1 and c2 to 1.8.
GRIDS = {"w": (20, 0.05), "c1": (10, 0.2), "c2": (10, 0.2)}


class LATuned(StaticMethod):
    """Automata choose the inertia and the two pulls."""

    name = "la-tuned"

    scope: Literal["swarm", "particle"] = "particle"  # Who shares a choice.
    style: Literal["adventurous", "conservative"] = "adventurous"  # Pick a value, or nudge it.
    reward: float = parameter(0.01, 0, 1)
    penalty: float = parameter(0.01, 0, 1)
    reward_rule: RewardRule = "previous"
    quorum: float = parameter(0.5, 0, 1)  # A shared reward needs more than this share to succeed.

    def size(self, dim: int) -> Size:
        probabilities = sum(levels for levels, _ in GRIDS.values())
        return Size(self.particles, numbers=self.particles * probabilities)

    def start(self, task: Task) -> "TunedState":
        shared, conservative = self.scope == "swarm", self.style == "conservative"
        owners = 1 if shared else self.particles

        def tuned(levels: int, spacing: float) -> TunedWeight:
            actions = len(CONSERVATIVE_ACTIONS) if conservative else levels
            return TunedWeight(
                automata=Automata.equal(owners, actions, self.reward, self.penalty),
                settings=np.full(owners, levels // 2, np.int64),
                levels=levels,
                spacing=spacing,
                conservative=conservative,
            )

        return TunedState(
            **self.static_fields(task),
            **{name: tuned(*grid) for name, grid in GRIDS.items()},  # type: ignore[arg-type]
            shared=shared,
            vote=Vote(voters=self.particles if shared else 1, quorum=self.quorum * shared),
            reward_rule=REWARD_RULES.index(self.reward_rule),
        )


class TunedWeight(Struct):
    """One weight, which each owner's automaton sets to a multiple of `spacing`."""

    automata: Automata
    settings: Ints
    levels: int
    spacing: float
    conservative: bool

    @inline
    def value(self, owner: int) -> float:
        return float(self.settings[owner] * self.spacing)

    @inline
    def adjust(self, owner: int, action: int) -> None:
        nudged = min(max(self.settings[owner] + action - 1, 0), self.levels - 1)
        self.settings[owner] = nudged if self.conservative else action

    def probabilities(self, label: str) -> dict[str, float]:
        values = [f"{level * self.spacing:.2g}" for level in range(self.levels)]
        actions = CONSERVATIVE_ACTIONS if self.conservative else values
        return self.automata.mean_probabilities([f"{label}: {action}" for action in actions])


class TunedState(StaticState):
    w: TunedWeight
    c1: TunedWeight
    c2: TunedWeight
    shared: bool
    vote: Vote
    reward_rule: int

    @kernel
    def move(self) -> None:
        swarm = self.swarm
        for i in swarm.moving():
            owner = 0 if self.shared else i
            if owner == i:  # Shared weights are chosen once an iteration, with the first particle.
                for weight in (self.w, self.c1, self.c2):
                    weight.adjust(owner, weight.automata.choose(owner, self.rng))
            weights = Weights(self.w.value(owner), self.c1.value(owner), self.c2.value(owner))
            swarm.step(i, weights)  # Eqs. 1 and 2.
        swarm.ask_moving()
        then(self.learn)

    @inline_phase
    def learn(self) -> None:
        swarm = self.swarm
        for i in swarm.moving():
            if self.vote.cast(has_succeeded(self.reward_rule, swarm, i)):
                owner = 0 if self.shared else i
                for weight in (self.w, self.c1, self.c2):
                    weight.automata.reinforce(owner, 1.0 * self.vote.is_won)  # Eq. 6 or 7.
            swarm.remember(i, swarm.value(i))
        swarm.end_turn()
        self.move()

    def action_probabilities(self) -> dict[str, float]:
        return {
            action: probability
            for name in GRIDS
            for action, probability in getattr(self, name).probabilities(name).items()
        }
