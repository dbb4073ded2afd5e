"""The PSO-LA family's two actions, and the rules by which its automata are rewarded."""

from typing import Literal, get_args

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct
from driftswarm.parts.particles import Particles, Pulls

ACTIONS = ("follow the best", "continue")
FOLLOW, CONTINUE = range(len(ACTIONS))

# What a particle's new value must beat.
RewardRule = Literal["previous", "personal-best", "global-best"]
REWARD_RULES = get_args(RewardRule)
PREVIOUS, PERSONAL_BEST, GLOBAL_BEST = range(len(REWARD_RULES))


@inline
def steered(pulls: Pulls, action: int, coasts: bool) -> Pulls:
    """Following drops the inertia. Continuing coasts, or else takes a whole PSO step.

    Weights of 0 spare a branch that no processor could predict.
    """
    continues = action == CONTINUE
    pulled = not (continues & coasts)
    inertia = (1.0 if coasts else pulls.inertia) * continues
    return Pulls(inertia, pulls.cognitive * pulled, pulls.social * pulled)


@inline
def earns_reward(rule: int, particles: Particles, i: int, leader: int, value: float) -> bool:
    if rule == PREVIOUS:
        return bool(value < particles.values[i])
    return bool(value < particles.best_values[i if rule == PERSONAL_BEST else leader])


class Vote(Struct):
    """Turns the successes of the particles that share an automaton into one response."""

    voters: int
    quorum: float
    votes: int = 0
    ayes: int = 0
    carried: bool = False

    @inline
    def cast(self, aye: bool) -> bool:
        """True when this was the last vote, and `carried` holds the result."""
        self.votes += 1
        self.ayes += aye
        if self.votes < self.voters:
            return False
        self.carried = self.ayes > self.quorum * self.voters
        self.votes = self.ayes = 0
        return True
