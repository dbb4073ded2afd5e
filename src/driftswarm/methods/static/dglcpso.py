"""Dynamic global and local combined PSO (Jiao, Lian and Chen 2009).

Equation numbers are those of the DPSOLA paper, which restates it.
"""

import math
from typing import Any, Self

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import (
    HALF,
    Block,
    blocks,
    ends_in_half,
    fma,
    last_half,
    padded,
    read,
    spread,
)
from driftswarm.compiler.struct import Row, Rows
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.flock import PAPER_ITERATIONS, Flock, FlockMethod
from driftswarm.parts.neighbourhoods import MAX_NEIGHBOURS, USUAL_SIZE, Neighbourhoods, Topology

# DGLCPSO always makes the combined search. DPSOLA chooses among all three.
SEARCHES = ("combined search", "local search", "global search")
COMBINED, LOCAL, GLOBAL = range(len(SEARCHES))
TERMS = INERTIA, PERSONAL, FIXED_LOCAL, RANDOM_LOCAL, SOCIAL = range(5)


class DGLCPSO(FlockMethod):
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
        iterations = (
            math.ceil(task.budget / self.particles) - 1 if task.budget else PAPER_ITERATIONS
        )
        return self.replace(endgen=self.endgen or max(iterations, 1))

    def combined_fields(self, task: Task) -> dict[str, Any]:
        shared = self.pick("inertia", "a", "b", "c", "endgen", "random_local")
        fields = self.flock_fields(task) | shared
        local = Neighbourhoods.of(self.topology, self.neighbours, self.particles, task.box.dim)
        return fields | {"neighbourhoods": local, "weights": padded(len(SEARCHES), len(TERMS))}

    def start(self, task: Task) -> "DglcpsoState":
        return DglcpsoState(**self.combined_fields(task))


class DglcpsoState(Flock):
    neighbourhoods: Neighbourhoods
    inertia: float
    a: float
    b: float
    c: float
    endgen: int
    random_local: bool
    weights: Rows  # Of each search's terms, in this iteration.

    @inline
    def prepare(self, first: int, count: int) -> None:
        self.prepare_searches(first, count)

    @inline
    def prepare_searches(self, first: int, count: int) -> None:
        self.neighbourhoods.elect(self.particles, first, count)
        if first == 0:
            drift = 1.0 / max(self.endgen + 1 - self.iteration, 1)
            personal, local = self.a + drift, self.b - drift
            self.weigh(COMBINED, self.inertia, personal, local, self.c)  # Eq. 3.
            self.weigh(LOCAL, 0.0, personal, local, 0.0)  # Eq. 9.
            self.weigh(GLOBAL, 0.0, personal, 0.0, self.c)  # Eq. 10.

    @inline
    def weigh(self, search: int, w: float, personal: float, local: float, social: float) -> None:
        weights = self.weights[search]
        weights[INERTIA], weights[PERSONAL], weights[SOCIAL] = w, personal, social
        weights[RANDOM_LOCAL if self.random_local else FIXED_LOCAL] = local

    @inline
    def move(self, i: int) -> None:
        self.search(i, self.weights[COMBINED])

    @inline
    def search(self, i: int, weights: Row) -> None:
        particles, rng, dim = self.particles, self.rng, self.box.dim
        position, velocity = particles.positions[i], particles.velocities[i]
        best, local_best = particles.bests[i], particles.bests[self.neighbourhoods.leaders[i]]
        global_best, limit = particles.bests[self.leader], spread(particles.speed_limit)
        inertia, personal, social = weights[INERTIA], weights[PERSONAL], weights[SOCIAL]
        random_local, fixed_local = weights[RANDOM_LOCAL], weights[FIXED_LOCAL]
        r1 = rng.reserve(2 * dim)
        r2 = r1 + dim

        def move(at: Block) -> None:
            x, v = read(position, at), inertia * read(velocity, at)
            v = fma(rng.scaled(r1 + at[0], personal), read(best, at) - x, v)
            v = fma(rng.scaled(r1 + at[0], random_local, fixed_local), read(local_best, at) - x, v)
            v = fma(rng.scaled(r2 + at[0], social), read(global_best, at) - x, v)
            particles.fly(i, at, v, limit)  # Eq. 4.

        for at in blocks(dim - HALF):
            move(at)
        if ends_in_half(dim):
            move(last_half(dim))
