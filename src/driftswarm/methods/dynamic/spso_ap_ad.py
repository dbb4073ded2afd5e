"""SPSO+AP+AD (Yazdani and others 2023).

"A Species-based Particle Swarm Optimization with Adaptive Population Size and Deactivation of
Species for Dynamic Optimization Problems". We follow its first author's program, and the steps'
numbers are ours. A species whose spread is below the estimated shift is a tracker. An iteration:

1. The particles are grouped into species.
2. Exclusion: of two species that are too close, the worse is deleted.
3. Trackers that have converged far enough rest, except the best.
4. If all species have converged and there is no room for another, the worst starts again.
5. The species that are awake move.
6. If all had converged and there is room, a species is added.

After a change, trackers are put on a shell round their best, as wide as the shift has been.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.anchors import Anchors
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.sampling import Cloud
from driftswarm.parts.skeleton import DynamicMethod, DynamicState
from driftswarm.parts.species import Species
from driftswarm.parts.swarms import Swarms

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

    def size(self, dim: int) -> Size:
        return Species.size(self.max_species, self.species_size, dim)

    def start(self, task: Task) -> "SpsoState":
        fields, dim = self.dynamic_fields(task), task.box.dim
        swarms = Swarms.empty(fields["particles"], self.max_species)
        return SpsoState(
            **fields,
            **self.pick("species_size", "rho", "gamma"),
            swarms=swarms,
            species=Species.of(swarms, self.species_size),
            shell=Cloud.of("shell", task.box, task.rng),
            anchors=Anchors.of(swarms),
            initial_species=self.species,
            shift=self.initial_shift,
            threshold=self.rho * self.initial_shift,
            lowest_threshold=self.mu * math.sqrt(dim),
            share=share_of_box(self.species, dim),
        )


class SpsoState(DynamicState):
    """A species' territory is its spread, and its first particle is its seed."""

    swarms: Swarms
    species: Species
    shell: Cloud
    anchors: Anchors
    initial_species: int
    species_size: int
    rho: float
    gamma: float
    shift: float  # The estimate of how far peaks move.
    threshold: float  # Trackers rest at this spread.
    lowest_threshold: float
    share: float
    beta: float = 1.0
    trackers: int = 0
    current: int = 0  # The species whose turn it is.
    all_converged: bool = False

    @phase
    def initialise(self) -> None:
        self.add_species(self.initial_species)

    @inline
    def iterate(self) -> None:
        swarms = self.swarms
        self.species.regroup()  # Step 1.
        best_tracker, before = self.best_tracker(), swarms.count
        exclude(swarms, EXCLUSION * self.share)  # Step 2.
        swarms.remove_marked()
        self.rest_trackers(best_tracker)
        if swarms.count != before or self.all_converged:  # Only then can the count have changed.
            self.share = share_of_box(swarms.count, self.box.dim)
        self.restart_if_converged()
        self.current = 0
        then(self.move_seed)

    @inline
    def is_tracker(self, s: int) -> bool:
        return bool(self.swarms.territories[s] < self.shift)

    @inline
    def best_tracker(self) -> float:
        lowest = math.inf
        for s in range(self.swarms.count):
            lowest = min(lowest, self.swarms.best_values[s] if self.is_tracker(s) else math.inf)
        return lowest

    @inline
    def rest_trackers(self, best_tracker: float) -> None:
        """Step 3. The threshold rises for a new tracker, and falls once all have reached it."""
        swarms, highest, trackers, settled = self.swarms, self.rho * self.shift, 0, 0
        for s in range(swarms.count):
            trackers += self.is_tracker(s)
        if trackers > self.trackers:
            self.threshold = highest
        self.trackers = trackers
        for s in range(swarms.count):
            is_settled = self.is_tracker(s) & (swarms.territories[s] <= self.threshold)
            swarms.asleep[s] = is_settled & (swarms.best_values[s] > best_tracker)
            settled += is_settled
        if 0 < trackers == settled and self.threshold > self.lowest_threshold:
            self.beta *= self.gamma
            self.threshold = self.lowest_threshold + self.beta * (highest - self.lowest_threshold)

    @inline
    def restart_if_converged(self) -> None:
        """Step 4. The last species is the worst."""
        swarms, self.all_converged = self.swarms, True
        for s in range(swarms.count):
            self.all_converged &= swarms.territories[s] <= CONVERGENCE * self.share
        if self.all_converged and swarms.is_full():
            self.restart(swarms.count - 1)
        else:
            swarms.ask(0, 0)

    @kernel
    def restart(self, s: int) -> None:
        self.swarms.scatter(s, 0.0)
        self.anchors.clear(s)

    @inline_phase
    def move_seed(self) -> None:
        """Step 5, for the next species that is awake."""
        swarms = self.swarms
        self.particles.remember_batch()
        self.current = swarms.next_awake(self.current)
        if self.current < swarms.count:
            self.follow_seed(swarms.starts[self.current], 1)
            then(self.move_followers)
        else:  # Step 6.
            self.add_species(int(self.all_converged and not swarms.is_full()))

    @inline_phase
    def move_followers(self) -> None:
        """Only the seed's memory bears on the others, so they are one batch."""
        self.particles.remember_batch()
        followers = self.swarms.followers(self.current)
        self.follow_seed(followers.start, len(followers))
        self.current += 1
        then(self.move_seed)

    @kernel
    def follow_seed(self, first: int, count: int) -> None:
        particles, seed = self.particles, self.swarms.starts[self.current]
        self.batch.ask(first, count)
        for i in particles.asked():
            particles.step(i, particles.bests[seed], self.weights())

    @kernel
    def add_species(self, count: int) -> None:
        swarms, first = self.swarms, self.swarms.count
        for _ in range(count):
            self.restart(swarms.add(self.species_size))
        swarms.ask(first, swarms.count)
        then(self.end_iteration)

    @phase
    def end_iteration(self) -> None:
        self.particles.remember_batch()
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.particles.best_point(self.swarms.end())

    @inline
    def respond(self) -> None:
        swarms, particles = self.swarms, self.particles
        self.species.regroup()
        former_shift = self.shift
        self.estimate_shift()
        for s in range(swarms.count):
            if swarms.territories[s] < former_shift:  # A tracker.
                particles.place(swarms.starts[s], swarms.bests[s])
                self.anchors.renew(s)
                for i in swarms.followers(s):
                    self.shell.sample(particles.positions[i], swarms.bests[s], self.shift)
        self.threshold, self.beta = self.rho * self.shift, 1.0
        swarms.ask(0, swarms.count)

    @inline
    def estimate_shift(self) -> None:
        """The mean distance that the trackers have come since the last change."""
        summed, count = 0.0, 0
        for s in range(self.swarms.count):
            if self.is_tracker(s):
                is_anchored, distance = self.anchors.distance(s)
                summed, count = summed + distance, count + is_anchored
                self.anchors.clear(s)
        if count > 0:
            self.shift = max(summed / count, LEAST_SHIFT)

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()
