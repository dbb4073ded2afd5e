"""Variable-structure learning automata with linear updates."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Ints, Matrix, Struct
from driftswarm.engine.random import Random


class Automata(Struct):
    """Independent automata with the same actions.

    Equal rates give L_RP, unequal ones L_ReP, and no penalty L_RI.
    """

    probabilities: Matrix
    chosen: Ints
    reward_rate: Final[float]
    penalty_rate: Final[float]
    per_other: Final[float]  # 1 / (r - 1)

    @classmethod
    def equal(cls, count: int, actions: int, reward: float, penalty: float) -> "Automata":
        return cls(
            probabilities=np.full((count, actions), 1 / actions),
            chosen=np.zeros(count, np.int64),
            reward_rate=reward,
            penalty_rate=penalty,
            per_other=1 / max(actions - 1, 1),
        )

    def mean_probabilities(self, actions: Sequence[str]) -> dict[str, float]:
        return dict(zip(actions, self.probabilities.mean(axis=0).tolist(), strict=True))

    @inline
    def expect(self, actions: int) -> None:
        """Knowing the number of actions, the compiler unrolls the loops over them."""
        assert self.probabilities.shape[1] == actions

    @inline
    def equalize(self, i: int) -> None:
        probabilities = self.probabilities[i]
        for action in range(len(probabilities)):
            probabilities[action] = 1.0 / len(probabilities)

    @inline
    def randomize(self, i: int, rng: Random) -> None:
        """Draw automaton i's probabilities uniformly from all that sum to 1."""
        probabilities, weight = self.probabilities[i], 0.0
        for action in range(len(probabilities)):
            probabilities[action] = -np.log(rng.uniform())
            weight += probabilities[action]
        for action in range(len(probabilities)):
            probabilities[action] /= weight

    @inline
    def choose(self, i: int, rng: Random) -> int:
        """Automaton i draws an action by roulette."""
        probabilities, draw, action = self.probabilities[i], rng.uniform(), 0
        for passed in range(len(probabilities) - 1):
            draw -= probabilities[passed]
            action += int(draw >= 0.0)
        self.chosen[i] = action
        return action

    @inline
    def reinforce(self, i: int, success: float) -> None:
        """Grade automaton i's last action, from 0 (penalty) to 1 (reward).

        This is LADABPSO's eq. 3 with beta = 1 - success; at 0 and 1, DPSOLA's eqs. 7 and 6.
        """
        probabilities, chosen = self.probabilities[i], self.chosen[i]
        reward, penalty = self.reward_rate * success, self.penalty_rate * (1.0 - success)
        kept, share = 1.0 - reward - penalty, penalty * self.per_other
        own = kept * probabilities[chosen] + reward
        for action in range(len(probabilities)):
            probabilities[action] = kept * probabilities[action] + share
        probabilities[chosen] = own
