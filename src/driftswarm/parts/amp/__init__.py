"""The adaptive multipopulation framework, AMP (Li and others 2016).

"An Adaptive Multipopulation Framework for Locating and Tracking Multiple Optima". We do not have
its text, and the steps' numbers are ours. An iteration:

1. Each swarm in turn:
   a. moves, unless it hibernates;
   b. tries a few points near its best, or one if it is stagnant;
   c. and hibernates if it has converged.
2. Swarms whose radius has long failed to shrink become stagnant.
3. Of two swarms that overlap, the worse is deleted.
4. If the swarms have contracted, random points are injected, and clustered into new swarms.

Each method has a response to changes of its own.
"""

import math
from typing import Any, ClassVar

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.amp.population import Population
from driftswarm.parts.amp.swarms import AmpSwarms
from driftswarm.parts.clustering import MOST_POINTS, Clusters
from driftswarm.parts.exclusion import next_rivals, overlap, worse_of
from driftswarm.parts.limits import Size
from driftswarm.parts.skeleton import DynamicState, RespondingMethod

LONG_STALL = 10  # Iterations for each particle.


class AmpMethod(RespondingMethod):
    single_linkage: ClassVar[bool] = False

    particles: int = parameter(100, 2, MOST_POINTS)  # At the start.
    min_particles: int = parameter(10, 2, MOST_POINTS)
    max_particles: int = parameter(1000, 2, MOST_POINTS)
    contraction: float = parameter(0.005, 0)  # Delta, over the root of the dimension.
    hibernation_radius: float = parameter(1e-7, 0)
    hibernation_territory: float = parameter(0.002, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.particles, self.min_particles) > self.max_particles:
            raise ValueError(
                f"particles ({self.particles}) and min_particles ({self.min_particles}) must not "
                f"be above max_particles ({self.max_particles})"
            )

    def size(self, dim: int) -> Size:
        most, injected = self.max_particles, max(self.particles, self.min_particles)
        clustering = Clusters.operations(injected, dim, self.single_linkage)
        return Size(most, swarms=most // 2, numbers=2 * most * dim, operations=clustering)

    def amp_fields(self, task: Task) -> dict[str, Any]:
        fields = self.dynamic_fields(task)
        fields |= self.pick("hibernation_radius", "hibernation_territory")
        return fields | {
            "swarms": AmpSwarms.of(fields["particles"], self.max_particles // 2),
            "clusters": Clusters.empty(self.max_particles, task.box.dim, self.single_linkage),
            "population": Population.between(self.min_particles, self.max_particles),
            "initial_particles": self.particles,
            "delta": self.contraction * math.sqrt(task.box.dim),
        }


class AmpState(DynamicState):
    swarms: AmpSwarms
    clusters: Clusters  # Between injections, it holds the points that were put aside.
    population: Population
    initial_particles: int
    delta: float
    hibernation_radius: float
    hibernation_territory: float
    trials: int  # In step 1b.
    improved_trials: bool = False
    current: int = 0  # The swarm whose turn it is.
    trials_left: int = 0

    @phase
    def initialise(self) -> None:
        self.inject(self.initial_particles)

    @inline
    def iterate(self) -> None:
        self.begin_turn(0)

    @inline
    def begin_turn(self, s: int) -> None:
        if s < self.swarms.count:
            self.move(s)
        else:
            self.end_iteration()

    @kernel
    def move(self, s: int) -> None:
        """Step 1a."""
        swarms, self.current = self.swarms, s
        swarms.ask(s, s + 1)
        if swarms.asleep[s]:
            self.batch.ask(0, 0)
        else:
            swarms.step(s, self.weights())
        then(self.begin_trials)

    @inline_phase
    def begin_trials(self) -> None:
        """Step 1b."""
        swarms, s = self.swarms, self.current
        swarms.learn()
        swarms.update_radius(s)
        self.trials_left = 1 if swarms.stagnant[s] else self.trials
        swarms.ask_trial(s, self.improved_trials)
        then(self.learn_trial)

    @inline_phase
    def learn_trial(self) -> None:
        swarms, particles, s = self.swarms, self.particles, self.current
        i, value = self.batch.first, self.batch.answer()
        if swarms.stagnant[s]:  # The trial replaces the memory, however bad it is.
            particles.forget(i)
            particles.remember(i, value)
            swarms.rebuild_best(s)
            swarms.stalls[s] = 0
        elif particles.remember(i, value):
            swarms.offer(s, particles.positions[i], value)
        self.trials_left -= 1
        if self.trials_left > 0:
            swarms.ask_trial(s, self.improved_trials)
        else:
            self.end_turn(s, swarms.radii[s])

    @inline
    def end_turn(self, s: int, radius: float) -> None:
        swarms = self.swarms
        if radius < self.hibernation_radius:  # Step 1c.
            swarms.asleep[s], swarms.stagnant[s] = True, False
            swarms.territories[s] = self.hibernation_territory
        self.begin_turn(s + 1)

    @kernel
    def end_iteration(self) -> None:
        swarms = self.swarms
        self.mark_stagnant()
        self.remove_overlaps()
        if self.has_contracted():
            for s in range(swarms.count):
                swarms.asleep[s] = False
            self.inject(self.next_total())
        else:
            self.probe_sentinel()

    @inline
    def mark_stagnant(self) -> None:
        """Step 2."""
        swarms, mean = self.swarms, self.swarms.mean_radius(with_stagnant=True)
        for s in range(swarms.count):
            size, is_wide = swarms.size(s), swarms.radii[s] >= max(mean, self.delta)
            stalled = swarms.stalls[s] > (size if is_wide else LONG_STALL * size)
            swarms.stagnant[s] = stalled and not swarms.asleep[s]

    @kernel
    def remove_overlaps(self) -> None:
        """Step 3."""
        swarms = self.swarms
        while swarms.has_failed():
            swarms.delete(swarms.worst())
        a, b = next_rivals(swarms, 0, 0)
        while a < swarms.count:
            if self.overlap(a, b):
                worse = worse_of(swarms, a, b)
                swarms.wake(b if worse == a else a)
                swarms.delete(worse)
                b = a
            a, b = next_rivals(swarms, a, b)

    @inline
    def overlap(self, a: int, b: int) -> bool:
        """Each has a particle in the other's territory."""
        return overlap(self.swarms, a, b, self.particles.positions, 0.0)

    @inline
    def has_contracted(self) -> bool:
        return self.swarms.mean_radius(with_stagnant=False) < self.delta

    @inline
    def next_total(self) -> int:
        return self.population.next_total(self.swarms.count, self.swarms.end(), self.rng)

    @kernel
    def inject(self, total: int) -> None:
        """Step 4: cluster enough random points into new swarms to make up this total."""
        swarms, first = self.swarms, self.swarms.count
        self.add_swarms(total - swarms.end())
        for s in range(first, swarms.count):
            swarms.wake(s)
            swarms.radii[s] = swarms.territories[s]
        swarms.ask(first, swarms.count)
        self.watch_batch()
        then(self.end_injection)

    @inline
    def add_swarms(self, shortfall: int) -> None:
        clusters = self.clusters
        if shortfall > clusters.count or self.swarms.count == 0:
            clusters.fill(shortfall, self.box, self.rng)
            self.cluster(clusters.count, 2)

    @inline
    def cluster(self, points: int, smallest: int) -> None:
        """Smaller clusters are put aside. If there is no swarm yet, one must come of it."""
        self.clusters.merge_until_balanced(points, smallest if self.swarms.count == 0 else 1)
        self.clusters.form_swarms(self.swarms, smallest, 0.0)

    @phase
    def end_injection(self) -> None:
        self.swarms.learn()
        if self.was_cut_short():  # By a change.
            self.swarms.discard_new()
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()
