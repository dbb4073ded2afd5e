"""PSPSO (Signorelli and Yaman 2025), arXiv 2505.11634.

"A Perturbation and Speciation-Based Algorithm for Dynamic Optimization Uninformed of Change".
We follow its authors' program, and the steps' numbers are ours. An iteration:

1. The active swarms move.
2. Of two that overlap, the worse is deleted.
3. One swarm, drawn at random, evaluates its memories anew and has its velocities perturbed.
4. Swarms that have converged are deactivated, except the best.
5. If too few particles are active, new swarms form from random points and the inactive bests.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import phase, then
from driftswarm.engine.method import Incumbent, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.pspso.incumbent import RecentBest
from driftswarm.parts.exclusion import next_rivals, worse_of
from driftswarm.parts.extents import radius_of
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.reevaluation import ask_memories, take_memories
from driftswarm.parts.skeleton import DynamicMethod, SwarmState
from driftswarm.parts.species import Species
from driftswarm.parts.swarms import Swarms


class PSPSO(DynamicMethod):
    """Species that are refreshed and shaken at random, so it needs no knowledge of changes."""

    name = "pspso"
    responds = False

    inertia: float = 0.6
    cognitive: float = parameter(0.6 * 2.83, 0)
    social: float = parameter(0.6 * 2.83, 0)
    swarms: int = parameter(10, 1, MAX_SWARMS)
    swarm_size: int = parameter(7, 2, 1000)
    initial_speed: float = parameter(0.25, 0)
    perturbation: float = parameter(0.025, 0)
    convergence_radius: float = parameter(1e-4, 0)  # Over the root of the dimension.
    least_active: float = parameter(0.7, 0, 1)  # The fraction of the particles.

    def size(self, dim: int) -> Size:
        size = Species.size(self.swarms, self.swarm_size, dim)
        # There is room for a swarm for each particle, since the last of a grouping may be small.
        return size._replace(trials=self.swarm_size, numbers=2 * size.numbers)

    def start(self, task: Task) -> "PspsoState":
        fields, size = self.swarm_fields(task), self.swarms * self.swarm_size
        swarms = Swarms.empty(fields["particles"], size)
        return PspsoState(
            **fields,
            **self.pick("initial_speed", "perturbation"),
            swarms=swarms,
            species=Species.of(swarms, self.swarm_size),
            recent=RecentBest.of(fields["batch"], size),
            size=size,
            convergence_radius=self.convergence_radius * math.sqrt(task.box.dim),
            least_active=max(math.ceil(round(self.least_active * size, 9)), 1),
        )


class PspsoState(SwarmState):
    swarms: Swarms
    species: Species
    recent: RecentBest
    size: int
    initial_speed: float
    perturbation: float
    convergence_radius: float
    least_active: int

    @phase
    def initialise(self) -> None:
        self.repopulate()

    @kernel
    def iterate(self) -> None:
        """Step 1."""
        if self.swarms.step_first(self.weights()):
            then(self.learn)
        else:
            self.end_moves()

    @phase
    def learn(self) -> None:
        self.recent.note_batch(self.evaluations)
        self.swarms.learn()
        if not self.swarms.step_next(self.weights()):
            self.end_moves()

    @kernel
    def end_moves(self) -> None:
        self.remove_overlaps()
        if self.swarms.count == 0:  # Every value has failed.
            self.repopulate()
        else:  # Step 3.
            s = self.rng.below(self.swarms.count)
            ask_memories(self.swarms, s, s + 1)
            then(self.perturb)

    @inline
    def remove_overlaps(self) -> None:
        """Step 2."""
        swarms = self.swarms
        swarms.remove_failed()
        a, b = next_rivals(swarms, 0, 0)
        while a < swarms.count:
            if not (swarms.asleep[a] or swarms.asleep[b]):
                swarms.remove(worse_of(swarms, a, b))
                b = a
            a, b = next_rivals(swarms, a, b)

    @phase
    def perturb(self) -> None:
        """Step 3, once the memories have their values."""
        swarms = self.swarms
        self.recent.note_batch(self.evaluations)
        self.recent.end_iteration(self.evaluations, changed=take_memories(swarms))
        for i in swarms.members(swarms.turn):
            self.particles.perturb(i, self.perturbation)
        self.deactivate()
        if self.active_particles() < self.least_active:
            self.repopulate()
        else:
            self.iterate()

    @inline
    def deactivate(self) -> None:
        """Step 4."""
        swarms, best = self.swarms, self.swarms.best()
        for s in range(swarms.count):
            if s != best and not swarms.asleep[s]:
                swarms.asleep[s] = radius_of(swarms, s) < self.convergence_radius

    @inline
    def active_particles(self) -> int:
        active = 0
        for s in range(self.swarms.count):
            active += self.swarms.size(s) * (not self.swarms.asleep[s])
        return active

    @kernel
    def repopulate(self) -> None:
        """Step 5. The last free particles take the inactive bests, and the others go anywhere."""
        swarms, particles, first_kept = self.swarms, self.particles, self.size
        for s in range(swarms.count - 1, -1, -1):
            if swarms.asleep[s]:
                first_kept -= 1
                swarms.dissolve(s, first_kept)
        swarms.ask_free()
        for i in particles.asked():
            if i < first_kept:
                self.box.scatter(particles.positions[i], self.rng)
            particles.shake(i, self.initial_speed)
            particles.forget(i)
        then(self.form_swarms)

    @phase
    def form_swarms(self) -> None:
        swarms, first = self.swarms, self.swarms.count
        self.recent.note_batch(self.evaluations)
        self.particles.remember_batch()
        self.species.group(self.size)
        for s in range(first, swarms.count):
            swarms.territories[s] = radius_of(swarms, s)
        self.iterate()

    @kernel
    def react(self) -> None:
        """The search takes no notice, but the user must not be given a value from before."""
        self.recent.forget()

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        return self.recent.estimate(best)
