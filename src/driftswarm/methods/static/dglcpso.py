"""Dynamic global and local combined PSO (Jiao, Lian and Chen 2009).

Equation numbers are those of the DPSOLA paper, whose section II restates it.
"""

import math
from typing import Any, Self

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import then
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.pso import PsoState
from driftswarm.parts.combined_search import Searches
from driftswarm.parts.limits import Size
from driftswarm.parts.neighbourhoods import MAX_NEIGHBOURS, USUAL_SIZE, Neighbourhoods, Topology
from driftswarm.parts.single_swarm import PAPER_ITERATIONS, StaticMethod

COMBINED = 0  # Its one search.


class DGLCPSO(StaticMethod):
    """A swarm pulled by personal, local and global bests at once."""

    name = "dglcpso"

    inertia: float = 0.4
    a: float = parameter(1.0005, 0)
    b: float = parameter(1.0005, 0)
    c: float = parameter(2.0, 0)
    topology: Topology = "ring"
    neighbours: int = parameter(USUAL_SIZE, 1, MAX_NEIGHBOURS)
    endgen: int | None = parameter(None, 1, 2**53)  # Unset: from the budget.
    random_local: bool = False  # Whether r1 multiplies the local term too.

    def fitted(self, task: Task) -> Self:
        budget = task.budget
        iterations = math.ceil(budget / self.particles) - 1 if budget else PAPER_ITERATIONS
        return self.replace(endgen=self.endgen or max(iterations, 1))

    def size(self, dim: int) -> Size:
        return Neighbourhoods.size(self.topology, self.neighbours, self.particles, dim)

    def combined_fields(self, task: Task, searches: int) -> dict[str, Any]:
        fields = self.static_fields(task)
        local = Neighbourhoods.of(self.topology, self.neighbours, self.particles, task.box.dim)
        return fields | {
            "neighbourhoods": local,
            "searches": Searches.of(fields["particles"], searches, self.random_local),
            **self.pick("a", "b", "c", "endgen"),
        }

    def start(self, task: Task) -> "DglcpsoState":
        return DglcpsoState(**self.combined_fields(task, searches=1))


class DglcpsoState(PsoState):
    """It is PSO with another velocity."""

    neighbourhoods: Neighbourhoods
    searches: Searches
    a: float
    b: float
    c: float
    endgen: int

    @kernel
    def move(self) -> None:
        self.neighbourhoods.update_bests(self.swarm)  # Eq. 5.
        a, b = self.scheduled_weights()
        self.searches.define(COMBINED, self.inertia, personal=a, local=b, social=self.c)  # Eq. 3.
        for i in self.swarm.moving():
            self.step(i, COMBINED)
        self.swarm.ask_moving()
        then(self.learn)

    @inline
    def scheduled_weights(self) -> tuple[float, float]:
        """Eq. 3's a + 1 / (endgen + 1 - k) and b - 1 / (endgen + 1 - k), in iteration k."""
        shift = 1.0 / max(self.endgen + 1 - self.swarm.iteration, 1)
        return self.a + shift, self.b - shift

    @inline
    def step(self, i: int, search: int) -> None:
        """The velocity by this search, and the position by eq. 4."""
        bests, local = self.particles.bests, self.neighbourhoods.leaders[i]
        self.searches.step(i, search, local_best=bests[local], global_best=bests[self.swarm.leader])
