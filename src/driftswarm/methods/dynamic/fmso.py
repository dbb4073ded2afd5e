"""FMSO (Li and Yang 2008), reconstructed from the settings in the LADABPSO paper.

"Fast Multi-Swarm Optimization for Dynamic Optimization Problems". An iteration:

1. The parent population breeds, and the better half survives.
2. If its best has improved, a child swarm is born there.
3. Its members in a child's territory start again elsewhere.
4. The children move, and compete with mutated copies of their particles.
5. Of two children that are too close, the worse is deleted.

After a change, the parent's step sizes are reset, and each child is scattered round its old best.
"""

import math

from driftswarm.compiler.elementary import exp
from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, clip, fma, read, store, write
from driftswarm.engine.method import MAX_PARTICLES, START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import cauchy
from driftswarm.parts.exclusion import exclude
from driftswarm.parts.family import Family, FamilyMethod
from driftswarm.parts.response import BEGIN, END
from driftswarm.parts.swarms import MAX_SWARMS
from driftswarm.parts.tournament import Tournament

SCATTERED, OFFSPRING, BORN, REPLACED, CHILDREN, MUTANTS = range(BEGIN + 1, BEGIN + 7)
SMALLEST_STEP = 1e-5


class FMSO(FamilyMethod):
    """An evolving parent population explores, and child swarms refine what it finds."""

    name = "fmso"

    parent_size: int = parameter(100, 1, MAX_PARTICLES)
    max_children: int = parameter(10, 1, MAX_SWARMS)
    territory: float = parameter(0.25, 0)
    exclusion_radius: float = parameter(0.25, 0)
    cloud_radius: float = parameter(0.01, 0)
    initial_step: float = parameter(0.03, 0)
    opponents: int = parameter(10, 1, 1000)

    def start(self, task: Task) -> "FmsoState":
        # The first rows hold the parent's offspring, and later the children's mutants.
        trials = max(self.parent_size, self.max_children * self.child_size)
        fields = self.family_fields(task, first=trials)
        return FmsoState(
            **fields,
            tournament=Tournament.of(fields["particles"], trials, self.opponents),
            initial_step=self.initial_step,
        )


class FmsoState(Family):
    """The parent's members have step sizes where particles have velocities."""

    tournament: Tournament
    initial_step: float

    @inline
    def proceed(self) -> None:
        children, phase = self.children, self.phase
        self.learn()
        if phase == START:
            self.phase = SCATTERED
            self.refill_parent()  # Every row is vacant.
        elif phase == SCATTERED:
            self.skip_to(END)
        elif phase == BEGIN:
            self.phase = OFFSPRING
            self.breed()
        elif phase == OFFSPRING:
            self.phase = BORN
            self.tournament.select(self.first, 0, self.parent_size)
            self.give_birth(self.territory, 0.0)
            for i in range(children.starts[children.turn], children.starts[children.next_turn]):
                self.particles.shake(i, 0.0)  # A newborn's particles start at rest.
        elif phase == BORN:
            self.phase = REPLACED
            self.repel()
            self.refill_parent()
        elif phase == REPLACED:
            self.phase = CHILDREN
            children.fly(0, self.pulls())
        elif phase == CHILDREN:
            self.phase = MUTANTS
            self.mutate_children()
        else:
            self.select_mutants()
            exclude(children, self.exclusion_radius)
            children.remove_marked()
            self.skip_to(END)

    @kernel
    def refill_parent(self) -> None:
        self.replace_retired(0.0)
        self.reset_steps(self.batch.first)

    @kernel
    def reset_steps(self, first: int) -> None:
        for i in range(first, self.stop):
            for at in blocks(self.box.dim):
                store(self.particles.velocities[i], at, self.initial_step)

    @inline
    def jump(self, trial: int, i: int) -> None:
        """Row `trial` gets x + v C, with a Cauchy number C for each coordinate."""
        particles, box = self.particles, self.box
        for at in blocks(box.dim):
            x, v = read(particles.positions[i], at), read(particles.velocities[i], at)
            x = clip(fma(v, cauchy(self.rng), x), read(box.low, at), read(box.high, at))
            write(particles.positions[trial], at, x)

    @kernel
    def breed(self) -> None:
        """One generation of fast evolutionary programming (Yao and Liu 1996)."""
        particles, steps, dim = self.particles, self.particles.velocities, self.box.dim
        own_rate, shared_rate = 1.0 / math.sqrt(2.0 * math.sqrt(dim)), 1.0 / math.sqrt(2.0 * dim)
        self.to_beat = particles.best_values[self.parent_best()]
        for k in range(self.parent_size):
            if self.to_beat < math.inf:
                self.jump(k, self.first + k)
            else:  # There is nothing to start from yet.
                self.box.scatter(particles.positions[k], self.rng)
            particles.forget(k)
            shared = shared_rate * self.rng.normal()
            for at in blocks(dim):
                growth = exp(fma(self.rng.normals(), own_rate, shared))
                step = read(steps[self.first + k], at) * growth
                store(steps[k], at, clip(step, SMALLEST_STEP, 1.0))
        self.batch.ask(0, self.parent_size)

    @kernel
    def mutate_children(self) -> None:
        """Fast PSO (Li, Liu, Zhou, Kang and Wang 2007): each particle has a mutated copy."""
        count = self.children.end() - self.stop
        for k in range(count):
            self.particles.clone(k, self.stop + k)
            self.jump(k, self.stop + k)
        self.batch.ask(0, count)

    @kernel
    def select_mutants(self) -> None:
        particles, children = self.particles, self.children
        for s in range(children.count):
            mutants = children.starts[s] - self.stop
            best = particles.best_of(mutants, self.child_size)
            children.offer(s, particles.bests[best], particles.best_values[best])
            self.tournament.select(children.starts[s], mutants, self.child_size)

    @inline
    def respond(self) -> None:
        self.replace_retired(0.0)  # A birth may have left vacancies.
        self.reset_steps(self.first)
        self.spread_children(True)  # One particle stays on the old best.
