"""PSPSO (Signorelli and Yaman 2025), arXiv 2505.11634.

"A Perturbation and Speciation-Based Algorithm for Dynamic Optimization Uninformed of Change".
An iteration:

1. The active swarms move.
2. Of two that overlap, the worse is deleted.
3. One swarm, drawn at random, evaluates its memories anew and has its velocities perturbed.
4. Swarms that have converged are deactivated, except the best.
5. If too few particles are active, new swarms form from random points and the inactive bests.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, fma, load, store
from driftswarm.compiler.struct import Vector
from driftswarm.engine.method import START, Incumbent, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.detection import differs
from driftswarm.parts.exclusion import next_rivals, worse_of
from driftswarm.parts.response import BEGIN, DynamicMethod, DynamicState
from driftswarm.parts.species import Species
from driftswarm.parts.swarms import MAX_SWARMS, Swarms

FORM, MOVE, REFRESH = range(BEGIN + 1, BEGIN + 4)
RECENT = 3  # The incumbent expires after this many evaluations for each particle.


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

    def start(self, task: Task) -> "PspsoState":
        size = self.swarms * self.swarm_size
        fields = self.swarm_fields(task, size, copies=self.swarm_size)
        swarms = Swarms.none(fields["particles"], fields["batch"], size)
        return PspsoState(
            **fields,
            **self.pick("initial_speed", "perturbation"),
            swarms=swarms,
            species=Species.of(swarms, self.swarm_size),
            latest=Incumbent(point=np.zeros(task.box.dim)),
            size=size,
            convergence_radius=self.convergence_radius * math.sqrt(task.box.dim),
            least_active=max(math.ceil(round(self.least_active * size, 9)), 1),
        )


class PspsoState(DynamicState):
    """The `incumbent` is the best recent value. It is for the user, and steers nothing."""

    swarms: Swarms
    species: Species
    latest: Incumbent  # The best of this iteration.
    size: int
    initial_speed: float
    perturbation: float
    convergence_radius: float
    least_active: int
    refreshed: int = 0
    has_moved: bool = False  # A refresh has shown that old values do not hold.

    @kernel
    def advance(self) -> None:
        swarms, phase = self.swarms, self.phase
        if phase != START:
            self.note_batch()
        if phase == FORM:
            self.form_swarms()
        elif phase == MOVE:
            swarms.learn()
        elif phase == REFRESH:
            self.take_refresh(self.refreshed)
            self.deactivate()
        if phase in (START, REFRESH) and self.active_particles() < self.least_active:
            self.repopulate()
        elif swarms.fly(swarms.next_turn if phase == MOVE else 0, self.pulls()):
            self.phase = MOVE
        else:
            self.remove_overlaps()
            if swarms.count == 0:
                self.repopulate()
            else:
                self.phase, self.refreshed = REFRESH, self.rng.below(swarms.count)
                self.ask_memories(swarms.starts[self.refreshed], swarms.size(self.refreshed))

    @kernel
    def form_swarms(self) -> None:
        swarms, first = self.swarms, self.swarms.count
        self.particles.remember_all(swarms.end(), self.size, self.batch.values)
        self.species.group(self.size)
        for s in range(first, swarms.count):
            swarms.territories[s] = swarms.radius(s)

    @kernel
    def remove_overlaps(self) -> None:
        swarms = self.swarms
        while swarms.has_failed():
            swarms.remove(swarms.worst())
        a, b = next_rivals(swarms, 0, 0)
        while a < swarms.count:
            if not (swarms.asleep[a] or swarms.asleep[b]):
                swarms.remove(worse_of(swarms, a, b))
                b = a
            a, b = next_rivals(swarms, a, b)

    @kernel
    def take_refresh(self, s: int) -> None:
        particles, batch, first = self.particles, self.batch, self.swarms.starts[s]
        changed = False
        for k in range(batch.count):
            changed |= differs(particles.best_values[first + k], batch.values[batch.first + k])
        self.take_memories(first)
        self.swarms.elect(s)
        for i in range(first, first + batch.count):
            for at in blocks(self.box.dim):
                push = fma(self.rng.uniforms(), 2.0 * self.perturbation, -self.perturbation)
                store(particles.velocities[i], at, load(particles.velocities[i], at) + push)
        self.keep_recent(changed)

    @inline
    def note_batch(self) -> None:
        batch, latest = self.batch, self.latest
        row = batch.first + int(np.argmin(batch.values[batch.first : batch.first + batch.count]))
        if batch.values[row] < latest.value:
            evaluation = self.evaluations - (batch.first + batch.count - 1 - row)
            _fill(latest, batch.points[row], batch.values[row], evaluation)

    @inline
    def keep_recent(self, changed: bool) -> None:
        """This iteration's best replaces the incumbent if it is better, or that may be stale."""
        latest, incumbent = self.latest, self.incumbent
        self.has_moved |= changed
        is_old = self.evaluations - incumbent.evaluation > RECENT * self.size
        if changed or is_old or latest.value <= incumbent.value:
            _fill(incumbent, latest.point, latest.value, latest.evaluation)
        latest.value = math.inf

    @inline
    def deactivate(self) -> None:
        swarms, best = self.swarms, self.swarms.best()
        for s in range(swarms.count):
            if s != best and not swarms.asleep[s]:
                swarms.asleep[s] = swarms.radius(s) < self.convergence_radius

    @inline
    def active_particles(self) -> int:
        active = 0
        for s in range(self.swarms.count):
            active += self.swarms.size(s) * (not self.swarms.asleep[s])
        return active

    @kernel
    def repopulate(self) -> None:
        """Dissolve the inactive swarms but for their best points, and fill up at random."""
        swarms, particles, kept = self.swarms, self.particles, self.size
        for s in range(swarms.count - 1, -1, -1):
            if swarms.asleep[s]:
                copy(swarms.centroid, swarms.bests[s])
                swarms.remove(s)
                kept -= 1
                copy(particles.positions[kept], swarms.centroid)
        for i in range(swarms.end(), self.size):
            if i < kept:
                self.box.scatter(particles.positions[i], self.rng)
            particles.shake(i, self.initial_speed)
            particles.forget(i)
        self.phase = FORM
        self.batch.ask(swarms.end(), self.size - swarms.end())

    @kernel
    def react(self) -> None:
        """The search takes no notice, but the user must not be given a value from before."""
        self.incumbent.value = self.latest.value = math.inf

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        recent = self.latest if self.latest.value < self.incumbent.value else self.incumbent
        _fill(best, recent.point, recent.value, recent.evaluation)
        return self.has_moved and recent.value < math.inf


@inline
def _fill(best: Incumbent, point: Vector, value: float, evaluation: int) -> None:
    copy(best.point, point)
    best.value, best.evaluation = value, evaluation
