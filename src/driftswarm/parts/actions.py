"""The two actions of the automata in PSO-LA and its descendants, LADABPSO among them."""

from driftswarm.compiler.jit import inline
from driftswarm.parts.particles import Weights

ACTIONS = ("follow the best", "continue")
FOLLOW, CONTINUE = range(len(ACTIONS))


@inline
def weights_for(action: int, weights: Weights, coasts: bool) -> Weights:
    """Following drops the inertia: LADABPSO's eq. 4, and DPSOLA's eq. 8.

    Continuing keeps the velocity if it `coasts`, and otherwise takes a whole step by eq. 1. Weights
    of 0 spare a branch that no processor could predict.
    """
    continues = action == CONTINUE
    pulled = not (continues & coasts)
    inertia = (1.0 if coasts else weights.inertia) * continues
    return Weights(inertia, weights.cognitive * pulled, weights.social * pulled)
