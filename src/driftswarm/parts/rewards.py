"""The rules by which a swarm's automata are rewarded."""

from typing import Literal, get_args

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct
from driftswarm.parts.single_swarm import Swarm

# What a particle's new value must beat.
RewardRule = Literal["previous", "personal-best", "global-best"]
REWARD_RULES = get_args(RewardRule)
PREVIOUS, PERSONAL_BEST, GLOBAL_BEST = range(len(REWARD_RULES))


@inline
def has_succeeded(rule: int, swarm: Swarm, i: int) -> bool:
    """Ask this before the swarm remembers particle i's new value."""
    if rule == PREVIOUS:
        return swarm.has_improved(i)
    holder = i if rule == PERSONAL_BEST else swarm.leader
    return bool(swarm.value(i) < swarm.particles.best_values[holder])


class Vote(Struct):
    """Turns the successes of the particles that share an automaton into one response."""

    voters: int
    quorum: float
    votes: int = 0
    successes: int = 0
    is_won: bool = False

    @inline
    def cast(self, success: bool) -> bool:
        """True when this was the last vote, and `is_won` holds the result."""
        self.votes += 1
        self.successes += success
        if self.votes < self.voters:
            return False
        self.is_won = self.successes > self.quorum * self.voters
        self.votes = self.successes = 0
        return True
