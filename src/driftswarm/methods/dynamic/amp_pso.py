"""AMP-PSO (Li and others 2016) and its variant GI-AMP-PSO (Stanovov and Semenkin 2025).

We follow the programs of the CEC 2025 competition. The steps of an iteration are those of
`parts/amp/`, with two trials in step 1b.

After a change, every particle gets a small random velocity and starts its memory afresh.
"""

from typing import Literal

from driftswarm.compiler.jit import inline
from driftswarm.compiler.phases import is_next
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.amp import AmpMethod, AmpState

TRIALS = 2  # Near the best of a swarm that is not stagnant.
SHAKE = 0.01  # The greatest speed after a change.


class AMPPSO(AmpMethod):
    """Clusters of random points become swarms, whose number is learned as the run goes."""

    name = "amp-pso"

    inertia: float = 0.7298
    cognitive: float = parameter(0.7298 * 1.496, 0)  # The source constricts these two again.
    social: float = parameter(0.7298 * 1.496, 0)
    variant: Literal["gi", "original"] = "gi"

    def start(self, task: Task) -> "AmpPsoState":
        is_improved = self.variant == "gi"
        return AmpPsoState(**self.amp_fields(task), trials=TRIALS, improved_trials=is_improved)


class AmpPsoState(AmpState):
    @inline
    def respond(self) -> None:
        if is_next(self.end_injection):
            self.swarms.discard_new()
        for i in self.swarms.all_members():
            self.particles.shake(i, SHAKE)
        self.swarms.ask(0, self.swarms.count)
