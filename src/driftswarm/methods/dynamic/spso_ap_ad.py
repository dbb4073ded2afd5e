"""SPSO+AP+AD (Yazdani and others 2023).

"A Species-based Particle Swarm Optimization with Adaptive Population Size and Deactivation of
Species for Dynamic Optimization Problems". An iteration:

1. The particles are grouped into species, and the worse of two close species is deleted.
2. Trackers that have converged far enough rest, except the best.
3. The other species move.
4. If all had converged, a species is added; or at the limit, the worst starts again before step 3.

After a change, trackers are put on a shell round their best, as wide as the shift has been.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Flags, Rows
from driftswarm.engine.method import MAX_PARTICLES, START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import Cloud
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.response import BEGIN, END, DynamicMethod, Responder
from driftswarm.parts.species import Species
from driftswarm.parts.swarms import MAX_SWARMS, Swarms

RESTARTED, SEED, FOLLOWERS, ADDED = range(BEGIN + 1, BEGIN + 5)
EXCLUSION, CONVERGENCE = 0.5, 0.3  # Of the side of a species' share of the box.
LEAST_SHIFT = 1e-3  # Otherwise a problem that hardly moves would be left with no trackers.


class SPSOAPAD(DynamicMethod):
    """Small species that multiply as they converge, and rest once they have."""

    name = "spso-ap-ad"

    species: int = parameter(10, 1, MAX_SWARMS)  # At the start.
    species_size: int = parameter(5, 2, MAX_PARTICLES)
    max_species: int = parameter(30, 1, MAX_SWARMS)
    rho: float = parameter(0.7, 0)  # The highest rest threshold, over the shift.
    mu: float = parameter(0.002, 0)  # The lowest, over the root of the dimension.
    gamma: float = parameter(0.1, 0, 1)  # How fast it falls from one to the other.
    initial_shift: float = parameter(0.01, LEAST_SHIFT)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.species > self.max_species:
            raise ValueError(
                f"species ({self.species}) must not be above max_species ({self.max_species})"
            )

    def start(self, task: Task) -> "SpsoState":
        capacity, dim = self.max_species * self.species_size, task.box.dim
        fields = self.swarm_fields(task, capacity)
        swarms = Swarms.none(fields["particles"], fields["batch"], self.max_species)
        return SpsoState(
            **fields,
            **self.pick("species_size", "max_species", "rho", "gamma"),
            swarms=swarms,
            species=Species.of(swarms, self.species_size),
            shell=Cloud.of("shell", task.box, task.rng),
            tags=padded(capacity, dim),
            tagged=np.zeros(capacity, bool),
            initial_species=self.species,
            shift=self.initial_shift,
            threshold=self.rho * self.initial_shift,
            lowest_threshold=self.mu * math.sqrt(dim),
            share=share_of_box(self.species, dim),
        )


class SpsoState(Responder):
    """A species' territory is its spread. One whose spread is below the shift is a tracker."""

    swarms: Swarms
    species: Species
    shell: Cloud
    tags: Rows  # By the particle's name: where its tracker stood at the last change.
    tagged: Flags
    initial_species: int
    species_size: int
    max_species: int
    rho: float
    gamma: float
    shift: float  # The estimate of how far peaks move.
    threshold: float  # Trackers rest at this spread.
    lowest_threshold: float
    share: float
    beta: float = 1.0
    trackers: int = 0
    all_converged: bool = False

    @inline
    def proceed(self) -> None:
        swarms, phase, batch = self.swarms, self.phase, self.batch
        self.particles.remember_all(batch.first, batch.first + batch.count, batch.values)
        if phase == START:
            self.add_species(self.initial_species)
        elif phase == BEGIN:
            self.organise()
        elif phase == SEED:  # Only the seed's memory bears on the others, so they are one batch.
            self.phase = FOLLOWERS
            self.move(batch.first, batch.first + 1, self.species_size - 1)
        elif phase == ADDED:
            self.skip_to(END)
        else:
            self.take_turn(swarms.turn + 1 if phase == FOLLOWERS else 0)

    @inline
    def take_turn(self, s: int) -> None:
        """Move the seed of the next species that is awake, or else end the iteration."""
        swarms = self.swarms
        while s < swarms.count and swarms.asleep[s]:
            s += 1
        if s < swarms.count:
            self.phase, swarms.turn = SEED, s
            self.move(swarms.starts[s], swarms.starts[s], 1)
        else:
            self.add_species(int(self.all_converged and swarms.count < self.max_species))

    @kernel
    def move(self, seed: int, first: int, count: int) -> None:
        for i in range(first, first + count):
            self.particles.step(i, self.particles.bests[seed], self.pulls())
        self.batch.ask(first, count)

    @kernel
    def add_species(self, count: int) -> None:
        first = self.swarms.count
        for _ in range(count):
            self.restart(self.swarms.add(self.species_size))
        self.phase = ADDED
        self.swarms.ask(first, first + count)

    @kernel
    def restart(self, s: int) -> None:
        self.swarms.scatter(s, 0.0)
        for i in range(self.swarms.starts[s], self.swarms.starts[s + 1]):
            self.tagged[self.swarms.names[i]] = False

    @inline
    def regroup(self) -> None:
        stop, self.swarms.count = self.swarms.end(), 0
        self.species.group(stop)

    @kernel
    def organise(self) -> None:
        swarms, spreads = self.swarms, self.swarms.territories
        self.regroup()
        best_tracker = math.inf
        for s in range(swarms.count):
            best_tracker = min(best_tracker, swarms.best_values[s] if self.tracks(s) else math.inf)
        before = swarms.count
        exclude(swarms, EXCLUSION * self.share)
        swarms.remove_marked()
        self.rest_trackers(best_tracker)
        if swarms.count != before or self.all_converged:  # Only then can the count have changed.
            self.share = share_of_box(swarms.count, self.box.dim)
        self.all_converged = True
        for s in range(swarms.count):
            self.all_converged &= spreads[s] <= CONVERGENCE * self.share
        self.skip_to(RESTARTED)
        if self.all_converged and swarms.count == self.max_species:
            self.restart(swarms.count - 1)  # The worst.

    @inline
    def tracks(self, s: int) -> bool:
        return bool(self.swarms.territories[s] < self.shift)

    @inline
    def rest_trackers(self, best_tracker: float) -> None:
        swarms, highest, trackers, settled = self.swarms, self.rho * self.shift, 0, 0
        for s in range(swarms.count):
            trackers += self.tracks(s)
        if trackers > self.trackers:
            self.threshold = highest
        self.trackers = trackers
        for s in range(swarms.count):
            is_settled = self.tracks(s) & (swarms.territories[s] <= self.threshold)
            swarms.asleep[s] = is_settled & (swarms.best_values[s] > best_tracker)
            settled += is_settled
        if 0 < trackers == settled and self.threshold > self.lowest_threshold:
            self.beta *= self.gamma
            self.threshold = self.lowest_threshold + self.beta * (highest - self.lowest_threshold)

    @kernel
    def respond(self) -> None:
        swarms, particles = self.swarms, self.particles
        self.regroup()
        former_shift = self.shift
        self.estimate_shift()
        for s in range(swarms.count):
            if swarms.territories[s] < former_shift:  # A tracker.
                seed = swarms.starts[s]
                copy(particles.positions[seed], swarms.bests[s])
                copy(self.tags[swarms.names[seed]], swarms.bests[s])
                self.tagged[swarms.names[seed]] = True
                for i in range(seed + 1, swarms.starts[s + 1]):
                    self.shell.sample(particles.positions[i], swarms.bests[s], self.shift)
        self.threshold, self.beta = self.rho * self.shift, 1.0
        swarms.ask(0, swarms.count)

    @inline
    def estimate_shift(self) -> None:
        """The mean distance that the trackers have come since they were tagged."""
        swarms, summed, count = self.swarms, 0.0, 0
        for s in range(swarms.count):
            measured = False
            for i in range(swarms.starts[s], swarms.starts[s + 1]):
                name = swarms.names[i]
                if self.tracks(s) and self.tagged[name]:
                    if not measured:
                        summed += math.sqrt(squared_distance(self.tags[name], swarms.bests[s]))
                    self.tagged[name], measured = False, True
            count += measured
        if count > 0:
            self.shift = max(summed / count, LEAST_SHIFT)

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()

    @inline
    def nominate_best(self) -> None:
        if self.swarms.count > 0:
            best = self.particles.best_of(0, self.swarms.end())
            self.nominate(self.particles.bests[best], self.particles.best_values[best])
