"""AMP-PSO (Li and others 2016) and its variant GI-AMP-PSO (Stanovov and Semenkin 2025).

"An Adaptive Multipopulation Framework for Locating and Tracking Multiple Optima". An iteration:

1. Each swarm moves unless it hibernates, and tries two points near its best; one if it is stagnant.
2. Swarms whose radius has long failed to shrink become stagnant.
3. Of two swarms that overlap, the worse is deleted.
4. If the swarms have contracted, random points are injected, and clustered into new swarms.

After a change, every particle gets a small random velocity and starts its memory afresh.
"""

import math
from typing import Literal

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, clip, fma, read, squared_distance, write
from driftswarm.compiler.struct import Flags, Ints, Vector
from driftswarm.engine.method import START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import cauchy
from driftswarm.parts.clusters import Clusters
from driftswarm.parts.exclusion import next_rivals, worse_of
from driftswarm.parts.population import Population
from driftswarm.parts.response import BEGIN, END, DynamicMethod, Responder
from driftswarm.parts.swarms import Swarms

MOVE, FIRST_TRIAL, LAST_TRIAL, INJECT = range(BEGIN + 1, BEGIN + 5)
MOST_PARTICLES = 10_000  # Clustering takes quadratic time.
SHRINKING, TINY_RADIUS = 0.9, 1e-8  # A radius that falls by less than this has stalled.
LONG_STALL = 10  # Iterations for each particle.
JUMP = 0.1  # The scale of a stagnant swarm's Cauchy trial, in the original variant.
SHAKE = 0.01  # The greatest speed after a change.


class AMPPSO(DynamicMethod):
    """Clusters of random points become swarms, whose number is learned as the run goes."""

    name = "amp-pso"

    inertia: float = 0.7298
    cognitive: float = parameter(0.7298 * 1.496, 0)  # The source constricts these two again.
    social: float = parameter(0.7298 * 1.496, 0)
    variant: Literal["gi", "original"] = "gi"
    particles: int = parameter(100, 2, MOST_PARTICLES)  # At the start.
    min_particles: int = parameter(10, 2, MOST_PARTICLES)
    max_particles: int = parameter(1000, 2, MOST_PARTICLES)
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

    def start(self, task: Task) -> "AmpState":
        fields, most_swarms = self.swarm_fields(task, self.max_particles), self.max_particles // 2
        return AmpState(
            **fields,
            **self.pick("hibernation_radius", "hibernation_territory"),
            swarms=Swarms.none(fields["particles"], fields["batch"], most_swarms),
            clusters=Clusters.empty(self.max_particles, task.box.dim),
            population=Population.between(self.min_particles, self.max_particles),
            radii=np.zeros(most_swarms),
            stalls=np.zeros(most_swarms, np.int64),
            stagnant=np.zeros(most_swarms, bool),
            initial_particles=self.particles,
            improved_trials=self.variant == "gi",
            delta=self.contraction * math.sqrt(task.box.dim),
        )


class AmpState(Responder):
    swarms: Swarms
    clusters: Clusters
    population: Population
    radii: Vector
    stalls: Ints
    stagnant: Flags
    initial_particles: int
    improved_trials: bool
    delta: float
    hibernation_radius: float
    hibernation_territory: float
    injection_ends: int = 0  # The evaluation that completes the last injection.

    @inline
    def proceed(self) -> None:
        swarms, phase, s = self.swarms, self.phase, self.swarms.turn
        if phase == START:
            self.inject(self.initial_particles)
        elif phase == BEGIN:
            self.take_turn(0)
        elif phase == MOVE:
            swarms.learn()
            self.measure(s)
            self.phase = LAST_TRIAL if self.stagnant[s] else FIRST_TRIAL
            self.try_near_best(s)
        elif phase == FIRST_TRIAL:
            self.learn_trial(s)
            self.phase = LAST_TRIAL
            self.try_near_best(s)
        elif phase == LAST_TRIAL:
            self.learn_trial(s)
            if self.radii[s] < self.hibernation_radius:
                swarms.asleep[s], self.stagnant[s] = True, False
                swarms.territories[s] = self.hibernation_territory
            self.take_turn(s + 1)
        else:  # INJECT
            swarms.learn()
            if self.evaluations < self.injection_ends:
                self.discard_injection()
            self.skip_to(END)

    @kernel
    def take_turn(self, s: int) -> None:
        swarms = self.swarms
        if s == swarms.count:
            self.end_iteration()
            return
        swarms.ask(s, s + 1)
        self.phase = MOVE
        if swarms.asleep[s]:
            self.batch.count = 0
        for i in range(self.batch.first, self.batch.first + self.batch.count):
            self.particles.step(i, swarms.bests[s], self.pulls())

    @inline
    def measure(self, s: int) -> None:
        radius = self.swarms.radius(s)
        stalled = radius >= SHRINKING * (self.radii[s] + TINY_RADIUS)
        self.stalls[s], self.radii[s] = (self.stalls[s] + 1) * stalled, radius

    @kernel
    def try_near_best(self, s: int) -> None:
        """Move the best particle to a trial point near its memory."""
        particles, box, values = self.particles, self.box, self.particles.best_values
        first = particles.best_of(self.swarms.starts[s], self.swarms.size(s))
        second, lowest = first, math.inf
        for i in range(self.swarms.starts[s], self.swarms.starts[s + 1]):
            value = math.inf if i == first else values[i]
            second, lowest = i if value < lowest else second, min(value, lowest)
        towards_second = self.rng.normal() if self.improved_trials else 0.0
        for at in blocks(box.dim):
            if self.stagnant[s] and not self.improved_trials:
                y = fma(cauchy(self.rng), JUMP, read(particles.bests[first], at))
            else:
                y = fma(self.rng.normals(), self.radii[s], read(particles.bests[first], at))
            y = fma(read(particles.bests[second], at) - y, towards_second, y)
            write(particles.positions[first], at, clip(y, read(box.low, at), read(box.high, at)))
        self.batch.ask(first, 1)

    @inline
    def learn_trial(self, s: int) -> None:
        i, value = self.batch.first, self.batch.answer()
        if self.stagnant[s]:  # The trial replaces the memory, however bad it is.
            self.particles.forget(i)
            self.particles.remember(i, value)
            self.swarms.elect(s)
            self.stalls[s] = 0
        elif self.particles.remember(i, value):
            self.swarms.offer(s, self.particles.positions[i], value)

    @kernel
    def end_iteration(self) -> None:
        swarms = self.swarms
        self.mark_stagnant()
        self.remove_overlaps()
        if self.mean_radius(False) < self.delta:
            for s in range(swarms.count):
                swarms.asleep[s] = False
            self.inject(self.population.next_total(swarms.count, swarms.end(), self.rng))
        else:
            self.skip_to(END)

    @inline
    def mark_stagnant(self) -> None:
        swarms, mean = self.swarms, self.mean_radius(True)
        for s in range(swarms.count):
            size, is_wide = swarms.size(s), self.radii[s] >= max(mean, self.delta)
            stalled = self.stalls[s] > (size if is_wide else LONG_STALL * size)
            self.stagnant[s] = stalled and not swarms.asleep[s]

    @inline
    def mean_radius(self, with_stagnant: bool) -> float:
        """Of the swarms that are awake; -1 if there are none."""
        summed, count = 0.0, 0
        for s in range(self.swarms.count):
            counts = not self.swarms.asleep[s] and (with_stagnant or not self.stagnant[s])
            summed, count = summed + self.radii[s] * counts, count + counts
        return summed / count if count else -1.0

    @kernel
    def remove_overlaps(self) -> None:
        swarms = self.swarms
        while swarms.has_failed():
            self.remove(swarms.worst())
        a, b = next_rivals(swarms, 0, 0)
        while a < swarms.count:
            if self.intrudes(a, b) and self.intrudes(b, a):
                worse = worse_of(swarms, a, b)
                better = a + b - worse
                swarms.asleep[better], self.stagnant[better], self.stalls[better] = False, False, 0
                self.remove(worse)
                b = a
            a, b = next_rivals(swarms, a, b)

    @kernel
    def intrudes(self, s: int, host: int) -> bool:
        swarms, square = self.swarms, self.swarms.territories[host] ** 2
        swarms.find_centroid(host, self.particles.bests)
        for i in range(swarms.starts[s], swarms.starts[s + 1]):
            if squared_distance(self.particles.positions[i], swarms.centroid) < square:
                return True
        return False

    @kernel
    def remove(self, gone: int) -> None:
        self.swarms.remove(gone)
        for s in range(gone, self.swarms.count):
            self.radii[s], self.stalls[s] = self.radii[s + 1], self.stalls[s + 1]
            self.stagnant[s] = self.stagnant[s + 1]

    @kernel
    def inject(self, total: int) -> None:
        """Cluster enough random points into new swarms to make up this total."""
        swarms, clusters, first = self.swarms, self.clusters, self.swarms.count
        wanted = total - swarms.end()
        if wanted > clusters.count or first == 0:
            for i in range(clusters.count, wanted):
                self.box.scatter(clusters.points[i], self.rng)
            clusters.count = max(wanted, clusters.count)
            clusters.settle(swarms)
        for s in range(first, swarms.count):
            self.radii[s], self.stalls[s], self.stagnant[s] = swarms.territories[s], 0, False
        swarms.ask(first, swarms.count)
        self.phase, self.injection_ends = INJECT, self.evaluations + self.batch.count

    @inline
    def discard_injection(self) -> None:
        """A change has come before the new swarms had their values."""
        if self.swarms.turn > 0:
            self.swarms.count = self.swarms.turn

    @kernel
    def respond(self) -> None:
        if self.phase == INJECT:
            self.discard_injection()
        for i in range(self.swarms.end()):
            self.particles.shake(i, SHAKE)
        self.swarms.ask(0, self.swarms.count)

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()

    @inline
    def nominate_best(self) -> None:
        best = self.swarms.best()
        self.nominate(self.swarms.bests[best], self.swarms.best_values[best])
