"""AMP-DE (Li and others 2016): AMP with differential evolution in place of particle swarms.

We follow EDOLAB's MATLAB program. A member is a particle's memory, and the particle's position is
its latest trial. These steps of `parts/amp/` differ:

1a. Each member in turn meets a trial made by DE/best/2/bin.
1b. There are five trials near the best.
3.  Populations overlap only if a share of each lies in the other's territory.
4.  A population needs five members, so more points are put aside.

After a change, every member is evaluated again.
"""

from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, fma, read, where, write
from driftswarm.compiler.phases import inline_phase, is_next, then
from driftswarm.compiler.struct import Ints
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.amp import AmpMethod, AmpState
from driftswarm.parts.amp.population import LEAST_GROWTH
from driftswarm.parts.clustering import MOST_POINTS
from driftswarm.parts.exclusion import overlap
from driftswarm.parts.walls import clip_to_box

DONORS = 4
SMALLEST = DONORS + 1
TRIALS = 5


class AMPDE(AmpMethod):
    """AMP, whose populations search by differential evolution."""

    name = "amp-de"

    particles: int = parameter(100, SMALLEST, MOST_POINTS)
    min_particles: int = parameter(10, SMALLEST, MOST_POINTS)
    scale: float = parameter(0.5, 0)  # F
    crossover: float = parameter(0.6, 0, 1)  # CR
    overlap: float = parameter(0.3, 0, 1)

    def start(self, task: Task) -> "AmpDeState":
        return AmpDeState(
            **self.amp_fields(task),
            trials=TRIALS,
            scale=self.scale,
            # The source draws its one certain coordinate afresh for every coordinate.
            crossover=self.crossover + (1.0 - self.crossover) / task.box.dim,
            overlap_share=self.overlap,
            donors=np.zeros(self.max_particles, np.int64),
        )


class AmpDeState(AmpState):
    scale: Final[float]
    crossover: Final[float]
    overlap_share: float
    donors: Ints  # The current population's members, but for its best.

    @kernel
    def move(self, s: int) -> None:
        """Step 1a. The population's best stays as it is until every member has had its trial."""
        swarms, self.current = self.swarms, s
        swarms.ask(s, s + 1)
        if swarms.asleep[s]:
            self.end_generation()
            return
        best, first = swarms.best_member(s), swarms.starts[s]
        for k in range(swarms.size(s) - 1):
            self.donors[k] = first + k + (first + k >= best)
        self.recombine(first)
        then(self.select)

    @kernel
    def recombine(self, i: int) -> None:
        """Cross member i with g + F (a + b - c - d), and ask for the result."""
        members, donors, box, rng = self.particles.bests, self.donors, self.box, self.rng
        best, others = self.swarms.bests[self.current], self.swarms.size(self.current) - 1
        for k in range(DONORS):
            drawn = k + rng.below(others - k)
            donors[k], donors[drawn] = donors[drawn], donors[k]
        a, b, c, d = members[donors[0]], members[donors[1]], members[donors[2]], members[donors[3]]
        for at in blocks(box.dim):
            difference = (read(a, at) - read(c, at)) + (read(b, at) - read(d, at))
            mutant = fma(difference, self.scale, read(best, at))
            mutant = clip_to_box(box, at, mutant)
            trial = where(rng.uniforms() < self.crossover, mutant, read(members[i], at))
            write(self.particles.positions[i], at, trial)
        self.batch.ask(i, 1)

    @inline_phase
    def select(self) -> None:
        i = self.batch.first
        self.particles.remember(i, self.batch.answer())
        if i + 1 < self.swarms.starts[self.current + 1]:
            self.recombine(i + 1)
        else:
            self.end_generation()

    @inline
    def end_generation(self) -> None:
        self.batch.ask(0, 0)
        then(self.begin_trials)

    @inline
    def overlap(self, a: int, b: int) -> bool:
        """Step 3."""
        return overlap(self.swarms, a, b, self.particles.bests, self.overlap_share)

    @inline
    def add_swarms(self, shortfall: int) -> None:
        """Step 4. Points that were put aside would only cluster as before, so some join them."""
        clusters, room = self.clusters, len(self.particles.values) - self.swarms.end()
        wanted = shortfall if shortfall > clusters.count else clusters.count + LEAST_GROWTH
        clusters.fill(min(wanted, room), self.box, self.rng)
        self.cluster(clusters.count, SMALLEST)

    @inline
    def respond(self) -> None:
        if is_next(self.end_injection):
            self.swarms.discard_new()
        for i in self.swarms.all_members():
            self.particles.place(i, self.particles.bests[i])
        self.swarms.ask(0, self.swarms.count)
